/** @import { Pipeline, View } from "../types.js" */
import { call, liveSource, pathOf } from "./api.js";
import { clusterView } from "./cluster.js";
import { h, paint } from "./dom.js";
import { flowView } from "./flow.js";
import { bytes, compact, count, duration } from "./format.js";
import { keysView } from "./keys.js";
import { empty, notices, statusBadge } from "./parts.js";
import { qualityView } from "./quality.js";
import { rejectsView } from "./rejects.js";

/** @type {Map<string, (name: string) => View>} */
export const TABS = new Map([
  ["flow", (name) => flowView(liveSource(name))],
  ["quality", (name) => qualityView(liveSource(name))],
  ["keys", keysView],
  ["rejects", (name) => rejectsView(liveSource(name))],
  ["cluster", clusterView],
]);

/** @param {...string} parts */
export const linkTo = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

/**
 * One pipeline: its status, what can be done to it, and one of its views.
 * @param {string} name
 * @param {string} tab
 * @param {false | (() => unknown)} changed Called after an action. False if the server allows none.
 * @returns {View}
 */
export function pipelinePage(name, tab, changed) {
  const view = (TABS.get(tab) ?? keysView)(name);
  const [title, alerts, rejected] = [h("header", { class: "title" }), h("div"), h("small")];
  const tabs = h("nav", { class: "tabs", "aria-label": "Views" }, [...TABS.keys()].map((each, i) =>
    h("a", { href: linkTo("pipelines", name, each), "aria-current": each === tab ? "page" : undefined, "aria-keyshortcuts": i + 1, "data-id": `tab/${each}` }, each, each === "rejects" && rejected)));
  const clusterTab = /** @type {HTMLElement} */ (tabs.lastElementChild);
  clusterTab.hidden = true;

  /**
   * @param {string} verb
   * @param {string} [question]
   */
  function action(verb, question) {
    const click = async () => {
      if (question && !confirm(question)) return;
      await (verb === "Delete" ? call(pathOf(name), { method: "DELETE" }) : call(pathOf(name, verb.toLowerCase()), { method: "POST" }));
      if (verb === "Delete") location.hash = linkTo();
      if (changed) changed();
    };
    return h("button", { click, "data-id": question ? verb : "toggle", class: verb === "Delete" && "danger" }, verb);
  }

  /** @param {string} status */
  const actions = (status) => [
    h("a", { class: "button", href: linkTo("playground", name) }, "Edit"),
    !status.startsWith("finish") && action(status === "running" || status === "starting" ? "Pause" : "Resume"),
    status !== "finished" && action("Finish", `Finish ${name}? Its windows and sessions close, and it takes no more input.`),
    action("Delete", `Delete ${name} and its state? What it has written stays.`),
  ];

  return {
    element: h("div", {}, title, alerts, tabs, view.element),
    update(pipeline) {
      paint(title, pipeline.status, () => [h("h1", {}, name), statusBadge(pipeline.status), h("span", { class: "spacer" }), ...changed ? actions(pipeline.status) : []]);
      paint(alerts, [pipeline.error, pipeline.warnings], () => notices(pipeline));
      clusterTab.hidden = pipeline.cluster === undefined;
      rejected.textContent = pipeline.rejected > 0 ? compact(pipeline.rejected) : "";
      return view.update(pipeline);
    },
    close: view.close,
  };
}

/** @param {Pipeline[]} pipelines */
export function overview(pipelines) {
  const figures = ["Read", "Written", "Rejected", "Lag", "State"];
  const rows = pipelines.map((p) => h("tr", {},
    h("td", {}, h("a", { href: linkTo("pipelines", p.name, "flow"), "data-id": p.name }, p.name)), h("td", { class: "cause", title: p.error }, statusBadge(p.status), h("small", {}, p.error)),
    [count(p.read), count(p.written), count(p.rejected), p.status === "running" && p.lag_seconds !== undefined ? duration(p.lag_seconds) : "–", bytes(p.state_bytes)]
      .map((figure) => h("td", { class: "number" }, figure))));
  const command = `curl -T usage.yaml -H "Authorization: Bearer $WEIR_TOKEN" \\\n  ${location.origin}/api/pipelines/usage`;
  return [
    h("header", { class: "title" }, h("h1", {}, "Pipelines")),
    h("section", { class: "card" }, rows.length === 0
      ? [empty("No pipelines yet", "Build one in the ", h("a", { href: linkTo("playground") }, "playground"), ", or send a pipeline file:"), h("pre", { class: "command" }, command)]
      : h("div", { class: "scroll" }, h("table", { class: "overview" },
        h("thead", {}, h("tr", {}, h("th", {}, "Name"), h("th", {}, "Status"), figures.map((label) => h("th", { class: "number" }, label)))), h("tbody", {}, rows)))),
  ];
}
