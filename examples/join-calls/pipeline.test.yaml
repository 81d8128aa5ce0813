tests:
  - name: halves meet, and a lone one goes out after an hour
    do:
      - give: {starts: starts.csv, stops: stops.jsonl}
      - expect: []
      - advance: 61m
      - expect:
          - {call: c1, caller: "0701", usage: {seconds: 42, cells: [north, centre]}}
          - {call: c3, caller: "0701", usage: {seconds: 120, cells: [north]}}
          - {call: c2, caller: "4402", incomplete: true}

  - name: a stop may come first, or alone
    do:
      - give:
          stops:
            - {at: "2026-03-02T10:00:00Z", call: {id: c4}, usage: {seconds: 5}}
            - {at: "2026-03-02T10:00:30Z", call: {id: c5}, usage: {seconds: 7}}
          starts:
            - {at: "2026-03-02T10:00:02Z", call_id: c4, caller: "0702"}
      - finish
      - expect:
          - {call: c4, caller: "0702", usage: {seconds: 5}}
          - {call: c5, usage: {seconds: 7}, incomplete: true}
