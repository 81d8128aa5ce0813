time: {field: timestamp, unit: ms, lateness: 1s}
steps:
  - window:
      key: [device.model, device.radio.band]
      tumbling: 60s
      measures: {n: count, mean: {mean: temperature}, stddev: {stddev: temperature}}
outputs:
  - file: ${env:OUT}/out.jsonl
