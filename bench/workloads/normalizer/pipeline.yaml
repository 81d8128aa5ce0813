time: {field: timestamp, unit: ms}
steps:
  - diff: {key: [user_id, sensor_id], counters: value}
outputs:
  - file: ${env:OUT}/out.jsonl
