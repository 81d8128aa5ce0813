package script

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/js/value"
	"github.com/weir-stream/weir/internal/record"
)

// A call is one event in progress. The operator is its js.Task: nothing that an attempt does lasts until keep.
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
	logged                []logLine
}

type callFlags struct {
	active, writing bool
	// ended says that the session has been deleted or flushed.
	ended, rearmed bool
	// pushed says that lastPush holds data that had objects of the script's own in it.
	pushed              bool
	metaOpen, stateOpen bool
	// timedOut says that the event is a deadline, and not the end of the run.
	timedOut, discarded bool
}

// Attempt implements js.Task.
func (o *operator) Attempt(script js.Call) {
	o.callFlags = callFlags{active: true}
	if o.record != nil {
		o.beginRecord()
	} else {
		o.beginTimer()
	}
	script(nil)
	if o.keepsSession() {
		o.settleSession()
	}
	if o.stateOpen {
		o.state.Settle()
	}
}

func (o *operator) beginRecord() {
	o.payload.open(o.record)
	o.meta.open(o.record)
	at := value.Millis(o.h.Now)
	if o.stored != nil {
		o.now = o.stored.progress
		if o.now.count == 0 {
			// A timeout cleared the session, so this record is its first.
			o.now.first, o.now.last = at, at
		}
		o.data.Open(o.stored.data)
	} else {
		o.now = progress{first: at, last: at, deadline: noDeadline}
		o.data.Open(value.Value{})
	}
	o.earlier = o.now
	o.now.count, o.now.last = o.now.count+1, at
}

func (o *operator) beginTimer() {
	o.now, o.earlier = o.stored.progress, o.stored.progress
	o.data.Open(o.stored.data)
	o.timedOut = o.now.deadline != noDeadline
	switch {
	case o.timedOut && o.timeout != nil:
		return
	case o.timedOut:
		o.pushSession(false, "TIMEOUT")
	case o.now.unsent && o.atFinish == "flush":
		o.pushSession(false, "END")
	default:
		o.discarded = o.now.unsent
	}
	o.ended = true
}

func (o *operator) keepsSession() bool { return !o.ended && o.hasSessions() }

func (o *operator) settleSession() {
	changed := o.data.Changed
	o.data.Settle()
	switch {
	case !o.pushed:
		changed = o.data.Changed
	case !changed:
		// The script may have changed one of its own objects since the push.
		changed = !bytes.Equal(o.lastPush, o.write("session.data", o.data.Current(), true))
	}
	o.now.unsent = o.now.unsent || changed
	if o.metaOpen {
		o.customMeta.Settle()
	}
}

// keep ends a call that has succeeded.
func (o *operator) keep() {
	if o.stateOpen {
		o.keepState()
	}
	if o.keepsSession() {
		o.keepSession()
	} else {
		o.dropSession()
	}
	if len(o.storeWrites) > 0 {
		o.keepStore()
	}
	if len(o.audit.pending) > 0 {
		o.audit.keep(o.h.Now, o.record)
	}
	if len(o.logged) > 0 {
		o.keepLog()
	}
	if o.timedOut {
		o.out.Count("timeouts", 1)
	} else if o.discarded {
		o.out.Count("sessions discarded", 1)
	}
	o.active = false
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
	s.progress, s.data = o.now, o.data.Keep()
	if o.metaOpen {
		s.meta = o.customMeta.Keep()
	}
	if setsTimer {
		o.cell.Due = s.due()
	}
}

func (o *operator) dropSession() {
	if o.hasSessions() {
		o.undoSession()
		o.cell.Value = nil
	} else if !o.Sends() {
		o.out.Drop("not_pushed")
	}
}

func (o *operator) undoSession() {
	o.data.Undo()
	if o.metaOpen {
		o.customMeta.Undo()
	}
}

// Undo implements js.Task.
func (o *operator) Undo() {
	o.undoSession()
	if o.stateOpen {
		o.state.Undo()
	}
	clear(o.storeWrites)
	o.audit.pending, o.logged, o.out.Emitted, o.active = o.audit.pending[:0], o.logged[:0], o.out.Emitted[:o.emitted], false
}

// Sends implements js.Task.
func (o *operator) Sends() bool { return len(o.out.Emitted) > o.emitted }

// AppendEffects implements js.Task.
func (o *operator) AppendEffects(dst []byte) []byte {
	for _, e := range o.out.Emitted[o.emitted:] {
		dst = e.Record.AppendEnvelope(dst)
	}
	if o.keepsSession() {
		s := session{progress: o.now, data: o.data.Current()}
		if o.metaOpen {
			s.meta = o.customMeta.Current()
		}
		dst = s.AppendState(dst)
	}
	if o.stateOpen {
		dst = o.state.Current().AppendStored(dst)
	}
	for _, key := range slices.Sorted(maps.Keys(o.storeWrites)) {
		dst = append(dst, key...)
		if written := o.storeWrites[key]; written != nil {
			dst = written.AppendState(dst)
		}
	}
	for _, f := range o.audit.pending {
		dst = fmt.Append(dst, f.name, f.total, f.value)
	}
	return dst
}

// seed makes Math.random depend on the record and its place, or on the session's progress.
func (o *operator) seed() uint64 {
	text := binary.AppendVarint(bytes.Clone(o.context.Key), o.earlier.count)
	if o.record != nil {
		text = o.record.AppendPayload(binary.AppendVarint(text, o.record.Line&(1<<component.OwnLineBits-1)))
	} else {
		text = binary.AppendVarint(text, o.earlier.deadline)
	}
	return xxh3.Hash(text)
}
