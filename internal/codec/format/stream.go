package format

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Stream is the Chunks of a format that is read from start to end. Its position is
// the length and hash of the bytes consumed, so finding it means reading them again.
type Stream struct {
	in      *Input
	layout  Layout
	counter Counter // nil for text
	// size is the length at which a chunk ends. It falls below the input's while records are very short.
	size, mostRecords int
	skipping          *oversized

	position Position
	hash     *xxh3.Hasher
	lastByte byte
}

const (
	// DecodedChunk is about the most memory that a chunk's records may take, beyond their own bytes.
	DecodedChunk = 8 << 20
	// recordOverhead is that of any record, with some allowance for its being rejected.
	recordOverhead = 256
	// longestChunk is how far the end of a record is looked for.
	longestChunk = record.MaxSize + HeadSize
)

// Stream consumes the layout's header, and returns the chunks that follow.
func (in *Input) Stream(layout Layout) *Stream {
	layout.Terminator = cmp.Or(layout.Terminator, '\n')
	s := &Stream{in: in, layout: layout, size: in.ChunkSize, lastByte: '\n'}
	s.mostRecords = max(DecodedChunk/(recordOverhead+layout.Overhead), 1)
	s.counter, _ = layout.Framing.(Counter)
	if in.Tracked {
		s.hash = xxh3.New()
	}
	s.skip(layout.Header)
	return s
}

// Position implements Chunks.
func (s *Stream) Position() Position {
	if s.hash != nil {
		sum := s.hash.Sum128()
		s.position.Hash = [2]uint64{sum.Hi, sum.Lo}
	}
	return s.position
}

// EmptyHash returns the Hash of a tracked stream's start.
func EmptyHash() [2]uint64 {
	sum := xxh3.Hash128(nil)
	return [2]uint64{sum.Hi, sum.Lo}
}

// consume moves past n held bytes, which have so many lines or records.
func (s *Stream) consume(n, lines int) {
	if n == 0 {
		return
	}
	data := s.in.held[:n]
	s.in.held, s.lastByte = s.in.held[n:], data[n-1]
	s.position.Offset += int64(n)
	s.position.Lines += int64(lines)
	if s.hash != nil {
		_, _ = s.hash.Write(data) // it cannot fail
	}
}

// skip moves past n held bytes that need not be whole records.
func (s *Stream) skip(n int) {
	buffer, lines := s.in.held, 0
	if s.counter == nil {
		lines = countLines(buffer[:n])
	}
	s.consume(n, lines)
	if len(s.in.held) == 0 {
		s.in.held = buffer[:0]
	}
}

func countLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

// Next implements Chunks.
func (s *Stream) Next(c *component.Chunk) error {
	if s.skipping != nil {
		return s.skipOversized(c)
	}
	// Usually only part of a record is held, and the rest is read straight into the chunk's buffer.
	in, inPlace := s.in, len(s.in.held) < s.size
	if inPlace {
		in.held, c.Data = append(c.Data[:0], in.held...), nil
	}
	p, err := s.nextPiece(s.size)
	switch {
	case err != nil && inPlace && len(in.held) < s.size:
		c.Data, in.held = in.held[:0], bytes.Clone(in.held)
		return err
	case err != nil:
		return err
	case p.decoder == nil:
		return s.beginOversized(p.size, c)
	}
	data, line := in.held[:p.size], s.position.Lines+1
	s.consume(p.size, p.lines)
	if inPlace && len(in.held) <= len(data) {
		c.Data, in.held = data, bytes.Clone(in.held)
	} else {
		c.Data = append(slices.Grow(c.Data[:0], len(data)+record.Padding), data...)
	}
	c.Decode = func(data []byte, into *component.Decoded) { p.decoder.Decode(data, line, into) }
	return nil
}

// A piece is whole records at the start of what is held. Without a decoder it is one that is too large.
type piece struct {
	size, lines int
	decoder     Decoder
}

// nextPiece finds about want bytes of records, or one longer record. The caller must consume them.
func (s *Stream) nextPiece(want int) (piece, error) {
	in := s.in
	for size := want; ; size = min(2*size, longestChunk) {
		starved, err := in.fill(size)
		if err != nil {
			return piece{}, err
		}
		data := in.held[:min(len(in.held), size)]
		atEnd, tooLong := in.ended && len(data) == len(in.held), len(data) >= longestChunk
		w := Window{Data: data, Want: min(len(data), want), Offset: s.position.Offset, Final: atEnd || tooLong}
		var p piece
		if s.counter == nil {
			p, err = s.cutText(w, atEnd)
		} else {
			p, err = s.cutBinary(w)
		}
		switch isWhole := p.size > 0 && p.size <= len(data); {
		case err != nil:
			return piece{}, err
		case isWhole:
			return s.follow(p), nil
		case atEnd && len(data) == 0:
			return piece{}, io.EOF
		case atEnd:
			return piece{}, s.cutShort()
		case tooLong && p.size == 0 && s.counter != nil:
			return piece{}, fmt.Errorf("record %d does not end within %d MiB, so the file may be damaged", s.position.Lines+1, record.MaxSize>>20)
		case tooLong:
			return p, nil
		case starved:
			return piece{}, component.ErrNotYet
		}
	}
}

func (s *Stream) cutShort() error {
	return fmt.Errorf("it ends inside record %d, so it may have been cut short; get a complete copy of the file", s.position.Lines+1)
}

