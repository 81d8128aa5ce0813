tests:
  - name: a rollover, a swapped meter and a reading out of order
    do:
      - give: readings.csv
      - finish
      - expect:
          - {meter: M-100, kwh: 4, estimated_kwh: 0}
          - {meter: M-200, kwh: 30, estimated_kwh: 30}
          - {meter: M-100, kwh: 6, estimated_kwh: 6}
          - {meter: M-200, kwh: 20, estimated_kwh: 20}
          - {meter: M-100, kwh: 6, estimated_kwh: 6}
          - {meter: M-200, kwh: 30, estimated_kwh: 30}
        partial: true
