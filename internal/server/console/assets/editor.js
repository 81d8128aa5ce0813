import { h, useRef, valueOf } from "./ui.js";

/** @param {KeyboardEvent} event */
function keepIndent(event) {
  const area = /** @type {HTMLTextAreaElement} */ (event.currentTarget);
  if (event.key === "Enter" && !event.isComposing && !event.ctrlKey && !event.metaKey) {
    const indent = /^ */.exec(area.value.slice(0, area.selectionStart).split("\n").pop() ?? "");
    // Unlike setRangeText, this can be undone.
    if (document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
  }
}

/**
 * A text area with line numbers. Tab is left to move the focus.
 * @param {{ label: string, text: string, onChange: (text: string) => void, marked?: number[] }} props
 */
export function Editor({ label, text, onChange, marked = [] }) {
  const gutter = useRef(/** @type {HTMLElement | null} */ (null));
  const numbers = text.split("\n").map((_, i) => `${i + 1}\n`);
  const marks = [...new Set(marked)].filter((line) => line > 0 && line <= numbers.length).sort((a, b) => a - b);
  /** @param {Event} event */
  const onScroll = (event) => gutter.current?.scrollTo(0, /** @type {Element} */ (event.currentTarget).scrollTop);
  return h("div", { class: "editor" },
    h("div", { class: "gutter", "aria-hidden": true, ref: gutter },
      marks.map((line, i) => [numbers.slice(marks[i - 1] ?? 0, line - 1).join(""), h("mark", null, numbers[line - 1])]), numbers.slice(marks.at(-1) ?? 0).join("")),
    h("textarea", {
      "aria-label": label, spellcheck: false, autocapitalize: "off", wrap: "off", value: text,
      onInput: (/** @type {Event} */ event) => onChange(valueOf(event)), onKeyDown: keepIndent, onScroll,
    }));
}
