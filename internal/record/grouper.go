package record

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// A Grouper numbers the records of a batch by key, a field at a time. Records in one
// group have the same key, but one key may have several groups, as when it is spelled
// in two ways. It serves one goroutine.
type Grouper struct {
	groups, codes []int32
	count         int
	values, pairs interner
	// long numbers the texts that do not fit an interner, and dense the entries of a dictionary.
	long  map[string]uint64
	dense []int32
}

// MostGroups is how many groups a batch may have.
const MostGroups = 2048

// Group returns each record's group, numbered from 0 in order of first appearance, and
// how many there are. It gives up, and returns nil, once there are more than most.
func (g *Grouper) Group(key Key, records []*Record, most int) (groups []int32, count int) {
	most = min(most, MostGroups)
	g.groups, g.count = slices.Grow(g.groups[:0], len(records))[:len(records)], 1
	if len(key) == 0 {
		clear(g.groups)
	}
	for i, f := range key {
		g.codes = slices.Grow(g.codes[:0], len(records))[:len(records)]
		g.values.reset()
		clear(g.long)
		if !g.encode(f, records, most) {
			return nil, 0
		}
		if i == 0 {
			g.groups, g.codes, g.count = g.codes, g.groups, len(g.values.used)
		} else if !g.refine(most) {
			return nil, 0
		}
	}
	return g.groups, g.count
}

// refine splits the groups by the codes.
func (g *Grouper) refine(most int) bool {
	codes := g.codes[:len(g.groups)]
	if width := len(g.values.used); g.count*width <= 2*len(codes) {
		groups, dense, count := g.groups, g.blankDense(g.count*width), int32(0)
		for i, group := range groups {
			number := &dense[int(group)*width+int(codes[i])]
			if *number == 0 {
				count++
				*number = count
			}
			groups[i] = *number - 1
		}
		g.count = int(count)
		return g.count <= most
	}
	g.pairs.reset()
	for i, group := range g.groups {
		g.groups[i] = g.pairs.intern(uint64(group)<<32|uint64(codes[i]), 0)
		if len(g.pairs.used) > most {
			return false
		}
	}
	g.count = len(g.pairs.used)
	return true
}

func (g *Grouper) blankDense(size int) []int32 {
	g.dense = slices.Grow(g.dense[:0], size)[:size]
	clear(g.dense)
	return g.dense
}

// encode gives each record the number of its value in a field.
func (g *Grouper) encode(f *Field, records []*Record, most int) bool {
	codes := g.codes[:len(records)]
	for i := 0; i < len(records) && len(g.values.used) <= most; {
		r := records[i]
		switch span := f.span(r); {
		case span.isShortKey(r):
			codes[i] = g.values.intern(span.Words(r.body))
			i++
			i += g.values.recall(f, records[i:], codes[i:])
		case span.form() == formColumn && r.view.columns[span.start()].isSmallDictionary(len(records)):
			i += g.encodeRun(f, span, records[i:], codes[i:], most)
		default:
			codes[i] = g.internValue(f.Get(r))
			i++
		}
	}
	return len(g.values.used) <= most
}

// isShortKey reports whether the span is of text that Words can take.
func (s Span) isShortKey(r *Record) bool {
	return uint32(s) < (ShortKey+1)<<4 && s.isOwnText() && s.start()+ShortKey < cap(r.body)
}

// Words returns text of up to ShortKey bytes as two words, the second with its length. Sixteen bytes must be there to be read.
func (s Span) Words(text []byte) (a, b uint64) {
	words := (*[2][8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(text)), s>>32))
	size := uint64(s) >> 4 & ShortKey
	mask := &shortKeyMasks[size]
	return binary.LittleEndian.Uint64(words[0][:]) & mask[0], binary.LittleEndian.Uint64(words[1][:])&mask[1] | size<<56
}

