package format

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// An Input is a file or pipe about to be read. It is decompressed and, unless its format is binary, in UTF-8.
type Input struct {
	// Source may return component.ErrNotYet, which the methods pass on when they need more than has arrived.
	Source io.Reader
	Origin *record.Origin
	// Extension is that of the file's name, before any for compression.
	Extension string
	// ChunkSize is about how many bytes make a chunk.
	ChunkSize int
	// Tracked says that positions need their Hash.
	Tracked bool
	// Lease may be nil.
	Lease *Lease

	// held has been read and not yet consumed.
	held  []byte
	ended bool
	// knowsLineEnds is set once the first has been seen.
	knowsLineEnds bool
	spool         *os.File
	spooled       int64
}

// HeadSize is how much of a text is looked at to learn its layout.
const HeadSize = 64 << 10

// fill reads until size bytes are held, or the source ends or has nothing yet.
func (in *Input) fill(size int) (starved bool, err error) {
	in.held = slices.Grow(in.held, max(size-len(in.held), 0)+record.Padding)
	for len(in.held) < size && !in.ended {
		n, err := in.Source.Read(in.held[len(in.held):size])
		in.held = in.held[:len(in.held)+n]
		switch {
		case errors.Is(err, component.ErrNotYet):
			return true, nil
		case errors.Is(err, io.EOF):
			in.ended = true
		case err != nil:
			return false, err
		}
	}
	return false, nil
}

// Peek returns the start of the input, of at least size bytes unless no more has arrived. It consumes nothing.
func (in *Input) Peek(size int) (Head, error) {
	starved, err := in.fill(size)
	return Head{Text: in.held, Starved: starved, Ended: in.ended}, err
}

// Head is Peek for text. It waits for a whole line, and has lines that end in a carriage return alone read as the usual ones.
func (in *Input) Head() (Head, error) {
	for size := HeadSize; ; size *= 2 {
		head, err := in.Peek(size)
		hasLine := bytes.ContainsAny(head.Start(), "\r\n")
		switch {
		case err != nil:
			return head, err
		case hasLine || head.Ended || len(head.Text) > record.MaxSize:
			in.learnLineEnds()
			return head, nil
		case head.Starved:
			return head, component.ErrNotYet
		}
	}
}

func (in *Input) learnLineEnds() {
	if in.knowsLineEnds || bytes.IndexByte(in.held, '\n') >= 0 {
		return
	}
	if i := bytes.IndexByte(in.held, '\r'); i >= 0 && (i < len(in.held)-1 || in.ended) {
		in.Source, in.knowsLineEnds = returnsAsLineFeeds{in.Source}, true
		replaceReturns(in.held)
	}
}

type returnsAsLineFeeds struct{ io.Reader }

func (r returnsAsLineFeeds) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	replaceReturns(p[:n])
	return n, err
}

func replaceReturns(text []byte) {
	for i, c := range text {
		if c == '\r' {
			text[i] = '\n'
		}
	}
}

// A Head is the start of an input.
type Head struct {
	Text []byte
	// Starved says that more may come later, and Ended that this is all.
	Starved, Ended bool
}

// Start returns the text from its first character that is not space.
func (h Head) Start() []byte { return bytes.TrimLeft(h.Text, " \t\r\n") }

// Sample returns the whole lines from start on, of those that every head of this input would have.
func (h Head) Sample(start int) []byte {
	if h.Ended && len(h.Text) < HeadSize {
		return h.Text[start:]
	}
	text := h.Text[start:max(start, min(len(h.Text), HeadSize))]
	return text[:bytes.LastIndexByte(text, '\n')+1]
}

// Rest returns all that has not been consumed, for a format that turns it into other bytes first. See With.
func (in *Input) Rest() io.Reader {
	if in.ended {
		return bytes.NewReader(in.held)
	}
	return io.MultiReader(bytes.NewReader(in.held), in.Source)
}

// With returns an input like this one, with other bytes.
func (in *Input) With(source io.Reader) *Input {
	return &Input{Source: source, Origin: in.Origin, Extension: in.Extension, ChunkSize: in.ChunkSize, Tracked: in.Tracked}
}

// A Seekable source can also be read out of order.
type Seekable interface {
	Whole() *io.SectionReader
}

// File returns the whole input, to be read in any order. Unless the source is Seekable, it is first copied to a temporary file.
func (in *Input) File() (_ *io.SectionReader, err error) {
	if source, ok := in.Source.(Seekable); ok {
		return source.Whole(), nil
	}
	if in.spool == nil {
		if in.spool, err = os.CreateTemp("", "weir-*.input"); err != nil {
			return nil, err
		}
		_ = os.Remove(in.spool.Name()) // where the system allows this, not even a crash leaves it
	}
	n, err := io.Copy(in.spool, in.Rest())
	in.held, in.spooled, in.ended = nil, in.spooled+n, err == nil
	return io.NewSectionReader(in.spool, 0, in.spooled), err
}

// IsSpooled reports whether File has begun to copy the input. Peek can then no longer show its start.
func (in *Input) IsSpooled() bool { return in.spool != nil }

// Close removes what File made. It does not close the source.
func (in *Input) Close() error {
	spool := in.spool
	if spool == nil {
		return nil
	}
	in.spool = nil
	defer os.Remove(spool.Name())
	return spool.Close()
}
