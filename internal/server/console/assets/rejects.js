/** @import { Outcome, Pipeline, Reject, RejectPage, ViewProps } from "../types.js" */
import { allChosen, choose, chosen } from "./address.js";
import { pathOf, post } from "./api.js";
import { Editor } from "./editor.js";
import { count, plural } from "./format.js";
import { isObject, json, parse } from "./json.js";
import { answered, button, choices, empty, notice, pager, quiet, spacer } from "./parts.js";
import { Table, cut } from "./table.js";
import { h, messageOf, useAction, useAnswer, useState } from "./ui.js";

const PAGE = 50;

/** @type {(reject: Reject, root: string) => string | null} */
const pathOfSource = ({ source }, root) => (root && source?.startsWith(`${root}/`) ? source.slice(root.length + 1) : source);

/** @param {Reject} reject */
const idOf = (reject) => reject.id ?? json(reject);

/** @type {(root: string) => (reject: Reject) => [string, unknown][]} */
export const rejectFields = (root) => (reject) => {
  const { reason, step, detail, source, line, record } = reject;
  return [["reason", reason], ["step", step], ["detail", detail], ["from", source && `${pathOfSource(reject, root)}:${line}`], ["record", record]];
};

/**
 * The open rejects, by reason, and what can be done with them. A run that has no queue shows its latest.
 * @param {ViewProps} props
 */
export function Rejects({ pipeline, source, isKnown, canChange, refresh }) {
  const [reason, cursors] = [chosen("reason"), allChosen("cursor")];
  const [outcome, setOutcome] = useState(/** @type {Outcome | undefined} */ (undefined));
  const action = useAction(`${pipeline.status} ${isKnown}`);
  // A queue is worked from its start, which new rejects leave as it is. A row of a log that is being read must be held still.
  const [isReading, setReading] = useState(false);
  const order = canChange ? "oldest" : "newest";
  const answer = useAnswer([reason, cursors, outcome], (signal) => source.rejects({ reason, order, cursor: cursors.at(-1), limit: PAGE }, signal),
    isReading && !canChange ? "" : json([pipeline.rejected, pipeline.open_rejects, pipeline.status, isKnown]));
  const reasons = answer.value?.reasons ?? {};
  /** @type {(name: string, figure: "open" | "left_out") => number} */
  const total = (name, figure) => Object.entries(reasons).reduce((n, [each, backlog]) => n + (!name || each === name ? backlog[figure] ?? 0 : 0), 0);
  const [open, leftOut] = [total(reason, "open"), total(reason, "left_out")];
  const page = answer.isOld ? undefined : answer.value;

  /** @type {(verb: string, choice: object) => Promise<void>} */
  const send = (verb, choice) => action.run(verb, async () => {
    setOutcome(undefined);
    setOutcome(await post(pathOf(pipeline.name, "rejects", verb), choice));
    refresh();
  });
  const isFree = !action.busy && page !== undefined && open > 0;
  const all = { reason, all: true, through: page?.through };
  const names = [...new Set([...Object.keys(reasons).sort(), ...reason ? [reason] : []])];

  /** @param {Reject} row */
  const whole = (row) => h(OpenReject, { row, where: whereabouts(row, pipeline, source.root), send: canChange && !action.busy ? send : undefined, canChange });
  /** @param {RejectPage} shown */
  const list = ({ rows }) => (rows.length === 0
    ? nothing(pipeline, reason, cursors.length > 0)
    : h(Table, { items: rows, kind: "rejects", fieldsOf: rejectFields(source.root), idOf, onToggle: setReading, whole }));
  return h("div", null,
    action.error && notice("fail", action.error),
    outcome && notice(outcome.rejected_again + outcome.incomplete > 0 ? "warn" : "note", outcomeText(outcome)),
    h("section", { class: "card" },
      names.length > 0 && h("header", null,
        choices("Reason", ["", ...names], reason, (name) => choose({ reason: name, cursor: "" }),
          (name) => [name || "All", h("small", null, count(total(name, "open") + total(name, "left_out")))]),
        spacer(),
        button("Download", isFree && (() => action.run("download", async () => save(await source.download(reason), `${pipeline.name}-${reason || "rejects"}.jsonl`)))),
        canChange && [
          button(action.busy === "resubmit" ? "Resubmitting…" : `Resubmit ${count(open)}`, isFree && (() => send("resubmit", all))),
          button(`Dismiss ${count(open)}`, isFree && (() => confirm(`Dismiss ${plural(open, "reject")}? Their records will not be counted.`) && send("dismiss", all)), "danger"),
        ]),
      answered(answer, "The rejects cannot be shown", list),
      leftOut > 0 && cut(`${plural(leftOut, canChange ? "later reject" : "earlier reject")} did not fit here, and ${leftOut === 1 ? "is" : "are"} only in the pipeline's place for rejects, if it has one.`),
      (open > 0 || cursors.length > 0) && h("footer", null, quiet(`${order === "oldest" ? "Oldest" : "Newest"} first. Choose one to see all of it${canChange ? ", or to mend it" : ""}.`),
        pager(`Page ${cursors.length + 1}`, cursors.length > 0 && (() => choose({ cursor: cursors.slice(0, -1) })),
          page?.next !== undefined && (() => choose({ cursor: [...cursors, String(page.next)] }))))));
}

