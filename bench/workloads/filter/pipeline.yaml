steps:
  - filter: kind == "data"
outputs:
  - file: ${env:OUT}/out.jsonl
