/** @import { Point } from "../types.js" */
import { period, text } from "./format.js";
import { isNumber } from "./json.js";
import { h } from "./ui.js";

/** @param {number[]} values */
export function sparkline(values) {
  const top = Math.max(...values, 1e-9);
  const points = values.map((value, i) => `${(100 * i) / Math.max(values.length - 1, 1)},${19 - (17 * value) / top}`);
  return h("svg", { class: "sparkline", viewBox: "0 0 100 20", preserveAspectRatio: "none", "aria-hidden": true }, h("polyline", { points: points.join(" ") }));
}

/**
 * Returns round values that span a range.
 * @param {number} low
 * @param {number} high
 */
function roundTicks(low, high) {
  const rough = (high - low > Math.abs(high) * 1e-9 ? high - low : Math.abs(high) || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  const steps = Math.max(Math.ceil(high / step) - first, 1);
  return Array.from({ length: steps + 1 }, (_, i) => Number(((first + i) * step).toPrecision(12)));
}

const HEIGHT = 220;
const MARGIN = { left: 64, right: 36, top: 12, bottom: 28 };
const axisNumber = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 6 });

/**
 * Charts a measure, with a band behind each window whose checks did not hold.
 * @param {Point[]} points
 * @param {string} measure
 * @param {{ width: number, unit: number, longestGap: number, chosen?: Point, choose: (point: Point) => void }} options The line breaks at a longer gap.
 */
export function lineChart(points, measure, { width, unit, longestGap, chosen, choose }) {
  const values = points.map(({ row }) => (isNumber(row[measure]) ? Number(row[measure]) : NaN));
  const known = values.filter(Number.isFinite);
  const ticks = known.length > 0 ? roundTicks(Math.min(...known), Math.max(...known)) : [0, 1];
  const times = points.map(({ end }) => Date.parse(end));
  const [start, span] = [times[0], times[times.length - 1] - times[0]];
  const [across, down] = [width - MARGIN.left - MARGIN.right, HEIGHT - MARGIN.top - MARGIN.bottom];
  const slot = Math.min(Math.max(across / Math.max(points.length, unit > 0 ? span / unit : 0), 2), 40);
  /** @param {number} time */
  const x = (time) => MARGIN.left + slot / 2 + (across - slot) * (span > 0 ? (time - start) / span : 0.5);
  /** @param {number} value */
  const y = (value) => MARGIN.top + down * (1 - (value - ticks[0]) / (ticks[ticks.length - 1] - ticks[0]));

  const isJoined = (/** @type {number} */ i) => Number.isFinite(values[i - 1]) && times[i] - times[i - 1] <= longestGap;
  const line = values.map((value, i) => (Number.isFinite(value) ? `${isJoined(i) ? "L" : "M"}${x(times[i])} ${y(value)}` : ""));
  /** @type {number[]} */
  const labelled = [];
  for (const time of times) {
    if (labelled.length === 0 || x(time) - x(labelled[labelled.length - 1]) >= 110) labelled.push(time);
  }
  return h("svg", { class: "chart", viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": `${measure} in each window` },
    ticks.map((value) => [
      h("line", { x1: MARGIN.left, x2: width - MARGIN.right, y1: y(value), y2: y(value) }),
      h("text", { x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end" }, axisNumber.format(value)),
    ]),
    labelled.map((time) => h("text", { x: x(time), y: HEIGHT - 8, "text-anchor": "middle" }, period(time, unit, span))),
    h("path", { d: line.join("") }),
    points.map((point, i) => h("g", { class: `${point.level}${point === chosen ? " chosen" : ""}`, onClick: () => choose(point) },
      h("title", null, `${period(times[i], unit)}: ${text(point.row[measure])}`),
      h("rect", { x: x(times[i]) - slot / 2, y: MARGIN.top, width: slot, height: down }),
      Number.isFinite(values[i]) && h("circle", { cx: x(times[i]), cy: y(values[i]), r: point === chosen ? 5 : Math.min(Math.max(slot / 3, 1.2), 3) }))));
}
