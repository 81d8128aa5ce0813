time: {field: t, unit: s, lateness: 20s}
steps:
  - dedup: {key: id, keep: 1h}
  - order: {}
  - diff: {key: meter, counters: n, expire: 1h}
  - name: tumbling
    window: {key: site, tumbling: 1m, measures: {used: {sum: n}, spread: {stddev: n}, middle: {median: n}, top: {max: n}, meters: {distinct_count_approx: meter}}}
  - {name: sliding, from: diff, window: {key: site, sliding: {size: 1m, hop: 20s}, measures: {used: {sum: n}}, checks: {busy: used > 150}}}
  - {name: session, from: diff, window: {key: meter, session: 30s, measures: {readings: count}}}
  - {from: diff, sample: {key: site, value: id, size: 3}}
  - from: diff
    script:
      key: meter
      on_transform: |
        session.data.seen ??= {ids: [], since: new Date(), big: 2n ** 70n};
        session.data.seen.ids.push(payload.id);
        session.setTimeout(new Date(Date.now() + 60000));
outputs:
  - {from: [tumbling, sliding, session, sample, script], file: out/results.jsonl}
  - {from: diff, file: out/differences.csv}
