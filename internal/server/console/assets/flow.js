/** @import { Counts, Pipeline, PipelineNode, ViewProps } from "../types.js" */
import { choose, chosen } from "./address.js";
import { sparkline } from "./chart.js";
import { bytes, compact, count, duration, moment, text, tick } from "./format.js";
import { graph, idOf } from "./graph.js";
import { conditionOf, connectionText } from "./health.js";
import { entries } from "./json.js";
import { empty, quiet, tile } from "./parts.js";
import { Tail } from "./tail.js";
import { h, useRef } from "./ui.js";

const KEPT_SAMPLES = 52;
// A rate is taken over a few samples, since windows come in bursts.
const RATE_SAMPLES = 4;

/**
 * @param {Pipeline} from
 * @param {Pipeline} to
 * @param {string[]} streams
 */
function rateOf(from, to, streams) {
  const passed = streams.reduce((total, stream) => total + (to.passed?.[stream] ?? 0) - (from.passed?.[stream] ?? 0), 0);
  return passed / ((Date.parse(to.taken) - Date.parse(from.taken)) / 1000);
}

/**
 * The pipeline as a graph, with the figures and the tail of the chosen node.
 * @param {ViewProps} props
 */
export function Flow({ pipeline, source, isKnown, canChange }) {
  const kept = useRef(/** @type {Pipeline[]} */ ([]));
  const samples = kept.current = [...kept.current.filter(({ started, taken }) => started === pipeline.started && taken !== pipeline.taken), pipeline].slice(-KEPT_SAMPLES);
  const before = samples[Math.max(samples.length - RATE_SAMPLES, 0)];
  const isFlowing = isKnown && !pipeline.stalled && pipeline.passed !== undefined && before !== pipeline;
  const nodes = pipeline.nodes ?? [];
  const node = nodes.find((n) => idOf(n) === chosen("node")) ?? nodes.findLast((n) => n.role === "step") ?? nodes[0];
  const inputs = nodes.filter(({ role }) => role === "input").map(({ name }) => name);
  const rates = samples.slice(1).map((sample, i) => rateOf(samples[i], sample, inputs));
  return h("div", null,
    h("div", { class: "tiles" }, isFlowing && tile("Rate", `${compact(rateOf(before, pipeline, inputs))}/s`, sparkline(rates)), totals(pipeline, isKnown, source.isLive)),
    !node ? h("section", { class: "card" }, empty("Nothing to draw", pipeline.status === "failed" ? "The pipeline could not be loaded." : "The pipeline is being loaded.")) : h("div", { class: "flow" },
      h("section", { class: "card drawing" }, graph(pipeline, {
        chosen: idOf(node),
        choose: (id) => choose({ node: id, stream: "" }),
        rateOf: (stream) => (isFlowing ? rateOf(before, pipeline, [stream]) : undefined),
      })),
      h("section", { class: "card" }, nodeFigures(node, pipeline), source.isLive && h(Tail, { pipeline, streams: node.streams ?? node.from ?? [], canTrace: canChange }))));
}

/** @type {(pipeline: Pipeline, isKnown: boolean, isLive: boolean) => import("./ui.js").Child} */
function totals(pipeline, isKnown, isLive) {
  const { read, written, rejected, open_rejects: open, since, watermark, lag_seconds: lag, state_bytes: size, commit_seconds: commit } = pipeline;
  const share = rejected > 0 && read > 0 ? `${Number(((100 * rejected) / read).toPrecision(2))}% of those read` : "records";
  const isStaged = size > 0 && written > 0 && pipeline.status === "failed";
  const lagNote = watermark ? `watermark ${tick(watermark, (lag ?? 0) > 86400 ? Infinity : 0)}` : "no watermark yet";
  return [
    tile("Read", count(read), isLive && since ? `since ${moment(since).slice(0, 16)}` : "records"),
    tile("Written", count(written), isStaged ? "committed; files may be unpublished" : size > 0 ? "committed" : pipeline.status === "failed" ? "before it failed; no file was kept" : "records"),
    tile("Rejected", count(rejected), open !== undefined && open + rejected > 0 ? `${count(open)} open` : share, (open ?? rejected) > 0),
    isKnown && conditionOf(pipeline) === "running" && tile("Lag", lag === undefined ? "–" : duration(lag), lagNote),
    size > 0 && tile("State", bytes(size), commit > 0 && `last commit ${duration(commit)}`),
  ];
}

/** @type {(node: PipelineNode, pipeline: Pipeline) => import("./ui.js").Child} */
function nodeFigures(node, pipeline) {
  /** @type {(counts: Counts | undefined, label: (name: string) => string) => [string, string][]} */
  const list = (counts, label) => Object.entries(counts ?? {}).filter(([, n]) => n > 0).map(([name, n]) => [label(name), count(n)]);
  const connection = pipeline.connections?.find(({ role, name }) => name === node.name && (role === "table" ? "step" : role) === node.role);
  const figures = [
    ["in", count(node.in)], ["out", count(node.out)],
    ...list(node.sides, (name) => `to ${name}`), ...list(node.dropped, (name) => `dropped: ${name}`),
    ...list(node.rejected, (name) => `rejected: ${name}`), ...list(node.open, (name) => `open ${name}`), ...list(node.counts, String),
    ...entries(node.audit).map(([name, value]) => [name, text(value)]),
    ...connection?.lag === undefined ? [] : [["offsets to read", count(connection.lag)]],
  ];
  return [
    h("header", null, h("h2", null, node.name), quiet(node.kind === node.name ? node.role : `${node.kind} ${node.role}`, node.key?.length ? `, by ${node.key.join(", ")}` : ""),
      node.place && h("code", { class: "place" }, node.place)),
    connection && h("p", { class: "connection" }, quiet(connectionText(connection, pipeline))),
    h("dl", { class: "figures" }, figures.map(([label, value]) => h("div", null, h("dt", null, label), h("dd", null, value)))),
  ];
}
