# Checks every unit of every plant once a minute, from EVB messages, and publishes alarms.
#
#   weir run pipeline.yaml                   with a broker
#   weir run pipeline.yaml --topics topics   without one: the alarms go under topics/alarms
time: {field: time, unit: ms, lateness: 5s}
inputs:
  - mqtt: {url: "mqtt://localhost:1883", topic: plants/+plant/evb, format: evb}
steps:
  - name: quality
    window:
      key: [plant, unit_id]
      tumbling: 1m
      measures:
        readings: {count: temperature}
        mean: {mean: temperature, precision: 1}
        spread: {stddev: temperature, precision: 2}
      checks:
        enough: readings >= 6
        stable: spread <= 2
outputs:
  - file: quality.jsonl
  - from: quality.failed
    mqtt: {url: "mqtt://localhost:1883", topic: alarms/+plant}
