steps:
  - script:
      key: user_id
      on_transform: |
        session.data.total = (session.data.total ?? 0) + payload.bytes;
        if (session.meta.count === 100) {
          session.data.user_id = payload.user_id;
          session.data.timestamp = payload.timestamp;
          await session.flush();
        }
      at_finish: discard
outputs:
  - file: ${env:OUT}/out.jsonl
