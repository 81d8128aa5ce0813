# Prices each account's calls exactly, and bills them by its own calendar month.
time: {field: at, lateness: 1h}
inputs:
  - file: calls.jsonl
steps:
  # Each month has a session of its own, so a call that comes out of order still finds the right one.
  - set:
      month: formatTime($time, "%Y-%m", zone)
  - script:
      key: [account, month]
      on_transform: rate.ts
      on_timeout: |
        session.data.amount = session.data.amount.toFixed(2, 'half_even');
        await session.flush();
