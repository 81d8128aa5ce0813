outputs:
  - file: "${env:OUT}/{seq}.csv"
