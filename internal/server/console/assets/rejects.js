/** @import { Source, View } from "../types.js" */
import { h, latestOnly, paint } from "./dom.js";
import { count, sum } from "./format.js";
import { choices, empty, rejectTable } from "./parts.js";

/**
 * The latest rejects, by reason.
 * @param {Source} source
 * @returns {View}
 */
export function rejectsView(source) {
  const [bar, body, foot] = [h("header"), h("div"), h("footer", { class: "quiet" })];
  const latest = latestOnly();
  /** @type {Record<string, number>} */
  let totals = {};
  let reason = "";

  function refresh() {
    const reasons = Object.keys(totals).sort((a, b) => totals[b] - totals[a]);
    /** @param {string} chosen */
    const choose = (chosen) => {
      reason = chosen;
      return refresh();
    };
    paint(bar, [totals, reason], () => reasons.length > 0 &&
      choices("Reason", ["", ...reasons], reason, choose, (name) => [name || "All", h("small", {}, count(name ? totals[name] : sum(totals)))]));
    return latest(source.rejects(reason), (rows) => {
      paint(body, rows, () => (rows.length > 0 ? rejectTable(rows) : empty("Nothing has been rejected", "A record that cannot be processed appears here, with the reason.")));
      paint(foot, rows.length, () => rows.length > 0 && `The latest ${count(rows.length)}, newest first. Choose one to see all of it.`);
    });
  }

  return {
    element: h("section", { class: "card" }, bar, body, foot),
    update(pipeline) {
      totals = {};
      for (const [name, n] of (pipeline.nodes ?? []).flatMap(({ rejected }) => Object.entries(rejected))) totals[name] = (totals[name] ?? 0) + n;
      // A reject that is being read stays still.
      return body.querySelector(".whole") ? undefined : refresh();
    },
  };
}
