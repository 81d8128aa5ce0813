tests:
  - name: a rollover, a swapped meter and a reading out of order
    do:
      - give: readings.csv
      - finish
      - expect:
          - {meter: M-100, kwh: 4, estimated_kwh: 0, quality: measured}
          - {meter: M-200, kwh: 30, estimated_kwh: 30, quality: estimated}
          - {meter: M-100, kwh: 6, estimated_kwh: 6, quality: estimated}
          - {meter: M-200, kwh: 20, estimated_kwh: 20, quality: incomplete}
          - {meter: M-100, kwh: 6, estimated_kwh: 6, quality: estimated}
          - {meter: M-200, kwh: 30, estimated_kwh: 30, quality: estimated}
        partial: true

  - name: a false zero is not a turn of the dial
    do:
      - give:
          - {meter: M-100, read_at: "2024-03-01 00:00", register: 61000}
          - {meter: M-100, read_at: "2024-03-01 00:15", register: 0}
          - {meter: M-100, read_at: "2024-03-01 00:30", register: 61008}
      - finish
      - expect: [{kwh: 4, quality: estimated}, {kwh: 4, quality: estimated}]
        partial: true

  - name: the time that a swap leaves uncovered is not shown as measured
    do:
      - give:
          - {meter: M-200, read_at: "2024-03-01 00:15", register: 5120}
          - {meter: M-200, read_at: "2024-03-01 00:20", register: 5121}
          - {meter: M-200, read_at: "2024-03-01 00:25", register: 0}
          - {meter: M-200, read_at: "2024-03-01 00:30", register: 1}
      - finish
      - expect: [{kwh: 50, covered_seconds: 600, quality: incomplete}]
        partial: true

  - name: a backlog is not late, and delays no other meter
    do:
      - give:
          - {meter: M-200, read_at: "2024-03-02 00:00", register: 100}
          - {meter: M-100, read_at: "2024-03-04 00:00", register: 500}
          - {meter: M-100, read_at: "2024-03-04 00:15", register: 502}
          - {meter: M-100, read_at: "2024-03-04 00:30", register: 505}
          - {meter: M-100, read_at: "2024-03-04 01:01", register: 509}
      - expect:
          - {meter: M-100, window_start: "2024-03-04T00:00:00Z", kwh: 2}
          - {meter: M-100, window_start: "2024-03-04T00:15:00Z", kwh: 3}
        partial: true
      - give:
          - {meter: M-200, read_at: "2024-03-02 00:15", register: 101}
          - {meter: M-200, read_at: "2024-03-02 00:30", register: 103}
          - {meter: M-200, read_at: "2024-03-02 01:01", register: 104}
      - expect:
          - {meter: M-200, window_start: "2024-03-02T00:00:00Z", kwh: 40}
          - {meter: M-200, window_start: "2024-03-02T00:15:00Z", kwh: 80}
        partial: true
