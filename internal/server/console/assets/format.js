/** @import { Row } from "../types.js" */

/** A number that JavaScript would alter, kept as it was written. */
class Exact {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }

  valueOf() {
    return Number(this.text);
  }
}

/**
 * Reads JSON without rounding long numbers or respelling 1.50.
 * @param {string} text
 * @returns {unknown}
 */
export function parse(text) {
  /** @type {(name: string, value: unknown, context?: { source?: string }) => unknown} */
  const keep = (_, value, context) => (typeof value === "number" && context?.source && context.source !== String(value) ? new Exact(context.source) : value);
  return JSON.parse(text, keep);
}

/** @param {unknown} value */
export function isNumber(value) {
  return typeof value === "number" || value instanceof Exact;
}

/**
 * Writes what parse read.
 * @param {unknown} value
 * @param {string} [lead] What starts each line. Without it there is one line.
 * @returns {string}
 */
export function json(value, lead) {
  if (value instanceof Exact) return value.text;
  if (value === null || typeof value !== "object") return JSON.stringify(value) ?? "";
  const inner = lead === undefined ? undefined : `${lead}  `;
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const parts = Object.entries(value).map(([name, member]) => (Array.isArray(value) ? "" : `${JSON.stringify(name)}: `) + json(member, inner));
  return inner === undefined || parts.length === 0 ? `${open}${parts.join(", ")}${close}` : `${open}\n${inner}${parts.join(`,\n${inner}`)}\n${lead}${close}`;
}

/** @param {unknown} value */
export function text(value) {
  return typeof value === "string" && value !== "" ? value : json(value);
}

/** @param {Row} key */
export function keyText(key) {
  return Object.values(key).map(text).join(" · ") || "All records";
}

const whole = new Intl.NumberFormat("en-GB");
const short = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} n */
export const count = (n) => whole.format(n);

/** @param {number} n */
export const compact = (n) => short.format(n);

/**
 * @param {number} n
 * @param {string} noun
 */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {Record<string, number>} [counts] */
export const sum = (counts = {}) => Object.values(counts).reduce((total, n) => total + n, 0);

/**
 * @param {number} n
 * @param {[number, string][]} units From the largest down.
 */
function scaled(n, units) {
  const [size, name] = units.find(([least]) => n >= least) ?? units[units.length - 1];
  return `${whole.format(Number((n / size).toFixed(n / size < 10 ? 1 : 0)))} ${name}`;
}

/** @param {number} n */
export const bytes = (n) => scaled(n, [[1e9, "GB"], [1e6, "MB"], [1e3, "kB"], [1, "B"]]);

/** @param {number} seconds */
export const duration = (seconds) => scaled(seconds, [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"], [0.001, "ms"]]);

/**
 * Spells a time in UTC.
 * @param {string | number} time
 */
export const moment = (time) => new Date(time).toISOString().slice(0, 19).replace("T", " ");

/**
 * Spells a time on an axis, as briefly as the axis's span in milliseconds allows.
 * @param {string | number} time
 * @param {number} span
 */
export function tick(time, span) {
  const day = 86400e3;
  const [from, to] = span > 20 * day ? [0, 10] : span > day ? [5, 16] : span > 600e3 ? [11, 16] : [11, 19];
  return moment(time).slice(from, to);
}
