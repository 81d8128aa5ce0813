package journal

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/weir-stream/weir/internal/record"
)

// Records of one stream mostly differ only in their values. So each line is split into a template, which is all
// the rest, and its values, which go to a column for each field. Of most columns only the bits that vary are stored.
// That takes half the room that looking for repeats in the text does, and a fraction of the time.
// Nothing depends on a line being JSON: one that fits no template is compressed as it is.
//
// A packed frame is the size of its lines, its text, and its planes. The text, which is compressed, is the content's head,
// the templates, the stretches of lines that have one template, the loose lines, and what each column has to say.

const (
	mostTemplates = 255
	mostColumns   = 2048
	// recentTemplates is how many are tried on a line before it is taken apart.
	recentTemplates = 4
	// longestStretch is how many lines are tried at once. They should fit in the nearest cache.
	longestStretch = 128
	// fewLines is the size under which columns would not repay their own tables.
	fewLines = 4 << 10
	// overrun is how far past a value its bytes may be read or written.
	overrun = widestInPlanes
)

// These options are valid, so neither call can fail.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		z, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true),
			zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20))
		return z
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		z, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
		return z
	})
)

// A packer compresses frames. It serves one goroutine.
type packer struct {
	templates map[string]*template
	// recent has the last that was used first.
	recent []*template
	named  map[columnName]*column
	// columns are in use up to their length, and keep their memory beyond.
	columns []*column
	// shapes describes the templates, and loose has the lines that have none.
	shapes, loose []byte
	stretches     []stretch
	coder         columnCoder

	starts        []uint32
	cursors       [longestStretch + placedAtOnce]uint32
	values        []span
	shape, zipped []byte
}

// A stretch is lines in a row that have one template. The number 0 stands for none.
type stretch struct{ template, lines int }

func (p *packer) pack(dst []byte, c Content) []byte {
	p.templates, p.named, p.columns, p.recent = map[string]*template{}, map[columnName]*column{}, p.columns[:0], p.recent[:0]
	p.stretches, p.shapes, p.loose = p.stretches[:0], p.shapes[:0], p.loose[:0]
	if len(c.lines) < fewLines {
		p.loose = append(p.loose, c.lines...)
	} else {
		c.lines = slices.Grow(c.lines, overrun)
		p.split(c.lines, p.startsOf(c))
	}

	w := &p.coder
	w.begin(c.lines)
	w.text = record.AppendBytes(record.AppendBytes(w.text, c.head), p.shapes)
	w.text = binary.AppendUvarint(w.text, uint64(len(p.stretches)))
	for _, s := range p.stretches {
		w.text = binary.AppendUvarint(binary.AppendUvarint(w.text, uint64(s.template)), uint64(s.lines))
	}
	w.text = binary.AppendUvarint(record.AppendBytes(w.text, p.loose), uint64(len(p.columns)))
	w.prepare(p.columns)
	planes := 0
	for _, column := range p.columns {
		w.add(column)
		planes += len(column.planes)
	}
	dst = p.appendText(binary.AppendUvarint(dst, uint64(len(c.lines))), w.text, planes)
	for _, column := range p.columns {
		dst = append(dst, column.planes...)
	}
	return dst
}

// appendText adds its size, and then the text itself, or something shorter if it is compressed.
func (p *packer) appendText(dst, text []byte, planes int) []byte {
	const negligible = 64
	dst = binary.AppendUvarint(dst, uint64(len(text)))
	if len(text) > planes/negligible {
		if p.zipped = compressor().EncodeAll(text, p.zipped[:0]); len(p.zipped) < len(text) {
			text = p.zipped
		}
	}
	return record.AppendBytes(dst, text)
}

// startsOf returns where each line that has a line feed starts, and where the last of them ends.
func (p *packer) startsOf(c Content) []uint32 {
	if len(c.starts) > 0 {
		return c.starts
	}
	p.starts = append(p.starts[:0], 0)
	for at := 0; ; {
		size := bytes.IndexByte(c.lines[at:], '\n') + 1
		if size == 0 {
			return p.starts
		}
		at += size
		p.starts = append(p.starts, uint32(at))
	}
}

