tests:
  - name: a month ends at each account's own midnight
    do:
      - give: calls.jsonl
      - finish
      - expect:
          - {account: a-1, month: "2026-01", amount: "0.45"}
          - {account: a-2, month: "2026-01", amount: "0.10"}
          - {account: a-1, month: "2026-02", amount: "0.04"}

  - name: a call that is out of order at midnight is billed in its own month
    do:
      - give:
          - {at: "2026-03-31T23:50:00Z", account: a-1, zone: UTC, kind: roaming, seconds: 60}
          - {at: "2026-04-01T00:00:35Z", account: a-1, zone: UTC, kind: roaming, seconds: 120}
          - {at: "2026-03-31T23:59:30Z", account: a-1, zone: UTC, kind: roaming, seconds: 600}
      - finish
      - expect:
          - {account: a-1, month: "2026-03", amount: "4.62"}
          - {account: a-1, month: "2026-04", amount: "0.84"}

  - name: a kind with no tariff is rejected
    do:
      - give: [{at: "2026-01-30T09:00:00Z", account: a-1, zone: UTC, kind: satellite, seconds: 5}]
      - rejects: [{reason: script_error}]
      - state: []
