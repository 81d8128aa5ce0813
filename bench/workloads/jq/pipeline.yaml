steps:
  - jq: "{id, kilobytes: (.bytes * 0.001)}"
outputs:
  - file: ${env:OUT}/out.jsonl
