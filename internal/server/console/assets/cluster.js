/** @import { Partition, Roster, ViewProps } from "../types.js" */
import { call, pathOf } from "./api.js";
import { compact, count, moment, plural } from "./format.js";
import { answered, empty, statusBadge, tile } from "./parts.js";
import { h, useAnswer } from "./ui.js";

/**
 * A cluster's members, and how each partition is getting on.
 * @param {ViewProps} props
 */
export function Cluster({ pipeline }) {
  const answer = useAnswer([], (signal) => /** @type {Promise<Roster>} */ (call(pathOf(pipeline.name, "cluster"), { signal })), pipeline.taken);
  return answered(answer, "No cluster to show", draw);
}

/** @param {Roster} roster */
function draw({ name, self, members, unassigned = [], layout = [] }) {
  const partitions = members.flatMap((member) => member.partitions);
  const [running, total] = [partitions.filter(({ phase }) => phase === "running").length, partitions.length + unassigned.length];
  const silent = members.filter(({ answered }) => !answered).length;
  return [
    h("div", { class: "tiles" },
      tile("Members", count(members.length), silent > 0 ? `${count(silent)} not answering` : `of ${name}`, silent > 0),
      tile("Partitions running", count(running), `of ${count(total)}${unassigned.length > 0 ? `; ${count(unassigned.length)} moving` : ""}`, running < total),
      tile("Lag", compact(partitions.reduce((all, { lag }) => all + lag, 0)), "offsets not read")),
    ...members.map((member) => h("section", { class: "card member" },
      h("header", null, h("h2", null, member.name), member.name === self && h("small", null, "this member"), h("span", { class: "spacer" }),
        h("small", null, member.answered ? `${count(member.read)} read, ${count(member.written)} written, ${plural(member.rejected, "reject")}` : "not answering")),
      member.partitions.length > 0 ? partitionTable(member.partitions) : empty("Standing by", "It takes partitions when another member leaves."))),
    layout.length > 0 && h("section", { class: "card" }, h("header", null, h("h2", null, "Keys")), h("ul", { class: "placements" }, layout.map((line) => h("li", null, line)))),
  ];
}

/** @param {Partition[]} partitions */
function partitionTable(partitions) {
  const rows = partitions.map(({ number, phase, error, lag, watermark, restored = 0, to_restore: toRestore = 1 }) => h("tr", null,
    h("td", null, String(number)),
    h("td", { class: "cause", title: error }, statusBadge(phase), h("small", null, error),
      phase === "restoring" && [h("progress", { value: restored, max: toRestore, "aria-label": "Restored" }), h("small", null, `${compact(restored)} of ${compact(toRestore)}`)]),
    h("td", { class: "number" }, phase === "running" ? count(lag) : "–"),
    h("td", { class: "number" }, watermark ? moment(watermark) : "–")));
  const head = h("tr", null, h("th", null, "Partition"), h("th", null, "Status"), h("th", { class: "number" }, "Lag"), h("th", { class: "number" }, "Watermark (UTC)"));
  return h("div", { class: "scroll" }, h("table", { class: "overview" }, h("thead", null, head), h("tbody", null, rows)));
}
