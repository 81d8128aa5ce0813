# Turns the files that switches drop into a billing feed for each partner.
# The run moves the files, so try it on a copy of this folder:
#   weir run pipeline.yaml --once
time: {field: started}
inputs:
  - folder:
      path: in
      pattern: CDR_*.csv
      columns: [call_id, partner, caller, called, started, seconds]
      sequence: '^CDR_([A-Z]+)_(\d+)\.'
      trailer: {regex: '^TRAILER,(?<count>\d+),(?<total>\d+)$', sum: seconds}
steps:
  - group: {by: partner, groups: groups.cfg}
  - dedup: {key: call_id}
  - filter: seconds > 0
  - lookup: {table: accounts.csv, key: caller, effective: since, fields: [account]}
outputs:
  - file:
      path: out/{group}/{date}-{seq}.csv
      roll: {count: 100000, every: 5m}
rejects:
  file: out/rejects.jsonl
statistics:
  file: out/statistics.csv
