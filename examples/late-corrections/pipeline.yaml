# Bills by the month in Paris. A reading for a month that was already billed gives an adjustment.
time: {field: at, lateness: 1h, max_jump: 60d}
inputs:
  - file: usage.csv
steps:
  - name: monthly
    window:
      key: customer
      calendar: {every: month, zone: Europe/Paris}
      corrections: 30d
      measures: {kwh: {sum: kwh}}
  - name: adjustments
    from: monthly.corrections
    set: {adjustment: kwh - previous.kwh}
outputs:
  - {from: [monthly, adjustments], stdout: {}}
