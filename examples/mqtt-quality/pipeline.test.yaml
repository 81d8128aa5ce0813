tests:
  - name: a unit with too few readings raises an alarm once its minute is over
    do:
      - give:
          - {time: 1767225600000, plant: north, unit_id: u1, temperature: 180}
          - {time: 1767225608000, plant: north, unit_id: u1, temperature: 182}
      - expect: {quality.failed: []}
      - advance: 1m
      - expect: {quality.failed: [{plant: north, unit_id: u1, readings: 2, mean: 181, spread: 1, enough: false, stable: true}]}
        partial: true
