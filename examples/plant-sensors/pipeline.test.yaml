tests:
  - name: each fault raises one alarm, with the readings that caused it
    do:
      - give:
          - {at: "2026-03-01T10:00:00Z", plant: north, pump: p1, celsius: 61}
          - {at: "2026-03-01T10:00:00Z", plant: north, pump: p2, celsius: 74}
          - {at: "2026-03-01T10:00:00Z", plant: north, pump: p3, celsius: 60}
          - {at: "2026-03-01T10:00:20Z", plant: north, pump: p2, celsius: 88}
          - {at: "2026-03-01T10:00:20Z", plant: north, pump: p3, celsius: 60}
          - {at: "2026-03-01T10:00:40Z", plant: north, pump: p3, celsius: 60}
          - {at: "2026-03-01T10:00:50Z", plant: north, pump: p1, celsius: 62}
      - advance: 20s
      - expect:
          window.alarms:
            - {pump: p1, alarm: raised, check: regular, gap: 50}
            - {pump: p2, alarm: raised, check: regular, gap: 40}
            - {pump: p2, alarm: raised, check: steady, rise: 14}
            - {pump: p2, alarm: raised, check: cool, level: warn, too_hot: [{at: "2026-03-01T10:00:20Z", plant: north, pump: p2, celsius: 88}]}
            - {pump: p3, alarm: raised, check: moving}
            - {pump: p4, alarm: raised, check: reporting}
        partial: true

  - name: yesterday's backlog is a correction, and tomorrow's clock is set aside
    now: "2026-03-02T10:00:00Z"
    do:
      - give:
          - {at: "2026-03-02T09:59:58Z", plant: north, pump: p1, celsius: 61}
          - {at: "2026-03-02T09:59:59Z", plant: north, pump: p1, celsius: 62}
          - {at: "2026-03-01T10:00:00Z", plant: north, pump: p2, celsius: 95}
          - {at: "2026-03-03T10:00:00Z", plant: north, pump: p3, celsius: 60}
      - expect: {window.corrections: [{pump: p2, hottest: 95}], window.alarms: []}
        partial: true
      - rejects: [{reason: future}]

  - name: a jump and a gap are seen across the start of a minute
    do:
      - give:
          - {at: "2026-03-01T10:00:00Z", plant: north, pump: p1, celsius: 20}
          - {at: "2026-03-01T10:00:20Z", plant: north, pump: p1, celsius: 21}
          - {at: "2026-03-01T10:01:50Z", plant: north, pump: p1, celsius: 75}
      - advance: 20s
      - expect:
          window:
            - {pump: p1, rise: 1, gap: 40, steady: true}
            - {pump: p2}
            - {pump: p3}
            - {pump: p4}
            - {pump: p1, rise: 54, gap: 90, steady: false, regular: false}
            - {pump: p2}
            - {pump: p3}
            - {pump: p4}
        partial: true
