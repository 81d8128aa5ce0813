/** @import { Envelope, Pipeline } from "../types.js" */
import { choose, chosen } from "./address.js";
import { tail } from "./api.js";
import { json } from "./json.js";
import { button, choices, empty, quiet, spacer } from "./parts.js";
import { Table, recordFields } from "./table.js";
import { whyRow } from "./trace.js";
import { Fragment, h, useEffect, useRef, useState } from "./ui.js";

const SHOWN = 30;
const SHOW_EVERY = 500;
const RETRY_AFTER = 2000;

/**
 * The latest records of a stream.
 * @param {string} name
 * @param {string} stream
 * @param {boolean} isHeld
 */
function useTail(name, stream, isHeld) {
  const [shown, setShown] = useState({ stream, records: /** @type {Envelope[]} */ ([]) });
  // A browser allows only a few connections to a server.
  const [isHidden, setHidden] = useState(document.hidden);
  const latest = useRef(shown);
  latest.current = shown;
  useEffect(() => {
    const note = () => setHidden(document.hidden);
    document.addEventListener("visibilitychange", note);
    return () => document.removeEventListener("visibilitychange", note);
  }, []);
  useEffect(() => {
    if (isHidden || isHeld) return undefined;
    const leaving = new AbortController();
    let records = latest.current.stream === stream ? latest.current.records : [];
    const timer = setInterval(() => records !== latest.current.records && setShown({ stream, records }), SHOW_EVERY);
    async function follow() {
      while (!leaving.signal.aborted) {
        try {
          for await (const lines of tail(name, stream, leaving.signal)) records = [...lines.reverse(), ...records].slice(0, SHOWN);
        } catch {
          // The page as a whole says when the server cannot be reached.
        }
        await new Promise((resolve) => setTimeout(resolve, RETRY_AFTER));
      }
    }
    follow();
    return () => {
      leaving.abort();
      clearInterval(timer);
    };
  }, [name, stream, isHeld, isHidden]);
  return shown.stream === stream ? shown.records : [];
}

/** @param {{ pipeline: Pipeline, streams: string[], canTrace: boolean }} props */
export function Tail({ pipeline, streams, canTrace }) {
  const stream = streams.includes(chosen("stream")) ? chosen("stream") : streams[0];
  const [heldStream, hold] = useState("");
  const isHeld = heldStream === stream;
  const records = useTail(pipeline.name, stream, isHeld);
  const step = pipeline.nodes?.find(({ role, name }) => role === "step" && name === stream);
  /** @param {Envelope} record */
  const whole = (record) => [h("pre", null, json(record, "")), canTrace && step && whyRow(pipeline.name, step, record.payload)];
  const isRunning = pipeline.status === "running" || pipeline.status === "starting";
  return h(Fragment, null,
    h("header", null, h("h2", null, "Live tail"), choices("Stream", streams, stream, (name) => choose({ stream: name })),
      records.length > 0 && quiet(`a sample of the latest, up to ${SHOWN}`), spacer(), button(isHeld ? "Follow" : "Hold", () => hold(isHeld ? "" : stream))),
    // Rows must stay still to be read.
    h("div", { class: "tail", onPointerDown: () => records.length > 0 && hold(stream), onFocusIn: () => hold(stream) }, records.length > 0
      ? h(Table, { items: records, fieldsOf: recordFields, whole })
      : empty(isRunning ? "Waiting for the next record" : "The pipeline is not running", `A tail shows what passes through ${stream} while it is open, and nothing from before.`)));
}
