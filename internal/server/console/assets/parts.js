// Small pieces that several views share.

/** @import { Answer, Child } from "./ui.js" */
import { choose, chosen } from "./address.js";
import { h, valueOf } from "./ui.js";

export function logo() {
  return h("svg", { viewBox: "0 0 24 24", class: "logo", "aria-hidden": true },
    h("rect", { width: 24, height: 24, rx: 6 }), h("path", { d: "M4 8h5c4 0 2 6 6 6h5M4 12h3c4 0 2 6 6 6h7" }));
}

/** @param {string} status */
export const statusBadge = (status) => h("span", { class: `status ${status.replace(" ", "-")}` }, status);

export const spacer = () => h("span", { class: "spacer" });

/** @param {...Child} content */
export const quiet = (...content) => h("span", { class: "quiet" }, ...content);

/**
 * @param {string} title
 * @param {...Child} advice
 */
export const empty = (title, ...advice) => h("div", { class: "empty" }, h("h3", null, title), h("p", null, ...advice));

/**
 * @param {"fail" | "warn" | "note"} level
 * @param {...Child} content
 */
export const notice = (level, ...content) => h("div", { class: `notice ${level}`, role: level === "fail" ? "alert" : "status" }, ...content);

/**
 * @param {string} label
 * @param {string} value
 * @param {Child} [note]
 * @param {boolean} [bad]
 */
export function tile(label, value, note, bad) {
  return h("div", { class: bad ? "tile bad" : "tile" }, h("span", { title: label }, label), h("strong", null, value), h("small", null, note));
}

/**
 * A button that takes a double click for one, since by the second it may have become another.
 * @param {Child} label
 * @param {false | undefined | (() => unknown)} act It is disabled without one.
 * @param {string} [kind]
 */
export function button(label, act, kind) {
  return h("button", { type: "button", class: kind, "aria-disabled": !act, onClick: (/** @type {MouseEvent} */ { detail }) => detail < 2 && act && act() }, label);
}

/**
 * Buttons of which one is chosen.
 * @param {string} label
 * @param {string[]} names
 * @param {string} current
 * @param {(name: string) => unknown} pick
 * @param {(name: string) => Child} [spell]
 */
export function choices(label, names, current, pick, spell = (name) => name) {
  return h("div", { class: "choices", role: "group", "aria-label": label }, names.map((name) =>
    h("button", { key: name, type: "button", "aria-pressed": name === current, onClick: () => name !== current && pick(name) }, spell(name))));
}

/**
 * @param {string} position
 * @param {false | (() => unknown)} previous
 * @param {false | (() => unknown)} next
 */
export function pager(position, previous, next) {
  /** @type {(label: string, go: typeof next) => Child} */
  const turn = (label, go) => h("button", { "aria-disabled": !go, onClick: go || undefined }, label);
  return h("div", { class: "pager" }, h("span", null, position), turn("Previous", previous), turn("Next", next));
}

/**
 * The box for the address's search.
 * @param {import("./address.js").Choices} resets What a new search undoes.
 */
export function searchBox(resets) {
  /** @param {Event} event */
  const onInput = (event) => choose({ ...resets, search: valueOf(event) }, chosen("search") !== "");
  return h("input", { type: "search", placeholder: "Find a key", "aria-label": "Find a key", value: chosen("search"), onInput });
}

/**
 * Shows an answer, or why there is none. One to an earlier question fades at once, so that it is not taken for the new one.
 * @template T
 * @param {Answer<T>} answer
 * @param {string} failure A title for an error.
 * @param {(value: T) => Child} draw
 */
export function answered({ value, error, isOld }, failure, draw) {
  return h("div", { class: "answer", "aria-busy": isOld }, h("div", null, error === undefined ? value !== undefined && draw(value) : empty(failure, error)));
}
