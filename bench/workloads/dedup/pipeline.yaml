steps:
  - dedup: {key: id}
outputs:
  - file: ${env:OUT}/out.jsonl
