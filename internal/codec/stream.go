package codec

import (
	"errors"
	"io"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Stream writes records to one destination.
type Stream struct {
	*Writing
	// To takes the bytes. It may be changed between writes.
	To   io.Writer
	file format.File
	// header is nil unless the file has one.
	header format.Headed
	// pending is text too short to be worth compressing yet.
	pending, packed []byte
	started         bool
}

// minCompressed is the least text that makes a gzip member or zstd frame of its own.
const minCompressed = 32 << 10

// NewStream returns a stream to a destination. If its header can be
// rewritten, later records may bring new columns; otherwise those are rejected.
func (w *Writing) NewStream(to io.Writer, rewritable bool, warn func(string, ...any)) *Stream {
	s := &Stream{Writing: w, To: to, file: w.chosen.config.NewFile(format.FileOptions{Rewritable: rewritable, Warn: warn})}
	s.header, _ = s.file.(format.Headed)
	return s
}

// Continue makes the stream add to text that is already there, of which Columns gave this.
func (s *Stream) Continue(columns []string) error {
	s.started = true
	if s.header == nil {
		return nil
	}
	return s.header.Continue(columns)
}

// Columns returns those of the header that was written, if any.
func (s *Stream) Columns() []string {
	if s.header == nil {
		return nil
	}
	return s.header.Columns()
}

// Restart writes and flushes the header, if any, for a stream that goes on in a new file.
func (s *Stream) Restart() error {
	if s.header == nil {
		return nil
	}
	if err := s.write(s.header.AppendHeader(nil)); err != nil {
		return err
	}
	return s.Flush()
}

// Outgrown reports whether rows have more columns than the header that was written.
func (s *Stream) Outgrown() bool {
	widener, widens := s.file.(format.Widener)
	return widens && widener.Outgrown()
}

// Rewrite writes again all that an outgrown stream has flushed, which old gives, with
// the present header and every row as wide as it.
func (s *Stream) Rewrite(old io.Reader) (err error) {
	text := io.NopCloser(old)
	if s.around != "" {
		if text, _, err = decompress(old); err != nil {
			return err
		}
	}
	err = s.file.(format.Widener).Widen(text, s.write)
	return errors.Join(err, text.Close(), s.Flush())
}

func (s *Stream) write(text []byte) error {
	s.started = true
	if s.around == "" {
		_, err := s.To.Write(text)
		return err
	}
	s.pending = append(s.pending, text...)
	if len(s.pending) < 4*minCompressed {
		return nil
	}
	return s.Flush()
}

// Flush writes what is held back for compression.
func (s *Stream) Flush() error {
	if len(s.pending) == 0 {
		return nil
	}
	s.packed, s.pending = appendCompressed(s.packed[:0], s.pending, s.around), s.pending[:0]
	_, err := s.To.Write(s.packed)
	return err
}

// End flushes, and makes a stream that had no records a valid file.
func (s *Stream) End() error {
	if s.started {
		return s.Flush()
	}
	var empty []byte
	if s.header != nil {
		empty = s.header.AppendEmpty(nil)
	}
	if s.around != "" {
		empty = appendCompressed(nil, empty, s.around)
	}
	if len(empty) == 0 {
		return nil
	}
	s.started = true
	_, err := s.To.Write(empty)
	return err
}

// A SizedWriter can tell how much text its records make, so that a file can be rolled by size.
type SizedWriter interface {
	component.Writer
	// Size is the length, before compression, of what was encoded. It is called in
	// turn, and may not be known until after Write.
	Size() (size int, known bool)
}

// NewWriter returns one worker's way into the stream.
func (s *Stream) NewWriter() component.Writer { return s.NewSizedWriter() }

// NewSizedWriter is NewWriter for a caller that needs sizes.
func (s *Stream) NewSizedWriter() SizedWriter {
	return &writer{stream: s, encoder: s.file.NewEncoder()}
}

type writer struct {
	stream       *Stream
	encoder      format.Encoder
	text, packed []byte
}

func (w *writer) Encode(records []*record.Record) {
	w.text, w.packed = w.encoder.Encode(w.text[:0], records), w.packed[:0]
	if compression := w.stream.around; compression != "" && len(w.text) >= minCompressed {
		w.packed = appendCompressed(w.packed, w.text, compression)
	}
}

func (w *writer) Size() (int, bool) {
	if condenser, condenses := w.encoder.(format.Condenser); condenses {
		return condenser.TextSize(), w.encoder.IsFinal()
	}
	return len(w.text), w.encoder.IsFinal()
}

func (w *writer) Write(reject func(*record.Record, *record.Fault)) error {
	s := w.stream
	if !w.encoder.IsFinal() {
		w.text, w.packed = w.encoder.EncodeInTurn(w.text[:0], reject), w.packed[:0]
	}
	if len(w.packed) == 0 {
		return s.write(w.text)
	}
	if err := s.Flush(); err != nil {
		return err
	}
	s.started = true
	_, err := s.To.Write(w.packed)
	return err
}
