package format

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Reader cuts a stream of text into chunks of whole records. Its source may
// return component.ErrNotYet, which the Reader passes on when it has no whole record.
type Reader struct {
	reading   *Reading
	source    io.Reader
	origin    *record.Origin
	chunkSize int

	layout layout
	// terminator ends a record, at least one that is too large to be looked into.
	terminator byte
	// held is text that has been read and not yet consumed.
	held  []byte
	ended bool
	// oversized is the start of a record that is being skipped, or nil.
	oversized     []byte
	oversizedLine int64

	position Position
	hash     *xxh3.Hasher
	lastByte byte
}

// A Position is how much of a stream's text has been consumed.
type Position struct {
	Offset int64 `json:"offset"`
	Lines  int64 `json:"lines"`
	// Hash is that of all the consumed text, if the reader is tracked.
	Hash [2]uint64 `json:"hash"`
}

// headSize is how much of a stream is looked at to learn its layout.
const headSize = 64 << 10

// NewReader returns a reader of UTF-8 text, as Unpack gives.
func (r *Reading) NewReader(text io.Reader, origin *record.Origin, chunkSize int) *Reader {
	return &Reader{reading: r, source: text, origin: origin, chunkSize: chunkSize, terminator: '\n', lastByte: '\n'}
}

// Track makes positions carry a hash, so that a later run can Resume from one.
func (r *Reader) Track() { r.hash = xxh3.New() }

// Position returns the position after the last chunk.
func (r *Reader) Position() Position {
	if r.hash != nil {
		sum := r.hash.Sum128()
		r.position.Hash = [2]uint64{sum.Hi, sum.Lo}
	}
	return r.position
}

// fill reads until buf has size bytes, the stream ends or its source has nothing yet.
func (r *Reader) fill(buf []byte, size int) (_ []byte, starved bool, err error) {
	buf = slices.Grow(buf, max(size-len(buf), 0)+record.Padding)
	for len(buf) < size && !r.ended {
		n, err := r.source.Read(buf[len(buf):size])
		switch buf = buf[:len(buf)+n]; {
		case errors.Is(err, component.ErrNotYet):
			return buf, true, nil
		case errors.Is(err, io.EOF):
			r.ended = true
		case err != nil:
			return buf, false, err
		}
	}
	return buf, false, nil
}

func (r *Reader) consume(text []byte) {
	if len(text) == 0 {
		return
	}
	r.position.Offset += int64(len(text))
	r.position.Lines += int64(bytes.Count(text, []byte{'\n'}))
	if r.lastByte = text[len(text)-1]; r.hash != nil {
		_, _ = r.hash.Write(text) // it cannot fail
	}
}

// start learns the layout and consumes the header.
func (r *Reader) start() error {
	if r.layout != nil {
		return nil
	}
	var starved bool
	var err error
	for size := headSize; ; size *= 2 {
		if r.held, starved, err = r.fill(r.held, size); err != nil {
			return err
		}
		if bytes.ContainsAny(bytes.TrimLeft(r.held, " \t\r\n"), "\r\n") || r.ended || len(r.held) > record.MaxSize {
			break
		}
		if starved {
			return component.ErrNotYet
		}
	}
	if i := bytes.IndexByte(r.held, '\r'); i >= 0 && (i < len(r.held)-1 || r.ended) && bytes.IndexByte(r.held, '\n') < 0 {
		r.source = returnsAsLineFeeds{r.source}
		replaceReturns(r.held)
	}
	layout, header, err := r.reading.layoutOf(r.origin, streamHead{r.held, starved, r.ended})
	if err != nil {
		return err
	}
	r.consume(r.held[:header])
	r.layout, r.held = layout, r.held[header:]
	if document, ok := layout.(*documentLayout); ok {
		var text io.Reader = bytes.NewReader(r.held)
		if !r.ended {
			text = io.MultiReader(text, r.source)
		}
		r.source, r.held, r.ended, r.terminator = newFramer(text, document.target), nil, false, recordEnd
	}
	return nil
}

// ErrChanged means that a stream no longer starts with what was consumed of it.
var ErrChanged = errors.New("the part that was already read has changed")

