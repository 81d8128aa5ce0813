// The simplest thing that does what the script step does, for comparison:
// node reference.js SCRIPT < RECORDS. Records are keyed by k.
const fs = require('node:fs');

const AsyncFunction = (async () => {}).constructor;
const script = new AsyncFunction('payload', 'session', 'push', `'use strict';${fs.readFileSync(process.argv[2], 'utf8')}`);

/**
 * Copies data as a tree, so that two names for one object part.
 * @param {unknown} value Anything that a session can hold.
 * @returns {unknown} The copy.
 */
function copy(value) {
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Date) return new Date(value);
  if (value instanceof Map) return new Map([...value].map(copy));
  if (value instanceof Set) return new Set([...value].map(copy));
  if (Array.isArray(value)) return Array.from(value, copy);
  const twin = Object.fromEntries(Object.entries(value).map(copy));
  return Object.getPrototypeOf(value) === null ? Object.setPrototypeOf(twin, null) : twin;
}

/**
 * Writes a record as Weir does.
 * @param {object} record The record.
 * @returns {string} Its JSON.
 */
function write(record) {
  const replace = (_, value) => {
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    return typeof value === 'bigint' ? `bigint:${value}` : value;
  };
  return JSON.stringify(record, replace).replace(/"bigint:(-?\d+)"/g, '$1');
}

/** Runs the script over standard input. */
async function main() {
  const sessions = new Map();
  for (const line of fs.readFileSync(0, 'utf8').trim().split('\n')) {
    const payload = JSON.parse(line);
    const { k: key } = payload;
    const before = sessions.get(key) ?? { data: {}, count: 0 };
    const written = [];
    let ended = false;
    const session = {
      key,
      data: copy(before.data),
      meta: { count: before.count + 1 },
      async push() { if (!ended) written.push(write(this.data)); },
      async flush() { this.push(); ended = true; },
      async delete() { ended = true; },
      async clear() { this.data = {}; this.meta.count = 1; },
    };
    try {
      await script(payload, session, async (record) => { written.push(write(record)); });
    } catch (error) {
      if (error.message !== 'on purpose') throw error;
      continue;
    }
    if (ended) sessions.delete(key);
    else sessions.set(key, { data: copy(session.data), count: session.meta.count });
    for (const text of written) console.log(text);
  }
}

main();
