/** @import { Envelope, Source } from "../types.js" */
import { json, parse } from "./json.js";

/** An answer that is not a success. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// The token is sent only by this code, never as a cookie, so no other site can make use of it.
const TOKEN = "weir-token";

/** @param {string} token */
export const signIn = (token) => sessionStorage.setItem(TOKEN, token.trim());

/**
 * @param {string} path
 * @param {RequestInit} init
 */
async function send(path, init) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem(TOKEN) ?? ""}`, ...init.headers };
  const response = await fetch(`api/${path}`, { ...init, headers }).catch((cause) => {
    throw new Error("The server cannot be reached.", { cause });
  });
  if (!response.ok) {
    const problem = await response.json().catch(() => ({}));
    throw new Refusal(response.status, problem.errors?.[0]?.message ?? problem.detail ?? response.statusText);
  }
  return response;
}

/**
 * @template T
 * @param {string} path
 * @param {RequestInit} [init]
 * @returns {Promise<T>}
 */
export async function call(path, init = {}) {
  const body = await (await send(path, init)).text();
  return /** @type {T} */ (parse(body || "null"));
}

/**
 * @template T
 * @param {string} path
 * @param {object} body
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export const post = (path, body, signal) => call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: json(body), signal });

/** @param {...string} parts A pipeline's name, and what is under it. */
export const pathOf = (...parts) => ["pipelines", ...parts].map(encodeURIComponent).join("/");

/** @param {object} values Those that are empty are left out. */
export const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value).map(([name, value]) => [name, String(value)]));

// No view shows more of a tail, so older lines need not be parsed.
const MOST_AT_ONCE = 31;

/**
 * @param {string} name
 * @param {string} stream
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Envelope[]>}
 */
export async function* tail(name, stream, signal) {
  const { body } = await send(pathOf(name, "tail", stream), { signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  try {
    for (let piece = await reader?.read(); piece && !piece.done; piece = await reader?.read()) {
      const lines = (rest + piece.value).split("\n");
      rest = lines.pop() ?? "";
      yield lines.slice(-MOST_AT_ONCE).map((line) => /** @type {Envelope} */ (parse(line))).filter((line) => "payload" in line);
    }
  } finally {
    reader?.cancel().catch(() => {});
  }
}

/**
 * @param {string} name
 * @param {string} root
 * @returns {Source}
 */
export function liveSource(name, root) {
  return {
    root,
    isLive: true,
    grid: (step, asked, signal) => call(`${pathOf(name, "quality", step)}?${query(asked)}`, { signal }),
    series: (step, id, latest, signal) => call(`${pathOf(name, "quality", step, id)}?${query({ latest })}`, { signal }),
    rejects: (asked, signal) => call(`${pathOf(name, "rejects")}?${query(asked)}`, { signal }),
    download: async (reason) => (await send(`${pathOf(name, "rejects", "download")}?${query({ reason })}`, {})).blob(),
  };
}
