outputs:
  - file: "${env:OUT}/{seq}.parquet"
