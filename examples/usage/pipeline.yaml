# Meter readings to hourly usage and cost for each customer.
time: {field: at}
inputs:
  - file: readings.csv
steps:
  - dedup: {key: id}                                # a gateway sent one reading twice
  - diff: {key: [customer, meter], counters: kwh}   # one meter showed 0 for a moment
  - window:
      key: customer
      tumbling: 1h
      measures: {kwh: {sum: kwh}}
  - set: {cost: 'round(kwh * 0.31, 2, "half_even")'}
