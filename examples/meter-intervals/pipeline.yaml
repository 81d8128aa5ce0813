# Turns meter registers, read at odd times and up to half an hour out of order,
# into consumption for each quarter of an hour. Each meter goes by its own clock,
# so a gateway may upload a week's backlog without delaying the other meters.
time: {field: read_at, lateness: 30m, source: meter, backlog: 7d}
inputs:
  - file: readings.csv
steps:
  - order: {key: meter}
  - lookup: {table: meters.csv, key: meter, effective: installed, fields: [serial, digits, multiplier]}
  # A swapped meter has a new serial, and so a new baseline. Registers roll over at a power of ten.
  - diff: {key: [meter, serial], counters: register, decrease: wrap, modulus: 10 ** digits}
  - filter: register != nil
  - set:
      kwh: register * multiplier
      seconds: unix(read_at) - unix(last_read_at)
  - spread: {counters: [kwh, seconds], every: 15m, precision: 3, estimated: estimated}
  - window:
      key: meter
      tumbling: 15m
      measures:
        kwh: {sum: kwh}
        estimated_kwh: {sum: kwh, where: estimated}
        covered_seconds: {sum: seconds}
  # Nothing is known of the time between an old meter's last reading and a new one's first.
  - set:
      quality: 'covered_seconds < 900 ? "incomplete" : estimated_kwh > 0 ? "estimated" : "measured"'
