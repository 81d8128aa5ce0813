// The page that `weir run --report` writes: the console's views over data that is in the page.

/** @import { Report, Source } from "../types.js" */
import { h } from "./dom.js";
import { flowView } from "./flow.js";
import { count, duration, keyText, moment, parse } from "./format.js";
import { logo, notices, statusBadge } from "./parts.js";
import { qualityView } from "./quality.js";
import { rejectsView } from "./rejects.js";
import { themeButton } from "./theme.js";

const { pipeline, quality, rejects, version } = /** @type {Report} */ (parse(document.getElementById("report")?.textContent ?? ""));

/** @type {Source} */
const source = {
  async grid(step, { search, failing, offset, limit }) {
    const { grid } = quality[step];
    const rows = grid.rows.filter((row) => keyText(row.key).toLowerCase().includes(search.toLowerCase()) && (!failing || row.failed + row.warned > 0));
    return { ...grid, matching: rows.length, rows: rows.slice(offset, offset + limit) };
  },
  series: async (step, id) => quality[step].series[id],
  rejects: async (reason) => rejects.filter((row) => !reason || row.reason === reason),
};

const grids = Object.values(quality).map(({ grid }) => grid);
const cut = grids.find(({ rows, keys }) => rows.length < keys);
const sections = [
  { title: "Summary", view: flowView(source), note: "" },
  ...grids.length > 0 ? [{ title: "Quality", view: qualityView(source), note: cut ? `Of the keys, the worst ${count(cut.rows.length)} are listed.` : "" }] : [],
  { title: "Rejects", view: rejectsView(source), note: "" },
];
const started = pipeline.started ?? pipeline.taken;

document.body.append(h("main", { class: "report" },
  h("header", { class: "title" }, logo(), h("h1", {}, pipeline.name), statusBadge(pipeline.status),
    h("span", { class: "quiet" }, `${moment(started)} UTC, in ${duration((Date.parse(pipeline.taken) - Date.parse(started)) / 1000)}`), h("span", { class: "spacer" }), themeButton()),
  notices(pipeline),
  sections.map(({ title, view, note }) => [h("h2", { class: "section" }, title, h("span", { class: "quiet" }, note)), view.element]),
  h("p", { class: "quiet" }, `Written by Weir ${version}`)));

await Promise.all(sections.map(({ view }) => view.update(pipeline)));
// Open the chart of the worst key, at its first failure.
/** @type {HTMLElement | null} */ (document.querySelector(".grid td.fail") ?? document.querySelector(".grid td"))?.click();
