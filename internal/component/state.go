package component

import (
	"iter"

	"github.com/weir-stream/weir/internal/record"
)

// A Sub tells apart the cells of one key: a window's end, a slot of a sample.
type Sub struct {
	Kind uint8
	ID   int64
}

// A Cell is the state under one key and Sub, with at most one timer.
type Cell struct {
	// Value is nil when there is no state. Setting it to nil deletes the cell and its timer.
	Value Value
	// Due is when the timer fires, or NoTimer. A time that has passed is raised
	// to the watermark or, inside Timer, to just after the timer that is firing.
	Due record.Time
}

// Special due times.
const (
	NoTimer  = record.BeginningOfTime
	AtFinish = record.EndOfTime
)

// A Value is a step's own state, normally a pointer to a struct. It must not
// borrow from records.
type Value interface {
	// AppendState appends the stored form, which is part of the state format.
	AppendState(dst []byte) []byte
}

// A Codec reads a step's stored values. It is used by all shards at once.
type Codec interface {
	// Decode reverses AppendState. It must not keep r's bytes. The caller checks r.Err.
	Decode(sub Sub, r *record.Reader) (Value, error)
	// Describe appends members, to an unfinished JSON object, that explain a value to a user.
	Describe(dst, key []byte, sub Sub, v Value) []byte
}

// A Locator is a Codec whose values keep their parts elsewhere in memory. The
// engine fetches those into the cache for a block of records, a level at a time.
type Locator interface {
	// Locate returns addresses, which need not be valid, at a depth from 0 to 2. They are zeros if there is nothing so deep.
	Locate(v Value, depth int) (toRead, alsoToRead, toChange uintptr)
}

// A Ranker is a Codec whose timers have an order of their own, among those that are due together.
// Such a timer may set itself again for the time at which it is firing, if its rank does not fall.
type Ranker interface {
	// Rank is above zero.
	Rank(v Value) uint64
}

// A Delayer is a Codec whose values may lead to records that lie in the past. Where each source has
// its own clock, later steps then wait at that time for that source.
type Delayer interface {
	// HeldAt returns the end of time for a value that holds nothing back.
	HeldAt(v Value) record.Time
}

// State reaches the state that Route did not pick. Keys other than Context.Key
// need the scope AnyKey. A storage failure stops the run after the current call.
type State interface {
	// Cell returns a cell to read or change until the current call returns.
	Cell(key []byte, sub Sub) *Cell
	// Peek returns a cell's value, or nil, only to be read.
	Peek(key []byte, sub Sub) Value

	// Append copies an item to the end of a list. Lists are apart from cells,
	// and only their last page need be in memory.
	Append(key []byte, sub Sub, item []byte)
	// Items yields a list's items, which are valid until the current call returns.
	Items(key []byte, sub Sub) iter.Seq[[]byte]
	// Clear deletes a list.
	Clear(key []byte, sub Sub)

	// Remember adds the current key to the step's exact set, at the record's
	// time. Members are forgotten once the watermark is Retain past them.
	Remember() Membership
}

// Membership is what the set knew of a key.
type Membership uint8

// What Remember can find.
const (
	// New means that the key was added.
	New Membership = iota
	Known
	// TooOld means that the key is absent, but might have been forgotten.
	TooOld
)
