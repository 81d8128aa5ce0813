# Raises an alarm when six hours of temperatures stand out from the 30 days before.
# It reads any file with the columns timestamp and value: see docs/quality.md.
time: {field: timestamp}
inputs:
  - file: readings.csv
steps:
  - window:
      tumbling: 6h
      empty: 0
      measures:
        mean: {mean: value, precision: 2}
        # Temperatures move with the seasons, so the baseline must follow a new level.
        score: {anomaly_score: mean, history: 120, warm_up: 20, learn: always, precision: 1}
      checks:
        # The score is null until there are five days of history.
        usual: (score ?? 0) < 3
      alarms: {hold_off: 1d}
outputs:
  - {from: window.alarms, stdout: {}}
