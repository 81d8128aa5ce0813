time: {field: timestamp, unit: ms, lateness: 1s}
steps:
  - script:
      key: user_id
      on_transform: |
        const tiers = [[400, '0.003'], [1000, '0.002'], [Infinity, '0.001']];
        const {user_id: user, bytes, device: {radio: {cells}}} = payload;
        let below = 0;
        let due = Decimal(session.data.due ?? 0);
        for (const [limit, price] of tiers) {
          if (bytes <= below) break;
          due = due.plus(Decimal(price).times(Math.min(bytes, limit) - below));
          below = limit;
        }
        session.data.user = user;
        session.data.due = due;
        session.data.far = (session.data.far ?? 0) + cells.filter((cell) => cell > 9000).length;
outputs:
  - file: ${env:OUT}/out.jsonl
