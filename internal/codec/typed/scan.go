package typed

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"unicode/utf8"
	"unsafe"

	"github.com/weir-stream/weir/internal/record"
)

const (
	// Unusual is what Scan returns for a record that is not as the plan expects.
	Unusual = -1
	// longestUsual keeps a record within record.MaxSize, however it grows.
	longestUsual = record.MaxSize / MaxGrowth / 2
	// slack is how far past a record the pass may look: a mark, a length and two words.
	slack = 2 + 1 + 16

	highBits = 0x8080808080808080
)

// scan fills in the cells of the record that data starts with, and returns its size.
func (p *Plan) scan(data []byte, cells []uint64) int {
	data = data[:min(len(data), longestUsual)]
	if len(p.steps) == 0 {
		return Unusual
	}
	steps, at, seen := p.steps, 0, uint64(0)
	for {
		if cap(data)-len(data) >= slack {
			steps, at = scanQuickly(steps, data, at, cells)
		}
		switch {
		case uint(at) > uint(len(data)):
			return Unusual
		case len(steps) == 0:
			return at
		}
		s := &steps[0]
		cells[s.cell], at = s.scan(data, at, &seen)
		steps = steps[1:]
	}
}

// firstBytes has, for each length of text up to two words, the high bits of its bytes.
var firstBytes = func() (masks [17][2]uint64) {
	for size := range masks {
		masks[size] = [2]uint64{(1<<(8*min(size, 8)) - 1) & highBits, (1<<(8*max(size-8, 0)) - 1) & highBits}
	}
	return masks
}()

func wordAt(p unsafe.Pointer, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(p, at))[:])
}

// scanQuickly does what step.scan would, for as long as values are short, and returns the steps that are left.
// It makes no call, so that its variables stay in registers. data has slack beyond its length.
func scanQuickly(steps []step, data []byte, at int, cells []uint64) ([]step, int) {
	base, limit, i := unsafe.Pointer(unsafe.SliceData(data)), uint(len(data)), 0
	for ; i < len(steps) && uint(at) <= limit; i++ {
		s := &steps[i]
		if uint16(wordAt(base, at))&s.markMask != s.mark {
			if s.absenceSize > 0 && byte(wordAt(base, at)) != s.Absence[0] {
				break
			}
			cells[s.cell] = s.unset
			at += int(s.absenceSize)
			continue
		}
		start := at + int(s.markSize)
		word := wordAt(base, start)
		if s.quick == Chars {
			size := int(byte(word))
			if s.zigZag != 0 {
				size = int(bits.RotateLeft8(byte(word), -1)) // a negative length becomes too long
			}
			if size >= len(firstBytes) {
				break
			}
			special := s.special(wordAt(base, start+1)) & firstBytes[size][0]
			if size > 8 {
				special |= s.special(wordAt(base, start+9)) & firstBytes[size][1]
			}
			if special != 0 {
				break
			}
			if s.isNamed {
				cells[s.cell] = uint64(record.NewSpan(start+1, start+1+size, record.FormPlain))
			}
			at = start + 1 + size
		} else if s.quick == Varint {
			ends := ^word & highBits
			word &= ends ^ (ends - 1)
			if s.isNamed || s.most != math.MaxUint64 {
				if word = closeUp(word); word > s.most {
					break
				}
				cells[s.cell] = s.number(word)
			}
			if ends == 0 {
				break
			}
			at = start + bits.TrailingZeros64(ends)>>3 + 1
		} else if s.quick == Fixed64 && word != unsetBits {
			cells[s.cell], at = word, start+8
		} else if s.quick == Fixed32 {
			cells[s.cell], at = word&math.MaxUint32, start+4
		} else {
			break
		}
	}
	return steps[i:], at
}

// special has a high bit set if text is not ASCII or, where it is to be read in place, is not plain.
func (s *step) special(text uint64) uint64 {
	if s.isNamed {
		return record.SpecialBytes(text)
	}
	return text
}

// closeUp joins the low seven bits of each byte.
func closeUp(word uint64) uint64 {
	word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
	word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
	return word&0x000000000fffffff | word&0x0fffffff00000000>>4
}

func (s *step) number(varint uint64) uint64 {
	if s.zigZag != 0 {
		return varint>>1 ^ -(varint & 1)
	}
	return varint
}

// scan returns a field's cell and the position after it, or Unusual. seen has the Rivals of the fields before it.
func (s *step) scan(data []byte, at int, seen *uint64) (cell uint64, end int) {
	value, isMarked := bytes.CutPrefix(data[at:], s.Mark)
	switch {
	case !isMarked && bytes.HasPrefix(value, s.Absence):
		return s.unset, at + len(s.Absence)
	case !isMarked || *seen&s.Rivals != 0:
		return 0, Unusual
	}
	*seen |= s.Rivals
	at += len(s.Mark)
	size := 0
	switch {
	case s.Encoding == Compound:
		end = s.End(data, at)
		return uint64(at)<<32 | uint64(uint32(end)), end
	case s.Encoding == Chars:
		return s.scanText(value, at)
	case s.Encoding == Varint:
		if cell, size = binary.Uvarint(value); cell > s.most {
			return 0, Unusual
		}
		cell = s.number(cell)
	case s.Encoding == Fixed32 && len(value) >= 4:
		cell, size = uint64(binary.LittleEndian.Uint32(value)), 4
	case s.Encoding == Fixed64 && len(value) >= 8:
		cell, size = binary.LittleEndian.Uint64(value), 8
	}
	if size <= 0 || cell == unsetBits {
		return 0, Unusual
	}
	return cell, at + size
}

func (s *step) scanText(value []byte, at int) (cell uint64, end int) {
	size, n := binary.Uvarint(value)
	if size = s.number(size); n <= 0 || size > uint64(len(value)-n) {
		return 0, Unusual
	}
	text, form := value[n:n+int(size)], record.FormRaw
	switch {
	case !utf8.Valid(text):
		return 0, Unusual
	case s.isNamed && record.IsPlain(text):
		form = record.FormPlain
	}
	end = at + n + len(text)
	return uint64(record.NewSpan(at+n, end, form)), end
}
