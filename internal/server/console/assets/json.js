// JSON as it was written. The browser's own would round long numbers, respell 1.50 and move a field named "10" to the front.

/** A number that JavaScript would alter. */
class Exact {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }

  valueOf() {
    return Number(this.text);
  }
}

/** @type {WeakMap<object, string[]>} */
const orders = new WeakMap();

/**
 * @param {string} text
 * @returns {unknown}
 */
export function parse(text) {
  JSON.parse(text); // for its errors
  const token = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s,:[\]{}]+/g;
  const next = () => token.exec(text)?.[0] ?? "";
  /** @type {(start: string) => unknown} */
  const read = (start) => {
    if (start === "[") {
      const items = [];
      for (let item = next(); item !== "]"; item = next()) items.push(read(item));
      return items;
    }
    if (start === "{") {
      /** @type {Map<string, unknown>} */
      const members = new Map();
      for (let name = next(); name !== "}"; name = next()) members.set(JSON.parse(name), read(next()));
      const object = Object.setPrototypeOf(Object.fromEntries(members), null);
      orders.set(object, [...members.keys()]);
      return object;
    }
    const value = JSON.parse(start);
    return typeof value === "number" && String(value) !== start ? new Exact(start) : value;
  };
  return read(next());
}

/**
 * Is Object.entries, in the order in which they were written.
 * @param {unknown} object
 * @returns {[string, unknown][]}
 */
export function entries(object) {
  const members = Object(object);
  return (orders.get(members) ?? Object.keys(members)).map((name) => [name, members[name]]);
}

/** @param {unknown} value */
export const isNumber = (value) => typeof value === "number" || value instanceof Exact;

/** @param {unknown} value */
export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value) && !isNumber(value);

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
  const parts = entries(value).filter(([, member]) => member !== undefined)
    .map(([name, member]) => (Array.isArray(value) ? "" : `${JSON.stringify(name)}: `) + json(member, inner));
  return inner === undefined || parts.length === 0 ? `${open}${parts.join(", ")}${close}` : `${open}\n${inner}${parts.join(`,\n${inner}`)}\n${lead}${close}`;
}
