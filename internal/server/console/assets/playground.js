/** @import { Draft, Pipeline, Result, Stage, Trial } from "../types.js" */
/** @import { Child } from "./ui.js" */
import { choose, chosen, linkTo } from "./address.js";
import { call, pathOf, post, tail } from "./api.js";
import { useDraft } from "./drafts.js";
import { Editor } from "./editor.js";
import { EXAMPLES } from "./examples.js";
import { count, plural } from "./format.js";
import { entries, json } from "./json.js";
import { button, choices, empty, notice, quiet, spacer } from "./parts.js";
import { rejectFields } from "./rejects.js";
import { Review } from "./review.js";
import { Table, cut, recordFields, stateFields } from "./table.js";
import { h, useAction, useAnswer, useRef, useSettled, useState, valueOf } from "./ui.js";

/**
 * A pipeline beside sample records, and what comes of them.
 * @param {{ name: string, pipelines: Pipeline[] }} props The name is that of the pipeline to start from, or "".
 */
export function Playground({ name, pipelines }) {
  const example = name ? "" : Object.keys(EXAMPLES).find((each) => each === chosen("example")) ?? "Sessions";
  const original = useAnswer([name, example], async (signal) => {
    if (example) return { ...EXAMPLES[example], target: "" };
    const { source } = /** @type {{ source: string }} */ (await call(pathOf(name, "source"), { signal }));
    return { pipeline: source, records: "", advance: "", finish: true, target: name };
  });
  if (original.error) return empty(`${name} cannot be edited`, original.error);
  return !original.isOld && original.value && h(Bench, { key: `${example}/${name}`, name, example, original: original.value, pipelines });
}

/** @param {{ name: string, example: string, original: Draft, pipelines: Pipeline[] }} props */
function Bench({ name, example, original, pipelines }) {
  const { draft: edited, latest, save, isKept } = useDraft(`${example}/${name}`);
  const draft = edited ?? original;
  /** @param {Partial<Draft>} change */
  const edit = (change) => save({ base: original.pipeline, ...latest() ?? original, ...change });
  const { pipeline, records, others, finish, target } = draft;
  const trial = useSettled(JSON.stringify({ pipeline, records, others, advance: draft.advance.trim(), finish }), 350);
  const answer = useAnswer([trial], (signal) => /** @type {Promise<Result>} */ (post("playground", JSON.parse(trial), signal)));
  const result = answer.value ?? { stages: [], problem: answer.error === undefined ? undefined : { message: answer.error } };
  const rejects = result.stages.flatMap((stage) => stage.rejects);

  // The inputs are known only while the pipeline has no mistake.
  const known = useRef([""]);
  const inputs = known.current = result.inputs ?? known.current;
  const input = inputs.find((each) => each === chosen("input")) ?? inputs[0];
  const sample = (/** @type {Draft} */ of) => (input === inputs[0] ? of.records : of.others?.[input] ?? "");
  const setSample = (/** @type {string} */ text) => edit(input === inputs[0] ? { records: text } : { others: { ...latest()?.others, [input]: text } });

  const [reviewed, setReviewed] = useState("");
  const action = useAction(`${pipeline} ${target}`);
  // A review is of one text, and ends when that is edited.
  const replaced = reviewed === `${target}/${pipeline}` && pipelines.find((p) => p.name === target);
  const done = () => {
    if (target === name) edit({ base: pipeline });
    location.hash = linkTo(["pipelines", target, "flow"]);
  };
  /** @param {Event} event */
  function onSubmit(event) {
    event.preventDefault();
    if (pipelines.some((p) => p.name === target)) setReviewed(`${target}/${pipeline}`);
    else action.run("run", () => call(pathOf(target), { method: "PUT", body: pipeline }).then(done));
  }
  const borrow = () => action.run("listen", async () => {
    const lines = await listen(name, input);
    setSample(sample(latest() ?? original).replace(/[^\n]$/, "$&\n") + lines);
  });
  const isOutdated = name !== "" && edited !== undefined && edited.base !== original.pipeline && pipeline !== original.pipeline;

  return h("div", null,
    h("form", { class: "title", onSubmit }, h("h1", null, "Playground"), quiet("Real inputs and outputs are never touched."), spacer(),
      h("input", { value: target, size: 12, required: true, placeholder: "name", "aria-label": "Name to run it under", onInput: (/** @type {Event} */ event) => edit({ target: valueOf(event) }) }),
      h("button", { class: "primary", "aria-disabled": action.busy === "run" }, "Run on the server")),
    action.error && notice("fail", action.error),
    !isKept && notice("warn", "This is too large for the browser to keep, so a reload would lose it."),
    isOutdated && notice("warn", `${name} has been replaced since this draft was begun. Start over to see it as it is now.`),
    replaced && h(Review, { pipeline: replaced, source: pipeline, done, leave: () => setReviewed("") }),
    h("div", { class: "playground" },
      h("div", null,
        h("section", { class: "card source" },
          h("header", null, h("h2", null, "Pipeline"), edited && button("Start over", () => confirm("Discard your changes?") && save(undefined)), spacer(),
            choices("Example", Object.keys(EXAMPLES), example, (each) => (location.hash = linkTo(["playground"], { example: each })))),
          h(Editor, { label: "Pipeline", text: pipeline, onChange: (text) => edit({ pipeline: text }), marked: [result.problem?.line ?? 0, ...rejects.map(({ detail }) => Number(/\bpipeline:(\d+)/.exec(detail)?.[1]))] })),
        h("section", { class: "card" },
          h("header", null, h("h2", null, "Records"), inputs.length > 1 ? choices("Input", inputs, input, (each) => choose({ input: each })) : quiet("JSON Lines or CSV"), spacer(),
            name !== "" && button(action.busy === "listen" ? "Listening…" : "Add live records", !action.busy && borrow)),
          h(Editor, { label: "Sample records", text: sample(draft), onChange: setSample, marked: rejects.map(({ source, line }) => (source === input && line) || 0) }),
          h("footer", null,
            h("label", null, "Then let", h("input", { size: 5, placeholder: "0s", value: draft.advance, onInput: (/** @type {Event} */ event) => edit({ advance: valueOf(event) }) }), "pass"),
            h("label", null, h("input", { type: "checkbox", checked: finish, onChange: () => edit({ finish: !finish }) }), "Then finish")))),
      h("div", { class: "results", "aria-busy": answer.isOld },
        result.problem && notice("fail", Boolean(result.problem.line) && h("b", null, `Line ${result.problem.line}: `), result.problem.message),
        result.stages.map((stage) => stageCard(stage, draft)),
        result.log && h("section", { class: "card" }, h("header", null, h("h2", null, "Log")), h("pre", { class: "log" }, result.log),
          Boolean(result.log_left_out) && cut(`${plural(result.log_left_out ?? 0, "more line")} did not fit.`)))));
}

