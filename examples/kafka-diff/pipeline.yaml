# Turns meter readings into usage, from topic to topic, exactly once.
#
#   weir run pipeline.yaml                   with a broker
#   weir run pipeline.yaml --topics topics   without one: writes topics/usage.jsonl
time: {field: timestamp, unit: ms}
inputs:
  - kafka: {brokers: "localhost:9092", topic: readings, group: usage}
steps:
  - diff: {key: [user_id, sensor_id], counters: value}
outputs:
  - kafka: {brokers: "localhost:9092", topic: usage, key: user_id}
rejects:
  file: rejects.jsonl
