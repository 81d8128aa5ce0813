// What a pipeline's status really comes to, and all that is amiss with it.

/** @import { Connection, Pipeline } from "../types.js" */
import { duration, plural } from "./format.js";
import { notice } from "./parts.js";
import { h } from "./ui.js";

/** @param {Pipeline} pipeline */
export const troubled = ({ connections = [] }) => connections.filter(({ state }) => state === "retrying" || state === "connecting");

/**
 * The status, unless that would hide that no records can flow.
 * @param {Pipeline} pipeline
 */
export function conditionOf(pipeline) {
  if (pipeline.stalled) return "not answering";
  const states = troubled(pipeline).map(({ state }) => state);
  if (states.includes("retrying")) return "retrying";
  return states.length > 0 && pipeline.status === "running" ? "connecting" : pipeline.status;
}

/** @type {(time: string, pipeline: Pipeline) => string} */
export const timeSince = (time, { taken }) => duration(Math.max(Math.round((Date.parse(taken) - Date.parse(time)) / 1000), 1));

/** @type {(connection: Connection, pipeline: Pipeline) => string} */
export function connectionText({ role, name, state, since, error, fresh }, pipeline) {
  const age = fresh ? `, and its rows are ${timeSince(fresh, pipeline)} old` : "";
  return `The ${role} ${name} has been ${state} for ${timeSince(since, pipeline)}${age}${error ? `: ${error}` : "."}`;
}

/**
 * @param {Pipeline} pipeline
 * @returns {["fail" | "warn", string][]}
 */
export function problemsOf(pipeline) {
  const { error, stalled, failed_files: failedFiles } = pipeline;
  /** @type {["fail" | "warn", string | false | undefined | 0][]} */
  const problems = [
    ["fail", error],
    ["fail", stalled && "Its process is not answering, so these figures are the last that it gave. Pause ends the process if it does not stop."],
    ...troubled(pipeline).map((c) => /** @type {["fail" | "warn", string]} */ ([c.state === "retrying" ? "fail" : "warn", connectionText(c, pipeline)])),
    ["warn", failedFiles && `${plural(failedFiles, "file")} went to the failed folder, unread.`],
  ];
  return problems.flatMap(([level, message]) => (message ? [[level, message]] : []));
}

/** @param {Pipeline} pipeline */
export function notices(pipeline) {
  const { warnings = [], watermark_held_by: heldBy } = pipeline;
  return h("div", { class: "notices" },
    problemsOf(pipeline).map(([level, message]) => notice(level, message)),
    heldBy && notice("note", `The input ${heldBy} holds the watermark, so windows wait for it.`),
    warnings.map((warning) => notice("warn", warning)));
}
