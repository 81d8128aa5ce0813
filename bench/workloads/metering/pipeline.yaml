time: {field: timestamp, unit: ms, lateness: 1s}
steps:
  - dedup: {key: [id, timestamp, user_id]}
  - filter: device.radio.band >= 8
  - set: {model: device.model}
  - window:
      key: [plant, model]
      calendar: {every: day}
      measures: {n: count, bytes: {sum: bytes}, top_band: {max: device.radio.band}}
  - keep: [plant, model, n, bytes, top_band]
outputs:
  - file: ${env:OUT}/out.jsonl
