time: {field: timestamp, unit: ms}
steps:
  - order: {}
outputs:
  - file: ${env:OUT}/out.jsonl
