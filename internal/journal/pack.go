package journal

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/weir-stream/weir/internal/record"
)

// Records of one stream mostly differ only in their values. So each line is split into a template, which is all
// the rest, and its values, which go to a column for each field, less the start that they share with the one before.
// That leaves a quarter of the bytes, each among its like, and is several times as quick as looking for repeats in
// the text. Nothing depends on a line being JSON: one that fits no template is compressed as it is.

// A template is the text around a line's values: a lead before each, and a last one that ends the line.
type template struct {
	number byte
	leads  []lead
}

type lead struct {
	text string
	// words and masks are the text's first 16 bytes.
	words, masks [2]uint64
	// column takes the value that follows, which ends before the byte in stops. It is nil for the last.
	column *column
	stops  uint64
	// start and size are those of that value in the current line.
	start, size int
	// steady counts the lines for which that size has been the same.
	steady int
}

type column struct {
	number int
	// sizes has, for each value, how much it shares with the one before and how much is in rests.
	sizes, rests []byte
	// start and size are the last value's.
	start, size int
}

const (
	// A template's number is a byte, and 0 stands for none.
	mostTemplates = 255
	mostColumns   = 2048
	// A value's two sizes are one byte if they are within these. Otherwise they follow longSizes as uints.
	mostShared, mostRest = 14, 16
	longSizes            = 255
	// fewLines is the size under which columns would not repay their own tables.
	fewLines = 4 << 10
	// overrun is how far past a value its bytes may be read or written.
	overrun = 32
)

// A packer compresses frames. It serves one goroutine.
type packer struct {
	templates map[string]*template
	named     map[string]*column
	// columns are in use up to their length, and keep their memory beyond.
	columns []*column
	// numbers has each line's template. shapes describes the templates, and loose has the lines that have none.
	numbers, shapes, loose []byte
	shape, scratch         []byte
	spans                  []int
	streams                streamWriter
}

func (p *packer) pack(dst []byte, c Content) []byte {
	p.templates, p.named, p.columns = map[string]*template{}, map[string]*column{}, p.columns[:0]
	p.numbers, p.shapes, p.loose = p.numbers[:0], p.shapes[:0], p.loose[:0]
	if len(c.lines) < fewLines {
		p.loose = append(p.loose, c.lines...)
	} else {
		p.split(slices.Grow(c.lines, overrun))
	}
	p.scratch = append(record.AppendBytes(record.AppendBytes(p.scratch[:0], c.head), p.shapes), p.loose...)
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(c.lines))), uint64(len(p.columns)))
	dst = p.streams.appendText(dst, p.scratch)
	dst = p.streams.appendBytes(dst, p.numbers)
	for i, column := range p.columns {
		dst = p.streams.appendValues(p.streams.appendBytes(dst, column.sizes), column.rests, i)
	}
	p.streams.frames++
	return dst
}

// split deals with each line. What is left once templates run out stays loose.
func (p *packer) split(lines []byte) {
	var current, other *template
	for start := 0; start < len(lines); {
		end := current.match(lines, start)
		if end < 0 {
			current, other = other, current
			end = current.match(lines, start)
		}
		if end < 0 {
			size := bytes.IndexByte(lines[start:], '\n') + 1
			if size == 0 || len(p.templates) == mostTemplates {
				p.loose = append(p.loose, lines[start:]...)
				return
			}
			current, end = p.learn(lines[:start+size], start), start+size
		}
		if current == nil {
			p.numbers, p.loose = append(p.numbers, 0), append(p.loose, lines[start:end]...)
		} else {
			p.numbers = append(p.numbers, current.number)
			current.take(lines)
		}
		start = end
	}
}

func wordsAt(text unsafe.Pointer, i int) (first, second uint64) {
	both := (*[16]byte)(unsafe.Add(text, i))
	return binary.LittleEndian.Uint64(both[:8]), binary.LittleEndian.Uint64(both[8:])
}

const everyByte = 0x0101010101010101

// zerosIn marks at least the first zero byte of a word.
func zerosIn(word uint64) uint64 { return (word - everyByte) &^ word & (everyByte << 7) }

// firstSet returns the index of the first of 16 bytes that has a bit set, or 16, without a branch.
func firstSet(first, second uint64) int {
	low := bits.TrailingZeros64(first)
	return (low + bits.TrailingZeros64(second)&-(low>>6)) >> 3
}

// match finds the values of the line that begins at an index, and returns its end, or -1. lines has room to be overrun.
func (t *template) match(lines []byte, at int) int {
	if t == nil {
		return -1
	}
	text := unsafe.Pointer(unsafe.SliceData(lines))
	for i := range t.leads {
		l := &t.leads[i]
		end := at + len(l.text)
		if end > len(lines) {
			return -1
		}
		first, second := wordsAt(text, at)
		if (first^l.words[0])&l.masks[0]|(second^l.words[1])&l.masks[1] != 0 || len(l.text) > 16 && string(lines[at:end]) != l.text {
			t.leads[max(i-1, 0)].steady = 0
			return -1
		}
		if l.column == nil {
			return end
		}
		// Guessing lets the processor go on to the next lead, which then shows whether the guess was right.
		if l.steady > 32 && end+l.size < len(lines) && lines[end+l.size] == byte(l.stops) {
			l.start, at = end, end+l.size
			continue
		}
		first, second = wordsAt(text, end)
		size := firstSet(zerosIn(first^l.stops), zerosIn(second^l.stops))
		if size == 16 && *(*byte)(unsafe.Add(text, end+16)) != byte(l.stops) {
			if size = sizeOfLong(lines[end:], byte(l.stops)); size < 0 {
				return -1
			}
		}
		steady := l.steady + 1
		if size != l.size {
			steady = 0
		}
		l.steady = steady
		l.start, l.size, at = end, size, end+size
	}
	return -1
}

