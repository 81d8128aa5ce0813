/** @import { Pipeline, Result, Stage, Trial } from "../types.js" */
import { call, liveSource, pathOf } from "./api.js";
import { debounce, h, latestOnly, put } from "./dom.js";
import { editor } from "./editor.js";
import { EXAMPLES } from "./examples.js";
import { json, plural } from "./format.js";
import { empty, notice, recordTable, rejectTable, stateTable } from "./parts.js";

/** The work in hand outlasts a visit to another page. */
let draft = EXAMPLES.Sessions;

/**
 * A pipeline beside sample records, and what comes of them.
 * @param {string} name The pipeline to start from, or "".
 * @param {(name: string, source: string) => unknown} deploy
 */
export function playgroundPage(name, deploy) {
  const latest = latestOnly();
  const changed = debounce(350, run);
  const [pipeline, records] = [editor("Pipeline", changed), editor("Sample records", changed)];
  const advance = h("input", { size: 5, placeholder: "0s", input: changed });
  const finish = h("input", { type: "checkbox", change: run });
  const target = h("input", { value: name, size: 12, placeholder: "name", "aria-label": "Name to run it under" });
  const [problem, results, hint] = [h("div"), h("div", { class: "results" }), h("span", { class: "quiet" }, "JSON Lines or CSV")];

  function run() {
    const trial = draft = { pipeline: pipeline.text, records: records.text, advance: advance.value.trim(), finish: finish.checked };
    /** @type {Promise<Result>} */
    const asked = call("playground", { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(trial) });
    results.ariaBusy = "true";
    const excuse = (/** @type {Error} */ { message }) => /** @type {Result} */ ({ stages: [], problem: { message } });
    return latest(asked.catch(excuse), (result) => {
      const line = result.problem?.line ?? 0;
      pipeline.mark(line);
      put(problem, result.problem && notice("fail", line > 0 && h("b", {}, `Line ${line}: `), result.problem.message));
      put(results, result.stages.map((stage) => stageCard(stage, trial)), result.log && h("section", { class: "card" }, h("header", {}, h("h2", {}, "Log")), h("pre", {}, result.log)));
      results.ariaBusy = "false";
    });
  }

  /** @param {Trial} trial */
  function load(trial) {
    [pipeline.text, records.text, advance.value, finish.checked] = [trial.pipeline, trial.records, trial.advance, trial.finish];
    return run();
  }

  async function borrow() {
    hint.textContent = "Listening to the input…";
    records.text = await listen(name);
    hint.textContent = records.text ? "From the live input" : "No records came";
    await run();
  }

  async function start() {
    const { source } = name ? /** @type {{ source: string }} */ (await call(pathOf(name, "source"))) : { source: "" };
    await load(name ? { pipeline: source, records: "", advance: "", finish: true } : draft);
  }

  start();
  return h("div", {},
    h("header", { class: "title" }, h("h1", {}, "Playground"), h("span", { class: "quiet" }, "Real inputs and outputs are never touched."), h("span", { class: "spacer" }),
      target, h("button", { class: "primary", click: () => (target.value ? deploy(target.value, pipeline.text) : target.focus()) }, "Run on the server")),
    h("div", { class: "playground" },
      h("div", {},
        h("section", { class: "card source" }, h("header", {}, h("h2", {}, "Pipeline"), h("span", { class: "spacer" }), h("span", { class: "quiet" }, "Examples"),
          Object.entries(EXAMPLES).map(([label, trial]) => h("button", { click: () => load(trial) }, label))), pipeline.element),
        h("section", { class: "card" }, h("header", {}, h("h2", {}, "Records"), hint, h("span", { class: "spacer" }), name !== "" && h("button", { click: borrow }, "Take live records")),
          records.element, h("footer", {}, h("label", {}, "Then let", advance, "pass"), h("label", {}, finish, "Then finish")))),
      h("div", {}, problem, results)));
}

/**
 * Gathers a few seconds of a pipeline's first input, as JSON Lines.
 * @param {string} name
 */
async function listen(name) {
  const ENOUGH = 30;
  const { nodes = [] } = /** @type {Pipeline} */ (await call(pathOf(name)));
  const signal = AbortSignal.timeout(3000);
  /** @type {string[]} */
  const lines = [];
  try {
    for await (const items of liveSource(name).tail(nodes[0]?.name, signal)) {
      if (lines.push(...items.filter((item) => "payload" in item).map(({ payload }) => `${json(payload)}\n`)) >= ENOUGH) break;
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  return lines.join("");
}

/**
 * @param {Stage} stage
 * @param {Trial} trial
 */
function stageCard({ after, streams, rejects, state }, trial) {
  /** @type {(title: string, note: string, open: boolean, content: HTMLElement) => HTMLElement} */
  const part = (title, note, open, content) => h("details", { open }, h("summary", {}, title, h("small", {}, note)), content);
  // A pipeline that names no output is given stdout, which a server never writes to.
  const outputTitle = (/** @type {string} */ name) => (name === "stdout" ? "Output" : `Output ${name}`);
  const parts = [
    ...streams.map(({ name, output, count, envelopes }) => part(output ? outputTitle(name) : `Step ${name}`, plural(count, "record"), output, recordTable(envelopes))),
    ...rejects.length > 0 ? [part("Rejects", plural(rejects.length, "record"), true, rejectTable(rejects))] : [],
    ...[...Map.groupBy(state, ({ step }) => step)].map(([step, rows]) => part(`Held by ${step}`, plural(rows.length, "row"), true, stateTable(rows))),
  ];
  const title = { records: "After the records", advance: `${trial.advance} later`, finish: "At the finish" }[after];
  return h("section", { class: `card stage ${after}` }, h("header", {}, h("h2", {}, title)),
    parts.length > 0 ? parts : empty("Nothing came out, and nothing is held", trial.records.trim() ? "" : "Add some records."));
}