// split deals with each line. What is left once templates run out stays loose.
func (p *packer) split(lines []byte, starts []uint32) {
	for tried := 1; len(starts) > 1 && len(p.templates) < mostTemplates; {
		s := p.takeKnown(lines, starts[:min(tried+1, len(starts))])
		if s.lines == 0 {
			s = stretch{p.takeApart(lines[:starts[1]], int(starts[0])), 1}
		}
		if last := len(p.stretches) - 1; last >= 0 && p.stretches[last].template == s.template {
			p.stretches[last].lines += s.lines
			tried = min(2*s.lines, longestStretch)
		} else {
			p.stretches, tried = append(p.stretches, s), s.lines
		}
		starts = starts[s.lines:]
	}
	p.loose = append(p.loose, lines[starts[0]:]...)
}

// takeKnown takes as many lines as fit the first of the recent templates that any does. The last of the starts is where they end.
func (p *packer) takeKnown(lines []byte, starts []uint32) stretch {
	for _, t := range p.recent {
		if taken := t.take(lines, append(p.cursors[:0], starts[:len(starts)-1]...), starts[1:]); taken > 0 {
			p.noteUse(t)
			return stretch{t.number, taken}
		}
	}
	return stretch{}
}

func (p *packer) noteUse(t *template) {
	i := slices.Index(p.recent, t)
	if i < 0 {
		i = min(len(p.recent), recentTemplates-1)
		p.recent = append(p.recent[:i], t)
	}
	copy(p.recent[1:], p.recent[:i])
	p.recent[0] = t
}

// takeApart takes the last of some lines, and returns the number of its template. It is left loose if there is no room for one.
func (p *packer) takeApart(lines []byte, start int) int {
	p.values, p.shape = appendValuesIn(p.values[:0], lines, start), p.shape[:0]
	from := uint32(start)
	for _, v := range p.values {
		p.shape, from = record.AppendBytes(p.shape, lines[from:v.start]), v.start+v.size
	}
	p.shape = record.AppendBytes(p.shape, lines[from:])
	t := p.templates[string(p.shape)]
	if t == nil && len(p.columns)+len(p.values) > mostColumns {
		p.loose = append(p.loose, lines[start:]...)
		return 0
	}
	if t == nil {
		t = p.newTemplate()
	}
	t.learn(lines, p.values)
	p.noteUse(t)
	return t.number
}

// newTemplate makes that of the current shape.
func (p *packer) newTemplate() *template {
	t := &template{number: len(p.templates) + 1, leads: make([]lead, len(p.values)+1)}
	p.templates[string(p.shape)] = t
	p.shapes = binary.AppendUvarint(p.shapes, uint64(len(p.values)))
	texts, met := record.NewReader(p.shape), map[string]int{}
	for i := range t.leads {
		l, text := &t.leads[i], texts.Bytes()
		l.text, p.shapes = string(text), record.AppendBytes(p.shapes, text)
		copy(l.head[:], text)
		l.width = varying
		if i > 0 {
			t.leads[i-1].stop = text[0]
		}
		if i < len(p.values) {
			l.column, l.width = p.columnOf(columnName{l.text, met[l.text]}), int(p.values[i].size)
			p.shapes = binary.AppendUvarint(p.shapes, uint64(l.column.number))
			met[l.text]++
		}
	}
	return t
}

func (p *packer) columnOf(name columnName) *column {
	if c := p.named[name]; c != nil {
		return c
	}
	number := len(p.columns)
	p.columns = slices.Grow(p.columns, 1)[:number+1]
	if p.columns[number] == nil {
		p.columns[number] = new(column)
	}
	c := p.columns[number]
	*c = column{name: name, number: number, values: c.values[:0], planes: c.planes[:0]}
	p.named[name] = c
	return c
}
