inputs:
  - file:
      path: in.dat
      record_types:
        H: {columns: [type, batch], carry: batch}
        D: [type, id, timestamp, user_id, sensor_id, plant, unit_id, kind, value, bytes, temperature]
time: {field: timestamp, unit: ms, lateness: 1s}
steps:
  - window:
      key: [plant, unit_id]
      tumbling: 60s
      measures: {n: count, mean: {mean: temperature}, stddev: {stddev: temperature}}
outputs:
  - file: ${env:OUT}/out.jsonl
