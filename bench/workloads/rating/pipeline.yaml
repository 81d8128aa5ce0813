time: {field: timestamp, unit: ms, lateness: 1s}
steps:
  - set:
      units: ceil(bytes / 256)
      cost: 'round(units * (minute($time) < 30 && kind == "data" ? 0.0042 : 0.0125), 2)'
      hour: formatTime($time, "%Y-%m-%d %Hh")
  - keep: [id, user_id, hour, units, cost]
outputs:
  - file: ${env:OUT}/out.csv
