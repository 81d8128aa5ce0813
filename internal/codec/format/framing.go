package format

import (
	"bytes"

	"github.com/weir-stream/weir/internal/component"
)

// A Framing says where the records of one stream end, and decodes them.
type Framing interface {
	// Cut returns the length of the whole records within w.Data[:w.Want] or, if there are none, that of
	// the first. It returns 0 if it must see more. A binary framing may return a length beyond the data.
	Cut(w Window) (int, error)
	Decoder
}

// A Window is the part of a stream that comes next.
type Window struct {
	Data []byte
	Want int
	// Offset is that of Data in the stream.
	Offset int64
	// Final says that no more will come, or can be waited for.
	Final bool
}

// Ends is Cut for records that each end in a terminator.
func (w Window) Ends(terminator byte) int {
	if end := bytes.LastIndexByte(w.Data[:w.Want], terminator); end >= 0 {
		return end + 1
	}
	return bytes.IndexByte(w.Data, terminator) + 1
}

// A Decoder reads whole records, the first of which is on line. It runs on any worker,
// alongside other calls, and may use the spare capacity of data.
type Decoder interface {
	Decode(data []byte, line int64, into *component.Decoded)
}

// A Carrier is a Framing whose records depend on those before them.
type Carrier interface {
	// Follow is given what Cut found, in order, and again when a run finds its position.
	// It returns how much of that it takes, at least a record, and the decoder for it.
	Follow(data []byte, line int64) (int, Decoder)
}

// A Counter is a binary Framing. A record's number is its line. Bytes that are left over at the end
// are damage, whereas text may lack its last terminator. At the end, Cut sees an empty final window.
type Counter interface {
	// Count returns the number of records in what Cut found.
	Count(data []byte) int
}

// A Layout is a stream's framing, once its beginning has been seen.
type Layout struct {
	Framing
	// Header is how many bytes come before the records, and have been peeked at.
	Header int
	// Terminator ends a record of text, at least one too large to be looked into. The default is a line feed.
	Terminator byte
	// Overhead is how much a record may grow when it is decoded, as by its columns' names.
	Overhead int
	// Advice is added to the fault of a record that is too large.
	Advice string
}

// Lines is the Cut of a Framing that has a record on each line.
type Lines struct{}

// Cut implements Framing.
func (Lines) Cut(w Window) (int, error) { return w.Ends('\n'), nil }

// LineEnd returns the position of the first line feed, or the length of text.
func LineEnd(text []byte) int {
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		return end
	}
	return len(text)
}

// IsBlank reports whether a line has only space, or the end-of-file mark that DOS programs write.
func IsBlank(line []byte) bool { return len(bytes.Trim(line, " \t\r\x1a")) == 0 }

// ByteOrderMark is found in the middle of files that were joined, and at the start of some messages.
const ByteOrderMark = "\ufeff"
