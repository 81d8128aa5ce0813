tests:
  - name: a call is billed once, even if it comes again after a restart
    do:
      - give: |
          c1,home,447700900101,442079460001,2026-03-01T09:00:05Z,62
          c2,roaming,447700900102,442079460002,2026-03-01T09:02:40Z,305
          c3,home,447700900101,442079460003,2026-03-01T09:04:11Z,0
          c1,home,447700900101,442079460001,2026-03-01T09:00:05Z,62
      - expect:
          - {call_id: "c1", partner: "home", caller: 447700900101, called: 442079460001, started: "2026-03-01T09:00:05Z", seconds: 62, account: "A-1001"}
          - {call_id: "c2", partner: "roaming", caller: 447700900102, called: 442079460002, started: "2026-03-01T09:02:40Z", seconds: 305, account: "A-1002"}
      - restart
      - give: |
          c1,home,447700900101,442079460001,2026-03-01T09:00:05Z,62
      - expect: []
