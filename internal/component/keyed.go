package component

import (
	"encoding/json"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// Keyed describes a step that holds state by key. The engine splits the keys
// among shards, and stores, spills and restores their state.
type Keyed struct {
	// Routes has one for each of Spec.Ports, or just one for a step that names none.
	Routes []Route
	// NewOperator is called once for each shard.
	NewOperator func() (Operator, error)
	// NewCombiner may be nil. It is called once for each worker.
	NewCombiner func() Combiner
	// NewShortcut may be nil. It is called at most once.
	NewShortcut func() Shortcut

	Scope  Scope
	Timers Timers
	Contents
	Continuity
}

// A Route appends a record's encoded key, and picks the cell under it that
// Process is given. It runs on all workers at once.
type Route func(dst []byte, r *record.Record) ([]byte, Sub, error)

// A Scope says whose state one event may use, and so how a step can be divided.
type Scope uint8

// The scopes. All but the first have one shard.
const (
	// OwnKey is the state of the event's key.
	OwnKey Scope = iota
	// SoleKey is that of the empty key, which every record has. A cluster gives it to one partition.
	SoleKey
	// AnyKey is that of all keys, which a cluster cannot give.
	AnyKey
)

// Timers says how time bears on a step.
type Timers uint8

// The ways in which timers fire.
const (
	// Untimed steps wait for no time but the finish.
	Untimed Timers = iota
	// ByWatermark timers fire as the watermark passes them.
	ByWatermark
	// Deadlines also fire just before a record that is routed to their cell and stamped after them.
	Deadlines
)

// If returns t, or else Untimed.
func (t Timers) If(wanted bool) Timers {
	if wanted {
		return t
	}
	return Untimed
}

// WaitsOnTime reports whether some results come only as the watermark moves.
func (k *Keyed) WaitsOnTime() bool { return k.Timers != Untimed }

// Contents describes what a step stores.
type Contents struct {
	// Codec is nil for a step that has no cells, only the set.
	Codec Codec
	// KeyNames labels the parts of the key in `weir state`.
	KeyNames []string
	// Nouns names, by Sub.Kind, the cells that the summary counts as open: "windows".
	Nouns map[uint8]string
	// Retain is how long the set remembers a key. Zero is for ever.
	Retain time.Duration
}

// Continuity says how a step's state goes through edits of the pipeline.
type Continuity struct {
	// Shape adds to, or replaces, what the settings marked ShapesState give.
	Shape map[string]string
	// Follows reports whether the step can take its state through a change to one entry of its shape. It may be nil.
	Follows func(name, was, is string) bool
	// Resume returns the step as it must run on state that an earlier run left. It may be nil.
	Resume func(Past) (*Keyed, error)
	// Memo is stored with the step's settings, and comes back in Past.
	Memo json.RawMessage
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
	// Absorb is for a batch that Combine left as it was. It adds the record at an index to the value of its cell, if
	// that is all that the operator would do with it. Otherwise it changes nothing, and reports false. It runs on all shards at once.
	Absorb(v Value, r *record.Record, index int32, sub Sub) bool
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
	// cleared. Timers fire in order of time, rank, key and Sub.
	Timer(c *Context, cell *Cell) error
}

// Context describes the event that an Operator is handling. Its slices are
// valid until the call returns.
type Context struct {
	Emitter
	State State
	Key   []byte
	Sub   Sub
	// Port is the index of the port by which the record came.
	Port int
	// Sequence counts the records that reached the step before this one. It is kept only for a Ranker.
	Sequence uint64
	// Index is the record's in its batch. Others is that of its Combined or, if the batch was left as it was, the Combiner.
	Index  int32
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