func (s *Stream) cutText(w Window, atEnd bool) (p piece, err error) {
	terminator := s.layout.Terminator
	records := bytes.Count(w.Data[:w.Want], []byte{terminator})
	if records > s.mostRecords {
		records, w.Want = s.mostRecords, 0
		for range records {
			w.Want += bytes.IndexByte(w.Data[w.Want:], terminator) + 1
		}
	}
	s.resize(w.Want, records)
	if !atEnd || w.Want < len(w.Data) {
		p.size, err = s.layout.Cut(w)
	}
	if atEnd && p.size == 0 {
		p.size = len(w.Data)
	}
	if terminator == '\n' && p.size <= w.Want {
		p.lines = records - countLines(w.Data[p.size:w.Want])
	} else {
		p.lines = countLines(w.Data[:p.size])
	}
	return p, err
}

func (s *Stream) cutBinary(w Window) (p piece, err error) {
	for {
		if p.size, err = s.layout.Cut(w); err != nil || p.size == 0 || p.size > len(w.Data) {
			return p, err
		}
		p.lines = s.counter.Count(w.Data[:p.size])
		if p.lines <= s.mostRecords || p.size > w.Want {
			s.resize(p.size, p.lines)
			return p, nil
		}
		w.Want = p.size / 2
	}
}

// resize learns from a chunk's size and number of records how much to look at for the next.
func (s *Stream) resize(size, records int) {
	if 2*records > s.mostRecords {
		s.size = min(size, s.in.ChunkSize)
	} else {
		s.size = min(2*s.size, s.in.ChunkSize)
	}
}

func (s *Stream) follow(p piece) piece {
	carrier, carries := s.layout.Framing.(Carrier)
	if !carries {
		p.decoder = s.layout.Framing
		return p
	}
	found := p.size
	p.size, p.decoder = carrier.Follow(s.in.held[:found], s.position.Lines+1)
	switch {
	case p.size == found:
		return p
	case s.counter == nil:
		p.lines = countLines(s.in.held[:p.size])
	default:
		p.lines = s.counter.Count(s.in.held[:p.size])
	}
	s.size = min(p.size, s.size)
	return p
}

// oversized is a record that is being skipped.
type oversized struct {
	start []byte
	line  int64
	// left is how much of a binary one remains.
	left int
}

// beginOversized takes the record's size, if that is known.
func (s *Stream) beginOversized(size int, c *component.Chunk) error {
	s.skipping = &oversized{start: s.in.held[:record.MaxSize+1], line: s.position.Lines + 1, left: size - longestChunk}
	s.skip(longestChunk)
	s.in.held = bytes.Clone(s.in.held)
	return s.skipOversized(c)
}

// skipOversized discards the rest of a record, and then gives the chunk that rejects it.
func (s *Stream) skipOversized(c *component.Chunk) error {
	in, o := s.in, s.skipping
	for done := false; !done; {
		starved, err := in.fill(HeadSize)
		if err != nil {
			return err
		}
		n := min(o.left, len(in.held))
		if s.counter != nil {
			o.left -= n
			done = o.left == 0
		} else if n = bytes.IndexByte(in.held, s.layout.Terminator) + 1; n > 0 {
			done = true
		} else {
			n, done = len(in.held), in.ended
		}
		s.skip(n)
		switch {
		case !done && in.ended:
			return s.cutShort()
		case !done && starved:
			return component.ErrNotYet
		}
	}
	s.skipping = nil
	if s.counter != nil {
		s.position.Lines++
	}
	fault := record.Oversized()
	fault.Detail += s.layout.Advice
	c.Decode = func(_ []byte, into *component.Decoded) {
		into.Add(into.Arena.Unparsed(o.start, fault, in.Origin, o.line))
	}
	return nil
}

// Resume implements Chunks.
func (s *Stream) Resume(ctx context.Context, at Position) error {
	if at.Offset == 0 || at.Offset < s.position.Offset && at.Lines == 0 {
		return nil // at most an unfinished header was read, so no record was
	}
	for s.position.Offset < at.Offset {
		if err := cmp.Or(ctx.Err(), s.replay(at.Offset-s.position.Offset)); err != nil {
			return err
		}
	}
	in := s.in
	if _, err := in.fill(1); err != nil {
		return err
	}
	if s.counter != nil {
		s.position.Lines = at.Lines
	}
	wasUnterminated := s.counter == nil && s.lastByte != '\n' && s.lastByte != s.layout.Terminator
	lastRecordGrew := wasUnterminated && len(in.held) > 0 && in.held[0] != '\n' && in.held[0] != '\r'
	if s.Position() != at || lastRecordGrew {
		return ErrChanged
	}
	return nil
}

// replay consumes some bytes, up to a limit, without decoding them. Only a Carrier needs to see them as records.
func (s *Stream) replay(limit int64) error {
	in, want := s.in, int(min(limit, HeadSize))
	if _, err := in.fill(want); err != nil {
		return err
	}
	if len(in.held) == 0 {
		return ErrChanged
	}
	if _, carries := s.layout.Framing.(Carrier); !carries {
		s.skip(min(want, len(in.held)))
		return nil
	}
	switch p, err := s.nextPiece(want); {
	case errors.Is(err, component.ErrNotYet):
		// The earlier run took the end of the file for the end of a record.
		s.skip(s.follow(piece{size: int(min(limit, int64(len(in.held))))}).size)
	case err != nil:
		return err
	case p.decoder == nil:
		return s.beginOversized(p.size, new(component.Chunk))
	case int64(p.size) > limit:
		s.skip(int(limit))
	default:
		s.consume(p.size, p.lines)
	}
	return nil
}
