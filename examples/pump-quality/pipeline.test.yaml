tests:
  - name: each fault raises one alarm
    do:
      - give: readings.csv
      - finish
      - expect:
          - {pump: p4, alarm: raised, check: reporting}
          - {pump: p2, alarm: raised, check: cool, level: warn, hottest: 88}
          - {pump: p2, alarm: cleared, check: cool}
          - {pump: p3, alarm: raised, check: reporting}
        partial: true
