/** @import { Row } from "../types.js" */
import { entries, json } from "./json.js";

/**
 * Spells a value. Text is quoted if its spaces would not otherwise show.
 * @param {unknown} value
 */
export function text(value) {
  return typeof value === "string" && !/^$|^\s|\s$|\s\s|[^\S ]/.test(value) ? value : json(value);
}

/** @param {Row} key */
export function keyText(key) {
  return entries(key).map(([, value]) => text(value)).join(" · ") || "All records";
}

const whole = new Intl.NumberFormat("en-GB");
const short = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} n */
export const count = (n) => whole.format(Number(n));

/** @param {number} n */
export const compact = (n) => short.format(Number(n));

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

const DAY = 86400e3;

/**
 * Spells a time, as briefly as an axis's span in milliseconds allows.
 * @param {string | number} time
 * @param {number} span
 */
export function tick(time, span) {
  const [from, to] = span > 20 * DAY ? [0, 10] : span > DAY ? [5, 16] : span > 600e3 ? [11, 16] : [11, 19];
  return moment(time).slice(from, to);
}

/**
 * Names the period that ends at a time. A day or a month is named by a moment well inside it, which is right in any zone.
 * @param {number} end
 * @param {number} length
 * @param {number} [span] That of the axis. Without it the name is in full.
 */
export function period(end, length, span) {
  if (length >= 28 * DAY) return moment(end - length + 15 * DAY).slice(0, 7);
  if (length >= DAY) return moment(end - length + DAY / 2 + 1).slice(0, 10);
  return span === undefined ? moment(end - length) : tick(end - length, span);
}
