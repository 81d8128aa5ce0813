package engine

import (
	"encoding/binary"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// With `repeated: in_order`, a local time in the hour that occurs twice is first read as
// the earlier one, in parallel. Which it is depends on its source's records before it,
// so that is settled in turn. The time field then gets the UTC offset, or later steps
// would have to guess again, and a `dedup` by it would drop the second hour.

// A repeatedHour recognises such times, for one goroutine.
type repeatedHour struct {
	field  *record.Field
	source record.Key
	// later reads the second passing.
	later record.TimeFormat
	// No time from clearFrom up to clearUntil is near a change of the clocks.
	clearFrom, clearUntil record.Time
}

// newRepeatedHour returns nil unless such times are to be read in order.
func newRepeatedHour(timing *component.Timing, source record.Key) *repeatedHour {
	later := timing.Format()
	if later.Repeated != component.InOrder || later.Zone == nil {
		return nil
	}
	later.Repeated = record.Later
	return &repeatedHour{field: timing.Field, source: source, later: later}
}

// longestRepeat is the most that clocks go back.
const longestRepeat = 3 * time.Hour

// second returns the later time that a record could have, if there is one.
func (h *repeatedHour) second(r *record.Record) (at record.Time, isRepeated bool) {
	if h == nil || r.Fault != nil || r.Time >= h.clearFrom && r.Time < h.clearUntil {
		return 0, false
	}
	_, end := r.Time.UTC().In(h.later.Zone).ZoneBounds()
	clearUntil := record.EndOfTime
	if !end.IsZero() {
		clearUntil = record.TimeOf(end.Add(-longestRepeat))
	}
	if r.Time < clearUntil {
		h.clearFrom, h.clearUntil = r.Time, clearUntil
		return 0, false
	}
	at, err := h.later.Parse(h.field.Peek(r))
	// A difference is placed a nanosecond before the time that it shows.
	return at, err == nil && at > r.Time.Add(time.Second) && at <= r.Time.Add(longestRepeat)
}

// checkSource refuses a record in that hour whose source cannot be told from the others.
func (h *repeatedHour) checkSource(r *record.Record) *record.Fault {
	if _, isRepeated := h.second(r); !isRepeated {
		return nil
	}
	for _, field := range h.source {
		if !field.Peek(r).Exists() {
			return record.Faultf(record.BadTime, "%s: %s occurs twice in %s, and the record has no %s to say whose order it is in; name a field that it has in `time.source`",
				h.field.Name(), h.field.Peek(r).Excerpt(), h.later.Zone, field.Name())
		}
	}
	return nil
}

// passingNotes holds each source's progress, under its stream's name and its encoded key.
const passingNotes = "passings"

// A progress is how far a source has got in the last repeated hour in which it was heard.
type progress struct {
	// previous is its last time, read as the earlier one.
	previous record.Time
	wentBack bool
}

// next takes a source's next time, read as the earlier one, and reports whether it is the later.
func (p progress) next(first record.Time) (_ progress, isLater bool) {
	if isSameHour := first.Add(-longestRepeat) < p.previous && p.previous < first.Add(longestRepeat); !isSameHour {
		return progress{previous: first}, false
	}
	wentBack := p.wentBack || first < p.previous
	return progress{first, wentBack}, wentBack || first == p.previous
}

// passings settles one stream's times, in its turn. A nil one has none to settle.
type passings struct {
	*repeatedHour
	stream string
	stored component.Notes
	known  map[string]progress
	// unstored holds the keys that have changed since the last commit.
	unstored map[string]bool
	editor   record.Editor
	// err is a failure to read the state.
	err error
}

func (e *Engine) newPassings(stream string, timing *component.Timing, source record.Key) *passings {
	hour := newRepeatedHour(timing, source)
	if hour == nil {
		return nil
	}
	return &passings{repeatedHour: hour, stream: stream, stored: e.store.Notes(passingNotes), known: map[string]progress{}, unstored: map[string]bool{}}
}

func (p *passings) find(r *record.Record) (key string, _ progress) {
	encoded := append([]byte(p.stream), '/')
	for _, field := range p.source {
		encoded = record.AppendKeyPart(encoded, field.Peek(r))
	}
	key = string(encoded)
	if known, ok := p.known[key]; ok {
		return key, known
	}
	stored, err := p.stored.Get(key)
	if err != nil {
		p.err = err
	}
	if stored == nil {
		return key, progress{previous: unset}
	}
	reader := record.NewReader(stored)
	return key, progress{reader.Time(), reader.Bool()}
}

// timeOf returns the time that a record would get if it came next.
func (p *passings) timeOf(r *record.Record) record.Time {
	second, isRepeated := p.second(r)
	if !isRepeated {
		return r.Time
	}
	_, before := p.find(r)
	if _, isLater := before.next(r.Time); isLater {
		return second
	}
	return r.Time
}

// settle takes the stream's next record, and returns it or, in that hour, one with its true time.
func (p *passings) settle(r *record.Record, arena *record.Arena) *record.Record {
	second, isRepeated := p.second(r)
	if !isRepeated {
		return r
	}
	key, before := p.find(r)
	after, isLater := before.next(r.Time)
	p.known[key], p.unstored[key] = after, true
	if isLater {
		r.Time = second
	}
	if !p.field.InPayload() {
		return r
	}
	p.editor.Start(r)
	p.editor.Set(p.field, record.Text(r.Time.UTC().In(p.later.Zone).Format(time.RFC3339Nano)))
	if edited, err := p.editor.Build(arena); err == nil {
		return edited
	}
	return r // it is at the limit of a record's size, and keeps its spelling
}

// settleRun settles some of a lane's next records in place, and counts them. Where
// other lanes' records may come between them, each time in that hour is a run of its own.
func (p *passings) settleRun(records []*record.Record, arena *record.Arena, isAlone bool) int {
	if p == nil {
		return len(records)
	}
	for i, r := range records {
		if _, isRepeated := p.second(r); !isRepeated {
			continue
		}
		if !isAlone && i > 0 {
			return i
		}
		if r.Fault = p.checkSource(r); r.Fault == nil {
			records[i] = p.settle(r, arena)
		}
		if !isAlone {
			return 1
		}
	}
	return len(records)
}

// save ends a batch, whose commit may be nil.
func (p *passings) save(commit *commit) error {
	if p == nil {
		return nil
	}
	if commit != nil {
		for key := range p.unstored {
			value := record.AppendBool(binary.AppendVarint(nil, int64(p.known[key].previous)), p.known[key].wentBack)
			commit.SetNotes(passingNotes, component.Note{Key: key, Value: value})
		}
		clear(p.unstored)
	}
	return p.err
}