// Resume reads past what an earlier run consumed, checking that it is the same.
// That may take long, so it gives up when ctx ends. After any error the reader is of no use.
func (r *Reader) Resume(ctx context.Context, at Position) error {
	if err := r.start(); err != nil || at.Offset == 0 {
		return err
	}
	if at.Offset < r.position.Offset && at.Lines == 0 {
		return nil // only an unfinished header was read, so no record was
	}
	var err error
	for r.position.Offset < at.Offset {
		if err := ctx.Err(); err != nil {
			return err
		}
		if r.held, _, err = r.fill(r.held, headSize); err != nil {
			return err
		}
		if len(r.held) == 0 {
			return ErrChanged
		}
		n := min(int64(len(r.held)), at.Offset-r.position.Offset)
		if c, ok := r.layout.(carrier); ok {
			if n, err = r.replay(c, at.Offset-r.position.Offset); err != nil {
				return err
			}
		}
		r.consume(r.held[:n])
		r.held = r.held[:copy(r.held, r.held[n:])]
	}
	if r.held, _, err = r.fill(r.held, 1); err != nil {
		return err
	}
	lastRecordGrew := r.lastByte != '\n' && r.lastByte != r.terminator && len(r.held) > 0 && r.held[0] != '\n' && r.held[0] != '\r'
	if r.Position() != at || lastRecordGrew {
		return ErrChanged
	}
	return nil
}

// replay shows a carrier the next whole records within limit, and returns their length.
func (r *Reader) replay(c carrier, limit int64) (n int64, err error) {
	for size := headSize; n == 0; size = min(2*size, longestChunk) {
		var starved bool
		if r.held, starved, err = r.fill(r.held, size); err != nil {
			return 0, err
		}
		text := r.held[:min(int64(len(r.held)), int64(size), limit)]
		if n = int64(r.layout.cut(text, size == longestChunk)); int64(len(text)) == limit || n == 0 && (size == longestChunk || starved || len(text) < size) {
			n = int64(len(text))
		}
	}
	c.follow(r.held[:n], r.position.Lines+1)
	return n, nil
}

// longestChunk is how far the end of a record is looked for.
const longestChunk = record.MaxSize + headSize

// Next fills in a chunk's Data and Decode, or returns io.EOF.
func (r *Reader) Next(c *component.Chunk) error {
	if err := r.start(); err != nil {
		return err
	}
	if r.oversized != nil {
		return r.skipOversized(c)
	}
	for size := r.chunkSize; ; size = min(2*size, longestChunk) {
		// Text left from the last chunk is at most part of one record, unless it is the head.
		n := min(len(r.held), size-len(c.Data))
		c.Data, r.held = append(c.Data, r.held[:n]...), r.held[n:]
		data, starved, err := r.fill(c.Data, size)
		if c.Data = data; err != nil {
			return err
		}
		atEnd, tooLong := r.ended && len(r.held) == 0, len(data) >= longestChunk
		end := r.layout.cut(data, atEnd || tooLong)
		switch {
		case atEnd && len(data) == 0:
			return io.EOF
		case atEnd:
			end = len(data)
		case end == 0 && tooLong:
			r.oversized, r.oversizedLine = data[:record.MaxSize+1], r.position.Lines+1
			r.consume(data)
			c.Data = nil
			return r.skipOversized(c)
		case end == 0 && starved:
			r.held, c.Data = bytes.Clone(data), data[:0]
			return component.ErrNotYet
		case end == 0:
			continue
		}
		if end < len(data) {
			r.held = append(bytes.Clone(data[end:]), r.held...)
		}
		layout, line := r.layout, r.position.Lines+1
		if c, ok := layout.(carrier); ok {
			layout = c.follow(data[:end], line)
		}
		c.Data, c.Decode = data[:end], func(data []byte, into *component.Decoded) { layout.decode(data, line, into) }
		r.consume(c.Data)
		return nil
	}
}

// skipOversized discards the rest of a record, and then gives the chunk that rejects it.
func (r *Reader) skipOversized(c *component.Chunk) error {
	for {
		var starved bool
		var err error
		if r.held, starved, err = r.fill(r.held, headSize); err != nil {
			return err
		}
		if end := bytes.IndexByte(r.held, r.terminator) + 1; end > 0 {
			r.consume(r.held[:end])
			r.held = r.held[end:]
			break
		}
		r.consume(r.held)
		if r.held = r.held[:0]; r.ended {
			break
		} else if starved {
			return component.ErrNotYet
		}
	}
	start, origin, line := r.oversized, r.origin, r.oversizedLine
	r.oversized = nil
	fault := record.Oversized()
	if _, isTable := r.layout.(*table); !isTable && start[0] == '{' {
		fault.Detail += ", or name the array that holds them in `records`"
	}
	c.Decode = func(_ []byte, into *component.Decoded) {
		into.Add(into.Arena.Unparsed(start, fault, origin, line))
	}
	return nil
}

// returnsAsLineFeeds reads a file whose lines end in a carriage return alone.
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
