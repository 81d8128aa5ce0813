time: {field: timestamp, unit: ms, lateness: 1s}
steps:
  - dedup: {key: id, keep: 30d}
  - set: {cost: bytes * 0.002}
  - window:
      key: user_id
      calendar: day
      measures: {n: count, bytes: {sum: bytes}, cost: {sum: cost}}
outputs:
  - file: ${env:OUT}/out.jsonl
