// What a replacement would change, and the ways of making it.

/** @import { Compared, Pipeline } from "../types.js" */
import { Refusal, call, pathOf, post } from "./api.js";
import { count, plural, text } from "./format.js";
import { entries } from "./json.js";
import { answered, button, empty, notice, quiet, spacer, tile } from "./parts.js";
import { Table, cut, sideBySide } from "./table.js";
import { h, useAction, useAnswer } from "./ui.js";

const SHOWN = 200;

/**
 * Returns why the state does not fit a replacement, or "".
 * @type {(name: string, source: string, signal: AbortSignal) => Promise<string>}
 */
async function misfitOf(name, source, signal) {
  try {
    await call(`${pathOf(name)}?dry_run=true`, { method: "PUT", body: source, signal });
    return "";
  } catch (error) {
    if (error instanceof Refusal && error.status === 409 && error.message.includes("?reset=true")) return error.message.slice(0, error.message.lastIndexOf("\n"));
    throw error;
  }
}

/** @param {{ pipeline: Pipeline, source: string, done: () => void, leave: () => void }} props */
export function Review({ pipeline, source, done, leave }) {
  const { name } = pipeline;
  const misfit = useAnswer([name, source], (signal) => misfitOf(name, source, signal));
  const compared = useAnswer([name, source], (signal) => /** @type {Promise<Compared>} */ (post(pathOf(name, "compare"), { pipeline: source, limit: SHOWN }, signal)));
  const action = useAction(source);
  const isChecked = !misfit.isOld && misfit.error === undefined;
  const canRebuild = pipeline.can_replay && pipeline.status !== "finished";

  /** @type {(label: string, how: string, kind?: string, question?: string) => import("./ui.js").Child} */
  const way = (label, how, kind, question) => button(action.busy === label ? `${label}…` : label, !action.busy && (() => (!question || confirm(question)) &&
    action.run(label, () => call(`${pathOf(name)}${how}`, { method: "PUT", body: source }).then(done))), kind);
  return h("section", { class: "card review" },
    h("header", null, h("h2", null, `What would change in ${name}`), spacer(), button("Cancel", leave),
      isChecked && [
        misfit.value ? way("Discard that state and replace", "?reset=true", "danger", "Discard that state, and go on from where the inputs have got to?") : way("Replace", "", canRebuild ? undefined : "primary"),
        canRebuild && way("Rebuild and replace", "?rebuild=true", "primary"),
      ]),
    (action.error || misfit.error) && notice("fail", action.error || misfit.error),
    isChecked && misfit.value && notice("warn", misfit.value),
    isChecked && h("p", { class: "summary" }, quiet(
      !misfit.value && "Replace keeps the state, so the change applies from the next record on. ",
      canRebuild && "Rebuild first makes the state what the new pipeline would have made it. ", "Rows that have been written are not sent again.")),
    isChecked && (compared.isOld ? empty("Running the input through both…", "This can take as long as reading it did. You need not wait.") : answered(compared, "They cannot be compared", differences)));
}

/** @param {Compared["rows"][number]} row */
function fieldsOf({ change, key, old, new: now, delta }) {
  const names = [...new Set([...entries(old), ...entries(now)].map(([name]) => name))].filter((name) => !(name in key) && text(old?.[name]) !== text(now?.[name]));
  /** @type {(name: string) => [string, unknown]} */
  const difference = (name) => {
    const by = old && now && delta?.[name] !== undefined ? ` (${signed(delta[name])})` : "";
    return [name, `${old ? text(old[name]) || "–" : "–"} → ${now ? text(now[name]) || "–" : "–"}${by}`];
  };
  return sideBySide({ change: [["change", change]], key: entries(key), row: names.map(difference) });
}

/** @param {unknown} number */
const signed = (number) => (Number(number) > 0 ? "+" : "") + text(number);

/** @param {Compared} compared */
function differences({ rows, same, changed, added, removed, totals = [], warnings = [] }) {
  const differing = changed + added + removed;
  return [
    warnings.map((warning) => notice("warn", warning)),
    h("div", { class: "tiles" },
      tile("Rows that differ", count(differing), `${count(changed)} changed, ${count(added)} added, ${count(removed)} removed`), tile("Rows that do not", count(same)),
      totals.map(({ field, old, new: now, delta }) => tile(`Total ${field}`, signed(delta), `${text(old)} → ${text(now)}`))),
    differing === 0 ? empty("No row would change", `All ${plural(same, "row")} of the last step would be the same.`) : h(Table, { items: rows, fieldsOf }),
    differing > rows.length && cut(`These are the first ${count(rows.length)}. The command weir compare gives them all.`),
  ];
}
