tests:
  - name: a late reading adjusts the month that was billed
    do:
      - give: usage.csv
      - expect: [{customer: c1, kwh: 15.6}, {customer: c1, kwh: 19.8, adjustment: 4.2}]
        partial: true
  - name: a reading that is too late to correct is rejected
    do:
      - give:
          - {at: "2025-06-01T08:00:00Z", customer: c1, kwh: 1}
          - {at: "2025-06-01T09:00:00Z", customer: c1, kwh: 1}
          - {at: "2025-03-28T08:00:00Z", customer: c1, kwh: 4.2}
      - rejects: [{reason: late}]
