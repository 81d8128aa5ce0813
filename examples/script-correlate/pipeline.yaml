# Joins each call's start, from a switch, to its stop, from a gateway. A half
# that has waited an hour goes out alone, marked incomplete.
time: {field: at, lateness: 10s}
inputs:
  - {name: starts, file: {path: starts.csv, types: {caller: text}}}
  - {name: stops, file: stops.jsonl}
steps:
  - script:
      rules: [call_id, call.id]
      on_transform: |
        session.data.call = session.key;
        if (payload.call_id) session.data.caller = payload.caller;
        else session.data.usage = payload.usage;
        if (session.data.caller && session.data.usage) await session.flush();
        else session.setTimeout(new Date(Date.now() + 60 * 60 * 1000));
      on_timeout: |
        session.data.incomplete = true;
        audit.count('incomplete');
        await session.flush();