/**
 * Gathers a few seconds of an input, as JSON Lines.
 * @type {(name: string, input: string) => Promise<string>}
 */
async function listen(name, input) {
  const ENOUGH = 30;
  const signal = AbortSignal.timeout(3000);
  /** @type {string[]} */
  const lines = [];
  try {
    for await (const items of tail(name, input, signal)) {
      if (lines.push(...items.map(({ payload }) => `${json(payload)}\n`)) >= ENOUGH) break;
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  if (lines.length === 0) throw new Error(`No record came through ${input} in 3 seconds.`);
  return lines.join("");
}

/** @type {(stage: Stage, trial: Trial) => Child} */
function stageCard({ after, streams, rejects, rejected, state, held }, trial) {
  /** @type {(title: string, noun: string, counts: [number, number], open: boolean, content: Child) => Child} */
  const part = (title, noun, [shown, all], open, content) => h("details", { key: title, open }, h("summary", null, title, h("small", null, plural(all, noun))),
    content, all > shown && cut(`These are the first ${count(shown)}.`));
  // A pipeline that names no output is given stdout, which a server never writes to.
  const outputTitle = (/** @type {string} */ name) => (name === "stdout" ? "Output" : `Output ${name}`);
  const parts = [
    ...streams.map(({ name, output, keys, count: all, envelopes }) => part(output ? outputTitle(name) : `Step ${name}`, "record", [envelopes.length, all], output,
      keys ? h(Table, { items: envelopes, fieldsOf: recordFields }) : h(Table, { items: envelopes.map(({ payload }) => payload), fieldsOf: entries }))),
    ...rejected > 0 ? [part("Rejects", "record", [rejects.length, rejected], true, h(Table, { items: rejects, kind: "rejects", fieldsOf: rejectFields("") }))] : [],
    ...[...Map.groupBy(state, ({ step }) => String(step))].map(([step, rows]) => part(`Held by ${step}`, "row", [rows.length, held[step]], true, h(Table, { items: rows, fieldsOf: stateFields }))),
  ];
  const title = { records: "After the records", advance: `${trial.advance} later`, finish: "At the finish" }[after];
  return h("section", { key: after, class: `card stage ${after}` }, h("header", null, h("h2", null, title)),
    parts.length > 0 ? parts : empty("Nothing came out, and nothing is held", trial.records.trim() ? "" : "Add some records."));
}
