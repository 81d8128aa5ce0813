# Turns the ASN.1 files that switches drop into billing files for each partner.
# The run moves the files, so try it on a copy of this folder:
#   weir run pipeline.yaml --once
time: {field: started, lateness: 1d}
inputs:
  - folder:
      path: in
      pattern: CDR_*.ber
      format: asn1
      schema: switch.asn
      type: CallRecord
      framing: "32.297"   # a file that is shorter than its header says is set aside
      sequence: '^CDR_([A-Z]+)_(\d+)\.'
steps:
  - group: {by: partner, groups: groups.cfg}
  - dedup: {key: [call_id, part], keep: 30d}
  - set: {seconds: number(seconds)}   # the switch sends digits as text, which + would join
  - name: whole calls   # a long call comes in parts, in any order
    script:
      key: call_id
      on_transform: |
        const {part, last, seconds, ...details} = payload;
        if (part === 1 || session.meta.count === 1) Object.assign(session.data, details);
        session.data.seconds = (session.data.seconds ?? 0) + seconds;
        if (last) session.meta.parts = part;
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
      path: out/{group}/{date}-{seq}.dat
      roll: {count: 100000, every: 5m}
      format: fixed
      columns: {call_id: 12, partner: 8, caller: 16, called: 16, started: 26, account: 8, incomplete: 5, seconds: 6}
      totals: {seconds: seconds}
      header: '"HEADER  " + padRight(partner, 8) + padLeft($file.seq, 6, "0")'
      trailer: '"TRAILER " + padLeft($file.count, 6, "0") + padLeft($file.seconds, 10, "0")'
rejects:
  file: out/rejects.jsonl
statistics:
  file: out/statistics.csv
