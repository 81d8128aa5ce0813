tests:
  - name: each reading gives its rise, across a restart too
    do:
      - give: topics/readings.jsonl
        envelope: true
      - expect: [{user_id: u1, value: 2.75}, {user_id: u2, value: 4}, {user_id: u1, value: 6.75}, {user_id: u2, value: 0.1}]
        partial: true
      - restart
      - give: [{timestamp: 1767228300000, user_id: u1, sensor_id: water, value: 1211}]
      - expect: [{timestamp: 1767228300000, user_id: u1, sensor_id: water, value: 1, last_timestamp: 1767227400000}]
