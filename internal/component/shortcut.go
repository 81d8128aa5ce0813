package component

import "github.com/weir-stream/weir/internal/record"

// A Shortcut does a keyed step's work on many records at a time, in memory and with no cells or timers. It must
// give what the Operator would. The engine uses it from an empty state, for as long as it is small and is seldom
// stored, and then goes on with the Operator. It is for a step that has ports, and that emits a record only
// when the watermark has passed that record's time by the step's Lag. Its calls come one at a time, in order.
type Shortcut interface {
	// NewIntake is called once for each worker, at any time.
	NewIntake() Intake
	// Decide does some of what is due at a watermark, and reports false if there was nothing.
	// Records that came after that watermark may have been admitted. At the end of time, everything is due.
	Decide(c *Context, watermark record.Time) (bool, error)
	// Store puts a copy of what it holds into empty cells, from which the Operator could go on. It numbers the
	// records from zero, as Context.Sequence would. The context of a key is valid until the next call.
	Store(contextOf func(key []byte) *Context)
	// Size returns how many records it has room for, and about how much memory that takes.
	Size() (records int, bytes int64)
}

// An Intake is one worker's way into a Shortcut.
type Intake interface {
	// Prepare copies some records, and returns the faults of the others. It runs on all workers at once.
	Prepare(records []*record.Record, ports []uint8) []Refusal
	// Admit gives the shortcut what was prepared last. It counts as one of the shortcut's calls.
	Admit()
}

// A Refusal is the fault of the record at an index.
type Refusal struct {
	Index int
	Err   error
}
