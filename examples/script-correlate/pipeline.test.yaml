tests:
  - name: halves meet, and a lone one goes out after an hour
    do:
      - give: {starts: starts.csv, stops: stops.jsonl}
      - expect:
          - {call: c1, caller: "0701", usage: {seconds: 42, cells: [north, centre]}}
          - {call: c3, caller: "0701", usage: {seconds: 120, cells: [north]}}
      - advance: 1h
      - expect:
          - {call: c2, caller: "4402", incomplete: true}
