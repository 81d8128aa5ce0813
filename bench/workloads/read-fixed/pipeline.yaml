inputs:
  - file:
      path: in.dat
      columns: {id: 16, timestamp: 13, user_id: 8, sensor_id: 8, plant: 4, unit_id: 6, kind: 7, value: 10, bytes: 5, temperature: 6}
time: {field: timestamp, unit: ms, lateness: 1s}
steps:
  - window:
      key: [plant, unit_id]
      tumbling: 60s
      measures: {n: count, mean: {mean: temperature}, stddev: {stddev: temperature}}
outputs:
  - file: ${env:OUT}/out.jsonl
