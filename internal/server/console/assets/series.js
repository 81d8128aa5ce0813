/** @import { GridRow, PipelineNode, Point, Series, Source } from "../types.js" */
import { lineChart } from "./chart.js";
import { h, latestOnly, paint } from "./dom.js";
import { count, isNumber, keyText, moment, text } from "./format.js";
import { choices, empty } from "./parts.js";

/**
 * One key's measures over time, and the row of one of its windows.
 * @param {Source} source
 */
export function seriesPanel(source) {
  const element = h("section", { class: "card series", hidden: true });
  const latest = latestOnly();
  /** @type {{ step: PipelineNode, row: GridRow, end: string, measure: string } | undefined} */
  let subject;

  /** @param {Series} series */
  function render(series) {
    const shown = subject;
    if (!shown) return;
    const { points, total } = series;
    const { step, row, end } = shown;
    element.hidden = false;
    paint(element, [series, row.id, end, shown.measure, element.clientWidth], () => {
      if (points.length === 0) return empty("No windows are held for this key");
      const point = points.findLast((p) => Date.parse(p.end) <= Date.parse(end)) ?? points[0];
      const checks = step.checks ?? [];
      const fields = Object.keys(point.row).slice(2).filter((name) => !Object.hasOwn(row.key, name) && !checks.some((check) => check.name === name));
      const measures = fields.filter((name) => points.some((p) => isNumber(p.row[name])));
      // Start with a measure that the failing check reads.
      const suspects = checks.find(({ name }) => point.row[name] === false)?.rule.split(/\W+/) ?? [];
      const measure = shown.measure || (measures.find((name) => suspects.includes(name)) ?? measures[0]);
      /** @param {{ measure?: string, end?: string }} change */
      const pick = (change) => {
        subject = { ...shown, measure, ...change };
        render(series);
      };
      const width = Math.max(element.clientWidth - 320, 420);
      return [
        h("header", {}, h("h2", {}, keyText(row.key)), total > points.length && h("span", { class: "quiet" }, `${count(points.length)} of ${count(total)} windows`),
          h("span", { class: "spacer" }), choices("Measure", measures, measure, (name) => pick({ measure: name }))),
        h("div", { class: "split" },
          measure ? lineChart(points, measure, { width, chosen: point, choose: (p) => pick({ end: p.end }) }) : empty("No measure is a number"),
          windowRow(step, point, fields)),
      ];
    });
  }

  const refresh = async () => subject && latest(source.series(subject.step.name, subject.row.id), render);
  return {
    element,
    refresh,
    /** @type {(step: PipelineNode, row: GridRow, end: string) => Promise<void>} */
    async show(step, row, end) {
      subject = { step, row, end, measure: "" };
      await refresh();
      // Only when a person chose it, and not as a report opens.
      if (navigator.userActivation.isActive) element.scrollIntoView({ block: "nearest" });
    },
    hide() {
      [subject, element.hidden] = [undefined, true];
    },
  };
}

/**
 * @param {PipelineNode} step
 * @param {Point} point
 * @param {string[]} fields
 */
function windowRow(step, { end, row }, fields) {
  return h("dl", { class: "window" },
    h("div", {}, h("dt", {}, "ends"), h("dd", {}, moment(end))),
    fields.map((name) => h("div", {}, h("dt", {}, name), h("dd", {}, text(row[name])))),
    (step.checks ?? []).map(({ name, rule, level }) => h("div", { title: rule },
      h("dt", {}, name), h("dd", { class: row[name] ? "pass" : level }, row[name] ? "✓ passed" : `✕ not ${rule}`))));
}
