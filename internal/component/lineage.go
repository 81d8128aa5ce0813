package component

import "github.com/weir-stream/weir/internal/record"

// Lineage is told, in a trace, which records a keyed step's results come from. A step that says nothing is
// taken to make each result from all that its cell has had, unless it only edits records and passes them on.
//
// In a trace a record's Line stands for the record, so a step that holds one must keep that with it.
type Lineage interface {
	// Cite gives the basis of what the call emits from here on.
	Cite(Basis)
	// Reads says which of a key's series, as bits, the current record has readings of, and for which of those no earlier reading matters any more.
	Reads(has, settles uint32)
	// Restart says that nothing the cell had so far is behind what is emitted from here on, but for the current record.
	Restart()
}

// A Basis is the records behind a result. The zero Basis is all that the cell has had.
type Basis struct {
	// Earlier leaves the current record out of all that the cell has had.
	Earlier bool
	// Lines names some outright.
	Lines []int64
	// Period has the key's records so far whose times are in it.
	Period record.Period
	// Carried has the series whose last readings before that count too.
	Carried uint32
	// Baselines has the series whose readings before the current record the result is measured from.
	Baselines uint32
}

// OwnLineBits are those of a record's Line that a trace leaves as they are.
const OwnLineBits = 24

// A Spanner is a Codec whose cells gather the records of a stretch of time.
type Spanner interface {
	// Span returns false for a cell that does not.
	Span(key []byte, sub Sub, v Value) (Span, bool)
}

// A Span is what such a cell has gathered.
type Span struct {
	// From is the earliest time of a record that could belong to it.
	From    record.Time
	Records int64
	// Reported says that its row has been sent.
	Reported bool
}

// A Reviser is an Operator that may send a row again, and says then what it had sent before.
type Reviser interface {
	// Revises is false if it is set to send each row once.
	Revises() bool
	// Inherit is called in a rebuild for each cell of either state, as c.Key and c.Sub. It takes over from the
	// operator that really ran, whose state is in theirs, what that had sent of the cell's rows and what it still owed.
	Inherit(c *Context, former Reviser, theirs *Context) error
	// Owes reports whether a revised row is waiting in the cell.
	Owes(c *Context) bool
}

// A Holder is a Codec whose cells hold whole records.
type Holder interface {
	// Forget takes the records whose payloads match out of a value, and counts them. The value's timer stays as it is.
	Forget(v Value, matches func(payload []byte) bool) int
}
