# Every step's keys expire within about a minute, and the journal within a few, so nothing should grow after that.
time: {field: at, unit: ms, lateness: 2s}
journal: 2m
inputs:
  - http: {listen: "127.0.0.1:0", keep_keys: 1m}
steps:
  - dedup: {key: id, keep: 1m}
  - diff: {key: device, counters: bytes, expire: 30s}
  - name: windows
    window:
      key: device
      sliding: {size: 20s, hop: 10s}
      measures: {readings: count, bytes: {sum: bytes}, median: {median: bytes}}
      checks: {enough: readings >= 2}
      alarms: {}
      expire: 30s
  - name: sessions
    from: diff
    script:
      key: device
      on_transform: |
        session.data.bytes = (session.data.bytes ?? 0) + payload.bytes;
        session.setTimeout(new Date(Date.now() + 30 * 1000));
  - name: samples
    from: diff
    sample: {key: device, value: bytes, size: 3, expire: 30s}
outputs:
  - {from: [windows, windows.alarms, sessions, samples], stdout: {}}
