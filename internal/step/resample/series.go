package resample

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/held"
)

// The kinds of cell. The numbers are part of the state format.
const (
	seriesCell uint8 = iota
	pageCell
)

// A series is one key's state.
type series struct {
	spelling record.Spelling
	rank     uint64
	// waiting has the readings that the watermark has not passed.
	waiting held.Queue
	// Rows have been given up to before. Unless after is absent, those from next up to it are being given.
	before, after reading
	next          record.Time
}

// A reading has each field as JSON, with its length. It is absent if values is empty.
type reading struct {
	at     record.Time
	values []byte
}

func (r *reading) exists() bool { return len(r.values) > 0 }

func (r *reading) append(dst []byte) []byte {
	return record.AppendBytes(binary.AppendVarint(dst, int64(r.at)), r.values)
}

func readReading(r *record.Reader) reading { return reading{r.Time(), bytes.Clone(r.Bytes())} }

func (s *series) AppendState(dst []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(s.spelling)), s.rank)
	dst = binary.AppendVarint(s.after.append(s.before.append(dst)), int64(s.next))
	return s.waiting.AppendState(dst)
}

func (*config) Decode(sub component.Sub, r *record.Reader) (component.Value, error) {
	if sub.Kind == pageCell {
		return held.DecodePage(r), nil
	}
	s := &series{spelling: record.Spelling(r.Uint()), rank: r.Uint(), before: readReading(r), after: readReading(r), next: r.Time()}
	s.waiting.Decode(r)
	return s, nil
}

// Rank implements component.Ranker, which lets the timer give a long gap in parts.
func (*config) Rank(v component.Value) uint64 {
	if s, ok := v.(*series); ok {
		return s.rank
	}
	return 0
}

// HeldAt implements component.Delayer. The next row comes after the last reading that was passed.
func (*config) HeldAt(v component.Value) record.Time {
	if s, ok := v.(*series); ok && s.before.exists() {
		return s.before.at.Add(1)
	}
	return record.EndOfTime
}

func (c *config) Describe(dst, _ []byte, _ component.Sub, v component.Value) []byte {
	s, ok := v.(*series)
	if !ok {
		return v.(*held.Page).Describe(dst, c.format)
	}
	if s.before.exists() {
		dst = append(record.AppendName(dst, "last_reading"), '{')
		dst = append(c.appendReading(dst, s.before.at, s.before.values), '}')
	}
	return strconv.AppendInt(record.AppendName(dst, "waiting_readings"), s.waiting.Len(), 10)
}

// appendReading appends a time and the fields to an unfinished object.
func (c *config) appendReading(dst []byte, at record.Time, values []byte) []byte {
	dst = c.format.Append(c.names[0].Append(dst), at)
	r := record.NewReader(values)
	for _, name := range c.names[1:] {
		dst = append(name.Append(dst), r.Bytes()...)
	}
	return dst
}
