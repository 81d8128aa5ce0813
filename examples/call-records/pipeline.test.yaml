tests:
  - name: a switch's file gives its whole calls
    do:
      - give: in/CDR_LON_0001.ber
      - expect:
          - {call_id: c1, partner: home, caller: "447700900101", called: "442079460001", started: "2026-03-01T09:00:05+00:00", seconds: 62, account: A-1001}
          - {call_id: c2, partner: roaming, caller: "447700900102", called: "442079460002", started: "2026-03-01T09:02:40+00:00", seconds: 305, account: A-1002}

  - name: a call is billed once, even if it comes again after a restart
    do:
      - give:
          - {call_id: c1, part: 1, last: true, partner: home, caller: "447700900101", called: "442079460001", started: "2026-03-01T09:00:05Z", seconds: "62"}
          - {call_id: c3, part: 1, last: true, partner: home, caller: "447700900101", called: "442079460003", started: "2026-03-01T09:04:11Z", seconds: "0"}
          - {call_id: c1, part: 1, last: true, partner: home, caller: "447700900101", called: "442079460001", started: "2026-03-01T09:00:05Z", seconds: "62"}
      - expect:
          - {call_id: c1, partner: home, caller: "447700900101", called: "442079460001", started: "2026-03-01T09:00:05Z", seconds: 62, account: A-1001}
      - restart
      - give:
          - {call_id: c1, part: 1, last: true, partner: home, caller: "447700900101", called: "442079460001", started: "2026-03-01T09:00:05Z", seconds: "62"}
      - expect: []

  - name: parts are joined in any order, and billed to the account at the call's start
    do:
      - give:
          - {call_id: c2, part: 2, last: true, partner: roaming, caller: "447700900102", called: "442079460002", started: "2026-03-02T00:00:00Z", seconds: "100"}
      - restart
      - give:
          - {call_id: c2, part: 1, last: false, partner: roaming, caller: "447700900102", called: "442079460002", started: "2026-03-01T23:30:00Z", seconds: "1800"}
      - expect: [{call_id: c2, started: "2026-03-01T23:30:00Z", seconds: 1900, account: A-1002}]
        partial: true

  - name: a call whose last part never comes goes out marked
    do:
      - give:
          - {call_id: c2, part: 1, last: false, partner: roaming, caller: "447700900102", called: "442079460002", started: "2026-03-01T23:30:00Z", seconds: "1800"}
      - advance: 31h
      - expect: [{call_id: c2, seconds: 1800, incomplete: true}]
        partial: true

  - name: durations that are padded with zeros are added, not joined
    do:
      - give:
          - {call_id: c2, part: 1, last: false, partner: roaming, caller: "447700900102", called: "442079460002", started: "2026-03-01T09:02:40Z", seconds: "0300"}
          - {call_id: c2, part: 2, last: true, partner: roaming, caller: "447700900102", called: "442079460002", started: "2026-03-01T09:07:40Z", seconds: "0005"}
      - expect: [{call_id: c2, seconds: 305}]
        partial: true
