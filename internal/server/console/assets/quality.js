/** @import { Grid, GridRow, PipelineNode, ViewProps } from "../types.js" */
/** @import { Child } from "./ui.js" */
import { choose, chosen } from "./address.js";
import { count, keyText, moment, period, plural } from "./format.js";
import { entries, json } from "./json.js";
import { answered, choices, empty, pager, searchBox, spacer, tile } from "./parts.js";
import { SeriesPanel, columnOf } from "./series.js";
import { cut } from "./table.js";
import { h, useAnswer, useSettled } from "./ui.js";

const PAGE = 15;
/** @type {Record<string, [string, string]>} */
const MARKS = { p: ["pass", "passed"], w: ["warn", "warned"], f: ["fail", "failed"], "-": ["none", "no window"] };
/** @type {Record<string, string>} */
const LABELS = { now: "Failing now", worst: "Most failures", all: "All time", latest: "Latest" };

/**
 * A window step's checks, as a grid of keys by windows, and the counts of any `check` steps.
 * @param {ViewProps} props
 */
export function Quality(props) {
  const steps = (props.pipeline.nodes ?? []).filter(({ role }) => role === "step");
  const [windows, checks] = ["window", "check"].map((wanted) => steps.filter(({ kind }) => kind === wanted));
  return h("div", null,
    windows.length > 0 && h(Windows, { ...props, steps: windows }),
    checks.map(recordChecks),
    windows.length + checks.length === 0 && h("section", { class: "card" },
      empty("This pipeline has no windows or checks", "Add a ", h("code", null, "window"), " step with ", h("code", null, "checks"), " to see each key's quality over time.")));
}

/** @param {PipelineNode} step A `check` step. */
function recordChecks(step) {
  const tallies = Object.entries(step.counts ?? {}).flatMap(([name, n]) => {
    const [, verb, check] = /^(failed|warned) (.*)$/s.exec(name) ?? [];
    return verb ? [tile(check, `${count(n)} ${verb}`, `of ${plural(step.in, "record")}`, n > 0 && verb === "failed")] : [];
  });
  return h("section", { class: "record-checks" }, h("h2", null, `Records checked by ${step.name}`),
    h("div", { class: "tiles" }, tallies.length > 0 ? tallies : tile("Every check", "0 failed", `of ${plural(step.in, "record")}`)));
}

/** @param {ViewProps & { steps: PipelineNode[] }} props */
function Windows({ pipeline, source, steps, isKnown, canChange }) {
  const step = steps.find(({ name }) => name === chosen("step")) ?? steps[0];
  const checks = step.checks ?? [];
  const [typed, filter, offset] = [chosen("search"), chosen("show"), Math.max(Number(chosen("from")) || 0, 0)];
  const query = {
    search: useSettled(typed, 150), failing: filter === "*", check: checks.some(({ name }) => name === filter) ? filter : "",
    order: chosen("order") === "worst" ? "worst" : "now", latest: chosen("span") === "latest", offset, limit: PAGE,
  };
  const beat = json([pipeline.passed?.[step.name], step.out, pipeline.status, isKnown]);
  const answer = useAnswer([step.name, query], (signal) => source.grid(step.name, query, signal), beat);
  const grid = answer.value;
  const end = offset + (grid?.rows.length ?? 0);
  /** @type {(label: string, name: string, values: string[]) => Child} */
  const toggle = (label, name, values) =>
    choices(label, values, values.find((value) => value === chosen(name)) ?? values[0], (value) => choose({ [name]: value, from: "" }), (value) => LABELS[value]);
  /** @param {Event} event */
  const onChange = (event) => choose({ show: /** @type {HTMLSelectElement} */ (event.currentTarget).value, from: "" });
  /** @param {Grid} shown */
  const draw = (shown) => {
    if (shown.keys === 0) return empty("No windows to show yet", "A window appears when it closes.");
    return shown.rows.length === 0 ? empty("No key matches", "Try another search, or show all keys.") : h(GridTable, { grid: shown, checked: checks.length > 0 });
  };
  return h("div", null,
    h("div", { class: "tiles" }, grid && totals(step, grid)),
    h("section", { class: "card" },
      h("header", null, choices("Step", steps.map(({ name }) => name), step.name, (name) => choose({ step: name, from: "", key: "", at: "", measure: "" })), spacer(),
        source.isLive && toggle("Span", "span", ["all", "latest"]),
        checks.length > 0 && [toggle("Order", "order", ["now", "worst"]), h("select", { "aria-label": "Which keys", value: query.check || (query.failing ? "*" : ""), onChange },
          h("option", { value: "" }, "All keys"), h("option", { value: "*" }, "With any failure"), checks.map(({ name }) => h("option", { value: name }, `Failing ${name}`)))],
        searchBox({ from: "" })),
      answered({ ...answer, isOld: answer.isOld || typed !== query.search }, "The windows cannot be shown", draw),
      grid?.truncated && cut("There was no room for all keys or windows. Those that passed were the first to be left out."),
      grid?.listed !== undefined && cut(`This report lists ${count(grid.listed)} of those keys: the worst, those failing at the end, and those that fell silent.`),
      grid && grid.keys > 0 && h("footer", null, legend(grid, checks.length > 0), pager(`${count(Math.min(offset + 1, end))}–${count(end)} of ${plural(grid.matching, "key")}`,
        offset > 0 && (() => choose({ from: String(Math.max(offset - PAGE, 0)) })), !answer.isOld && end < grid.matching && (() => choose({ from: String(end) }))))),
    grid && chosen("key") && h(SeriesPanel, { key: step.name, name: pipeline.name, source, step, grid, latest: query.latest, check: query.check, beat, canTrace: canChange }));
}

