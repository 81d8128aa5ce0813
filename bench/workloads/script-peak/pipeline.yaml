time: {field: timestamp, unit: ms, lateness: 1s}
steps:
  - script:
      key: user_id
      on_transform: |
        const moment = require('moment-timezone');
        const local = moment.tz(payload.timestamp, 'Asia/Kolkata');
        const band = local.isoWeekday() <= 5 && local.hour() >= 6 ? 'peak' : 'quiet';
        session.data.user = payload.user_id;
        session.data.day = local.format('YYYY-MM-DD');
        session.data[band] = (session.data[band] ?? 0) + payload.bytes;
outputs:
  - file: ${env:OUT}/out.jsonl
