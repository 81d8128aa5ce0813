time: {field: timestamp, unit: ms, lateness: 1s}
steps:
  - window:
      key: [plant, unit_id]
      session: {gap: 5s}
      measures: {n: count, bytes: {sum: bytes}}
outputs:
  - file: ${env:OUT}/out.jsonl
