tests:
  - name: a month ends at each account's own midnight
    do:
      - give: calls.jsonl
      - finish
      - expect:
          - {account: a-1, month: "2026-01", amount: "0.45"}
          - {account: a-2, month: "2026-01", amount: "0.10"}
          - {account: a-1, month: "2026-02", amount: "0.04"}

  - name: a kind with no tariff is rejected
    do:
      - give: [{at: "2026-01-30T09:00:00Z", account: a-1, zone: UTC, kind: satellite, seconds: 5}]
      - rejects: [{reason: script_error}]
      - state: []
