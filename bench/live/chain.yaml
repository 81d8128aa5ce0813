time: {field: timestamp, unit: ms, lateness: 1s}
inputs:
  - kafka: {brokers: "${env:BROKERS}", topic: in}
steps:
  - dedup: {key: id, keep: 1h}
  - diff: {key: [user_id, sensor_id], counters: value}
  - window: {key: [user_id, region], tumbling: 10s, measures: {readings: count, used: {sum: value}}}
  - script:
      key: region
      on_transform: |
        session.data.total = (session.data.total ?? 0) + payload.used;
        push({...payload, region_total: session.data.total});
outputs:
  - kafka: {brokers: "${env:BROKERS}", topic: "${env:OUT}"}
