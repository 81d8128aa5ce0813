package parquet

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/weir-stream/weir/internal/record"
)

// A blockBuilder makes a block of lines, a few at a time.
type blockBuilder struct {
	block
	text []byte
	// lines are yet to be added to the columns, and spans has their members.
	lines, spans []record.Span
	// coders has one for each column.
	coders []record.Interner
	texts  [linesAtOnce]record.InlineText
}

var spareBuilders = sync.Pool{New: func() any { return new(blockBuilder) }}

const (
	// Fewer lines, or more names, are not worth taking apart.
	leastBlockRows   = 16
	mostBlockColumns = 512
	linesAtOnce      = 64
)

// build takes valid lines, which have record.Padding after them. It reports false if they are too unlike, or too deep, for a block.
func (b *blockBuilder) build(text []byte) bool {
	b.rows, b.lengths, b.columns = 0, b.lengths[:0], b.columns[:0]
	b.text, b.lines, b.spans = text[:len(text)+record.Padding], b.lines[:0], b.spans[:0]
	var names [][]byte
	index := map[string]int{}
	scanner := record.NewScanner(record.OpenSchema(func(name []byte) int {
		if _, known := index[string(name)]; !known {
			index[string(name)], names = len(names), append(names, bytes.Clone(name))
		}
		return index[string(name)]
	}), true)
	for start := 0; start < len(text); {
		before, width := len(b.spans), len(b.columns)
		b.spans = append(b.spans, make([]record.Span, width)...)
		length := scanner.Object(b.text[start:], b.spans[before:])
		isSparse := (b.rows+len(b.lines))*width > start+len(text)/8
		if length < 0 || b.text[start+length] != '\n' || len(names) > mostBlockColumns || isSparse {
			return false
		}
		if len(names) > width {
			b.addLines()
			b.addColumns(names[width:])
			continue
		}
		b.lines = append(b.lines, record.NewSpan(start, start, record.FormRaw))
		b.lengths = binary.AppendUvarint(b.lengths, uint64(length+1))
		if len(b.lines) == linesAtOnce {
			b.addLines()
		}
		start += length + 1
	}
	b.addLines()
	return true
}

func (b *blockBuilder) addLines() {
	for i := 0; i < len(b.columns) && len(b.lines) > 0; i++ {
		c := &b.columns[i]
		lines, spans := b.lines, b.spans[i:len(b.lines)*len(b.columns)]
		if len(c.codes) == b.rows {
			coded := b.code(c, &b.coders[i], spans)
			if coded == len(lines) {
				continue
			}
			c.uncode()
			lines, spans = lines[coded:], spans[coded*len(b.columns):]
		}
		c.add(b.text, lines, spans, len(b.columns))
	}
	b.rows += len(b.lines)
	b.lines, b.spans = b.lines[:0], b.spans[:0]
}

// add adds values from every so many spans.
func (c *blockColumn) add(text []byte, lines, spans []record.Span, stride int) {
	values, kinds, longest := c.values.AppendColumn(text, lines, spans, stride)
	c.values, c.kinds, c.longest = values, c.kinds|kinds, max(c.longest, longest)
}

// mostCodes is low, so that a column that has more is soon given up.
const mostCodes = 32

// code gives the lines' values codes, for as long as those are short and few, and counts them.
func (b *blockBuilder) code(c *blockColumn, known *record.Interner, spans []record.Span) int {
	stride, texts := len(b.columns), b.texts[:len(b.lines)]
	for i, line := range b.lines {
		var fits bool
		if texts[i], fits = spans[i*stride].Inline(b.text[line>>32:]); !fits {
			texts = texts[:i]
			break
		}
	}
	var numbers [linesAtOnce]int32
	coded := known.Recall(texts, numbers[:])
	for coded < len(texts) && known.Len() < mostCodes {
		known.Intern(texts[coded])
		c.add(b.text, b.lines[coded:coded+1], spans[coded*stride:][:1], 1)
		coded += known.Recall(texts[coded:], numbers[coded:])
	}
	codes := slices.Grow(c.codes, coded)[:len(c.codes)+coded]
	for i, number := range numbers[:coded] {
		codes[len(c.codes)+i] = byte(number)
	}
	c.codes = codes
	return coded
}

// uncode gives each row its own value.
func (c *blockColumn) uncode() {
	var distinct [][]byte
	for rest := slices.Clone(c.values); len(rest) > 0; {
		_, next := rest.Next()
		distinct, rest = append(distinct, rest[:len(rest)-len(next)]), next
	}
	c.values = c.values[:0]
	for _, code := range c.codes {
		c.values = append(c.values, distinct[code]...)
	}
	c.codes = c.codes[:0]
}

// addColumns starts columns that are missing from the lines so far.
func (b *blockBuilder) addColumns(names [][]byte) {
	for _, name := range names {
		b.columns = slices.Grow(b.columns, 1)[:len(b.columns)+1]
		c := &b.columns[len(b.columns)-1]
		*c = blockColumn{name: name, values: append(c.values[:0], make([]byte, b.rows)...), codes: c.codes[:0]}
		if len(b.coders) < len(b.columns) {
			b.coders = append(b.coders, record.Interner{})
		}
		b.coders[len(b.columns)-1].Reset()
	}
}
