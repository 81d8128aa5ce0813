tests:
  - name: a repeated reading and a moment of zero are not billed
    do:
      - give: readings.csv
      - expect: {dedup.duplicates: [{id: r03}], diff.suspect: [{id: r05}]}
        partial: true
      - finish
      - expect:
          - {window_start: "2026-03-01T09:00:00Z", window_end: "2026-03-01T10:00:00Z", customer: "bakery", kwh: 1.69, cost: 0.52}
          - {window_start: "2026-03-01T09:00:00Z", window_end: "2026-03-01T10:00:00Z", customer: "garage", kwh: 0.3, cost: 0.09}
          - {window_start: "2026-03-01T10:00:00Z", window_end: "2026-03-01T11:00:00Z", customer: "bakery", kwh: 5.5, cost: 1.7}
          - {window_start: "2026-03-01T10:00:00Z", window_end: "2026-03-01T11:00:00Z", customer: "garage", kwh: 0.9, cost: 0.28}
