time: {field: timestamp, unit: ms, lateness: 1s}
inputs:
  - {name: starts, file: "${env:LEFT}"}
  - {name: stops, file: "${env:RIGHT}"}
steps:
  - join: {left: starts, right: stops, key: call, within: 2m, unmatched: drop}
outputs:
  - file: ${env:OUT}/out.jsonl
