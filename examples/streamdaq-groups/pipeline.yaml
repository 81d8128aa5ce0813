# Checks each unit of each plant every minute. Grouping by two fields needs no code.
time: {field: timestamp, unit: ms, lateness: 5s}
inputs:
  - file: readings.jsonl
steps:
  - window:
      key: [plant, unit_id]
      tumbling: 1m
      measures:
        reading_count: count
        mean_temperature: {mean: temperature, precision: 1}
        spread: {stddev: temperature, show: never}
      checks:
        enough_readings: reading_count >= 6
        stable_temperature: spread <= 2
