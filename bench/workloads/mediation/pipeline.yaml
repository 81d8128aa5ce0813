inputs:
  - folder: {path: "${env:WORK}/in", settle: 0s}
steps:
  - group: {by: region, groups: groups.cfg}
  - dedup: {key: call_id}
  - lookup: {table: "${env:WORK}/accounts.csv", key: caller, fields: [account, plan]}
outputs:
  - file: ${env:WORK}/out/{group}/calls-{seq}.csv
statistics:
  file: ${env:WORK}/statistics.jsonl
