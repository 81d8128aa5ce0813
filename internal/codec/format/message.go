package format

import (
	"context"
	"iter"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Message is a broker's message or a request's body, and what its records share.
type Message struct {
	Body []byte
	// Origin's metadata has the topic, if there is one.
	Origin *record.Origin
	Line   int64
	Extra  *record.Extra
	// CountLines numbers the records from Line, where otherwise all would have it.
	CountLines bool
	// IsLines says that the sender has declared it to have a record on each line.
	IsLines bool
	// Refusal is set by a Splitter that has found the message to be one reject.
	Refusal *record.Fault
}

// A Splitter is a MessageReader that can cut a long message into pieces, so that its records are never all in memory.
type Splitter interface {
	// Split leaves out the first skip entries. It returns nil for a message that is to be decoded whole.
	Split(m Message, skip int) []Piece
}

// A Piece is part of a message, and is decoded as one.
type Piece struct {
	Message
	// Through counts the whole message's entries up to the end of this piece.
	Through int
}

// A MessageReader reads messages.
type MessageReader interface {
	Config
	MessageDecoder
}

// A MessageDecoder adds a message's records, of which there may be any number. It runs on any
// worker, alongside other calls. Records must not borrow from the body, unless they have a fault.
type MessageDecoder interface {
	DecodeMessage(m Message, into *component.Decoded)
}

// An EmptyReader is a MessageReader to which a message of no bytes may be a record.
type EmptyReader interface {
	ReadsEmpty() bool
}

// An Unpacker is a MessageReader whose messages are JSON objects that hold the records. Unpack replaces
// a chunk's objects with those. It is apart from DecodeMessage so that a file can stand for a topic.
type Unpacker interface {
	Unpack(into *component.Decoded)
}

// A Follower is a MessageReader that must see messages in order before they can be decoded,
// to fetch the schemas that they name, or to learn from them what later ones mean.
// Its own DecodeMessage serves only to count the records of a request that is sent again.
type Follower interface {
	// NewSession is called for each run of an input. Its notes' keys must start with prefix.
	NewSession(env *component.Env, prefix string) (Session, error)
}

// A Session is what a Follower knows in one run.
type Session interface {
	// Follow is given each chunk's messages, one call at a time, and may wait until ctx ends. It returns
	// their decoder, and notes that are stored by the commit that covers them. An error stops the run.
	Follow(ctx context.Context, messages iter.Seq[Message]) (MessageDecoder, []component.Note, error)
}

// An entry of two bytes takes hundreds in memory, and a reject more, so their number is bounded.
const (
	MaxFaults = 100_000
	// A message may have MaxEntries, or one for every smallEntry bytes if that is more.
	MaxEntries, smallEntry = 1_000_000, 16
)

// MaxExpansion bounds the rows of a message that gives their names only once. Each counts as RowOverhead, besides its text.
const (
	MaxExpansion = 4 * record.MaxSize
	RowOverhead  = 100
)

// Entries adds the records of one message, within the limits on their number.
type Entries struct {
	Message
	into          *component.Decoded
	firstLine     int64
	count, faults int
}

// Entries begins the message's records.
func (m Message) Entries(into *component.Decoded) Entries {
	return Entries{Message: m, into: into, firstLine: m.Line}
}

// Add takes a record that has e.Origin and e.Line. It reports false if the message has too many, and is now one reject.
func (e *Entries) Add(r *record.Record) bool {
	if r.Extra == nil {
		r.Extra = e.Extra
	}
	e.into.Add(r)
	e.SkipLine()
	e.count++
	if r.Fault != nil {
		e.faults++
	}
	fault := CheckEntries(e.count, e.faults, len(e.Body))
	if fault != nil {
		e.Refuse(fault)
	}
	return fault == nil
}

// CheckEntries returns the fault of a message of some size that has too many entries, or too many that cannot be read.
func CheckEntries(count, faults, size int) *record.Fault {
	switch limit := max(MaxEntries, size/smallEntry); {
	case faults > MaxFaults:
		return record.Faultf(record.Malformed, "over %d entries of this message cannot be read, so none of it was taken; check `format`", MaxFaults)
	case count > limit:
		return record.Faultf(record.TooLarge, "this message has over %d entries, so none of it was taken; send fewer in each", limit)
	}
	return nil
}

// SkipLine passes over a line that has no record.
func (e *Entries) SkipLine() {
	if e.CountLines {
		e.Line++
	}
}

// Refuse replaces the message's records with one reject.
func (e *Entries) Refuse(fault *record.Fault) {
	r := e.into.Arena.Unparsed(e.Body, fault, e.Origin, e.firstLine)
	r.Extra = e.Extra
	e.into.Records = append(e.into.Records[:len(e.into.Records)-e.count], r)
}

// A MessageWriter writes each record as a message. Its methods run on any worker.
type MessageWriter interface {
	Config
	AppendMessage(dst []byte, r *record.Record) ([]byte, *record.Fault)
	// Recover returns the record that a message was made from, for a server that refuses it later.
	Recover(body []byte) (payload []byte, extra record.Extra)
}

// A Batcher is a MessageWriter whose messages can be sent several at a time, as the body of a request.
type Batcher interface {
	MediaType() string
	AppendBatch(dst []byte, messages [][]byte) []byte
}
