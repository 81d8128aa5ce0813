/** @import { Page, PipelineNode, View } from "../types.js" */
import { Refusal, call, pathOf } from "./api.js";
import { debounce, h, latestOnly, paint } from "./dom.js";
import { count } from "./format.js";
import { choices, empty, pager, stateTable } from "./parts.js";

const PAGE = 50;

/**
 * What the steps hold for each key, as of the last commit.
 * @param {string} name
 * @returns {View}
 */
export function keysView(name) {
  const [picker, fields, body, foot] = [h("div"), h("div", { class: "key-fields" }), h("div"), h("footer")];
  const bar = h("header", {}, picker, h("span", { class: "spacer" }), fields);
  const element = h("section", { class: "card" }, bar, body, foot);
  const latest = latestOnly();
  /** @type {PipelineNode[]} */
  let steps = [];
  let [stepName, cursors] = ["", [""]];

  /** @param {string[]} to The cursor of each page up to the one to show. */
  function turnTo(to) {
    cursors = to;
    return refresh();
  }

  // Each field but the last that is filled in must match exactly; that one need only start the same.
  function keyQuery() {
    const parts = [...fields.querySelectorAll("input")].map(({ value }) => value);
    const given = parts.slice(0, parts.includes("") ? parts.indexOf("") : parts.length);
    return given.map((part, i) => [i === given.length - 1 && part !== "\\N" ? "prefix" : "key", part]);
  }

  async function refresh() {
    const step = steps.find((s) => s.name === stepName) ?? steps[0];
    bar.hidden = foot.hidden = !step;
    if (!step) {
      paint(body, null, () => empty("No step holds state", "Steps such as dedup, diff, window, sample and script do."));
      return;
    }
    const names = steps.map((s) => s.name);
    paint(picker, [names, step.name], () => choices("Step", names, step.name, (chosen) => {
      stepName = chosen;
      return turnTo([""]);
    }));
    paint(fields, [step.name, step.key], () => (step.key?.length ? step.key : ["key"]).map((label) =>
      h("input", { type: "search", placeholder: label, "aria-label": label, input: debounce(150, () => turnTo([""])) })));
    const key = keyQuery();
    // State is in order of key, so a field can be searched only after those before it.
    fields.querySelectorAll("input").forEach((input, i) => (input.disabled = i > key.length));
    const query = new URLSearchParams([...key, ["limit", String(PAGE)], ["cursor", cursors[cursors.length - 1]]]);
    /** @type {Promise<Page | Refusal>} */
    const asked = call(`${pathOf(name, "state", step.name)}?${query}`);
    const excuse = (/** @type {unknown} */ error) => (error instanceof Refusal && error.status !== 401 ? error : Promise.reject(error));
    await latest(asked.catch(excuse), (page) => show(step, page, key.length > 0));
  }

  /**
   * @param {PipelineNode} step
   * @param {Page | Refusal} page
   * @param {boolean} searched
   */
  function show(step, page, searched) {
    if (page instanceof Refusal) {
      paint(body, page.message, () => empty("There is no state to show", page.message));
      return;
    }
    const { rows, next } = page;
    // A row that has been opened stays until it is closed, or another page is asked for.
    const place = JSON.stringify([step.name, cursors, keyQuery()]);
    if (body.dataset.place !== place || !body.querySelector(".whole")) {
      body.dataset.place = place;
      paint(body, [rows, searched], () => (rows.length > 0 ? stateTable(rows) : empty(searched ? "No key starts that way" : "Nothing is held", "State appears here once it is committed.")));
    }
    const open = Object.entries(step.open ?? {}).filter(([, n]) => n > 0).map(([noun, n]) => `${count(n)} ${noun}`).join(", ");
    paint(foot, [open, cursors, next, rows.length > 0], () => (rows.length > 0 || cursors.length > 1) && [
      h("span", { class: "quiet" }, open && `${open} at the last commit`),
      pager(`Page ${cursors.length}`, cursors.length > 1 && (() => turnTo(cursors.slice(0, -1))), next !== undefined && (() => turnTo([...cursors, next]))),
    ]);
  }

  let [figures, restUntil] = ["", 0];
  return {
    element,
    async update(pipeline) {
      steps = (pipeline.nodes ?? []).filter(({ keyed }) => keyed);
      // Listing a large dedup reads all of it, so a slow answer earns a long rest.
      const [now, start] = [JSON.stringify([steps, pipeline.status, pipeline.commit_seconds]), Date.now()];
      if (now !== figures && start >= restUntil) {
        await refresh();
        [figures, restUntil] = [now, Date.now() + 30 * (Date.now() - start)];
      }
    },
  };
}
