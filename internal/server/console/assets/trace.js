/** @import { PipelineNode, Row, Traced, ViewProps } from "../types.js" */
import { choose, chosen, linkTo } from "./address.js";
import { pathOf, post } from "./api.js";
import { count, plural } from "./format.js";
import { entries, isObject, json } from "./json.js";
import { answered, choices, empty, notice, quiet } from "./parts.js";
import { Table, cut, sideBySide } from "./table.js";
import { h, useAnswer } from "./ui.js";

const SHOWN = 500;
const RESERVED = ["and", "or", "not", "in", "contains", "startsWith", "endsWith", "matches", "nil", "null", "true", "false", "let", "if", "else"];

/** @param {string} name A field's. */
const reference = (name) => (/^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$/.test(name) && !RESERVED.includes(name) ? name : `$env[${JSON.stringify(name)}]`);

/** @param {[string, unknown]} field */
const equality = ([name, value]) => `${reference(name)} == ${json(value)}`;

/** @param {[string, unknown]} part Of a stored key, which has a list or an object as its JSON text. */
function keyEquality(part) {
  const [name, value] = part;
  return typeof value === "string" && /^[[{]/.test(value) ? `(${equality(part)} || toJSON(${reference(name)}) == ${json(value)})` : equality(part);
}

/** @type {(name: string, step: PipelineNode, conditions: string[]) => import("./ui.js").Child} */
function whyLink(name, step, conditions) {
  const href = linkTo(["pipelines", name, "trace"], { step: step.name, where: conditions.join(" && ") || "true" });
  return h("div", { class: "actions" }, h("a", { class: "button", href }, "Why this number?"));
}

/**
 * A link to the records behind a row that a step gave.
 * @param {string} name The pipeline's.
 * @param {PipelineNode} step
 * @param {Row} row
 */
export function whyRow(name, step, row) {
  const namesRow = (/** @type {[string, unknown]} */ [field, value]) =>
    step.key?.includes(field) || (step.kind === "window" ? field === "window_start" : !isObject(value) && !Array.isArray(value));
  const naming = entries(row).filter(namesRow);
  return whyLink(name, step, (naming.length > 0 ? naming : entries(row)).map(equality));
}

/**
 * A link to the records behind what a step holds for a key.
 * @param {string} name The pipeline's.
 * @param {PipelineNode} step
 * @param {Row} held
 */
export function whyHeld(name, step, held) {
  const parts = entries(held.key);
  // A script's rows need not have the fields of its key.
  if (step.kind === "script") return whyLink(name, step, [`$key == ${json(parts.length === 1 ? parts[0][1] : parts.map(([, value]) => value))}`]);
  return whyLink(name, step, [...parts.map(keyEquality), ...entries(held).filter(([field]) => field === "window_start").map(equality)]);
}

/**
 * The input records behind some of a step's rows.
 * @param {ViewProps} props
 */
export function Trace({ pipeline, source }) {
  const steps = (pipeline.nodes ?? []).filter(({ role }) => role === "step").map(({ name }) => name);
  const [step, where] = [steps.find((name) => name === chosen("step")) ?? steps.at(-1), chosen("where")];
  const answer = useAnswer([step, where, chosen("try")], async (signal) =>
    (where ? /** @type {Traced} */ (await post(pathOf(pipeline.name, "trace"), { step, where, limit: SHOWN }, signal)) : null));
  if (!step) return h("section", { class: "card" }, empty("This pipeline has no steps", "Each record that it writes is one that it read."));

  /** @param {SubmitEvent} event */
  function onSubmit(event) {
    event.preventDefault();
    const asked = String(new FormData(/** @type {HTMLFormElement} */ (event.currentTarget)).get("where"));
    choose({ where: asked, try: asked === where ? String(Number(chosen("try")) + 1) : "" }, asked === where);
  }
  /** @param {Traced["records"][number]} traced */
  const fieldsOf = ({ source: file, line, role, record }) => sideBySide({
    trace: [["role", role], ["from", file && `${file.replace(`${source.root}/`, "")}:${line}`]], record: isObject(record) ? entries(record) : [["record", record]],
  });
  /** @param {Traced | null} traced */
  const draw = (traced) => {
    if (!traced) return empty("Why this number?", "Open a row in Keys, Quality or a tail, or say here which rows you mean, to see the records behind them.");
    const { records, total, rows, roles, warnings = [] } = traced;
    return [
      warnings.map((warning) => notice("warn", warning)),
      rows === 0 ? empty("No row is like that", `In the input that is kept, ${step} gives no row for which that is true.`) : [
        h("p", { class: "summary" }, `${plural(total, "record")} behind ${plural(rows, "row")}`, quiet(Object.entries(roles).map(([role, n]) => ` · ${count(n)} ${role}`))),
        h(Table, { items: records, fieldsOf, kind: "traced" }),
        total > records.length && cut(`These are the first ${count(records.length)}. The command weir trace gives them all.`),
      ],
    ];
  };
  return h("section", { class: "card" },
    h("form", { onSubmit }, h("header", null, choices("Step", steps, step, (name) => choose({ step: name })),
      h("input", { key: where, name: "where", class: "expression", "aria-label": "Which rows", placeholder: 'customer == "c17"', defaultValue: where, required: true, spellcheck: false }),
      h("button", { class: "primary" }, "Trace"))),
    answer.isOld && where ? empty("Running the input again…", "This can take as long as reading it did.") : answered(answer, "It cannot be traced", draw));
}
