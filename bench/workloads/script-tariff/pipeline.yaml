time: {field: timestamp, unit: ms, lateness: 1s}
steps:
  - script:
      key: user_id
      on_transform: |
        const prices = {data: '0.0007', voice: '0.012', sms: '0.05', roaming: '0.31'};
        const bill = session.data;
        bill.user = payload.user_id;
        bill.due = Decimal(bill.due ?? 0).plus(Decimal(prices[payload.kind]).times(payload.bytes));
        bill.uses = (bill.uses ?? 0) + 1;
outputs:
  - file: ${env:OUT}/out.jsonl
