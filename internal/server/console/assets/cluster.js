/** @import { Partition, Roster, View } from "../types.js" */
import { call, pathOf, Refusal } from "./api.js";
import { h, paint } from "./dom.js";
import { compact, count, moment, plural } from "./format.js";
import { empty, statusBadge, tile } from "./parts.js";

/**
 * A cluster's members, and how each partition is getting on.
 * @param {string} name
 * @returns {View}
 */
export function clusterView(name) {
  const element = h("div");
  return {
    element,
    async update() {
      try {
        const roster = /** @type {Roster} */ (await call(pathOf(name, "cluster")));
        paint(element, roster, () => draw(roster));
      } catch (error) {
        if (!(error instanceof Refusal) || error.status === 401) throw error;
        paint(element, error.message, () => h("section", { class: "card" }, empty("No cluster to show", error.message)));
      }
    },
  };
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
      h("header", {}, h("h2", {}, member.name), member.name === self && h("small", {}, "this member"), h("span", { class: "spacer" }),
        h("small", {}, member.answered ? `${count(member.read)} read, ${count(member.written)} written, ${plural(member.rejected, "reject")}` : "not answering")),
      member.partitions.length > 0 ? partitionTable(member.partitions) : empty("Standing by", "It takes partitions when another member leaves."))),
    layout.length > 0 && h("section", { class: "card" }, h("header", {}, h("h2", {}, "Keys")), h("ul", { class: "placements" }, layout.map((line) => h("li", {}, line)))),
  ];
}

/** @param {Partition[]} partitions */
function partitionTable(partitions) {
  const rows = partitions.map(({ number, phase, error, lag, watermark, restored = 0, to_restore: toRestore = 1 }) => h("tr", {},
    h("td", {}, String(number)),
    h("td", { class: "cause", title: error }, statusBadge(phase), h("small", {}, error),
      phase === "restoring" && [h("progress", { value: restored, max: toRestore, "aria-label": "Restored" }), h("small", {}, `${compact(restored)} of ${compact(toRestore)}`)]),
    h("td", { class: "number" }, phase === "running" ? count(lag) : "–"),
    h("td", { class: "number" }, watermark ? moment(watermark) : "–")));
  const head = h("tr", {}, h("th", {}, "Partition"), h("th", {}, "Status"), h("th", { class: "number" }, "Lag"), h("th", { class: "number" }, "Watermark (UTC)"));
  return h("div", { class: "scroll" }, h("table", { class: "overview" }, h("thead", {}, head), h("tbody", {}, rows)));
}
