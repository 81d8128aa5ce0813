# Only the command in this folder has the step `allowance`:
#   go run . run allowance.yaml
inputs:
  - file: usage.csv
steps:
  - allowance: {key: account, amount: gigabytes, free: 5}
