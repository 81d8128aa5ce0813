steps:
  - filter: kind in ["data", "roaming"] && bytes > 100
  - set:
      account: upper(user_id) + "/" + plant
      band: 'temperature < 18 ? "cold" : temperature < 23 ? "mild" : "warm"'
      billed: min(max(bytes - 200, 0), 1000)
      cost: round(billed / 60 * 0.13 + 0.02, 4)
      sensor: replace(sensor_id, "sensor_", "S")
  - keep: [id, account, sensor, band, billed, cost]
outputs:
  - file: ${env:OUT}/out.jsonl
