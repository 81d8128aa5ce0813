package journal

import (
	"bytes"
	"encoding/binary"

	"github.com/weir-stream/weir/internal/record"
)

// A column is one field's values in a frame's lines. No value has a line feed.
type column struct {
	name   columnName
	number int
	values []span
	// planes has those of its coding. arePrepared says that they have been made as for asPlanes.
	planes      []byte
	arePrepared bool
}

// A columnName is the lead before the values, and how often that came earlier in their line.
type columnName struct {
	lead    string
	earlier int
}

// The assembly knows the layout of a span.
type span struct{ start, size uint32 }

func spanOf(start, end int) span { return span{uint32(start), uint32(end - start)} }

func (s span) in(text []byte) []byte { return text[s.start : s.start+s.size] }

// A coding is how a column is stored. The numbers are part of the state format.
type coding uint8

const (
	// asText is each value on a line.
	asText coding = iota
	// asPlanes is the bits that vary.
	asPlanes
	// asDictionary is each distinct value on a line, and the planes of their numbers.
	asDictionary
)

// A columnCoder writes a frame's columns.
type columnCoder struct {
	lines, text []byte
	// best has what was last found to suit each column.
	best   map[columnName]trial
	frames int

	lanes      lanes
	dictionary dictionary
	zipped     []byte
}

// A trial is the coding that suited some count of values.
type trial struct {
	coding
	values int
}

func (w *columnCoder) begin(lines []byte) {
	const framesPerTrial = 1024
	if w.frames%framesPerTrial == 0 || len(w.best) > mostColumns {
		w.best = map[columnName]trial{}
	}
	w.frames++
	w.lines, w.text = lines, w.text[:0]
}

// prepare makes the planes of the columns that those have suited. It takes a group of each in turn, since neighbours share cache lines.
func (w *columnCoder) prepare(columns []*column) {
	longest := 0
	for _, c := range columns {
		c.arePrepared = w.best[c.name].coding == asPlanes
		longest = max(longest, len(c.values))
	}
	for from := 0; from < longest; from += groupSize {
		for _, c := range columns {
			if c.arePrepared && from < len(c.values) {
				c.arePrepared = w.addGroup(c, from)
			}
		}
	}
}

func (w *columnCoder) add(c *column) {
	const fewValues = 32
	if len(c.values) < fewValues {
		w.write(asText, c)
		return
	}
	// Many more values may have repeats that a few did not.
	if best := w.best[c.name]; len(c.values) <= 2*best.values && w.write(best.coding, c) {
		return
	}
	best := trial{w.choose(c), len(c.values)}
	w.best[c.name] = best
	w.write(best.coding, c)
}

// choose tries the codings from the quickest on. A slower one must save enough to be worth its time.
func (w *columnCoder) choose(c *column) coding {
	best, least := asText, largestContent-1
	for _, next := range [...]coding{asPlanes, asDictionary, asText} {
		limit := least - least/4 - len(c.values)
		if limit <= 0 {
			break
		}
		if size, fits := w.sizeAs(next, c); fits && size < limit {
			best, least = next, size
		}
	}
	return best
}

func (w *columnCoder) sizeAs(how coding, c *column) (size int, fits bool) {
	text := len(w.text)
	fits = w.write(how, c)
	w.zipped = compressor().EncodeAll(w.text[text:], w.zipped[:0])
	w.text = w.text[:text]
	return len(w.zipped) + len(c.planes), fits
}

// A column's text starts with its coding, its count of values, and the sizes of the rest of its text and of its planes.
const columnHeader = 1 + 4 + 4 + 4

// write adds to the text, unless the values do not fit the coding, and sets the column's planes.
func (w *columnCoder) write(how coding, c *column) (fits bool) {
	values, text := c.values, len(w.text)
	w.text = append(w.text, make([]byte, columnHeader)...)
	c.arePrepared = c.arePrepared && how == asPlanes
	if !c.arePrepared {
		c.planes = c.planes[:0]
	}
	switch how {
	case asText:
		w.writeText(values)
		fits = true
	case asPlanes:
		fits = c.arePrepared || w.writePlanes(c)
	case asDictionary:
		fits = w.writeDictionary(c)
	}
	if !fits {
		w.text = w.text[:text]
		return false
	}
	own := w.text[text:]
	own[0] = byte(how)
	binary.BigEndian.PutUint32(own[1:], uint32(len(values)))
	binary.BigEndian.PutUint32(own[5:], uint32(len(own)-columnHeader))
	binary.BigEndian.PutUint32(own[9:], uint32(len(c.planes)))
	return true
}

func (w *columnCoder) writeText(values []span) {
	for _, v := range values {
		w.text = append(record.AppendShort(w.text, v.in(w.lines)), '\n')
	}
}

// A storedColumn gives its values a group at a time, so that they are still in the cache when they are used.
type storedColumn struct {
	coding coding
	// unread counts the values that are left in text and planes. text has room to be overrun.
	unread       int
	text, planes []byte
	entries      []span

	// values are those of the last group that are yet to be used. They are in from, which has room to be overrun.
	values []span
	from   []byte
	// These are memory for them.
	group *group
	own   []byte
	// stride and sizes are how group was last laid out, as it mostly is again.
	stride int
	sizes  lane
}

// open takes a column's share of the rest of a frame's text and planes.
func (c *storedColumn) open(text, planes []byte) (restOfText, restOfPlanes []byte, ok bool) {
	if len(text) < columnHeader {
		return nil, nil, false
	}
	count, textSize, planesSize := binary.BigEndian.Uint32(text[1:]), binary.BigEndian.Uint32(text[5:]), binary.BigEndian.Uint32(text[9:])
	*c = storedColumn{coding: coding(text[0]), unread: int(count), entries: c.entries[:0], group: c.group, own: c.own}
	if text = text[columnHeader:]; uint64(textSize) > uint64(len(text)) || uint64(planesSize) > uint64(len(planes)) {
		return nil, nil, false
	}
	c.text, c.planes = text[:textSize], planes[:planesSize]
	if c.group == nil {
		c.group = new(group)
	}
	return text[textSize:], planes[planesSize:], true
}

// readGroup may use some lanes as it likes.
func (c *storedColumn) readGroup(spare *lanes) (ok bool) {
	if c.unread <= 0 {
		return false
	}
	c.values = c.group[:min(c.unread, groupSize)]
	c.unread -= len(c.values)
	switch c.coding {
	case asText:
		return c.readText(c.values)
	case asPlanes:
		return c.readPlanes(spare)
	case asDictionary:
		return c.readNumbered(spare)
	}
	return false
}

func (c *storedColumn) readText(values []span) (ok bool) {
	at := 0
	for i := range values {
		size := bytes.IndexByte(c.text[at:], '\n')
		if size < 0 {
			return false
		}
		values[i] = spanOf(at, at+size)
		at += size + 1
	}
	c.from, c.text = c.text, c.text[at:]
	return true
}
