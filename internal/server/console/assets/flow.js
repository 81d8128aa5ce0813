/** @import { Counts, Envelope, Pipeline, PipelineNode, Source, View } from "../types.js" */
import { sparkline } from "./chart.js";
import { h, paint, put } from "./dom.js";
import { bytes, compact, count, duration, text, tick } from "./format.js";
import { graph, idOf } from "./graph.js";
import { choices, empty, recordTable, tile } from "./parts.js";

const KEPT_SAMPLES = 52;
// A rate is taken over a few samples, since commits and windows come in bursts.
const RATE_SAMPLES = 4;

/** @type {(a: Pipeline, b: Pipeline) => number} */
const secondsBetween = (a, b) => (Date.parse(b.taken) - Date.parse(a.taken)) / 1000;

/**
 * The pipeline as a graph, with the figures and the tail of the chosen node.
 * @param {Source} source
 * @returns {View}
 */
export function flowView(source) {
  const [tiles, drawing, figures] = [h("div", { class: "tiles" }), h("section", { class: "card drawing" }), h("div")];
  const tail = tailPanel(source);
  const element = h("div", {}, tiles, h("div", { class: "flow" }, drawing, h("section", { class: "card" }, figures, tail.element)));
  /** @type {Pipeline[]} */
  let samples = [];
  let chosen = "";

  function render() {
    const now = samples[samples.length - 1];
    const before = samples[Math.max(samples.length - RATE_SAMPLES, 0)];
    const nodes = now.nodes ?? [];
    const live = now.status === "running" && before !== now;
    /** @type {(node: PipelineNode, figure: (node: PipelineNode) => number) => number | undefined} */
    const rateOf = (node, figure) => {
      const earlier = live && before.nodes?.[nodes.indexOf(node)];
      return earlier ? (figure(node) - figure(earlier)) / secondsBetween(before, now) : undefined;
    };
    const node = nodes.find((n) => idOf(n) === chosen) ?? nodes.findLast((n) => n.role === "step") ?? nodes[0];
    put(tiles, totals(samples, live && (now.read - before.read) / secondsBetween(before, now)));
    if (!node) {
      put(drawing, empty("Nothing to draw", "The pipeline could not be loaded."));
      return;
    }
    /** @param {string} id */
    const choose = (id) => {
      chosen = id;
      render();
    };
    paint(drawing, [nodes, live && before.nodes, idOf(node)], () => graph(nodes, { chosen: idOf(node), choose, rateOf }));
    paint(figures, node, () => nodeFigures(node));
    tail.offer(node.streams ?? node.from ?? []);
  }

  return {
    element,
    update(pipeline) {
      samples = [...samples.filter(({ started }) => started === pipeline.started), pipeline].slice(-KEPT_SAMPLES);
      render();
    },
    close: tail.close,
  };
}

/**
 * @param {Pipeline[]} samples
 * @param {number | false} rate
 */
function totals(samples, rate) {
  const now = samples[samples.length - 1];
  const rates = samples.slice(1).map((sample, i) => (sample.read - samples[i].read) / secondsBetween(samples[i], sample));
  const share = now.rejected > 0 && now.read > 0 ? `${Number(((100 * now.rejected) / now.read).toPrecision(2))}% of those read` : "records";
  return [
    rate !== false && tile("Rate", `${compact(rate)}/s`, sparkline(rates)),
    tile("Read", count(now.read), "records"),
    tile("Written", count(now.written), "records"),
    tile("Rejected", count(now.rejected), share, now.rejected > 0),
    now.status === "running" && tile("Lag", now.lag_seconds === undefined ? "–" : duration(now.lag_seconds), now.watermark ? `watermark ${tick(now.watermark, (now.lag_seconds ?? 0) > 86400 ? Infinity : 0)}` : "no watermark yet"),
    now.state_bytes > 0 && tile("State", bytes(now.state_bytes), now.commit_seconds > 0 && `last commit ${duration(now.commit_seconds)}`),
  ];
}

/** @param {PipelineNode} node */
function nodeFigures(node) {
  /** @type {(counts: Counts | undefined, label: (name: string) => string) => [string, string][]} */
  const list = (counts, label) => Object.entries(counts ?? {}).filter(([, n]) => n > 0).map(([name, n]) => [label(name), count(n)]);
  const figures = [
    ["in", count(node.in)], ["out", count(node.out)],
    ...list(node.sides, (name) => `to ${name}`), ...list(node.dropped, (name) => `dropped: ${name}`),
    ...list(node.rejected, (name) => `rejected: ${name}`), ...list(node.open, (name) => `open ${name}`), ...list(node.counts, String),
    ...Object.entries(node.audit ?? {}).map(([name, value]) => [name, text(value)]),
  ];
  return [
    h("header", {}, h("h2", {}, node.name), h("span", { class: "quiet" }, node.kind === node.name ? node.role : `${node.kind} ${node.role}`, node.key?.length ? `, by ${node.key.join(", ")}` : "")),
    h("dl", { class: "figures" }, figures.map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value)))),
  ];
}

/** @param {Source} source */
function tailPanel(source) {
  const [bar, body] = [h("header"), h("div", { class: "tail" })];
  const RETRY_AFTER = 2000;
  const SHOWN = 30;
  let following = new AbortController();
  let [streams, stream, held] = [/** @type {string[]} */ ([]), "", false];

  /** @param {AbortSignal} signal */
  async function follow(signal) {
    /** @type {Envelope[]} */
    let records = [];
    let [shownAt, timer] = [0, 0];
    const show = () => {
      [shownAt, timer] = [Date.now(), 0];
      if (!held && !signal.aborted) put(body, recordTable(records));
    };
    put(body, empty("No records have passed yet", `While the pipeline runs, they appear here as they pass through ${stream}.`));
    while (!signal.aborted) {
      try {
        for await (const lines of source.tail?.(stream, signal) ?? []) {
          records = [...lines.filter((line) => "payload" in line).reverse(), ...records].slice(0, SHOWN);
          if (records.length > 0) timer ||= setTimeout(show, Math.max(shownAt + 500 - Date.now(), 0));
        }
      } catch {
        // The page as a whole says when the server cannot be reached.
      }
      await new Promise((resolve) => setTimeout(resolve, RETRY_AFTER));
    }
  }

  /** @param {boolean} value */
  function hold(value) {
    held = value;
    put(bar, h("h2", {}, "Live tail"), choices("Stream", streams, stream, choose), h("span", { class: "spacer" }),
      h("button", { "data-id": "hold", click: () => hold(!held) }, held ? "Follow" : "Hold"));
  }

  /** @param {string} name */
  function choose(name) {
    following.abort();
    [following, stream] = [new AbortController(), name];
    hold(false);
    if (!document.hidden) follow(following.signal);
  }

  // Rows must stay still to be read, and a browser allows only a few connections to a server.
  const closing = new AbortController();
  body.addEventListener("focusin", () => hold(true));
  document.addEventListener("visibilitychange", () => stream && !held && choose(stream), { signal: closing.signal });
  return {
    element: h("div", {}, source.tail && [bar, body]),
    /** @param {string[]} names */
    offer(names) {
      if (source.tail && names.join() !== streams.join()) {
        streams = names;
        choose(names[0]);
      }
    },
    close() {
      following.abort();
      closing.abort();
    },
  };
}
