# Watches each pump's temperature over MQTT. p2 jumps and runs hot, p3 sticks and then stops, and p4 never reports.
#
#   weir run pipeline.yaml                        with a broker
#   weir run pipeline.yaml --topics topics -o -   without one, showing every minute's row
time: {field: at, lateness: 5s}
inputs:
  - mqtt: {url: "mqtt://localhost:1883", topic: plants/+plant/+pump}
steps:
  - window:
      key: [plant, pump]
      tumbling: 1m
      expect: [[north, p1], [north, p2], [north, p3], [north, p4]]
      corrections: 2d   # a gateway's backlog revises its minutes, and raises no alarm
      measures:
        readings: count
        hottest: {max: celsius}
        rise: {max_delta: celsius, edges: true}   # also from the minute before
        gap: {longest_gap: celsius, edges: true}
        stuck: {frozen_numbers: celsius, min_samples: 3}
        too_hot: {examples: "*", where: celsius > 80}
      checks:
        reporting: readings >= 1
        regular: (gap ?? 0) <= 30
        moving: not stuck
        steady: (rise ?? 0) <= 10
        cool: {warn: "(hottest ?? 0) <= 80"}
      alarms: {clear_after: 2}
outputs:
  - {from: [window, window.corrections], file: minutes.jsonl}
  - {from: window.alarms, mqtt: {url: "mqtt://localhost:1883", topic: alarms/+plant}}
