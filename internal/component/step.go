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

	// Flow is what it does to fields.
	Flow Flow
	// Lag holds the next step's watermark back, for a step that emits into the past.
	Lag time.Duration
	// EndsSpans says that it places records at the last instant of a span, just before the time that they show.
	EndsSpans bool
	// Remarks are what `weir check` says of the step.
	Remarks []string
	// Report may be nil. It is called at any time, from any goroutine.
	Report func() Report
	// Unused names the setting that a side stream lacks, and would stay empty without.
	Unused map[Side]string
	// Revisions is set by a step that revises its rows.
	Revisions *Revisions
	// Groups says that the step sets $meta.group, by which statistics are kept.
	Groups bool
	// Merges says that the step makes records from many, which are of no one group or input file.
	Merges bool
	// Expected is how many keys a later step's set may prepare for. It is never a limit.
	Expected int64
}

// Revisions is a side stream on which a step sends rows again, with what came late. It must be read.
type Revisions struct {
	Side Side
	// Unread is called if the command line replaces the outputs that read it. The step must then reject what it would have sent there.
	Unread func()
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

// TransformFunc is a Transform that needs no scratch space.
type TransformFunc func(out *Emitter, r *record.Record) error

// Process calls f.
func (f TransformFunc) Process(out *Emitter, r *record.Record) error { return f(out, r) }

// Stateless returns the step that runs f on every worker.
func Stateless(f TransformFunc) Step { return Step{NewTransform: func() Transform { return f }} }

// Keyed describes a step that holds state by key. The engine splits the keys
// among shards, and stores, spills and restores their state.
type Keyed struct {
	// Route appends the record's encoded key, and picks the cell under it that
	// Process is given. It runs on all workers at once.
	Route func(dst []byte, r *record.Record) ([]byte, Sub, error)
	// NewOperator is called once for each shard.
	NewOperator func() (Operator, error)
	// NewCombiner may be nil. It is called once for each worker.
	NewCombiner func() Combiner
	// Codec is nil for a step that has no cells, only the set.
	Codec Codec
	// KeyNames labels the parts of the key in `weir state`.
	KeyNames []string
	// Nouns names, by Sub.Kind, the cells that the summary counts as open: "windows".
	Nouns map[uint8]string
	// Shape adds to, or replaces, what the settings marked ShapesState give.
	Shape map[string]string
	// Follows reports whether the step can take its state through a change to one entry of its shape. It may be nil.
	Follows func(name, was, is string) bool
	// Resume returns the step as it must run on state that an earlier run left. It may be nil.
	Resume func(Past) (*Keyed, error)
	// Memo is stored with the step's settings, and comes back in Past.
	Memo json.RawMessage

	// Retain is how long the set remembers a key. Zero is for ever.
	Retain time.Duration
	// Deadlines also fires a cell's timer just before a record routed to that
	// cell and stamped after it, whatever the watermark.
	Deadlines bool
	// WaitsOnTime says that results come only as the watermark moves.
	WaitsOnTime bool
	// Serial runs one shard, whose operator may then use any key's cells.
	Serial bool
	// Keyless says that a Serial step has only the empty key, so that a cluster can give it all to one partition.
	Keyless bool
}

// Past is what stored state says of the last run of a step.
type Past struct {
	Shape map[string]string
	Memo  json.RawMessage
	// Watermark and Latest are the clock's, so the step's own are no later.
	Watermark, Latest record.Time
	// GreatestID returns that of the stored cells of a kind, or math.MinInt64. It reads them all.
	GreatestID func(kind uint8) (int64, error)
}

// A Combiner sums up, before any shard's turn, the records of a batch that go to the same cell.
type Combiner interface {
	// Combine returns the records that the operator must still be given, in order, or nil for all of them.
	// The result is valid until the next call.
	Combine(records []*record.Record) []Combined
}

// A Combined is the record at an index of a batch, and the sum of those that it stands for besides, or nil.
type Combined struct {
	Index  int32
	Others any
}

// An Operator is one shard's logic. Its calls come one at a time, in order.
// It must leave state as it was when it returns a fault. If it is an io.Closer
// it is closed when the run ends.
type Operator interface {
	Process(c *Context, r *record.Record, cell *Cell) error
	// Timer is called when the watermark is beyond cell.Due, which has been
	// cleared. Timers fire in order of time, key and Sub.
	Timer(c *Context, cell *Cell) error
}

// Context describes the event that an Operator is handling. Its slices are
// valid until the call returns.
type Context struct {
	Emitter
	State State
	Key   []byte
	Sub   Sub
	// Others is that of the record's Combined.
	Others any
	// Now is the record's time or the timer's due time. For a timer set to
	// AtFinish it is Latest.
	Now       record.Time
	Watermark record.Time
	// WallClock is when the batch began. No result may depend on it if the stream has `time`.
	WallClock record.Time
	// Finishing says that input is over and timers are firing to empty the step.
	// A timer set now fires too, so an operator must stop setting them.
	Finishing bool
	// Latest is the greatest time that the stream has had. It is set only when Finishing.
	Latest record.Time
	// Memory is the most that one event may need at once. A step that would need more stops the run, and names the cause.
	Memory int64
}
