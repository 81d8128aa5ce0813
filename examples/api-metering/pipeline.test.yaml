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

  - name: a call at a new price does not reprice the rest of its month
    do:
      - give:
          - {source: gateway, id: e1, time: "2026-08-10T08:00:00Z", subject: zeta, data: {tokens: 1000000}}
          - {source: gateway, id: e2, time: "2026-09-02T08:00:00Z", subject: acme, data: {tokens: 1}}
          - {source: gateway, id: e3, time: "2026-09-02T08:00:01Z", subject: acme, data: {tokens: 1}}
          - {source: gateway, id: e4, time: "2026-08-25T08:00:00Z", subject: zeta, data: {tokens: 10}}
      - expect:
          invoice:
            - {subject: zeta, amount: 2000, adjustment: false}
            - {subject: zeta, amount: 0.03, adjustment: true}
        partial: true

  - name: a call with no count of tokens is rejected, and not billed as nothing
    do:
      - give:
          - {source: gateway, id: e1, time: "2026-08-10T08:00:00Z", subject: zeta, data: {user: u1}}
      - rejects: [{reason: bad_value, step: monthly}]
