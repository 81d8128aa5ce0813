package record

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// Padding is the number of zero bytes that must end a buffer given to a
// Scanner. A zero byte is valid nowhere in JSON, so every loop stops at the
// first of them, and whole words can be loaded without a bounds check.
const Padding = 64

// Pad appends Padding.
func Pad(buf []byte) []byte { return append(buf, make([]byte, Padding)...) }

// A Scanner validates JSON objects and finds a schema's fields in them.
//
// Records of one stream mostly repeat their names, so the scanner remembers the
// lead of each member (the bytes between the previous value and its own, such
// as `,"name":`) and which lead came next. A right guess costs one comparison,
// and a wrong one a look in a hash table.
type Scanner struct {
	schema *Schema
	// lines makes a line feed end the record instead of being space.
	lines bool
	root  lead
	top   level
	// levels has the objects whose members have slots, by their own slot, and others serves the rest.
	levels map[int]*level
	others *level
	// leads keeps every lead alive, since the assembly links them unseen by the collector.
	leads []*lead

	problem   string
	problemAt int
}

// A level is the leads of the objects in one slot.
type level struct {
	slot int
	// known caches leads by hash. The first half holds those that open an object,
	// so that a stale guess never takes one kind for the other.
	known knownLeads
}

const (
	leadBits     = 10
	leadsPerKind = 1 << leadBits
	longestLead  = 256
)

type knownLeads [2 * leadsPerKind]*lead

// The assembly knows the offsets of a lead's fields.
type lead struct {
	// Of the bytes of head that mask selects, those in want must match. A lead
	// that does not fit head wants what it does not select.
	head       [32]byte
	mask, want uint32
	size       int
	slot       int // in the schema, or -1
	// width is that of the last value, and varies counts its changes.
	width, varies int //nolint:unused // only the assembly uses them
	next          *lead
	text          []byte
	// Once its value has been an object, inner is that object's level and opening comes before its first lead.
	inner   *level
	opening *lead
	// openingItem is the same for the objects in a list.
	openingItem *lead
}

// noLead matches nothing.
var noLead = lead{want: 1}

// NewScanner returns a scanner for one goroutine. With lines set, a record
// cannot go past a line feed.
func NewScanner(schema *Schema, lines bool) *Scanner {
	return &Scanner{schema: schema, lines: lines, root: lead{next: &noLead}, top: level{slot: topLevel}}
}

func byteAt(p unsafe.Pointer, i int) byte { return *(*byte)(unsafe.Add(p, i)) }

func wordAt(p unsafe.Pointer, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(p, i))[:])
}

