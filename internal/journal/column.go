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
	lines, text, planes []byte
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
	w.lines, w.text, w.planes = lines, w.text[:0], w.planes[:0]
}

func (w *columnCoder) add(c *column) {
	const fewValues = 32
	if len(c.values) < fewValues {
		w.write(asText, c.values)
		return
	}
	// Many more values may have repeats that a few did not.
	if best := w.best[c.name]; len(c.values) <= 2*best.values && w.write(best.coding, c.values) {
		return
	}
	best := trial{w.choose(c.values), len(c.values)}
	w.best[c.name] = best
	w.write(best.coding, c.values)
}

// choose tries the codings from the quickest on. A slower one must save enough to be worth its time.
func (w *columnCoder) choose(values []span) coding {
	best, least := asText, largestContent-1
	for _, next := range [...]coding{asPlanes, asDictionary, asText} {
		limit := least - least/4 - len(values)
		if limit <= 0 {
			break
		}
		if size, fits := w.sizeAs(next, values); fits && size < limit {
			best, least = next, size
		}
	}
	return best
}

func (w *columnCoder) sizeAs(how coding, values []span) (size int, fits bool) {
	text, planes := len(w.text), len(w.planes)
	fits = w.write(how, values)
	w.zipped = compressor().EncodeAll(w.text[text:], w.zipped[:0])
	size = len(w.zipped) + len(w.planes) - planes
	w.text, w.planes = w.text[:text], w.planes[:planes]
	return size, fits
}

// A column's text starts with its coding, its count of values, and the sizes of the rest of its text and of its planes.
const columnHeader = 1 + 4 + 4 + 4

// write adds nothing if the values do not fit the coding.
func (w *columnCoder) write(how coding, values []span) (fits bool) {
	text, planes := len(w.text), len(w.planes)
	w.text = append(w.text, make([]byte, columnHeader)...)
	switch how {
	case asText:
		w.writeText(values)
		fits = true
	case asPlanes:
		fits = w.writePlanes(values)
	case asDictionary:
		fits = w.writeDictionary(values)
	}
	if !fits {
		w.text, w.planes = w.text[:text], w.planes[:planes]
		return false
	}
	own := w.text[text:]
	own[0] = byte(how)
	binary.BigEndian.PutUint32(own[1:], uint32(len(values)))
	binary.BigEndian.PutUint32(own[5:], uint32(len(own)-columnHeader))
	binary.BigEndian.PutUint32(own[9:], uint32(len(w.planes)-planes))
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
