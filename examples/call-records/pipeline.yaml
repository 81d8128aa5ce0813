# Turns the files that switches drop into a billing feed for each partner.
# The run moves the files, so try it on a copy of this folder:
#   weir run pipeline.yaml --once
time: {field: started, lateness: 1d}
inputs:
  - folder:
      path: in
      pattern: CDR_*.csv
      columns: [call_id, part, last, partner, caller, called, started, seconds]
      types: {part: number, seconds: number}   # some switches pad them with zeros, which would make them text
      sequence: '^CDR_([A-Z]+)_(\d+)\.'
      trailer: {regex: '^TRAILER,(?<count>\d+),(?<total>\d+)$', sum: seconds}
steps:
  - group: {by: partner, groups: groups.cfg}
  - dedup: {key: [call_id, part], keep: 30d}
  - name: whole calls   # a long call comes in parts, in any order
    script:
      key: call_id
      on_transform: |
        const {part, last, seconds, ...details} = payload;
        if (part === 1 || session.meta.count === 1) Object.assign(session.data, details);
        session.data.seconds = (session.data.seconds ?? 0) + seconds;
        if (last === 'Y') session.meta.parts = part;
        if (session.meta.count === session.meta.parts) await session.flush();
        else session.setTimeout(new Date(Date.now() + 6 * 60 * 60 * 1000));
      on_timeout: |
        session.data.incomplete = true;
        await session.flush();
  # A session's record has no group, and has the time of its last part.
  - {name: by partner, group: partner}
  - time: started
  - filter: seconds > 0
  - lookup: {table: accounts.csv, key: caller, effective: since, fields: [account]}
outputs:
  - file:
      path: out/{group}/{date}-{seq}.csv
      roll: {count: 100000, every: 5m}
rejects:
  file: out/rejects.jsonl
statistics:
  file: out/statistics.csv
