tests:
  - name: a session outlives a restart, and ends after 30 quiet minutes
    do:
      - give:
          - {at: "2026-03-02T08:00:00Z", subscriber: s-17, cell: north, bytes: 100}
      - restart
      - give:
          - {at: "2026-03-02T08:10:00Z", subscriber: s-17, cell: centre, bytes: 20}
      - advance: 30m
      - expect: []
      - state:
          - {data: {bytes: 120}, deadline: "2026-03-02T08:40:00Z"}
      - advance: 2m
      - expect:
          - {subscriber: s-17, bytes: 120, cells: [north, centre], started: "2026-03-02T08:00:00.000Z", minutes: 10}
      - state: []

  - name: a record with no bytes is rejected, and spoils nothing
    do:
      - give:
          - {at: "2026-03-02T08:00:00Z", subscriber: s-17, cell: north, bytes: 100}
          - {at: "2026-03-02T08:01:00Z", subscriber: s-17, cell: centre}
      - rejects: [{reason: script_error}]
      - finish
      - expect: [{bytes: 100, cells: [north]}]
        partial: true

  - name: the sample file
    do:
      - give: usage.csv
      - finish
      - expect:
          - {subscriber: "s-42", bytes: 300, cells: ["harbour"], started: "2026-03-02T08:05:00.000Z", minutes: 0}
          - {subscriber: "s-17", bytes: 6750, cells: ["north", "centre"], started: "2026-03-02T08:00:00.000Z", minutes: 20}
          - {subscriber: "s-42", bytes: 960, cells: ["harbour", "centre"], started: "2026-03-02T08:55:00.000Z", minutes: 15}
