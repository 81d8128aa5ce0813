/** @import { Pipeline, PipelineNode } from "../types.js" */
import { compact, count, sum } from "./format.js";
import { troubled } from "./health.js";
import { h } from "./ui.js";

const BOX = { width: 208, height: 58, across: 236 };
// Above each node is a line for each stream that feeds it, so no two labels can meet.
const FEED = { line: 17, gap: 22, inset: 18, apart: 11 };

/** @param {PipelineNode} node An input and an output may have the same name. */
export const idOf = (node) => `${node.role}/${node.name}`;

/** @param {string} place A path's end tells it from others. */
function endOf(place) {
  const ROOM = 17;
  const last = /[^/]+\/?$/.exec(place)?.[0] ?? place;
  return [place, `…/${last}`].find((label) => label.length <= ROOM) ?? last;
}

/**
 * Puts each node one row below the lowest that feeds it.
 * @param {PipelineNode[]} nodes
 */
function layOut(nodes) {
  /** @type {Map<string, { node: PipelineNode, row: number, lane: number }>} */
  const makers = new Map();
  /** @type {number[]} */
  const filled = [];
  return nodes.map((node) => {
    const feeds = (node.from ?? []).flatMap((stream) => {
      const maker = makers.get(stream);
      return maker ? [{ stream, ...maker }] : [];
    }).sort((a, b) => a.lane - b.lane || a.row - b.row);
    const row = Math.max(-1, ...feeds.map((feed) => feed.row)) + 1;
    const lane = Math.max(filled[row] ?? 0, feeds[0]?.lane ?? 0);
    filled[row] = lane + 1;
    for (const stream of node.streams ?? []) makers.set(stream, { node, row, lane });
    return { node, row, lane, feeds };
  });
}

/**
 * Returns the top of each row's boxes.
 * @param {ReturnType<typeof layOut>} places
 */
function topsOf(places) {
  const tops = [0];
  for (let row = 1; places.some((place) => place.row === row); row++) {
    const lines = Math.max(...places.filter((place) => place.row === row).map(({ feeds }) => feeds.length));
    tops.push(tops[row - 1] + BOX.height + FEED.gap + lines * FEED.line + 6);
  }
  return tops;
}

/**
 * Draws a pipeline from top to bottom.
 * @param {Pipeline} pipeline
 * @param {{ chosen: string, choose: (id: string) => void, rateOf: (stream: string) => number | undefined }} options
 */
export function graph(pipeline, { chosen, choose, rateOf }) {
  const places = layOut(pipeline.nodes ?? []);
  const tops = topsOf(places);
  const width = Math.max(...places.map(({ lane }) => lane)) * BOX.across + BOX.width;

  const edges = places.flatMap((to) => to.feeds.map((from, i) => {
    const [left, y1] = [from.lane * BOX.across, tops[from.row] + BOX.height];
    const [x2, y2, bend] = [to.lane * BOX.across + FEED.inset + i * FEED.apart, tops[to.row], tops[to.row - 1] + BOX.height];
    // One that skips rows goes round their boxes.
    const x1 = from.row + 1 < to.row ? left - 11 : left + (to.lane > from.lane ? BOX.width - FEED.inset : FEED.inset);
    const start = from.row + 1 < to.row ? `M${left} ${y1 - 16}q-11 0 -11 11V${bend}` : `M${x1} ${y1}`;
    const d = `${start}C${x1} ${bend + FEED.gap} ${x2} ${bend} ${x2} ${bend + FEED.gap}V${y2 - 2}m-4 -6l4 6l4 -6`;
    return h("path", { class: rateOf(from.stream) ? "edge flowing" : "edge", d });
  }));

  const labels = places.flatMap((to) => to.feeds.map((from, i) => {
    const side = from.stream.slice(from.node.name.length + 1);
    const [rate, name] = [rateOf(from.stream), to.feeds.length > 1 ? from.stream : side];
    const inset = FEED.inset + to.feeds.length * FEED.apart;
    const style = { left: `${to.lane * BOX.across + inset}px`, top: `${tops[to.row] - (to.feeds.length - i) * FEED.line - 5}px`, maxWidth: `${BOX.width - inset}px` };
    return h("span", { class: rate ? "feed flowing" : "feed", style, title: from.stream }, name && h("span", null, `${name} · `),
      rate === undefined ? count(side ? from.node.sides?.[side] ?? 0 : from.node.out) : `${compact(rate)}/s`);
  }));

  const boxes = places.map(({ node, row, lane }) => {
    const [id, rejected] = [idOf(node), sum(node.rejected)];
    const trouble = troubled(pipeline).find(({ role, name }) => name === node.name && (role === "table" ? "step" : role) === node.role)?.state;
    const style = { left: `${lane * BOX.across}px`, top: `${tops[row]}px`, width: `${BOX.width}px`, height: `${BOX.height}px` };
    const isUnnamed = node.name.split("#")[0] === node.kind;
    return h("button", { key: id, class: `node ${node.role}${trouble ? " troubled" : ""}`, style, title: node.place, "aria-pressed": id === chosen, onClick: () => choose(id) },
      h("b", null, isUnnamed && node.place ? endOf(node.place) : node.name), h("i", null, isUnnamed && !node.place ? node.role : node.kind),
      h("span", null, node.role === "step" ? `${compact(node.in)} → ${compact(node.out)}` : [compact(node.out), !isUnnamed && node.place && ` · ${endOf(node.place)}`]),
      h("em", null, trouble ?? (rejected > 0 && `${compact(rejected)} rejected`)));
  });
  return h("div", { class: "graph" }, h("svg", { width, height: tops[tops.length - 1] + BOX.height, "aria-hidden": true }, edges), labels, boxes);
}