func sizeOfLong(text []byte, stop byte) int {
	return bytes.IndexByte(text[:bytes.IndexByte(text, '\n')+1], stop)
}

// take adds the values that were last found to their columns.
func (t *template) take(lines []byte) {
	text := unsafe.Pointer(unsafe.SliceData(lines))
	for i := range len(t.leads) - 1 {
		l := &t.leads[i]
		c := l.column
		if cap(c.rests)-len(c.rests) < overrun {
			c.rests = slices.Grow(c.rests, overrun)
		}
		if l.size > mostRest {
			c.addLong(lines, l.start, l.size)
			continue
		}
		first, second := wordsAt(text, l.start)
		firstBefore, secondBefore := wordsAt(text, c.start)
		shared := min(firstSet(first^firstBefore, second^secondBefore), l.size, c.size, mostShared)
		*(*[16]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(c.rests)), len(c.rests))) = *(*[16]byte)(unsafe.Add(text, l.start+shared))
		c.rests = c.rests[:len(c.rests)+l.size-shared]
		c.sizes = append(c.sizes, byte(shared*(mostRest+1)+l.size-shared))
		c.start, c.size = l.start, l.size
	}
}

func (c *column) addLong(lines []byte, start, size int) {
	shared, most := 0, min(size, c.size)
	for shared+8 <= most && [8]byte(lines[start+shared:]) == [8]byte(lines[c.start+shared:]) {
		shared += 8
	}
	for shared < most && lines[start+shared] == lines[c.start+shared] {
		shared++
	}
	c.sizes = binary.AppendUvarint(binary.AppendUvarint(append(c.sizes, longSizes), uint64(shared)), uint64(size-shared))
	c.rests = append(c.rests, lines[start+shared:start+size]...)
	c.start, c.size = start, size
}

// learn returns the template of the last of some lines, with its values found, or nil if there is no room for one.
func (p *packer) learn(lines []byte, start int) *template {
	p.spans, p.shape = appendValueSpans(p.spans[:0], lines, start), p.shape[:0]
	bounds := append(p.spans, len(lines))
	for i, from := 0, start; i < len(bounds); i += 2 {
		p.shape = record.AppendBytes(p.shape, lines[from:bounds[i]])
		from = bounds[min(i+1, len(bounds)-1)]
	}
	t := p.templates[string(p.shape)]
	if t == nil && len(p.columns)+len(p.spans)/2 > mostColumns {
		return nil
	}
	if t == nil {
		t = p.newTemplate()
	}
	for i := range len(t.leads) - 1 {
		t.leads[i].start, t.leads[i].size = p.spans[2*i], p.spans[2*i+1]-p.spans[2*i]
	}
	return t
}

// appendValueSpans appends the start and end of each number, word and text that is no name. The last line ends in a line feed.
func appendValueSpans(spans []int, lines []byte, at int) []int {
	const punctuation = "{}[],:\" \t\r\n"
	last := len(lines) - 1
	for at < last {
		start := at
		switch c := lines[at]; {
		case c == '"':
			for at++; at < last && lines[at] != '"'; at++ {
				if lines[at] == '\\' && at+1 < last {
					at++
				}
			}
			if at == last || lines[at+1] != ':' {
				spans = append(spans, start+1, at)
			}
			at++
		case bytes.IndexByte([]byte(punctuation), c) >= 0:
			at++
		default:
			at += bytes.IndexAny(lines[at:], punctuation)
			spans = append(spans, start, at)
		}
	}
	return spans
}

// newTemplate makes that of the current shape.
func (p *packer) newTemplate() *template {
	t := &template{number: byte(len(p.templates) + 1)}
	p.templates[string(p.shape)] = t
	for r := record.NewReader(p.shape); r.More(); {
		l := lead{text: string(r.Bytes())}
		var words, masks [16]byte
		copy(masks[:copy(words[:], l.text)], bytes.Repeat([]byte{0xff}, len(masks)))
		l.words[0], l.words[1] = wordsAt(unsafe.Pointer(&words), 0)
		l.masks[0], l.masks[1] = wordsAt(unsafe.Pointer(&masks), 0)
		if before := len(t.leads) - 1; before >= 0 {
			t.leads[before].stops = uint64(l.text[0]) * everyByte
		}
		t.leads = append(t.leads, l)
	}
	p.shapes = binary.AppendUvarint(p.shapes, uint64(len(t.leads)-1))
	for i := range t.leads {
		l := &t.leads[i]
		p.shapes = record.AppendBytes(p.shapes, []byte(l.text))
		if i < len(t.leads)-1 {
			l.column = p.columnAfter(l.text)
			p.shapes = binary.AppendUvarint(p.shapes, uint64(l.column.number))
		}
	}
	return t
}

func (p *packer) columnAfter(lead string) *column {
	if c := p.named[lead]; c != nil {
		return c
	}
	number := len(p.columns)
	p.columns = slices.Grow(p.columns, 1)[:number+1]
	if p.columns[number] == nil {
		p.columns[number] = new(column)
	}
	c := p.columns[number]
	*c = column{number: number, sizes: c.sizes[:0], rests: c.rests[:0]}
	p.named[lead] = c
	return c
}
