import { h, put } from "./dom.js";

/**
 * A text area with line numbers. Tab is left to move the focus.
 * @param {string} label
 * @param {() => void} changed
 */
export function editor(label, changed) {
  const gutter = h("div", { class: "gutter", "aria-hidden": true });
  const area = h("textarea", { "aria-label": label, spellcheck: "false", autocapitalize: "off", wrap: "off" });
  let [marked, drawn] = [0, ""];

  function number() {
    const lines = area.value.split("\n").length;
    if (drawn !== `${lines}/${marked}`) {
      drawn = `${lines}/${marked}`;
      const numbers = Array.from({ length: lines }, (_, i) => `${i + 1}\n`);
      put(gutter, marked > 0 ? [numbers.slice(0, marked - 1).join(""), h("mark", {}, numbers[marked - 1]), numbers.slice(marked).join("")] : numbers.join(""));
    }
    gutter.scrollTop = area.scrollTop;
  }

  area.addEventListener("scroll", number);
  area.addEventListener("input", () => {
    number();
    changed();
  });
  area.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.isComposing && !event.ctrlKey && !event.metaKey) {
      const indent = /^ */.exec(area.value.slice(0, area.selectionStart).split("\n").pop() ?? "");
      // Unlike setRangeText, this can be undone.
      if (document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
    }
  });
  return {
    element: h("div", { class: "editor" }, gutter, area),
    get text() {
      return area.value;
    },
    set text(value) {
      area.value = value;
      number();
    },
    /** @param {number} line Zero for none. */
    mark(line) {
      marked = line;
      number();
    },
  };
}
