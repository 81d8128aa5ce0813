package record

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// Padding is the number of zero bytes that must end a buffer given to a
// Scanner. A zero byte is valid nowhere in JSON, so every loop stops at the
// first of them, and whole words can be loaded without a bounds check.
const Padding = 32

// Pad appends Padding.
func Pad(buf []byte) []byte { return append(buf, make([]byte, Padding)...) }

// A Scanner validates JSON objects and finds a schema's fields in them.
//
// Records of one stream mostly repeat their names, so the scanner remembers the
// lead of each member (the bytes between the previous value and its own, such
// as `,"name":`) and which lead came next. A right guess costs one comparison.
type Scanner struct {
	schema *Schema
	// lines makes a line feed end the record instead of being space.
	lines bool
	root  lead
	// known caches leads by hash; the first half holds those that open an object,
	// so that a stale guess never takes one kind for the other.
	known [2 * leadsPerKind]*lead

	problem   string
	problemAt int
}

const (
	leadsPerKind = 512
	longestLead  = 256
)

type lead struct {
	words, masks [2]uint64 // the first 16 bytes
	size         int
	slot         int // in the schema, or -1
	next         *lead
	text         []byte
}

// noLead matches nothing.
var noLead = lead{words: [2]uint64{1}}

// NewScanner returns a scanner for one goroutine. With lines set, a record
// cannot go past a line feed.
func NewScanner(schema *Schema, lines bool) *Scanner {
	return &Scanner{schema: schema, lines: lines, root: lead{next: &noLead}}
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
	previous := &s.root
	for i := 0; ; {
		m := previous.next
		differs := (wordAt(p, i)&m.masks[0] ^ m.words[0]) | (wordAt(p, i+8)&m.masks[1] ^ m.words[1])
		switch {
		case differs == 0 && (m.size <= 16 || m.matchesAll(buf, i)):
			i += m.size
		case byteAt(p, i) == '}' && i > 0:
			return i + 1
		default:
			if m, i = s.learn(buf, i); m == nil {
				return i
			}
			previous.next = m
		}
		previous = m

		// Plain strings and plain numbers are settled here; the rest start over in value.
		var span Span
		if c := byteAt(p, i); c == '"' {
			if end := skipPlain(p, i+1); byteAt(p, end) == '"' {
				span, i = NewSpan(i+1, end, FormPlain), end+1
			}
		} else if c-'1' < 9 {
			end := skipDigits(p, i+1)
			if byteAt(p, end) == '.' && byteAt(p, end+1)-'0' < 10 {
				end = skipDigits(p, end+2)
			}
			if byteAt(p, end)|0x20 != 'e' {
				span, i = NewSpan(i, end, FormNumber), end
			}
		}
		if span == 0 {
			if span, i = s.value(p, i, 1); i < 0 {
				return -1
			}
		}
		if uint(m.slot) < uint(len(spans)) {
			if spans[m.slot] != 0 {
				blankMember(buf, spans[m.slot])
			}
			spans[m.slot] = span
		}
	}
}

func (m *lead) matchesAll(buf []byte, i int) bool {
	return i+m.size <= len(buf) && string(buf[i:i+m.size]) == string(m.text)
}

// learn reads the lead at start the slow way. At the end of the object, or on
// an error, it returns nil and Object's result.
func (s *Scanner) learn(buf []byte, start int) (*lead, int) {
	p := unsafe.Pointer(unsafe.SliceData(buf))
	i, kind := s.skipSpace(p, start), leadsPerKind
	switch c := byteAt(p, i); {
	case start == 0 && (c != '{' || i != 0):
		return nil, s.fail(0, "a record must be a JSON object")
	case start == 0:
		if i, kind = s.skipSpace(p, 1), 0; byteAt(p, i) == '}' {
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
	cached := &s.known[kind+int(xxh3.Hash(text)%leadsPerKind)]
	if *cached == nil {
		*cached = new(lead)
	}
	m := *cached
	if string(m.text) != string(text) {
		m.set(text, s.schema.slotOf(name.In(buf).Bytes()))
	}
	return m, i
}

func (m *lead) set(text []byte, slot int) {
	*m = lead{size: len(text), slot: slot, next: &noLead, text: m.text[:0], words: noLead.words}
	if len(text) > longestLead {
		return
	}
	m.text = append(m.text, text...)
	var head, mask [16]byte
	for i := range copy(head[:], text) {
		mask[i] = 0xff
	}
	for i := range m.words {
		m.words[i] = binary.LittleEndian.Uint64(head[8*i:])
		m.masks[i] = binary.LittleEndian.Uint64(mask[8*i:])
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
