# Adds up each subscriber's data use until they have been quiet for 30 minutes.
time: {field: at, lateness: 1m}
inputs:
  - file: usage.csv
steps:
  - script:
      key: subscriber
      on_transform: |
        const moment = require('moment');
        session.data.subscriber = session.key;
        session.data.bytes = (session.data.bytes ?? 0) + payload.bytes;
        (session.data.cells ??= new Set()).add(payload.cell);
        session.setTimeout(moment().add(30, 'minutes').toDate());
      on_timeout: |
        const moment = require('moment');
        session.data.started = session.meta.firstEvent;
        session.data.minutes = moment(session.meta.lastEvent).diff(session.meta.firstEvent, 'minutes');
        await session.flush();
