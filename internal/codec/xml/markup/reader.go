package markup

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// A Reader gives the tokens of a stream in UTF-8.
type Reader struct {
	source io.Reader
	// rest is the end of buffer that has not been given.
	buffer, rest []byte
	ended        bool
}

// NewReader returns one that holds little more than a token at a time.
func NewReader(source io.Reader) *Reader { return &Reader{source: source} }

// ErrLongToken refuses what would have to be held whole.
var ErrLongToken = fmt.Errorf("a tag, comment or text does not end within %d MiB", record.MaxSize>>20)

// Next returns a token that is valid until the next call, or io.EOF.
func (r *Reader) Next() (Token, error) {
	for {
		t := Next(r.rest)
		mayGoOn := t.Kind == Text && len(t.Raw) == len(r.rest) && !r.ended
		switch {
		case t.Kind != Short && !mayGoOn:
			r.rest = r.rest[len(t.Raw):]
			return t, nil
		case r.ended && len(r.rest) == 0:
			return t, io.EOF
		case r.ended:
			return t, io.ErrUnexpectedEOF
		case len(r.rest) > record.MaxSize:
			return t, ErrLongToken
		}
		if err := r.fill(); err != nil {
			return t, err
		}
	}
}

// fill at least doubles what is held, so that a long token is not scanned over and over.
func (r *Reader) fill() error {
	const least = 64 << 10
	held := len(r.rest)
	more := min(max(least, held), record.MaxSize+least-held)
	r.buffer = slices.Grow(append(r.buffer[:0], r.rest...), more)[:held+more]
	for held < len(r.buffer) && !r.ended {
		n, err := r.source.Read(r.buffer[held:])
		held, r.ended = held+n, errors.Is(err, io.EOF)
		if err != nil && !r.ended {
			return err
		}
	}
	r.rest = r.buffer[:held]
	return nil
}

// SkipTo moves to where some bytes next occur, or to the end, without looking at tokens on the way.
func (r *Reader) SkipTo(mark string) error {
	for {
		if at := bytes.Index(r.rest, []byte(mark)); at >= 0 {
			r.rest = r.rest[at:]
			return nil
		}
		if r.ended {
			r.rest = nil
			return nil
		}
		r.rest = r.rest[max(len(r.rest)-len(mark), 0):]
		if err := r.fill(); err != nil {
			return err
		}
	}
}
