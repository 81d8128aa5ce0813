package component

import (
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// A Side is one of a step's output streams: Main, or 1, 2... in the order of Spec.Sides.
type Side int32

// Main is the stream that has the step's own name.
const Main Side = 0

// An Emitter takes a step's output. Steps use its methods; the fields are the engine's.
type Emitter struct {
	Arena *record.Arena
	// Base gives emitted records their time, origin, key and metadata.
	Base    *record.Record
	SortKey int64
	Emitted []Emission
	Dropped Tally
	Counted Tally
	// Table is the batch's version of Step.Table.
	Table TableVersion
	// Lineage is nil but in a trace.
	Lineage Lineage
	// Report emits the row that reports a rejected record.
	Report func(e *Emitter, r *record.Record, fault *record.Fault)
}

// An Emission is a record on its way out, with the SortKey that orders it among shards.
type Emission struct {
	Record  *record.Record
	SortKey int64
	Side    Side
}

// Pass sends on a record as it is: the one being processed, or one from Emit or Copy.
func (e *Emitter) Pass(side Side, r *record.Record) {
	e.Emitted = append(e.Emitted, Emission{r, e.SortKey, side})
}

// PassAll sends records on the main stream.
func (e *Emitter) PassAll(records []*record.Record) {
	all := slices.Grow(e.Emitted, len(records))
	added := all[len(all):][:len(records)]
	for i, r := range records {
		added[i] = Emission{r, e.SortKey, Main}
	}
	e.Emitted = all[:len(all)+len(records)]
}

// Buffer returns an empty slice in which to write the payload for the next Emit.
func (e *Emitter) Buffer() []byte { return e.Arena.Buffer() }

// Emit sends a new record, whose payload is a JSON object on one line. The
// caller may still set its Time, Origin, Line and Extra.
func (e *Emitter) Emit(side Side, payload []byte) (*record.Record, error) {
	r, err := e.Arena.Build(payload, e.Base)
	if err == nil {
		e.Pass(side, r)
	}
	return r, err
}

// EmitEdited sends the record that an editor has changed.
func (e *Emitter) EmitEdited(side Side, editor *record.Editor) (*record.Record, error) {
	r, err := editor.Build(e.Arena)
	if err == nil {
		e.Pass(side, r)
	}
	return r, err
}

// Copy returns a record, to Pass, that shares r's payload but whose Time and Extra may be set.
func (e *Emitter) Copy(r *record.Record) *record.Record { return e.Arena.Copy(r) }

// Reject rejects a record besides whatever else the call emits, such as one that the step has been holding.
func (e *Emitter) Reject(r *record.Record, fault *record.Fault) {
	r = e.Copy(r)
	r.Watermark, r.Tick = e.Base.Watermark, e.Base.Tick
	e.Report(e, r, fault)
}

// Drop accounts for a record that ends here by design, such as a duplicate.
func (e *Emitter) Drop(reason string) { e.Dropped.Add(reason, 1) }

// Count adds to a figure that the summary shows for the step.
func (e *Emitter) Count(name string, n int64) { e.Counted.Add(name, n) }

// A Tally is a few named counts.
type Tally []Count

// A Count is one entry of a Tally.
type Count struct {
	Name string
	N    int64
}

// Add adds n to a count.
func (t *Tally) Add(name string, n int64) {
	for i := range *t {
		if c := &(*t)[i]; c.Name == name {
			c.N += n
			return
		}
	}
	*t = append(*t, Count{name, n})
}
