# Meters API calls into monthly invoice lines, by each customer's own calendar.
# A call that is reported after its month was billed gives an adjustment.
#
#   weir run pipeline.yaml events.jsonl -o -          on a file
#   weir run pipeline.yaml --listen 7171              live; it prints a link to the console
#   curl --data-binary @events.jsonl 127.0.0.1:8080
#   weir state get monthly acme --server LINK         this month's usage so far
time: {field: time, lateness: 1h}
inputs:
  - http: 127.0.0.1:8080
steps:
  - dedup: {key: [source, id], keep: 90d}
  - lookup: {table: customers.csv, key: {subject: customer}, effective: since}   # to change a price, add a row
  - name: priced   # each call at the price of its own time, so that a late one changes no other's
    set: {cost: data.tokens * price}
  - name: monthly
    window:
      key: subject
      calendar: {every: month, zone_field: zone}
      corrections: 30d
      measures:
        requests: count
        tokens: {sum: data.tokens}
        largest: {max: data.tokens}
        users: {distinct_count: data.user}
        cost: {sum: cost}
  - name: invoice
    from: [monthly, monthly.corrections]
    set:
      # Rounding each total, not each difference, keeps a month's lines adding up to its price.
      amount: round(cost, 2, "half_even") - round(previous.cost ?? 0, 2, "half_even")
      adjustment: has(previous)
outputs:
  - file: out/invoice-lines.jsonl
  - {from: priced, file: "out/events/{subject}/{date}.jsonl"}   # to trace a total to its calls
