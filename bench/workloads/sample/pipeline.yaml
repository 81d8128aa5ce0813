time: {field: timestamp, unit: ms, lateness: 1s}
steps:
  - sample: {key: [plant, unit_id], value: user_id, size: 5}
outputs:
  - file: ${env:OUT}/out.jsonl
