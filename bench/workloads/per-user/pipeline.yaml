time: {field: timestamp, unit: ms, lateness: 1s}
steps:
  - window:
      key: [user_id, sensor_id]
      tumbling: 20m
      measures: {n: count, bytes: {sum: bytes}}
outputs:
  - file: ${env:OUT}/out.jsonl
