time: {field: timestamp, unit: ms, lateness: 1s}
steps:
  - window:
      key: [plant, sensor_id]
      tumbling: 30m
      measures: {n: count, bytes: {sum: bytes}, coldest: {min: temperature}}
outputs:
  - file: ${env:OUT}/out.jsonl
