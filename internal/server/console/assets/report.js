// The page that `weir run --report` writes: the console's views over data that is in the page.

/** @import { GridRow, Report, Source } from "../types.js" */
import { choose, chosen, usePath } from "./address.js";
import { Flow } from "./flow.js";
import { duration, keyText, moment } from "./format.js";
import { notices } from "./health.js";
import { json, parse } from "./json.js";
import { logo, quiet, spacer, statusBadge } from "./parts.js";
import { Quality } from "./quality.js";
import { Rejects } from "./rejects.js";
import { ThemeButton } from "./theme.js";
import { h, render } from "./ui.js";

const { pipeline, quality, rejects, version } = /** @type {Report} */ (parse(document.getElementById("report")?.textContent ?? ""));

// These two do what the server does.

/** @param {string} text */
const fold = (text) => text.normalize("NFKD").replace(/\p{Mn}/gu, "").toLowerCase();

/** @param {GridRow} row */
const urgency = ({ now, silent }) => (now === "fail" ? 3 : silent ? 2 : Number(now === "warn"));

/** @param {string} reason */
const rejectsOf = (reason) => rejects.rows.filter((row) => !reason || row.reason === reason);

/** @type {Source} */
const source = {
  root: "",
  isLive: false,
  async grid(step, { search, failing, check, order, offset, limit }) {
    const grid = quality[step].grids[check];
    const words = fold(search).split(/[\s·"]+/);
    const rows = grid.rows.filter((row) => words.every((word) => fold(keyText(row.key)).includes(word)) && (!failing || row.failed + row.warned > 0));
    rows.sort((a, b) => (order === "now" && urgency(b) - urgency(a)) || b.failed - a.failed || b.warned - a.warned);
    return { ...grid, listed: grid.rows.length < grid.matching ? grid.rows.length : undefined, matching: rows.length, rows: rows.slice(offset, offset + limit) };
  },
  series: async (step, id) => quality[step].series[id] ?? { points: [], total: 0, windows: 0 },
  async rejects({ reason, cursor, limit }) {
    const [rows, from] = [rejectsOf(reason), Number(cursor ?? 0)];
    return { ...rejects, rows: rows.slice(from, from + limit), next: from + limit < rows.length ? from + limit : undefined };
  },
  download: async (reason) => new Blob(rejectsOf(reason).toReversed().map((row) => `${json(row)}\n`)),
};

function ReportPage() {
  usePath();
  const props = { pipeline, source, isKnown: true, canChange: false, refresh() {} };
  const { nodes = [], started, taken } = pipeline;
  const section = (/** @type {string} */ title) => h("h2", { class: "section" }, title);
  return h("main", { class: "report" },
    h("header", { class: "title" }, logo(), h("h1", null, pipeline.name), statusBadge(pipeline.status),
      quiet(`${moment(started ?? taken)} UTC`, started && `, in ${duration((Date.parse(taken) - Date.parse(started)) / 1000)}`), spacer(), h(ThemeButton, {})),
    notices(pipeline),
    nodes.length === 0 ? h("p", null, "The run did not begin, so nothing was read or written.") : [
      section("Summary"), h(Flow, props),
      nodes.some(({ kind }) => kind === "window" || kind === "check") && [section("Quality"), h(Quality, props)],
      section("Rejects"), h(Rejects, props),
    ],
    h("p", null, quiet(`Written by Weir ${version}`)));
}

/** Opens the chart of the first key, at its first failure. */
async function openWorst() {
  const step = pipeline.nodes?.find(({ name }) => name in quality)?.name;
  const grid = step && await source.grid(step, { search: "", failing: false, check: "", order: "now", latest: false, offset: 0, limit: 1 });
  if (!grid || grid.rows.length === 0) return;
  const [{ id, cells }] = grid.rows;
  choose({ key: id, at: grid.columns[cells.search(cells.includes("f") ? /f/ : /[pw]/)] }, true);
}

if (!chosen("key") && !chosen("step")) await openWorst();
render(h(ReportPage, null), document.body.appendChild(document.createElement("div")));
