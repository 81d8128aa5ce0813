package component

import (
	"encoding/json"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// A Step is one of: a stateless transform, a keyed step, or a new clock.
type Step struct {
	// NewTransform is called once for each worker.
	NewTransform func() Transform
	Keyed        *Keyed
	// Retime takes records' times, and a new watermark, from a field.
	Retime *Timing

	// Table is set by a stateless step that reads one.
	Table *Table
	// Service may be nil.
	Service Service

	// Flow is what it does to fields.
	Flow Flow
	// Lag holds the next step's watermark back, for a step that emits into the past.
	Lag time.Duration
	// EndsSpans says that it places records at the last instant of a span, just before the time that they show.
	EndsSpans bool
	// HoldSpans is set with EndsSpans. Once it is called, each key must hold its source at the start of its next span.
	HoldSpans func()
	// ContinuesSpans says that Lag is only for spans that begin where their keys' last ones ended, for which a Delayer can stand in.
	ContinuesSpans bool
	// Bounds is set by a step that sorts records into fixed windows.
	Bounds *Bounds
	// Precedes may be nil. It is called with the Bounds of each step that the records go on to, in the pipeline's order.
	Precedes func(*Bounds) error
	// Remarks are what `weir check` says of the step.
	Remarks []string
	// Report may be nil. It is called at any time, from any goroutine.
	Report func() Report
	// Unused names the setting that a side stream lacks, and would stay empty without.
	Unused map[Side]string
	// Duplicates is the side stream, if any, whose records the statistics count as repeats.
	Duplicates Side
	// Forwards gives the port of each side stream that has one port's records as they came.
	Forwards map[Side]int
	// Revisions is the side stream, if any, on which it sends rows again with what came late. The pipeline file must read it.
	Revisions Side
	// Unread may be nil. It is called for each side stream that leads to no output, so that the step can reject what would vanish there.
	Unread func(Side)
	// Groups says that the step sets $meta.group, by which statistics are kept.
	Groups bool
	// Merges says that the step makes records from many, which are of no one group or input file.
	Merges bool
	// Expected is how many keys a later step's set may prepare for. It is never a limit.
	Expected int64
}

// Bounds are the instants at which a step's windows start or end.
type Bounds struct {
	// Step is that step's name.
	Step string
	// Zone is the clock that they follow.
	Zone *time.Location
	// After returns the first that is after t. Any goroutine may call it.
	After func(t record.Time) record.Time
	// Grain is set in place of After if they differ by record. Each is then a multiple of it, in UTC.
	Grain time.Duration
}

// A Report is what a step adds to the summary.
type Report struct {
	// Audit holds the user's own figures, each a JSON value.
	Audit    map[string]json.RawMessage
	Warnings []string
}

// A Transform turns one record into any number. Workers see records in no
// particular order, so it keeps nothing but scratch space between calls.
//
// Here and in Operator, returning a *record.Fault rejects the record and takes
// back what the call emitted. Any other error stops the run.
type Transform interface {
	Process(out *Emitter, r *record.Record) error
}

// A Previewer is a Transform that is shown some records just before it
// processes each of them in order, so that it can fetch what they need into the cache.
type Previewer interface {
	Preview(records []*record.Record)
}

// A RunTransform is a Transform with a quicker way for a run of records that are alike.
type RunTransform interface {
	// ProcessRun does what Process would for the first records, and counts them. It stops,
	// at the latest, at one that has a fault. It may look at the others, and may do none.
	ProcessRun(out *Emitter, records []*record.Record) int
}

// TransformFunc is a Transform that needs no scratch space.
type TransformFunc func(out *Emitter, r *record.Record) error

// Process calls f.
func (f TransformFunc) Process(out *Emitter, r *record.Record) error { return f(out, r) }
