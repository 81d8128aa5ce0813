// The view library, and the hooks that views share. Pages are only ever built from elements and text, so nothing in a record can become markup.

import { useEffect, useLayoutEffect, useRef, useState } from "./lib/hooks.js";
import { Fragment, h as element, render } from "./lib/preact.js";

export { Fragment, render, useEffect, useLayoutEffect, useRef, useState };

/** @typedef {import("./lib/preact.js").ComponentChildren} Child */

/** @type {import("../types.js").Builder} */
export const h = /** @type {never} */ (element);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {Event} event */
export const valueOf = (event) => /** @type {HTMLInputElement} */ (event.currentTarget).value;

/**
 * @template T
 * @typedef {object} Answer
 * @property {T} [value] It is that of an earlier question while isOld is set, and is absent after an error.
 * @property {string} [error] Why the present question has no answer.
 * @property {boolean} isOld The present question has not been answered yet.
 */

/**
 * Asks a question. If there is a beat, it asks again when that changes, and after a failure. A slow answer earns a long rest.
 * @template T
 * @param {unknown[]} question All that the answer depends on.
 * @param {(signal: AbortSignal) => Promise<T>} ask
 * @param {unknown} [beat]
 * @returns {Answer<T>}
 */
export function useAnswer(question, ask, beat) {
  const REST_FACTOR = 10;
  const RETRY_AFTER = 2000;
  const asked = JSON.stringify(question);
  const [latest, setLatest] = useState(/** @type {{ asked?: string, value?: T, error?: string }} */ ({}));
  const again = useRef(() => {});
  useEffect(() => {
    const leaving = new AbortController();
    let [isBusy, isWanted, restUntil, timer] = [false, false, 0, 0];
    async function fetchAnswer() {
      const start = Date.now();
      [isBusy, isWanted] = [true, false];
      const result = await ask(leaving.signal).then((value) => ({ value }), (error) => ({ error: messageOf(error) }));
      if (leaving.signal.aborted) return;
      setLatest({ asked, ...result });
      [isBusy, restUntil] = [false, Date.now() + ("error" in result ? RETRY_AFTER : REST_FACTOR * (Date.now() - start))];
      if (isWanted || ("error" in result && beat !== undefined)) again.current();
    }
    again.current = () => {
      isWanted = true;
      clearTimeout(timer);
      if (!isBusy) timer = setTimeout(fetchAnswer, restUntil - Date.now());
    };
    fetchAnswer();
    return () => {
      leaving.abort();
      clearTimeout(timer);
    };
  }, [asked]);
  const lastBeat = useRef(beat);
  useEffect(() => {
    if (lastBeat.current !== beat) again.current();
    lastBeat.current = beat;
  }, [beat]);
  return latest.asked === asked ? { value: latest.value, error: latest.error, isOld: false } : { value: latest.value, isOld: true };
}

/**
 * Runs one action at a time, and holds the last one's failure until the circumstances change.
 * @param {unknown} [circumstances]
 */
export function useAction(circumstances) {
  const [state, setState] = useState({ busy: "", error: "" });
  const isBusy = useRef(false);
  useEffect(() => setState(({ busy }) => ({ busy, error: "" })), [circumstances]);
  /** @type {(label: string, act: () => Promise<unknown>) => Promise<void>} */
  const run = async (label, act) => {
    if (isBusy.current) return;
    isBusy.current = true;
    setState({ busy: label, error: "" });
    const error = await act().then(() => "", messageOf);
    isBusy.current = false;
    setState({ busy: "", error });
  };
  return { ...state, run };
}

/**
 * Returns a value once it has stopped changing.
 * @template T
 * @param {T} value
 * @param {number} milliseconds
 */
export function useSettled(value, milliseconds) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

/** Returns a ref for an element, and that element's width. */
export function useWidth() {
  const ref = useRef(/** @type {HTMLElement | null} */ (null));
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => setWidth(Math.round(contentRect.width)));
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return /** @type {const} */ ([ref, width]);
}
