outputs:
  - file: "${env:OUT}/{seq}.jsonl"