// recallPortably encodes the first records, for as long as their values are short text that has been seen, and counts them.
func (t *interner) recallPortably(f *Field, records []*Record, codes []int32) int {
	table := t.table
	codes = codes[:len(records)]
	for i, r := range records {
		span := f.spanOnceFound(r)
		if !span.isShortKey(r) {
			return i
		}
		a, b := span.Words(r.body)
		e := &table[homeOf(a, b)]
		if e.a != a || e.b != b || e.number == 0 {
			return i
		}
		codes[i] = e.number - 1
	}
	return len(records)
}

func (c *Column) isSmallDictionary(rows int) bool { return c.Codes != nil && len(c.Values) <= rows }

// encodeRun encodes the first records, for as long as they have their value in the same column, and counts them.
func (g *Grouper) encodeRun(f *Field, span Span, records []*Record, codes []int32, most int) int {
	column := &records[0].view.columns[span.start()]
	dense := g.blankDense(len(column.Values))
	for i := 0; i < len(records); {
		r := records[i]
		if f.span(r) != span || &r.view.columns[span.start()] != column {
			return i
		}
		if entry := column.Codes[r.row]; dense[entry] == 0 {
			dense[entry] = 1 + g.internValue(column.Values[entry])
		}
		if len(g.values.used) > most {
			return len(records)
		}
		i += recallEntries(records[i:], column.Codes, dense, codes[i:])
	}
	return len(records)
}

// recallEntries encodes the first records, for as long as they share a view and their dictionary entries have been seen, and counts them.
func recallEntries(records []*Record, entries, dense, codes []int32) int {
	shared := records[0].view
	codes = codes[:len(records)]
	for i, r := range records {
		if r.view != shared {
			return i
		}
		number := dense[entries[r.row]]
		if number == 0 {
			return i
		}
		codes[i] = number - 1
	}
	return len(records)
}

// ShortKey is the most bytes that fit two words beside their count.
const ShortKey = 15

var shortKeyMasks = func() (masks [ShortKey + 1][2]uint64) {
	for size := range masks {
		masks[size] = [2]uint64{1<<(8*min(size, 8)) - 1, 1<<(8*max(size-8, 0)) - 1}
	}
	return masks
}()

// internValue marks every value but short text by a count that is too high for that.
func (g *Grouper) internValue(v Value) int32 {
	const isWhole, isLong = (ShortKey + 1) << 56, (ShortKey + 2) << 56
	if v.form == formDecimal || v.form <= formTrue || v.form == formTime {
		return g.values.intern(uint64(v.size), isWhole|uint64(v.form)<<32|uint64(uint32(v.exp)))
	}
	var buf [64]byte
	part := AppendKeyPart(buf[:0], v)
	if size := len(part) - 1; size <= ShortKey {
		text := unsafe.Pointer(&buf)
		return g.values.intern(wordAt(text, 0)&shortKeyMasks[size][0], wordAt(text, 8)&shortKeyMasks[size][1]|uint64(size)<<56)
	}
	number, known := g.long[string(part)]
	if !known {
		if g.long == nil {
			g.long = map[string]uint64{}
		}
		number = uint64(len(g.long))
		g.long[string(part)] = number
	}
	return g.values.intern(number, isLong)
}

// An interner numbers pairs of words, up to one more than MostGroups of them.
type interner struct {
	table *[1 << internBits]interned
	used  []uint16
}

const internBits = 13

type interned struct {
	a, b uint64
	// number is from 1.
	number int32
}

func (t *interner) reset() {
	if t.table == nil {
		t.table = new([1 << internBits]interned)
	}
	for _, at := range t.used {
		t.table[at] = interned{}
	}
	t.used = t.used[:0]
}

func homeOf(a, b uint64) uint64 {
	const golden = 0x9e3779b97f4a7c15
	return (a ^ bits.RotateLeft64(b*golden, 32)) * golden >> (64 - internBits)
}

func (t *interner) intern(a, b uint64) int32 {
	for at := homeOf(a, b); ; at = (at + 1) % (1 << internBits) {
		e := &t.table[at]
		if e.number == 0 {
			t.used = append(t.used, uint16(at))
			*e = interned{a, b, int32(len(t.used))}
		}
		if e.a == a && e.b == b {
			return e.number - 1
		}
	}
}
