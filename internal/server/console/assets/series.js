/** @import { Grid, PipelineNode, Point, Series, Source } from "../types.js" */
/** @import { Child } from "./ui.js" */
import { choose, chosen } from "./address.js";
import { lineChart } from "./chart.js";
import { count, keyText, plural, text } from "./format.js";
import { entries, isNumber } from "./json.js";
import { answered, choices, empty, quiet, spacer } from "./parts.js";
import { cut } from "./table.js";
import { whyRow } from "./trace.js";
import { h, useAnswer, useEffect, useWidth } from "./ui.js";

const LEVELS = ["pass", "warn", "fail"];
const BOUNDS = 2;

/**
 * Returns the column of a window that ends at a time, or -1.
 * @param {Grid} grid
 * @param {number} end
 */
export function columnOf({ columns, unit_seconds: unit, per_column: perColumn }, end) {
  const slot = (/** @type {string} */ last) => (Date.parse(last) - end) / (1000 * unit) + 0.5;
  return columns.findIndex((last) => slot(last) > 0 && slot(last) <= perColumn);
}

/**
 * Returns the window that the address names or, for a cell of the grid, the worst in that cell.
 * @type {(points: Point[], grid: Grid, check: string) => Point | undefined}
 */
function chosenPoint(points, grid, check) {
  const at = Date.parse(chosen("at"));
  if (chosen("exact") === chosen("at")) return points.find(({ end }) => Date.parse(end) === at);
  const column = columnOf(grid, at);
  /** @param {Point} point */
  const gravity = ({ level, row }) => LEVELS.indexOf(level) + (row[check] === false ? LEVELS.length : 0);
  return points.filter(({ end }) => column >= 0 && columnOf(grid, Date.parse(end)) === column).sort((a, b) => gravity(b) - gravity(a)).at(0);
}

/**
 * One key's measures over time, and the row of one of its windows.
 * @param {{ name: string, source: Source, step: PipelineNode, grid: Grid, latest: boolean, check: string, beat: string, canTrace: boolean }} props
 */
export function SeriesPanel({ name, source, step, grid, latest, check, beat, canTrace }) {
  const id = chosen("key");
  const answer = useAnswer([id, latest], (signal) => source.series(step.name, id, latest, signal), beat);
  const [panel, width] = useWidth();
  useEffect(() => {
    // Only when a person chose it, and not as a page opens.
    if (!answer.isOld && navigator.userActivation?.isActive) panel.current?.scrollIntoView({ block: "nearest" });
  }, [id, answer.isOld]);

  /** @param {Series} series */
  function draw({ points, total, windows }) {
    if (points.length === 0) return empty("No rows are held for this key", "Rows that passed make way for newer ones. They are still in the outputs.");
    const point = chosenPoint(points, grid, check);
    const members = entries((point ?? points[points.length - 1]).row).slice(BOUNDS);
    const keyFields = step.key?.length ?? 0;
    const measures = members.slice(keyFields).map(([field]) => field).filter((field) => points.some(({ row }) => isNumber(row[field])));
    // Start with a measure that the failing check reads.
    const suspects = step.checks?.find((each) => point?.row[each.name] === false)?.rule.split(/\W+/) ?? [];
    const measure = [chosen("measure"), ...suspects].find((field) => measures.includes(field)) ?? measures.at(0);
    const unit = 1000 * grid.unit_seconds;
    const chart = measure && lineChart(points, measure, {
      width: Math.max(width > 780 ? width - 320 : width, 280), unit: grid.sessions ? 0 : unit, longestGap: grid.sessions ? Infinity : 2.2 * unit * (total > points.length ? grid.per_column : 0.8),
      chosen: point, choose: ({ end }) => choose({ at: end, exact: end, measure }),
    });
    return [
      h("header", null, h("h2", null, keyText(Object.fromEntries(members.slice(0, keyFields)))),
        total > points.length && quiet(`${count(points.length)} of ${count(total)} windows, each the worst of its stretch`),
        spacer(), measure && choices("Measure", measures, measure, (field) => choose({ measure: field }))),
      h("div", { class: "split" }, chart || empty("No measure is a number"),
        point ? h("div", null, windowRow(step, point), canTrace && whyRow(name, step, point.row)) : missing(grid, id)),
      windows > total && cut(`The rows of ${plural(windows - total, "older window")} are no longer held. Those that passed are the first to go.`),
    ];
  }
  return h("section", { class: "card series", ref: panel }, answered(answer, "The key's windows cannot be shown", draw));
}

/** @type {(grid: Grid, id: string) => Child} */
function missing(grid, id) {
  const cell = grid.rows.find((row) => row.id === id)?.cells[columnOf(grid, Date.parse(chosen("at")))];
  return cell === "-" ? empty("This key had no window then") : empty("That window's row is not held", "It is still in the outputs.");
}

/** @type {(step: PipelineNode, point: Point) => Child} */
function windowRow({ key = [], checks = [] }, { row }) {
  const fields = entries(row).filter((_, i) => i < BOUNDS || i >= BOUNDS + key.length);
  return h("dl", { class: "window" }, fields.map(([name, value]) => {
    const check = checks.find((each) => each.name === name);
    if (!check) return h("div", null, h("dt", null, name), h("dd", null, text(value)));
    return h("div", null, h("dt", null, name, h("code", null, check.rule)),
      h("dd", { class: value === false ? check.level : value && "pass" }, value === false ? `✕ ${check.level}ed` : value ? "✓ passed" : text(value)));
  }));
}
