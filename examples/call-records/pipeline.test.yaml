tests:
  - name: a call is billed once, even if it comes again after a restart
    do:
      - give: |
          c1,1,Y,home,447700900101,442079460001,2026-03-01T09:00:05Z,62
          c3,1,Y,home,447700900101,442079460003,2026-03-01T09:04:11Z,0
          c1,1,Y,home,447700900101,442079460001,2026-03-01T09:00:05Z,62
      - expect:
          - {call_id: c1, partner: home, caller: 447700900101, called: 442079460001, started: "2026-03-01T09:00:05Z", seconds: 62, account: A-1001}
      - restart
      - give: |
          c1,1,Y,home,447700900101,442079460001,2026-03-01T09:00:05Z,62
      - expect: []

  - name: parts are joined in any order, and billed to the account at the call's start
    do:
      - give: |
          c2,2,Y,roaming,447700900102,442079460002,2026-03-02T00:00:00Z,100
      - restart
      - give: |
          c2,1,N,roaming,447700900102,442079460002,2026-03-01T23:30:00Z,1800
      - expect: [{call_id: c2, started: "2026-03-01T23:30:00Z", seconds: 1900, account: A-1002}]
        partial: true

  - name: a call whose last part never comes goes out marked
    do:
      - give: |
          c2,1,N,roaming,447700900102,442079460002,2026-03-01T23:30:00Z,1800
      - advance: 31h
      - expect: [{call_id: c2, seconds: 1800, incomplete: true}]
        partial: true

  - name: durations that are padded with zeros are added, not joined
    do:
      - give: |
          c2,01,N,roaming,447700900102,442079460002,2026-03-01T09:02:40Z,0300
          c2,02,Y,roaming,447700900102,442079460002,2026-03-01T09:07:40Z,0005
      - expect: [{call_id: c2, seconds: 305}]
        partial: true
