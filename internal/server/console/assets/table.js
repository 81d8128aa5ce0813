/** @import { Child } from "./ui.js" */
/** @import { Envelope, Row } from "../types.js" */
import { count, text } from "./format.js";
import { entries, isNumber, json } from "./json.js";
import { Fragment, h, useState } from "./ui.js";

const MOST_COLUMNS = 200;
const LONGEST_CELL = 200;

/** @param {unknown} value */
function cell(value) {
  const kind = isNumber(value) ? "number" : value === null ? "null" : typeof value === "boolean" ? String(value) : undefined;
  const whole = text(value);
  return h("td", { class: kind }, whole.length > LONGEST_CELL ? `${whole.slice(0, LONGEST_CELL)}…` : whole);
}

/**
 * A table whose rows open to show the whole of what they stand for.
 * @template T
 * @param {object} props
 * @param {T[]} props.items
 * @param {(item: T) => [string, unknown][]} props.fieldsOf
 * @param {(item: T) => string} [props.idOf] What makes it the same item when its values change.
 * @param {(item: T) => Child} [props.whole] What an open row shows, in place of its JSON.
 * @param {(isAnyOpen: boolean) => void} [props.onToggle]
 * @param {string} [props.kind]
 */
export function Table({ items, fieldsOf, idOf = json, whole = (item) => h("pre", null, json(item, "")), onToggle, kind = "" }) {
  const [open, setOpen] = useState(/** @type {string[]} */ ([]));
  const rows = items.map((item) => new Map(fieldsOf(item)));
  const names = [...new Set(rows.flatMap((row) => [...row.keys()]))];
  const columns = names.slice(0, MOST_COLUMNS);
  /** @type {Map<string, number>} */
  const seen = new Map();
  const ids = items.map((item) => idOf(item)).map((id) => `${seen.set(id, (seen.get(id) ?? 0) + 1).get(id)} ${id}`);
  const body = rows.map((fields, i) => {
    const isOpen = open.includes(ids[i]);
    const onClick = () => {
      const now = isOpen ? open.filter((id) => id !== ids[i] && ids.includes(id)) : [...open, ids[i]];
      setOpen(now);
      onToggle?.(now.length > 0);
    };
    return h(Fragment, { key: ids[i] },
      h("tr", { tabindex: i === 0 ? 0 : -1, "aria-expanded": isOpen, onClick, onKeyDown: moveInTable }, columns.map((name) => cell(fields.get(name)))),
      isOpen && h("tr", { class: "whole" }, h("td", { colspan: columns.length }, h("div", null, whole(items[i])))));
  });
  const head = columns.map((name) => h("th", { scope: "col", class: rows.some((row) => isNumber(row.get(name))) ? "number" : undefined }, text(name)));
  return h(Fragment, null,
    h("div", { class: `scroll ${kind}` }, h("table", null, h("thead", null, h("tr", null, head)), h("tbody", null, body))),
    names.length > columns.length && cut(`These are the first ${MOST_COLUMNS} of ${count(names.length)} fields. Open a row to see them all.`));
}

/** @param {string} what Says what has been left out. */
export const cut = (what) => h("p", { class: "cut" }, what);

/** @param {KeyboardEvent} event */
function moveInTable(event) {
  const row = /** @type {HTMLElement} */ (event.currentTarget);
  const rows = /** @type {HTMLElement[]} */ ([...row.parentElement?.querySelectorAll(":scope > [aria-expanded]") ?? []]);
  if (event.key === "Enter" || event.key === " ") row.click();
  else if (event.key === "ArrowDown" || event.key === "ArrowUp") rows[rows.indexOf(row) + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
  else return;
  event.preventDefault();
}

/**
 * Puts groups of fields side by side. A name that an earlier group has is given its own group's too.
 * @param {Record<string, [string, unknown][]>} groups
 * @returns {[string, unknown][]}
 */
export function sideBySide(groups) {
  /** @type {Map<string, unknown>} */
  const fields = new Map();
  for (const [group, members] of Object.entries(groups)) {
    for (const [name, value] of members) fields.set(fields.has(name) ? `${group}.${name}` : name, value);
  }
  return [...fields];
}

/** @type {(name: string, value: unknown) => [string, unknown][]} */
const ifAny = (name, value) => (value === undefined || value === null ? [] : [[name, value]]);

/** @param {Envelope} envelope */
export const recordFields = ({ key, meta, payload }) =>
  sideBySide({ key: ifAny("$key", key), payload: entries(payload), meta: ifAny("$meta.flushType", meta?.flushType) });

/** @param {Row} row One of a step's state. */
export const stateFields = (row) => sideBySide({
  key: Array.isArray(row.key) ? [["key", row.key]] : entries(row.key),
  state: entries(row).filter(([name]) => !["step", "key", "measures"].includes(name)),
  measures: entries(row.measures),
});
