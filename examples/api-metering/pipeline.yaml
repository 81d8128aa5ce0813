# Meters API calls into monthly invoice lines, by each customer's own calendar.
#
#   meter    weir run pipeline.yaml events.jsonl --state st         or live, over HTTP, with no file
#   close    weir run pipeline.yaml events.jsonl --state st --close-through 2026-08-01T12:00:00Z
#   adjust   weir run pipeline.yaml late.jsonl --state st           a late call gives an adjustment
#   dispute  weir trace pipeline.yaml --state st --where 'subject == "acme" && amount == 1.88'
#   reprice  weir compare pipeline.yaml pipeline.yaml --state st    after editing customers.csv
#   extend   weir state rebuild pipeline.yaml --state st            after adding a measure
time: {field: time, lateness: 1h}
journal: 400d
inputs:
  - http: 127.0.0.1:8080
steps:
  - dedup: {key: [source, id], keep: 90d}
  - lookup: {table: customers.csv, key: {subject: customer}, effective: since}   # to change a price, add a row
  - set: {cost: data.tokens * price}   # at the price of the call's own time, so that a late one changes no other's
  - name: monthly
    window:
      key: subject
      calendar: {every: month, zone_field: zone}
      corrections: 30d
      measures:
        requests: count
        tokens: {sum: data.tokens}
        users: {distinct_count: data.user}
        cost: {sum: cost}
  - name: invoice
    from: [monthly, monthly.corrections]
    set:   # rounding each total, not each difference, keeps a month's lines adding up to its price
      amount: round(cost, 2, "half_even") - round(previous.cost ?? 0, 2, "half_even")
      adjustment: has(previous)
outputs:
  - file: out/invoice-lines.jsonl
