/** @import { Info, Pipeline } from "../types.js" */
import { linkTo } from "./address.js";
import { bytes, count, duration } from "./format.js";
import { conditionOf, problemsOf } from "./health.js";
import { empty, statusBadge } from "./parts.js";
import { Fragment, h } from "./ui.js";

/** @param {{ pipelines: Pipeline[], server: Info, isKnown: boolean }} props */
export function Overview({ pipelines, server, isKnown }) {
  const figures = ["Read", "Written", "Open rejects", "Lag", "State"];
  const rows = pipelines.map((p) => {
    const condition = isKnown ? conditionOf(p) : "unknown";
    const lag = condition === "running" && p.lag_seconds !== undefined ? duration(p.lag_seconds) : "–";
    const problems = problemsOf(p);
    return h(Fragment, { key: p.name },
      h("tr", null, h("td", null, h("a", { href: linkTo(["pipelines", p.name, "flow"]) }, p.name)), h("td", null, statusBadge(condition)),
        [count(p.read), count(p.written), count(p.open_rejects ?? p.rejected), lag, bytes(p.state_bytes)].map((figure) => h("td", { class: "number" }, figure))),
      problems.length > 0 && h("tr", { class: "problems" }, h("td", { colspan: 2 + figures.length },
        problems.map(([level, message]) => h("p", { class: level }, message.split("\ngoroutine ")[0])))));
  });
  return h("div", null,
    h("header", { class: "title" }, h("h1", null, "Pipelines")),
    h("section", { class: "card" }, rows.length === 0 ? welcome(server) : h("div", { class: "scroll" }, h("table", { class: "overview" },
      h("thead", null, h("tr", null, h("th", null, "Name"), h("th", null, "Status"), figures.map((label) => h("th", { class: "number" }, label)))), h("tbody", null, rows)))));
}

/** @param {Info} server */
function welcome({ root, token_file: hasTokenFile }) {
  const file = `${root}/.weir/token`;
  const source = hasTokenFile
    ? `export WEIR_TOKEN=$(cat ${/^[\w./-]+$/.test(file) ? file : `'${file.replaceAll("'", "'\\''")}'`})`
    : "# WEIR_TOKEN is the one that the server was started with, if any.";
  const command = `${source}\ncurl -T usage.yaml -H "Authorization: Bearer $WEIR_TOKEN" \\\n  ${location.origin}/api/pipelines/usage`;
  return [empty("No pipelines yet", "Build one in the ", h("a", { href: linkTo(["playground"]) }, "playground"), ", or send a pipeline file:"), h("pre", { class: "command" }, command)];
}
