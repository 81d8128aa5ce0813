# Checks each pump every minute. p2 runs hot, p3 stops, and p4 never reports.
time: {field: at, lateness: 5s}
inputs:
  - file: readings.csv
steps:
  - window:
      key: pump
      tumbling: 1m
      expect: [p1, p2, p3, p4]
      measures:
        readings: count
        hottest: {max: celsius}
        too_hot: {examples: "*", where: celsius > 80}
      checks:
        reporting: readings >= 1
        cool: {warn: (hottest ?? 0) <= 80}
      alarms: {}
outputs:
  - {from: window.alarms, stdout: {}}