/** @type {(pipeline: Pipeline, reason: string, isLater: boolean) => import("./ui.js").Child} */
function nothing({ rejected }, reason, isLater) {
  if (isLater) return empty("None are left on this page");
  if (rejected === 0) return empty("Nothing has been rejected", "A record that cannot be processed appears here, with the reason.");
  return empty(reason ? `No ${reason} reject is open` : "No reject is open", "Those that there were have been resubmitted or dismissed.");
}

/** @param {Outcome} outcome */
function outcomeText({ resubmitted, rejected_again: again, dismissed, not_open: notOpen, incomplete }) {
  return [
    resubmitted > 0 && `${count(resubmitted)} resubmitted`, again > 0 && `${count(again)} rejected again, and still open`, dismissed > 0 && `${count(dismissed)} dismissed`,
    notOpen > 0 && `${count(notOpen)} already dealt with`, incomplete > 0 && `${count(incomplete)} not whole, and to be edited first`,
  ].filter(Boolean).join("; ").replace(/^$/, "None was open").concat(".");
}

/** @type {(reject: Reject, pipeline: Pipeline, root: string) => string} */
function whereabouts(reject, { nodes = [] }, root) {
  const path = pathOfSource(reject, root);
  if (!path) return "";
  const folder = path.slice(0, Math.max(path.lastIndexOf("/"), 0)).replace(/\/reprocess$/, "");
  /** @param {string} place */
  const tidy = (place) => place.replace(`${root}/`, "").replace(/^\.\/?|\/$/g, "");
  const archive = nodes.find(({ place, archive }) => archive && place !== undefined && (tidy(place) === folder || folder.endsWith(`/${tidy(place)}`)))?.archive;
  return `Line ${reject.line} of ${path}${archive ? `, which is moved to ${archive} once it has been read` : ""}.`;
}

/** @type {(content: Blob, name: string) => void} */
function save(content, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(content), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/**
 * Reads an edited record. One that never parsed may still be a line of CSV, for the input to read.
 * @type {(edited: string, was: unknown) => unknown}
 */
function recordOf(edited, was) {
  try {
    const record = parse(edited);
    if (isObject(record)) return record;
    throw new Error("it is not an object");
  } catch (error) {
    if (typeof was === "string") return edited.replace(/\r?\n$/, "");
    throw new Error(`The record must be a JSON object: ${messageOf(error)}`, { cause: error });
  }
}

/** @param {{ row: Reject, where: string, canChange: boolean, send?: (verb: string, choice: object) => Promise<void> }} props */
function OpenReject({ row, where, canChange, send }) {
  const [edited, setEdited] = useState(typeof row.record === "string" ? row.record : json(row.record, ""));
  const [isCopied, setCopied] = useState(false);
  const action = useAction(edited);
  const copy = () => action.run("copy", () => navigator.clipboard.writeText(`${json(row)}\n`).then(() => setCopied(true)));
  const resubmit = () => action.run("resubmit", async () => send?.("resubmit", { rows: [{ ...row, base64: undefined, record: recordOf(edited, row.record) }] }));
  return h("div", { class: "reject" },
    h("p", null, row.detail, quiet(where)),
    canChange && h(Editor, { label: "Record", text: edited, onChange: setEdited }),
    canChange && typeof row.record === "string" && cut("This never became a record. Write it as a JSON object, with the names of its fields."),
    row.truncated && notice("warn", "Its long values are cut short here. The whole is in the pipeline's place for rejects, if it has one."),
    // On one line, as a file of mended rejects needs it.
    h("details", { open: !canChange }, h("summary", null, "Its row, as in a file of rejects"), h("pre", null, json(row))),
    action.error && notice("fail", action.error),
    h("div", { class: "actions" },
      canChange && [button("Resubmit", send && resubmit, "primary"), button("Dismiss", send && (() => send("dismiss", { ids: [row.id] })), "danger")],
      navigator.clipboard && !row.truncated && button(isCopied ? "Copied" : "Copy the row", copy)));
}
