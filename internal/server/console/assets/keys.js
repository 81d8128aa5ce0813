/** @import { Page, Row, ViewProps } from "../types.js" */
import { allChosen, choose, chosen } from "./address.js";
import { call, pathOf, query } from "./api.js";
import { count, sum } from "./format.js";
import { json } from "./json.js";
import { answered, button, choices, empty, pager, quiet, searchBox, spacer } from "./parts.js";
import { Table, stateFields } from "./table.js";
import { whyHeld } from "./trace.js";
import { h, useAnswer, useSettled } from "./ui.js";

const PAGE = 50;
// A search reads every key. Past this many, it goes by the start of the key unless asked.
const MOST_SEARCHED = 300_000;

/** @param {Row} row */
const identity = ({ key, window_start: start, index }) => json([key, start ?? null, index ?? null]);

/**
 * What the steps hold for each key, as of the last commit.
 * @param {ViewProps} props
 */
export function Keys({ pipeline, isKnown, canChange }) {
  const steps = (pipeline.nodes ?? []).filter(({ keyed }) => keyed);
  const step = steps.find(({ name }) => name === chosen("step")) ?? steps.at(0);
  const [typed, cursors] = [chosen("search"), allChosen("cursor")];
  const search = useSettled(typed, 150);
  const isByStart = search !== "" && sum(step?.open) > MOST_SEARCHED && !chosen("thorough");
  const answer = useAnswer([step?.name, search, isByStart, cursors], async (signal) => {
    const parts = isByStart ? search.split(" · ") : [];
    const asked = query({ ...isByStart ? { prefix: parts.pop() } : { search }, limit: PAGE, cursor: cursors.at(-1) });
    for (const part of parts) asked.append("key", part);
    return step ? /** @type {Page} */ (await call(`${pathOf(pipeline.name, "state", step.name)}?${asked}`, { signal })) : { rows: [] };
  }, json([step, pipeline.status, pipeline.commit_seconds, isKnown, pipeline.cluster && pipeline.taken]));
  if (!step) return h("section", { class: "card" }, empty("No step holds state", "Steps such as dedup, diff, window, sample and script do."));

  const shown = { ...answer, isOld: answer.isOld || typed !== search };
  const next = shown.isOld ? undefined : answer.value?.next;
  const open = Object.entries(step.open ?? {}).filter(([, n]) => n > 0).map(([noun, n]) => `${count(n)} ${noun}`).join(", ");
  /** @param {Row} row */
  const whole = (row) => [h("pre", null, json(row, "")), canChange && whyHeld(pipeline.name, step, row)];
  const nothing = search
    ? empty(isByStart ? "No key starts that way" : "No key matches", `The step ${step.name} holds nothing for “${search}”. A key leaves it when its window closes or it expires.`)
    : empty("Nothing is held", "A key appears here once a record for it has been committed.");
  return h("section", { class: "card" },
    h("header", null, choices("Step", steps.map(({ name }) => name), step.name, (name) => choose({ step: name, cursor: "" })), spacer(), searchBox({ cursor: "" })),
    answered(shown, "The state cannot be shown", ({ rows }) => (rows.length > 0 ? h(Table, { items: rows, fieldsOf: stateFields, idOf: identity, whole }) : nothing)),
    h("footer", null, quiet(open && `${open} at the last commit`),
      isByStart && quiet("These keys start with that, exactly. ", button("Search within every key", () => choose({ thorough: "yes", cursor: "" }))),
      pager(`Page ${cursors.length + 1}`, cursors.length > 0 && (() => choose({ cursor: cursors.slice(0, -1) })), next !== undefined && (() => choose({ cursor: [...cursors, next] })))));
}
