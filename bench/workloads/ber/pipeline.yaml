inputs:
  - file: {path: in.ber, format: asn1, schema: gateway.asn, type: Record}
outputs:
  - file: ${env:OUT}/out.jsonl
