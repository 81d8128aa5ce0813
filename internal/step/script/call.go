package script

import (
	"bytes"
	"encoding/binary"

	"github.com/dop251/goja"
	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/js/tree"
	"github.com/weir-stream/weir/internal/record"
)

// A call is one event in progress. Nothing that it does is kept until finish.
type call struct {
	// record is nil for a timer.
	record *record.Record
	cell   *component.Cell
	// stored is the session as the call found it, or nil.
	stored *session
	// now is the session as it is, and earlier as it was before this record.
	now, earlier progress
	emitted      int
	// held is the emitter's load before the call's first record.
	held int
	callFlags

	lastPush, earlierMeta []byte
	stateCell             *component.Cell
	storeWrites           map[string]*shared
}

type callFlags struct {
	active bool
	// ended says that the session has been deleted or flushed.
	ended, rearmed bool
	// pushed says that lastPush holds data that had objects of the script's own in it.
	pushed              bool
	metaOpen, stateOpen bool
	// timedOut says that the event is a deadline, and not the end of the run.
	timedOut bool
}

// begin returns the script to run, or nil if finish is all that the event needs.
func (o *operator) begin(r *record.Record, cell *component.Cell) goja.Value {
	o.rt.Begin()
	o.record, o.cell, o.emitted, o.callFlags = r, cell, len(o.out.Emitted), callFlags{active: true}
	if o.stored = nil; cell != nil {
		o.stored, _ = cell.Value.(*session)
	}
	if r == nil {
		return o.beginTimer()
	}
	o.rt.Now, o.rt.Program = r.Time, o.transform
	o.payload.open(r)
	o.meta.open(r)
	at := js.Millis(r.Time)
	if o.stored != nil {
		if o.now = o.stored.progress; o.now.count == 0 {
			// A timeout cleared the session, so this record is its first.
			o.now.first, o.now.last = at, at
		}
		o.data.Open(o.stored.data)
		// This saves comparing each new value with the old.
		o.data.Changed = o.now.unsent
	} else {
		o.now = progress{first: at, last: at, deadline: noDeadline}
		o.data.Open(tree.Value{})
	}
	o.earlier = o.now
	o.now.count, o.now.last = o.now.count+1, at
	return o.transformScript
}

func (o *operator) beginTimer() goja.Value {
	o.now, o.earlier = o.stored.progress, o.stored.progress
	o.data.Open(o.stored.data)
	if o.rt.Now, o.rt.Program = o.context.Now, o.transform; o.build.Timing.Field == nil {
		o.rt.Now = max(o.rt.Now, o.context.WallClock)
	}
	o.timedOut = o.now.deadline != noDeadline
	switch {
	case o.timedOut && o.timeout != nil:
		o.rt.Program = o.timeout
		return o.timeoutScript
	case o.timedOut:
		o.pushSession(false, "TIMEOUT")
	case o.now.unsent && o.atFinish == "flush":
		o.pushSession(false, "END")
	case o.now.unsent:
		o.out.Count("sessions discarded", 1)
	}
	o.ended = true
	return nil
}

// finish keeps what the call did, or throws before it has kept anything.
func (o *operator) finish() {
	keepsSession := !o.ended && o.hasSessions()
	if keepsSession {
		o.settleSession()
	}
	if o.stateOpen {
		o.state.Settle()
		o.keepState()
	}
	if keepsSession {
		o.keepSession()
	} else {
		o.dropSession()
	}
	if len(o.storeWrites) > 0 {
		o.keepStore()
	}
	if len(o.audit.pending) > 0 {
		o.audit.keep(o.rt.Now, o.record)
	}
	if o.timedOut {
		o.out.Count("timeouts", 1)
	}
	o.active = false
}

func (o *operator) settleSession() {
	changed := o.data.Changed
	o.data.Settle()
	switch {
	case !o.pushed:
		changed = o.data.Changed
	case !changed:
		// The script may have changed one of its own objects since the push.
		changed = !bytes.Equal(o.lastPush, o.write("session.data", o.data, true))
	}
	if o.now.unsent = o.now.unsent || changed; o.metaOpen {
		o.customMeta.Settle()
	}
}

func (o *operator) keepSession() {
	s := o.stored
	if s == nil {
		s = new(session)
		o.cell.Value = s
	}
	if o.record == nil && (!o.rearmed || o.context.Finishing) {
		o.now.deadline = noDeadline
	}
	setsTimer := o.cell.Due == component.NoTimer || o.now.deadline != s.deadline
	if s.progress, s.data = o.now, o.data.Keep(); o.metaOpen {
		s.meta = o.customMeta.Keep()
	}
	if setsTimer {
		o.cell.Due = s.due()
	}
}

func (o *operator) dropSession() {
	o.undoSession()
	if o.hasSessions() {
		o.cell.Value = nil
	} else if len(o.out.Emitted) == o.emitted {
		o.out.Drop("not_pushed")
	}
}

func (o *operator) undoSession() {
	if o.data.Undo(); o.metaOpen {
		o.customMeta.Undo()
	}
}

func (o *operator) undo() {
	if o.undoSession(); o.stateOpen {
		o.state.Undo()
	}
	clear(o.storeWrites)
	o.audit.pending, o.out.Emitted, o.active, o.writing = o.audit.pending[:0], o.out.Emitted[:o.emitted], false, false
}

// reject deals with a call that has been undone. A timer has fired all the same:
// the session waits for the end of the run or, if this was it, is reported in full.
func (o *operator) reject(fault *record.Fault) error {
	switch {
	case o.record != nil:
	case o.timedOut:
		o.stored.deadline, o.cell.Due = noDeadline, component.AtFinish
	default:
		o.cell.Value = nil
		return record.Faultf(fault.Reason, "%s; the session held %s", fault.Detail, describe(nil, &o.stored.data))
	}
	return fault
}

// seed makes Math.random depend on the record and its place, or on the session's progress.
func (o *operator) seed() uint64 {
	text := binary.AppendVarint(bytes.Clone(o.context.Key), o.earlier.count)
	if o.record != nil {
		text = o.record.AppendPayload(binary.AppendVarint(text, o.record.Line))
	} else {
		text = binary.AppendVarint(text, o.earlier.deadline)
	}
	return xxh3.Hash(text)
}
