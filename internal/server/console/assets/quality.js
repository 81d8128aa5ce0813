/** @import { Grid, GridRow, PipelineNode, Source, View } from "../types.js" */
import { debounce, h, latestOnly, paint } from "./dom.js";
import { count, keyText, moment, plural, tick } from "./format.js";
import { choices, empty, pager, tile } from "./parts.js";
import { seriesPanel } from "./series.js";

const PAGE = 15;
/** @type {Record<string, [string, string]>} */
const MARKS = { p: ["pass", "passed"], w: ["warn", "warned"], f: ["fail", "failed"], "-": ["none", "no window"] };

/**
 * A window step's checks, as a grid of keys by windows.
 * @param {Source} source
 * @returns {View}
 */
export function qualityView(source) {
  const [tiles, picker, body, foot] = [h("div", { class: "tiles" }), h("div"), h("div"), h("footer")];
  const [series, latest] = [seriesPanel(source), latestOnly()];
  const search = h("input", { type: "search", placeholder: "Find a key", "aria-label": "Find a key", input: debounce(150, () => turnTo(0)) });
  const failing = h("input", { type: "checkbox", change: () => turnTo(0) });
  const bar = h("header", {}, picker, h("span", { class: "spacer" }), h("label", {}, failing, "Only with failures"), search);
  const element = h("div", {}, tiles, h("section", { class: "card" }, bar, body, foot), series.element);
  /** @type {PipelineNode[]} */
  let steps = [];
  let [stepName, offset] = ["", 0];
  /** @type {{ id: string, end: string } | undefined} */
  let chosen;

  /** @param {number} to */
  function turnTo(to) {
    offset = to;
    return refresh();
  }

  async function refresh() {
    const step = steps.find(({ name }) => name === stepName) ?? steps[0];
    bar.hidden = !step;
    if (!step) {
      paint(body, null, () => empty("This pipeline has no windows", "Add a ", h("code", {}, "window"), " step with ", h("code", {}, "checks"), " to see each key's quality over time."));
      return;
    }
    paint(picker, [steps.map(({ name }) => name), step.name], () => choices("Step", steps.map(({ name }) => name), step.name, (name) => {
      [stepName, chosen] = [name, undefined];
      series.hide();
      return turnTo(0);
    }));
    await latest(source.grid(step.name, { search: search.value, failing: failing.checked, offset, limit: PAGE }), (grid) => show(step, grid));
    await series.refresh();
  }

  /**
   * @param {PipelineNode} step
   * @param {Grid} grid
   */
  function show(step, grid) {
    /** @type {(row: GridRow, end: string) => unknown} */
    const choose = (row, end) => {
      chosen = { id: row.id, end };
      show(step, grid);
      return series.show(step, row, end);
    };
    paint(tiles, [step, grid.keys, grid.windows, grid.failed], () => totals(step, grid));
    paint(body, [step.name, grid, chosen], () => {
      if (grid.keys === 0) return empty("No windows to show yet", "A window appears when it closes. Those that closed before the server last started are only in the outputs.");
      return grid.rows.length === 0 ? empty("No key matches", "Try another search.") : gridTable(grid, chosen, choose);
    });
    const end = offset + grid.rows.length;
    paint(foot, [offset, end, grid.matching, grid.per_column, grid.truncated], () => grid.keys > 0 && [
      legend(grid), pager(`${count(Math.min(offset + 1, end))}–${count(end)} of ${plural(grid.matching, "key")}, worst first`,
        offset > 0 && (() => turnTo(offset - PAGE)), end < grid.matching && (() => turnTo(end))),
    ]);
  }

  return {
    element,
    update(pipeline) {
      steps = (pipeline.nodes ?? []).filter(({ kind }) => kind === "window");
      return refresh();
    },
  };
}

/**
 * @param {PipelineNode} step
 * @param {Grid} grid
 */
function totals(step, grid) {
  const passed = grid.windows > 0 ? `${Math.floor(1000 * (1 - grid.failed / grid.windows)) / 10}%` : "–";
  return [
    tile(grid.truncated ? "Recent windows that passed" : "Windows that passed", passed, `${count(grid.windows - grid.failed)} of ${count(grid.windows)}`),
    tile(grid.truncated ? "Keys with recent failures" : "Keys with failures", count(grid.failing_keys), `of ${count(grid.keys)}`, grid.failing_keys > 0),
    ...(step.checks ?? []).map(({ name, rule, level }) => {
      const verb = level === "warn" ? "warned" : "failed";
      const n = step.counts?.[`${verb} ${name}`] ?? 0;
      return tile(name, `${count(n)} ${verb}`, h("code", { title: rule }, rule), n > 0 && level === "fail");
    }),
  ];
}

/** @param {Grid} grid */
function legend(grid) {
  return h("div", { class: "legend" }, Object.values(MARKS).map(([level, word]) => h("span", {}, h("i", { class: `mark ${level}` }), word)),
    h("span", {}, "Times are UTC.", grid.per_column > 1 && ` A cell is the worst of up to ${grid.per_column} windows.`, grid.truncated && " Older windows are no longer held."));
}

/**
 * @param {Grid} grid
 * @param {{ id: string, end: string } | undefined} chosen
 * @param {(row: GridRow, end: string) => unknown} choose
 */
function gridTable({ columns, rows }, chosen, choose) {
  const LABEL_EVERY = columns.length > 8 ? Math.ceil(columns.length / 6) : 1;
  const span = Date.parse(columns[columns.length - 1]) - Date.parse(columns[0]);
  const labels = columns.map((end, i) => i % LABEL_EVERY === 0 && h("th", { colspan: Math.min(LABEL_EVERY, columns.length - i) }, tick(end, span)));
  const lines = rows.map((row) => h("tr", {},
    h("th", { scope: "row", title: keyText(row.key) }, keyText(row.key)),
    columns.map((end, i) => {
      const [level, word] = MARKS[row.cells[i]];
      const selected = chosen?.id === row.id && chosen.end === end;
      return h("td", { class: `mark ${level}`, tabindex: -1, "data-id": `${row.id}/${end}`, "aria-selected": selected, title: `${moment(end)}: ${word}`, click: () => choose(row, end) });
    }),
    h("th", { class: "number" }, row.failed > 0 && count(row.failed))));
  const table = h("table", { class: "grid", role: "grid", "aria-label": "Checks by key and window", keydown: moveInGrid },
    h("thead", {}, h("tr", {}, h("th", {}, Object.keys(rows[0].key).join(" · ")), labels, h("th", { class: "number" }, "failed"))), h("tbody", {}, lines));
  // A label's width would otherwise stretch the cells under it.
  table.style.setProperty("--columns", String(columns.length));
  (table.querySelector("[aria-selected=true]") ?? table.querySelector("td"))?.setAttribute("tabindex", "0");
  return h("div", { class: "scroll" }, table);
}

/** @param {KeyboardEvent} event */
function moveInGrid(event) {
  const cell = /** @type {HTMLTableCellElement} */ (event.target);
  const row = cell.parentElement;
  /** @type {Record<string, Element | null | undefined>} */
  const neighbours = {
    ArrowLeft: cell.previousElementSibling, ArrowRight: cell.nextElementSibling,
    ArrowUp: row?.previousElementSibling?.children[cell.cellIndex], ArrowDown: row?.nextElementSibling?.children[cell.cellIndex],
  };
  if (event.key === "Enter" || event.key === " ") cell.click();
  else if (event.key in neighbours) /** @type {HTMLElement | undefined} */ (neighbours[event.key])?.focus();
  else return;
  event.preventDefault();
}
