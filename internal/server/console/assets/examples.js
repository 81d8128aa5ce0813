/** @import { Trial } from "../types.js" */

/** @param {object[]} records */
const lines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

/** @param {number} minute */
const at = (minute) => `2026-03-01T09:${String(minute).padStart(2, "0")}:00Z`;

/** @type {Record<string, Trial>} */
export const EXAMPLES = {
  Sessions: {
    pipeline: `inputs: [{folder: sessions}]
time: {field: at, lateness: 5s}
steps:
  - script:
      key: user
      on_transform: |
        const {bytes} = payload;
        if (bytes < 0) throw new Error("negative usage");
        session.data.user = payload.user;
        session.data.bytes ??= 0;
        session.data.bytes += bytes;
        session.setTimeout(new Date(Date.now() + 1800e3));
      on_timeout: |
        await session.flush();
`,
    records: lines([{ at: at(0), user: "u1", bytes: 120 }, { at: at(4), user: "u2", bytes: 300 }, { at: at(9), user: "u1", bytes: 80 }, { at: at(12), user: "u2", bytes: -1 }]),
    advance: "1h",
    finish: false,
  },
  Counters: {
    pipeline: `inputs: [{folder: meters}]
time: {field: at}
steps:
  - dedup: {key: [meter, at]}
  - diff: {key: meter, counters: [kwh]}
`,
    records: lines([[0, 100.1], [5, 100.4], [5, 100.4], [10, 3], [15, 101.2]].map(([minute, kwh]) => ({ at: at(minute), meter: "m1", kwh }))),
    advance: "",
    finish: false,
  },
  Quality: {
    pipeline: `inputs: [{folder: sensors}]
time: {field: at, lateness: 5s}
steps:
  - window:
      key: sensor
      tumbling: 10m
      measures: {readings: count, hottest: {max: celsius}}
      checks: {enough: readings >= 2, cool: hottest < 80}
`,
    records: lines([[0, 61], [5, 64], [10, 70], [15, 93], [20, 66]].map(([minute, celsius]) => ({ at: at(minute), sensor: "s1", celsius }))),
    advance: "",
    finish: true,
  },
};
