tests:
  - name: a sudden fall raises an alarm, which clears a day later
    do:
      - give: readings.csv
      - finish
      - expect:
          - {window_start: "2025-03-07T00:00:00Z", mean: 52.5, alarm: raised}
          - {window_start: "2025-03-08T00:00:00Z", alarm: cleared}
        partial: true
