inputs:
  - file: {path: in.bin, format: protobuf, schema: use.proto}
time: {field: timestamp, unit: ms, lateness: 1s}
steps:
  - window:
      key: [plant, unit_id]
      tumbling: 60s
      measures: {n: count, mean: {mean: temperature}, stddev: {stddev: temperature}}
outputs:
  - file: ${env:OUT}/out.jsonl
