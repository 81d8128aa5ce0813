/** @import { Info, Pipeline, ViewProps } from "../types.js" */
/** @import { Child } from "./ui.js" */
import { chosen, linkTo } from "./address.js";
import { call, liveSource, pathOf, post } from "./api.js";
import { Cluster } from "./cluster.js";
import { Flow } from "./flow.js";
import { compact, plural, sum } from "./format.js";
import { conditionOf, notices } from "./health.js";
import { Keys } from "./keys.js";
import { button, notice, quiet, spacer, statusBadge } from "./parts.js";
import { Quality } from "./quality.js";
import { Rejects } from "./rejects.js";
import { Trace } from "./trace.js";
import { h, useAction, useState, valueOf } from "./ui.js";

/** @type {Map<string, (props: ViewProps) => Child>} */
const VIEWS = new Map([["flow", Flow], ["quality", Quality], ["keys", Keys], ["rejects", Rejects], ["trace", Trace], ["cluster", Cluster]]);

/**
 * One pipeline: its status, what can be done to it, and one of its views.
 * @param {{ pipeline: Pipeline, tab: string, server: Info, isKnown: boolean, refresh: () => void }} props
 */
export function PipelinePage({ pipeline, tab, server, isKnown, refresh }) {
  const { name, status } = pipeline;
  const action = useAction(`${status} ${isKnown}`);
  const [isClosing, setClosing] = useState(false);
  const tabs = [...VIEWS.keys()].filter((each) => (each !== "cluster" || pipeline.cluster !== undefined) && (each !== "trace" || !server.read_only));
  const current = tabs.includes(tab) ? tab : "flow";
  const open = pipeline.open_rejects ?? pipeline.rejected;

  /** @type {(verb: string, question?: string) => Child} */
  const change = (verb, question) => button(verb, !action.busy && (() => (!question || confirm(question)) && action.run(verb, async () => {
    await (verb === "Delete" ? call(pathOf(name), { method: "DELETE" }) : call(pathOf(name, verb.toLowerCase()), { method: "POST" }));
    if (verb === "Delete") location.hash = linkTo([]);
    refresh();
  })), verb === "Delete" ? "danger" : undefined);

  const hasWindows = pipeline.nodes?.some(({ kind }) => kind === "window");
  return h("div", null,
    h("header", { class: "title" }, h("h1", null, name), statusBadge(isKnown ? conditionOf(pipeline) : "unknown"), spacer(), !server.read_only && [
      h("a", { class: "button", href: linkTo(["playground", name]) }, "Edit"),
      !status.startsWith("finish") && change(status === "running" || status === "starting" ? "Pause" : "Resume"),
      hasWindows && !status.startsWith("finish") && button("Close a period", () => setClosing(!isClosing)),
      status !== "finished" && change("Finish", `Finish ${name}? Its windows and sessions close, and it takes no more input.`),
      change("Delete", `Delete ${name} and its state? What it has written stays.`),
    ]),
    action.error && notice("fail", action.error),
    isClosing && h(Closing, { name, refresh, leave: () => setClosing(false) }),
    notices(pipeline),
    status === "suspended" && suspendedHint(pipeline),
    h("nav", { class: "tabs", "aria-label": "Views" }, tabs.map((each, i) => {
      const href = linkTo(["pipelines", name, each], { search: each === "keys" || each === "quality" ? chosen("search") : "" });
      return h("a", { key: each, href, "aria-current": each === current ? "page" : undefined, "aria-keyshortcuts": i + 1 }, each, each === "rejects" && open > 0 && h("small", null, compact(open)));
    })),
    h(VIEWS.get(current) ?? Flow, { pipeline, source: liveSource(name, server.root), isKnown, canChange: !server.read_only, refresh }));
}

/** @param {Pipeline} pipeline */
function suspendedHint({ nodes = [] }) {
  const open = nodes.reduce((total, node) => total + sum({ windows: node.open?.windows ?? 0, sessions: node.open?.sessions ?? 0 }), 0);
  const waiting = open > 0 ? ` ${plural(open, "result")} of windows or sessions ${open === 1 ? "is" : "are"} still open, and not written.` : "";
  return notice("note", `Its files have ended.${waiting} `, h("b", null, "Finish"), " writes what is still open; ", h("b", null, "Resume"), " reads any new files.");
}

/** @param {{ name: string, refresh: () => void, leave: () => void }} props */
function Closing({ name, refresh, leave }) {
  const [through, setThrough] = useState("");
  const [closed, setClosed] = useState("");
  const action = useAction(through);
  /** @param {Event} event */
  function onSubmit(event) {
    event.preventDefault();
    setClosed("");
    action.run("Closing", async () => {
      const answer = /** @type {{ through: string }} */ (await post(pathOf(name, "close"), { through }));
      setClosed(answer.through);
      refresh();
    });
  }
  return h("form", { class: "card closing", onSubmit },
    h("header", null,
      h("label", null, "Close every window that ends by",
        h("input", { name: "through", required: true, placeholder: "2026-04-01", value: through, onInput: (/** @type {Event} */ event) => setThrough(valueOf(event)) })),
      h("button", { class: "primary", "aria-disabled": action.busy !== "" }, action.busy ? "Closing…" : "Close them"), button(closed ? "Done" : "Cancel", leave)),
    h("p", null, quiet("Their rows are written once the input at hand is read, and records that come for them later are late. This cannot be undone. A date is its first instant, in the pipeline's zone.")),
    action.error && notice("fail", action.error),
    closed && notice("note", `Every window that ends by ${closed} is closed.`));
}