// skipPlain returns the first byte from i on that a string cannot simply hold.
func skipPlain(p unsafe.Pointer, i int) int {
	for ; ; i += 8 {
		if found := specialBytes(wordAt(p, i)); found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
}

// nonDigits sets the high bit of the first byte of word that is not a digit.
func nonDigits(word uint64) uint64 {
	word ^= '0' * eachByte
	return (word + 0x76*eachByte | word) & highBits
}

func skipDigits(p unsafe.Pointer, i int) int {
	for ; ; i += 8 {
		if found := nonDigits(wordAt(p, i)); found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
}

// Object scans the object that starts buf, which must end in Padding, and fills
// spans, which must be zero. It returns the object's length, or -1, after which
// Fault says why. If a wanted name comes twice, the first is blanked out in buf.
func (s *Scanner) Object(buf []byte, spans []Span) int {
	p := unsafe.Pointer(unsafe.SliceData(buf))
	i, last := follow(p, 0, &s.root, &s.top.known, spans)
	if byteAt(p, i) == '}' && i > 0 {
		return i + 1
	}
	return s.restOfObject(buf, 0, i, last, &s.top, spans, 1)
}

// object scans the object at start, which is depth deep, and returns where it ends.
func (s *Scanner) object(buf []byte, start int, opening *lead, in *level, spans []Span, depth int) int {
	i, last := follow(unsafe.Pointer(unsafe.SliceData(buf)), start, opening, &in.known, spans)
	return s.restOfObject(buf, start, i, last, in, spans, depth)
}

// restOfObject goes on from where follow has stopped.
func (s *Scanner) restOfObject(buf []byte, start, i int, previous *lead, in *level, spans []Span, depth int) int {
	p := unsafe.Pointer(unsafe.SliceData(buf))
	for ; ; i, previous = follow(p, i, previous, &in.known, spans) {
		if byteAt(p, i) == '}' && i > start {
			return i + 1
		}
		// Either the value is unusual, or the lead is long or new.
		m := previous.next
		if len(m.text) > 0 && bytes.HasPrefix(buf[i:], m.text) && byteAt(p, i+m.size) > ' ' {
			i += m.size
		} else if m, i = s.learn(buf, i, i == start, in); m == nil {
			return i
		}
		previous.next, previous = m, m

		slot := m.slot
		isWanted := uint(slot) < uint(len(spans))
		if isWanted && spans[slot] != 0 {
			s.dropRepeated(buf, spans, slot, in)
		}
		var span Span
		switch first := byteAt(p, i); {
		case first == '{' && depth < leadDepth:
			span, i = s.member(buf, i, m, spans, depth+1)
		case first == '[' && byteAt(p, i+1) == '{' && depth+1 < leadDepth:
			span, i = s.listOfObjects(buf, i, m, depth+1)
		default:
			span, i = s.value(p, i, depth)
		}
		if i < 0 {
			return -1
		}
		if isWanted {
			spans[slot] = span
		}
	}
}

// leadDepth is the depth to which objects are scanned by their leads.
const leadDepth = 8

// member scans an object that is the value after a lead.
func (s *Scanner) member(buf []byte, start int, m *lead, spans []Span, depth int) (Span, int) {
	if m.inner == nil {
		m.inner, m.opening = s.levelOf(m.slot), &lead{next: &noLead}
	}
	end := s.object(buf, start, m.opening, m.inner, spans, depth)
	return NewSpan(start, end, formObject), end
}

// listOfObjects scans a list that is the value after a lead, by leads for as long as its items are objects.
func (s *Scanner) listOfObjects(buf []byte, start int, m *lead, depth int) (Span, int) {
	if m.openingItem == nil {
		m.openingItem = &lead{next: &noLead}
	}
	p, items := unsafe.Pointer(unsafe.SliceData(buf)), s.levelOf(-1)
	for i := start + 1; ; {
		if i = s.object(buf, i, m.openingItem, items, nil, depth+1); i < 0 {
			return 0, -1
		}
		var more bool
		if i, more = s.afterItem(p, i, ']'); more && byteAt(p, i) == '{' {
			continue
		}
		if more {
			i = s.items(p, i, depth, ']')
		}
		return NewSpan(start, i, formArray), i
	}
}

func (s *Scanner) levelOf(slot int) *level {
	if slot < 0 || slot >= len(s.schema.slots) || len(s.schema.slots[slot].within) == 0 {
		if s.others == nil {
			s.others = &level{slot: len(s.schema.slots)} // which is the parent of nothing
		}
		return s.others
	}
	if s.levels == nil {
		s.levels = map[int]*level{}
	}
	if s.levels[slot] == nil {
		s.levels[slot] = &level{slot: slot}
	}
	return s.levels[slot]
}

// dropRepeated forgets the first of two members with one name.
func (s *Scanner) dropRepeated(buf []byte, spans []Span, slot int, in *level) {
	if in == &s.top && s.schema.find == nil {
		blankMember(buf, spans[slot])
	}
	s.schema.emptyWithin(spans, slot)
}

// followPortably scans members from i on for as long as each has a short lead that
// is known, a plain string or number or a literal, and a name not yet seen. It
// returns where it stopped, and the last lead that it followed.
func followPortably(p unsafe.Pointer, i int, previous *lead, known *knownLeads, spans []Span) (int, *lead) {
	for {
		m := previous.next
		if !m.isAt(p, i) {
			if byteAt(p, i) == '}' {
				return i, previous
			}
			if m = *known.placeOf(unsafe.Slice((*byte)(unsafe.Add(p, i)), len(m.head)), i == 0); m == nil || !m.isAt(p, i) {
				return i, previous
			}
			previous.next = m
		}
		span, end := plainValue(p, i+m.size)
		wanted := uint(m.slot) < uint(len(spans))
		if span == 0 || wanted && spans[m.slot] != 0 {
			return i, previous
		}
		i, previous = end, m
		if wanted {
			spans[m.slot] = span
		}
	}
}

func (m *lead) isAt(p unsafe.Pointer, i int) bool {
	return m.mask == m.want && unsafe.String((*byte)(unsafe.Add(p, i)), m.size) == string(m.text)
}

// plainValue returns the span of the value at start and where it ends, or no span if it is unusual.
func plainValue(p unsafe.Pointer, start int) (Span, int) {
	if byteAt(p, start) == '"' {
		if end := skipPlain(p, start+1); byteAt(p, end) == '"' {
			return NewSpan(start+1, end, FormPlain), end + 1
		}
	} else if end := plainNumberEnd(p, start); end > 0 && byteAt(p, end)|0x20 != 'e' {
		return NewSpan(start, end, FormNumber), end
	}
	return literalAt(p, start)
}

// placeOf returns the place of the lead that starts text, by the two ends of its name. Padding follows text.
func (k *knownLeads) placeOf(text []byte, opens bool) **lead {
	p, size := unsafe.Pointer(&text[0]), bytes.Index(text, []byte(`":`))
	if size < 0 {
		size = len(text)
	}
	const golden = 0x9e3779b97f4a7c15
	within := uint64(1)<<(8*min(size, 8)) - 1
	first, last := wordAt(p, 0)&within, wordAt(p, max(size-8, 0))&within
	index := (bits.RotateLeft64(first*golden, 32) ^ last) * golden >> (64 - leadBits)
	if !opens {
		index += leadsPerKind
	}
	return &k[index]
}

// learn reads the lead at start the slow way. At the end of the object, or on
// an error, it returns nil and Object's result.
func (s *Scanner) learn(buf []byte, start int, opens bool, in *level) (*lead, int) {
	p := unsafe.Pointer(unsafe.SliceData(buf))
	i := s.skipSpace(p, start)
	switch c := byteAt(p, i); {
	case opens && (c != '{' || i != start):
		return nil, s.fail(0, "a record must be a JSON object")
	case opens:
		i = s.skipSpace(p, start+1)
		if byteAt(p, i) == '}' {
			return nil, i + 1
		}
	case c == '}':
		return nil, i + 1
	case c == ',':
		i = s.skipSpace(p, i+1)
	default:
		return nil, s.fail(i, "expected , or }")
	}
	name, i := s.name(p, i)
	if i < 0 {
		return nil, -1
	}
	i = s.skipSpace(p, i)

	text := buf[start:i]
	cached := in.known.placeOf(text, opens)
	m := *cached
	if m == nil || string(m.text) != string(text) {
		// A lead that loses its place here can still be guessed, until there have been too many.
		if m == nil || len(s.leads) < len(in.known) {
			m = new(lead)
			*cached, s.leads = m, append(s.leads, m)
		}
		m.set(text, s.slotOf(name.In(buf).Bytes(), in))
	}
	return m, i
}

func (s *Scanner) slotOf(name []byte, in *level) int {
	if in == &s.top {
		return s.schema.Meet(name)
	}
	return s.schema.slotIn(in.slot, name)
}

func (m *lead) set(text []byte, slot int) {
	*m = lead{size: len(text), slot: slot, next: &noLead, text: m.text[:0], want: noLead.want}
	if len(text) <= longestLead {
		m.text = append(m.text, text...)
	}
	if copy(m.head[:], text) == len(text) {
		m.mask = 1<<len(text) - 1
		m.want = m.mask
	}
}

// blankMember overwrites a member that is not the last, and its comma, with spaces.
func blankMember(buf []byte, value Span) {
	start, end := value.quoted()
	for buf[end] != ',' {
		end++
	}
	for i := memberStart(buf, start); i <= end; i++ {
		buf[i] = ' '
	}
}

// memberStart goes back from a member's value to the quote that opens its name.
func memberStart(object []byte, i int) int {
	for i--; object[i] != '"'; {
		i--
	}
	for i--; object[i] != '"' || object[i-1] == '\\'; {
		i--
	}
	return i
}
