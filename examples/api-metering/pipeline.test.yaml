tests:
  - name: June ends at each customer's midnight, and a late call adjusts it
    do:
      - give: events.jsonl
      - expect:
          invoice:
            - {subject: acme, window_end: "2026-06-30T22:00:00Z", requests: 2, tokens: 1250, users: 2, amount: 1.88, adjustment: false}
            - {subject: zeta, window_end: "2026-07-01T04:00:00Z", requests: 1, tokens: 700, users: 1, amount: 1.4, adjustment: false}
            - {subject: acme, window_end: "2026-06-30T22:00:00Z", requests: 3, tokens: 1583, users: 3, amount: 0.49, adjustment: true}
        partial: true

  - name: a call that is too late to correct, or from no customer, is rejected
    do:
      - give:
          - {source: gateway, id: e1, time: "2026-08-15T08:00:00Z", subject: acme, data: {tokens: 1}}
          - {source: gateway, id: e2, time: "2026-08-15T08:00:01Z", subject: nobody, data: {tokens: 1}}
          - {source: gateway, id: e3, time: "2026-06-20T12:00:00Z", subject: acme, data: {tokens: 1}}
      - rejects: [{reason: no_match}, {reason: late}]
