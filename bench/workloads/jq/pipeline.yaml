steps:
  - jq: 'select(.kind != "sms") | {id, model: .device.model, cells: (.device.radio.cells | add)}'
outputs:
  - file: ${env:OUT}/out.jsonl
