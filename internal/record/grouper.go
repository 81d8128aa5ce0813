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
	// long numbers the texts that do not fit an interner, and dense the entries of dictionary.
	long       map[string]uint64
	dense      []int32
	dictionary *Column

	texts     [gatheredAtOnce]inlineText
	selection selection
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
		g.dictionary = nil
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
		case span.canGather(r, ownText):
			i += g.encodeTexts(f, records[i:], codes[i:], most)
		case span.form() == formColumn && r.view.columns[span.start()].isSmallDictionary(len(records)):
			i += g.encodeEntries(&r.view.columns[span.start()], records[i:], codes[i:], most)
		default:
			codes[i] = g.internValue(f.Get(r))
			i++
		}
	}
	return len(g.values.used) <= most
}

// encodeTexts encodes some of the first records, whose values are short text, and counts them.
func (g *Grouper) encodeTexts(f *Field, records []*Record, codes []int32, most int) int {
	count := f.gather(g.texts[:], records[:min(len(records), gatheredAtOnce)], ownText, alignedLeft)
	texts := g.texts[:count]
	for i := 0; len(g.values.used) <= most; i++ {
		i += g.values.recall(texts[i:], codes[i:])
		if i == count {
			break
		}
		codes[i] = g.values.intern(texts[i].low, texts[i].high)
	}
	return count
}

// recall encodes the first texts, for as long as each is found at once, and counts them.
func (t *interner) recall(texts []inlineText, codes []int32) int {
	table := t.table
	codes = codes[:len(texts)]
	for i := range texts {
		a, b := texts[i].low, texts[i].high
		e := &table[homeOf(a, b)]
		if e.a != a || e.b != b || e.number == 0 {
			return i
		}
		codes[i] = e.number - 1
	}
	return len(texts)
}

func (c *Column) isSmallDictionary(rows int) bool { return c.Codes != nil && c.entries() <= rows }

// encodeEntries encodes the first records, for as long as they share a view, and counts them.
func (g *Grouper) encodeEntries(column *Column, records []*Record, codes []int32, most int) int {
	rows := g.selection.of(records)
	codes = codes[:len(rows)]
	pick(codes, column.Codes, rows)
	if column != g.dictionary {
		g.dictionary = column
		g.blankDense(column.entries())
	}
	for i := 0; len(g.values.used) <= most; {
		i += renumber(codes[i:], g.dense)
		if i == len(codes) {
			break
		}
		g.dense[codes[i]] = 1 + g.internValue(column.entry(int(codes[i])))
	}
	return len(rows)
}

// renumber replaces the first codes, for as long as each has a number from 1, and counts them.
func renumber(codes, numbers []int32) int {
	for i, code := range codes {
		number := numbers[code]
		if number == 0 {
			return i
		}
		codes[i] = number - 1
	}
	return len(codes)
}

// ShortKey is the most bytes that fit two words beside their count.
const ShortKey = longestInline - 1

// Words returns text of up to ShortKey bytes as two words, the second with its length. Sixteen bytes must be there to be read.
func (s Span) Words(text []byte) (a, b uint64) {
	words := (*[2][8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(text)), s>>32))
	size := uint64(s) >> 4 & ShortKey
	mask := &inlineMasks[size]
	return binary.LittleEndian.Uint64(words[0][:]) & mask.low, binary.LittleEndian.Uint64(words[1][:])&mask.high | size<<56
}

// internValue marks every value but short text by a last byte that no part of a key has.
func (g *Grouper) internValue(v Value) int32 {
	const isWhole, isLong = keyNull << 56, keyEnd << 56
	if v.form == formDecimal || v.form <= formTrue || v.form == formTime {
		return g.values.intern(uint64(v.size), isWhole|uint64(v.form)<<32|uint64(uint32(v.exp)))
	}
	var buf [64]byte
	part := AppendKeyPart(buf[:0], v)
	if size := len(part) - 1; size <= longestInline {
		text, mask := unsafe.Pointer(&buf), &inlineMasks[size]
		return g.values.intern(wordAt(text, 0)&mask.low, wordAt(text, 8)&mask.high)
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
