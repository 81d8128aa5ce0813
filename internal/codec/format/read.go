package format

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A FileReader reads files and pipes.
type FileReader interface {
	Config
	// Open begins an input. Most formats return in.Stream; one that needs its input out of order
	// takes in.File. After component.ErrNotYet it is called again, once more has arrived.
	Open(in *Input) (Chunks, error)
}

// Chunks is an input that has been opened. It is closed if it is an io.Closer.
type Chunks interface {
	// Next fills in a chunk's Data and Decode, or returns io.EOF or component.ErrNotYet. Any other
	// error is damage, which fails the file; a bad record is decoded as one with a fault instead.
	// What a chunk decodes to must be bounded, as it is by a Stream.
	Next(c *component.Chunk) error
	// Position returns the position after the last chunk.
	Position() Position
	// Resume is called first, to go on from an earlier run's position. It returns ErrChanged if the
	// input no longer starts as it did, and gives up when ctx ends. After any error it is of no use.
	Resume(ctx context.Context, at Position) error
}

// ErrChanged means that an input no longer starts with what was consumed of it.
var ErrChanged = errors.New("the part that was already read has changed")

// A Position is how much of an input has been consumed. It is stored, so a format must go on
// understanding those that it has given. Only that format knows what Offset and Detail stand for.
type Position struct {
	// Offset is 0 at the start, and grows.
	Offset int64 `json:"offset"`
	// Lines counts the lines or, where there are none, the records.
	Lines int64 `json:"lines"`
	// Hash tells what has been consumed from other content, if the input is Tracked.
	Hash   [2]uint64 `json:"hash"`
	Detail string    `json:"detail,omitempty"`
}

// A Recogniser is a FileReader that can tell how well some text suits it, for an input that names no format.
type Recogniser interface {
	Recognise(Head) Evidence
}

// Evidence is a reason to choose a format. The strongest wins, and then the first in the registry.
type Evidence int

// The kinds of evidence, weakest first.
const (
	NoEvidence Evidence = iota
	AnyText
	ByContent
	ByExtension
	BySettings
	// ByDeclaration is for text that says what it is.
	ByDeclaration
)

// FileOrigin returns the origin of a file's records.
func FileOrigin(path string) *record.Origin {
	valid := func(text string) []byte { return bytes.ToValidUTF8([]byte(text), []byte("\ufffd")) }
	meta := record.AppendQuoted([]byte(`{"file":`), valid(filepath.Base(path)))
	meta = record.AppendQuoted(append(meta, `,"path":`...), valid(filepath.ToSlash(path)))
	return &record.Origin{Source: path, Meta: append(meta, '}')}
}
