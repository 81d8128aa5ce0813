/** @import { PipelineNode } from "../types.js" */
import { h, svg } from "./dom.js";
import { compact, count, sum } from "./format.js";

const BOX = { width: 196, height: 58, across: 220, down: 96 };

/** @param {PipelineNode} node An input and an output may have the same name. */
export const idOf = (node) => `${node.role}/${node.name}`;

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
    });
    const row = Math.max(-1, ...feeds.map((feed) => feed.row)) + 1;
    const lane = Math.max(filled[row] ?? 0, feeds.length > 0 ? Math.min(...feeds.map((feed) => feed.lane)) : 0);
    filled[row] = lane + 1;
    for (const stream of node.streams ?? []) makers.set(stream, { node, row, lane });
    return { node, row, lane, feeds };
  });
}

/**
 * Draws a pipeline from top to bottom.
 * @param {PipelineNode[]} nodes
 * @param {{ chosen: string, choose: (id: string) => void, rateOf: (node: PipelineNode, figure: (node: PipelineNode) => number) => number | undefined }} options
 */
export function graph(nodes, { chosen, choose, rateOf }) {
  const places = layOut(nodes);
  const width = Math.max(...places.map(({ lane }) => lane)) * BOX.across + BOX.width;
  const height = Math.max(...places.map(({ row }) => row)) * BOX.down + BOX.height;

  const edges = places.flatMap((to) => to.feeds.map((from) => {
    const side = from.stream.slice(from.node.name.length + 1);
    /** @param {PipelineNode} node */
    const passed = (node) => (side ? node.sides?.[side] ?? 0 : node.out);
    const rate = rateOf(from.node, passed);
    const [x1, y1] = [from.lane * BOX.across + 28 + (to.lane > from.lane ? BOX.width - 56 : 0), from.row * BOX.down + BOX.height];
    const [x2, y2] = [to.lane * BOX.across + 28, to.row * BOX.down];
    return svg("g", { class: rate ? "edge flowing" : "edge" },
      svg("path", { d: `M${x1} ${y1}C${x1} ${y1 + 22} ${x2} ${y2 - 26} ${x2} ${y2 - 2}m-4 -6l4 6l4 -6` }),
      svg("text", { x: x2 + 12, y: y2 - 14 }, side && `${side} · `, rate === undefined ? count(passed(from.node)) : `${compact(rate)}/s`));
  }));

  const boxes = places.map(({ node, row, lane }) => {
    const [id, rejected] = [idOf(node), sum(node.rejected)];
    const box = h("button", { class: `node ${node.role}`, "data-id": id, "aria-pressed": id === chosen, click: () => choose(id) },
      h("b", {}, node.name), h("i", {}, node.name === node.kind ? node.role : node.kind),
      h("span", {}, node.role === "step" ? `${compact(node.in)} → ${compact(node.out)}` : compact(node.out)),
      h("em", {}, rejected > 0 && `${compact(rejected)} rejected`));
    Object.assign(box.style, { left: `${lane * BOX.across}px`, top: `${row * BOX.down}px`, width: `${BOX.width}px`, height: `${BOX.height}px` });
    return box;
  });
  return h("div", { class: "graph" }, svg("svg", { width, height, "aria-hidden": true }, edges), boxes);
}
