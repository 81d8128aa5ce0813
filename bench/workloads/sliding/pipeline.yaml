time: {field: timestamp, unit: ms, lateness: 1s}
steps:
  - window:
      key: [plant, unit_id]
      sliding: {size: 10m, hop: 1m}
      measures: {n: count, mean: {mean: temperature}, stddev: {stddev: temperature}}
outputs:
  - file: ${env:OUT}/out.jsonl
