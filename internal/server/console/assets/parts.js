// Small pieces that several views share.

/** @import { Child } from "./dom.js" */
/** @import { Envelope, Pipeline, Reject, Row } from "../types.js" */
import { h, svg } from "./dom.js";
import { isNumber, json, text } from "./format.js";

export function logo() {
  return svg("svg", { viewBox: "0 0 24 24", class: "logo", "aria-hidden": true },
    svg("rect", { width: 24, height: 24, rx: 6 }), svg("path", { d: "M4 8h5c4 0 2 6 6 6h5M4 12h3c4 0 2 6 6 6h7" }));
}

/** @param {string} status */
export const statusBadge = (status) => h("span", { class: `status ${status}` }, status);

/**
 * @param {string} title
 * @param {...Child} advice
 */
export const empty = (title, ...advice) => h("div", { class: "empty" }, h("h3", {}, title), h("p", {}, ...advice));

/**
 * @param {"fail" | "warn"} level
 * @param {...Child} content
 */
export const notice = (level, ...content) => h("div", { class: `notice ${level}`, role: level === "fail" ? "alert" : "status" }, ...content);

/** @param {Pipeline} pipeline */
export const notices = ({ error, warnings = [] }) => [error !== undefined && notice("fail", error), ...warnings.map((warning) => notice("warn", warning))];

/**
 * @param {string} label
 * @param {string} value
 * @param {Child} [note]
 * @param {boolean} [bad]
 */
export function tile(label, value, note, bad) {
  return h("div", { class: bad ? "tile bad" : "tile" }, h("span", {}, label), h("strong", {}, value), h("small", {}, note));
}

/**
 * Buttons of which one is chosen.
 * @param {string} label
 * @param {string[]} names
 * @param {string} chosen
 * @param {(name: string) => unknown} choose
 * @param {(name: string) => Child} [spell]
 */
export function choices(label, names, chosen, choose, spell = (name) => name) {
  return h("div", { class: "choices", role: "group", "aria-label": label }, names.map((name) =>
    h("button", { "aria-pressed": name === chosen, "data-id": `${label}/${name}`, click: () => choose(name) }, spell(name))));
}

/**
 * @param {string} position
 * @param {false | (() => unknown)} previous
 * @param {false | (() => unknown)} next
 */
export function pager(position, previous, next) {
  /** @type {(label: string, go: typeof next) => HTMLElement} */
  const button = (label, go) => h("button", { "data-id": label, "aria-disabled": !go, click: go }, label);
  return h("div", { class: "pager" }, h("span", {}, position), button("Previous", previous), button("Next", next));
}

const MOST_COLUMNS = 24;
const LONGEST_CELL = 200;

/** @param {unknown} value */
function cell(value) {
  const kind = isNumber(value) ? "number" : value === null ? "null" : typeof value === "boolean" ? String(value) : undefined;
  return h("td", { class: kind }, text(value).slice(0, LONGEST_CELL));
}

/**
 * A table whose rows open to show the whole of what they stand for.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => [string, unknown][]} fieldsOf
 */
export function table(items, fieldsOf) {
  const rows = items.map((item) => new Map(fieldsOf(item)));
  const columns = [...new Set(rows.flatMap((row) => [...row.keys()]))].slice(0, MOST_COLUMNS);
  const body = rows.map((fields, i) => {
    const toggle = () => {
      row.ariaExpanded = String(row.ariaExpanded !== "true");
      if (row.ariaExpanded === "true") row.after(h("tr", { class: "whole" }, h("td", { colspan: columns.length }, h("pre", {}, json(items[i], "")))));
      else row.nextElementSibling?.remove();
    };
    const row = h("tr", { tabindex: i === 0 ? 0 : -1, "aria-expanded": false, click: toggle, keydown: moveInTable }, columns.map((name) => cell(fields.get(name))));
    return row;
  });
  const head = columns.map((name) => h("th", { scope: "col", class: rows.some((row) => isNumber(row.get(name))) && "number" }, name));
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)));
}

/** @param {KeyboardEvent} event */
function moveInTable(event) {
  const row = /** @type {HTMLElement} */ (event.currentTarget);
  const rows = /** @type {HTMLElement[]} */ ([...row.parentElement?.querySelectorAll("[aria-expanded]") ?? []]);
  if (event.key === "Enter" || event.key === " ") row.click();
  else if (event.key === "ArrowDown" || event.key === "ArrowUp") rows[rows.indexOf(row) + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
  else return;
  event.preventDefault();
}

/** @param {Envelope[]} envelopes */
export function recordTable(envelopes) {
  /** @type {(name: string, value: unknown) => [string, unknown][]} */
  const extra = (name, value) => (value === undefined || value === null ? [] : [[name, value]]);
  return table(envelopes, ({ key, meta, payload }) => [...extra("$key", key), ...Object.entries(payload), ...extra("$meta.flushType", meta?.flushType)]);
}

/** @param {Reject[]} rejects */
export function rejectTable(rejects) {
  const element = table(rejects, ({ reason, step, detail, source, line, record }) => [
    ["reason", reason], ["step", step], ["detail", detail], ["from", source && `${source.split("/").pop()}:${line}`], ["record", record],
  ]);
  element.classList.add("rejects");
  return element;
}

/** @param {Row[]} rows One step's. */
export function stateTable(rows) {
  return table(rows, ({ key, measures = {}, meta, ...rest }) => [
    ...Object.entries(Array.isArray(key) ? { key } : Object(key)),
    ...Object.entries(rest).filter(([name]) => name !== "step"),
    ...Object.entries(Object(measures)),
    ...Object.entries(meta === undefined ? {} : { meta }),
  ]);
}
