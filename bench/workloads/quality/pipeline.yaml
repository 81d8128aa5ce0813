time: {field: timestamp, unit: ms, lateness: 1s}
steps:
  - window:
      key: [plant, unit_id]
      tumbling: 60s
      empty: 0
      measures:
        reading_count: {count: temperature}
        mean_temperature: {mean: temperature}
        spread: {stddev: temperature, show: never}
      checks: {enough_readings: reading_count >= 6, stable_temperature: spread <= 2}
outputs:
  - file: ${env:OUT}/out.jsonl
