# Prices each account's calls exactly, and bills them by its own calendar month.
time: {field: at}
inputs:
  - file: calls.jsonl
steps:
  - script:
      key: account
      on_transform: rate.ts
      on_timeout: |
        session.data.amount = session.data.amount.toFixed(2, 'half_even');
        await session.flush();