/** @type {(step: PipelineNode, grid: Grid) => Child} */
function totals(step, grid) {
  const checks = step.checks ?? [];
  if (checks.length === 0 && grid.failed === 0) return [tile("Windows", count(grid.windows), "this step has no checks"), tile("Keys", count(grid.keys), grid.truncated && "of those held")];
  const passed = grid.windows > 0 ? `${Math.floor(1000 * (1 - grid.failed / grid.windows)) / 10}%` : "–";
  return [
    tile("Windows that passed", passed, `${count(grid.windows - grid.failed)} of ${count(grid.windows)}`),
    tile("Keys failing now", count(grid.failing_now), grid.silent > 0 ? `${count(grid.silent)} silent` : "in their latest window", grid.failing_now > 0),
    tile("Keys with failures", count(grid.failing_keys), `of ${count(grid.keys)}`, grid.failing_keys > 0),
    checks.map(({ name, rule, level }) => {
      const verb = level === "warn" ? "warned" : "failed";
      const n = step.counts?.[`${verb} ${name}`] ?? 0;
      return tile(name, `${count(n)} ${verb}`, h("code", { title: rule }, rule), n > 0 && level === "fail");
    }),
  ];
}

/** @type {(grid: Grid, checked: boolean) => Child} */
function legend(grid, checked) {
  const marks = checked ? Object.values(MARKS) : [["pass", "a window"], MARKS["-"]];
  return h("div", { class: "legend" }, marks.map(([level, word]) => h("span", null, h("i", { class: `mark ${level}` }), word)),
    h("span", null, "Times are UTC.", grid.per_column > 1 && (grid.sessions ? " A cell is the worst session that ended in its time." : ` A cell is the worst of up to ${count(grid.per_column)} windows.`)));
}

/** @param {{ grid: Grid, checked: boolean }} props */
function GridTable({ grid, checked }) {
  const { columns, rows, per_column: perColumn } = grid;
  const unit = 1000 * grid.unit_seconds;
  const labelEvery = columns.length > 8 ? Math.ceil(columns.length / 6) : 1;
  const span = Date.parse(columns[columns.length - 1]) - Date.parse(columns[0]);
  /** @type {(end: string, span?: number) => string} */
  const firstOf = (end, within) => period(Date.parse(end) - (perColumn - 1) * unit, unit, within);
  const names = columns.map((end) => (unit < 86400e3 ? `${firstOf(end)} to ${moment(end)}` : firstOf(end) + (perColumn > 1 ? ` to ${period(Date.parse(end), unit)}` : "")));
  const chosenColumn = columnOf(grid, Date.parse(chosen("at")));
  const chosenRow = chosenColumn < 0 ? undefined : rows.find(({ id }) => id === chosen("key"));

  /** @type {(row: GridRow, r: number) => Child} */
  const line = (row, r) => h("tr", { key: row.id },
    h("th", { scope: "row", title: keyText(row.key) }, keyText(row.key)),
    columns.map((end, i) => {
      const [level, word] = MARKS[row.cells[i]];
      const isChosen = row === chosenRow && i === chosenColumn;
      return h("td", {
        class: `mark ${level}`, tabindex: isChosen || (!chosenRow && r + i === 0) ? 0 : -1, "aria-selected": isChosen,
        title: `${names[i]}: ${checked || level === "none" ? word : "a window"}`, onClick: () => choose({ key: row.id, at: end, exact: "", measure: "" }),
      });
    }),
    h("th", { class: "number" }, row.silent && h("small", null, "silent"), row.failed > 0 && count(row.failed)));
  /** @type {(end: Grid["columns"][number], colspan: number) => Child} A label over too few columns would widen them. */
  const label = (end, colspan) => h("th", { colspan }, colspan > labelEvery / 2 && firstOf(end, span));
  const labels = columns.map((end, i) => i % labelEvery === 0 && label(end, Math.min(labelEvery, columns.length - i)));
  // Without --columns, a label's width would stretch the cells under it.
  return h("div", { class: "scroll from-latest" },
    h("table", { class: "grid", role: "grid", "aria-label": "Checks by key and window", onKeyDown: moveInGrid, style: { "--columns": String(columns.length) } },
      h("thead", null, h("tr", null, h("th", null, entries(rows[0].key).map(([name]) => name).join(" · ")), labels, h("th", { class: "number" }, checked && "failed"))),
      h("tbody", null, rows.map(line))));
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
