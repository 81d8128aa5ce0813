time: {field: timestamp, unit: ms, lateness: 1s}
inputs:
  - {name: usage, file: "${env:LEFT}"}
  - {name: rates, file: "${env:RIGHT}"}
steps:
  - join: {left: usage, right: rates, key: device, asof: 1m, unmatched: drop}
outputs:
  - file: ${env:OUT}/out.jsonl
