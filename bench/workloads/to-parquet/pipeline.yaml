steps:
  - filter: bytes >= 300
outputs:
  - file: ${env:OUT}/out.parquet
