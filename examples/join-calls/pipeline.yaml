# Joins each call's start, from a switch, to its stop, from a gateway, as
# script-correlate does in JavaScript. A half with no partner within an hour
# goes out alone, marked incomplete.
time: {field: at, lateness: 10s}
inputs:
  - {name: starts, file: {path: starts.csv, types: {caller: text}}}
  - {name: stops, file: stops.jsonl}
steps:
  - name: calls
    join: {left: starts, right: stops, key: {call_id: call.id}, within: 1h, as: stop}
  - name: whole
    set: {call: call_id, usage: stop.usage}
  - name: lone starts
    from: calls.left_only
    set: {call: call_id, incomplete: true}
  - name: lone stops
    from: calls.right_only
    set: {call: call.id, incomplete: true}
  - from: [whole, lone starts, lone stops]
    drop: [at, call_id, stop]
