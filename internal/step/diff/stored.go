package diff

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A stored series is its baselines, which are all that format 1 had, and then its history.
// Times are stored as their distance before seen, which is mostly zero.

func (s *series) AppendState(dst []byte) []byte {
	dst = s.appendTime(binary.AppendVarint(dst, int64(s.seen)), s.based)
	for i := range s.counters {
		c := &s.counters[i]
		dst = record.AppendBool(dst, c.known)
		if c.known {
			dst = s.appendReading(dst, c.baseline)
		}
		inDoubt := c.trouble != nil && c.trouble.doubt.readings > 0
		dst = record.AppendBool(dst, inDoubt)
		if inDoubt {
			dst = s.appendReading(dst, c.trouble.doubt.last)
		}
	}
	if len(s.previous) > 0 {
		dst = record.AppendBytes(dst, s.previous)
	}
	return s.appendHistory(dst)
}

func (c *config) Decode(_ component.Sub, r *record.Reader) (component.Value, error) {
	s := c.newSeries()
	s.seen = r.Time()
	s.based, s.sinceLeap = s.readTime(r), mostMisreads+1
	for i := range s.counters {
		stored := &s.counters[i]
		stored.known, stored.inPeriod = r.Bool(), true
		if stored.known {
			stored.baseline = s.readReading(r)
		}
		if r.Bool() {
			stored.trouble = &trouble{doubt: firstDoubt(stored.baseline, s.readReading(r))}
		}
	}
	if len(c.previous) > 0 {
		s.previous = append(s.previous, r.Bytes()...)
		if bytes.Count(s.previous, []byte{0}) != len(c.previous) {
			return nil, record.ErrDamaged
		}
	}
	if r.More() {
		return s, s.readHistory(r)
	}
	return s, nil
}

// firstDoubt is the doubt of which only one suspect reading is known.
func firstDoubt(baseline, suspect reading) doubt {
	if rise := suspect.value.Sub(baseline.value); rise.Sign() > 0 {
		return doubt{kind: highDoubt, readings: 1, since: baseline.at, last: suspect, jumps: rise}
	}
	return doubt{kind: lowDoubt, readings: 1, since: suspect.at, last: suspect}
}

// disputesShift puts two small counts in one byte.
const disputesShift = 3

func (s *series) appendHistory(dst []byte) []byte {
	dst = binary.AppendUvarint(appendDuration(dst, s.gap), uint64(s.disputes<<disputesShift|s.sinceLeap))
	dst = record.AppendBool(dst, s.leap != nil)
	if s.leap != nil {
		dst = s.appendTime(dst, s.leap.from)
		for _, value := range s.leap.values {
			dst = value.AppendBinary(dst)
		}
	}
	for i := range s.counters {
		c := &s.counters[i]
		dst = record.AppendBool(record.AppendBool(c.past.append(dst), c.inPeriod), c.trouble != nil)
		if c.trouble != nil {
			dst = s.appendDoubt(dst, &c.trouble.doubt)
			dst = s.appendFormer(s.appendFormer(dst, &c.trouble.higher), &c.trouble.lower)
		}
	}
	return dst
}

func (s *series) readHistory(r *record.Reader) error {
	s.gap = readDuration(r)
	counts := int32(r.Uint())
	s.sinceLeap, s.disputes = counts&(1<<disputesShift-1), counts>>disputesShift
	if r.Bool() {
		s.leap = &leap{from: s.readTime(r)}
		for range s.counters {
			s.leap.values = append(s.leap.values, r.Number())
		}
	}
	for i := range s.counters {
		c := &s.counters[i]
		c.past, c.inPeriod = readPast(r), r.Bool()
		if !r.Bool() {
			continue
		}
		if c.trouble == nil {
			c.trouble = new(trouble)
		}
		s.readDoubt(r, &c.trouble.doubt)
		c.trouble.higher, c.trouble.lower = s.readFormer(r), s.readFormer(r)
		if c.trouble.doubt.kind >= doubtKinds {
			return record.ErrDamaged
		}
	}
	return nil
}

func (s *series) appendDoubt(dst []byte, d *doubt) []byte {
	if d.readings == 0 {
		return dst
	}
	dst = s.appendTime(binary.AppendUvarint(append(dst, byte(d.kind)), uint64(d.readings)), d.since)
	return record.AppendBytes(d.abandoned.AppendBinary(d.jumps.AppendBinary(d.steps.AppendBinary(dst))), d.record)
}

func (s *series) readDoubt(r *record.Reader, d *doubt) {
	if d.readings == 0 {
		return
	}
	d.kind, d.readings, d.since = doubtKind(r.Uint()), int(r.Uint()), s.readTime(r)
	d.steps, d.jumps, d.abandoned, d.record = r.Number(), r.Number(), r.Number(), bytes.Clone(r.Bytes())
}

func (s *series) appendFormer(dst []byte, f *formerSeries) []byte {
	dst = record.AppendBool(dst, f.exists)
	if !f.exists {
		return dst
	}
	dst = f.past.append(s.appendReading(record.AppendBool(dst, f.lasting), f.last))
	return binary.AppendUvarint(f.billed.AppendBinary(dst), uint64(f.readings))
}

func (s *series) readFormer(r *record.Reader) formerSeries {
	if !r.Bool() {
		return formerSeries{}
	}
	return formerSeries{exists: true, lasting: r.Bool(), last: s.readReading(r), past: readPast(r), billed: r.Number(), readings: int(r.Uint())}
}

func (s *series) appendTime(dst []byte, t record.Time) []byte {
	return binary.AppendVarint(dst, int64(s.seen-t))
}

func (s *series) readTime(r *record.Reader) record.Time { return s.seen - r.Time() }

func (s *series) appendReading(dst []byte, r reading) []byte {
	return s.appendTime(r.value.AppendBinary(dst), r.at)
}

func (s *series) readReading(r *record.Reader) reading { return reading{r.Number(), s.readTime(r)} }

func (p past) append(dst []byte) []byte {
	return appendFloat(appendDuration(appendFloat(dst, p.usual), p.over), p.greatest)
}

func readPast(r *record.Reader) past { return past{readFloat(r), readDuration(r), readFloat(r)} }

// With its bytes reversed, a float that is a small whole number is a short varint.
func appendFloat(dst []byte, f float64) []byte {
	return binary.AppendUvarint(dst, bits.ReverseBytes64(math.Float64bits(f)))
}

func readFloat(r *record.Reader) float64 { return math.Float64frombits(bits.ReverseBytes64(r.Uint())) }

// A duration is whether it is in whole milliseconds, and then how many of those, or of nanoseconds.
func appendDuration(dst []byte, d time.Duration) []byte {
	if d%time.Millisecond == 0 {
		return binary.AppendVarint(record.AppendBool(dst, true), d.Milliseconds())
	}
	return binary.AppendVarint(record.AppendBool(dst, false), int64(d))
}

func readDuration(r *record.Reader) time.Duration {
	if r.Bool() {
		return time.Duration(r.Int()) * time.Millisecond
	}
	return time.Duration(r.Int())
}
