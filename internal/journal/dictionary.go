package journal

import (
	"bytes"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

const mostEntries = 2048

// A dictionary numbers a column's distinct values.
type dictionary struct {
	known   record.Interner
	entries []span
	texts   [groupSize]record.InlineText
	numbers [groupSize]int32
}

// number numbers a group's values, and reports whether there was room for all.
func (d *dictionary) number(text []byte, values []span) (fits bool) {
	texts := d.texts[:len(values)]
	for i, v := range values {
		texts[i] = record.Inline(text[v.start:cap(text)], int(v.size))
	}
	for i := 0; len(d.entries) <= mostEntries; i++ {
		i += d.known.Recall(texts[i:], d.numbers[i:])
		if i == len(values) {
			return true
		}
		if texts[i] == record.NotInline {
			d.numbers[i] = d.known.InternLong(values[i].in(text))
		} else {
			d.numbers[i] = d.known.Intern(texts[i])
		}
		if d.known.Len() > len(d.entries) {
			d.entries = append(d.entries, values[i])
		}
	}
	return false
}

func (w *columnCoder) writeDictionary(c *column) (fits bool) {
	d, lanes := &w.dictionary, w.lanes[:2]
	d.known.Reset()
	d.entries = d.entries[:0]
	for some := range slices.Chunk(c.values, groupSize) {
		if !d.number(w.lines, some) {
			return false
		}
		clear(lanes)
		for i, n := range d.numbers[:len(some)] {
			*lanes[0].at(i), *lanes[1].at(i) = byte(n), byte(n>>8)
		}
		c.planes = appendLanes(c.planes, lanes, len(some))
	}
	w.writeText(d.entries)
	return true
}

func (c *storedColumn) readNumbered(spare *lanes) (ok bool) {
	if len(c.entries) == 0 {
		count := min(bytes.Count(c.text, []byte{'\n'}), mostEntries)
		c.entries = slices.Grow(c.entries, count)[:count]
		c.readText(c.entries)
	}
	if c.planes, ok = readLanes(c.planes, spare[:2], len(c.values)); !ok {
		return false
	}
	values, entries := c.values, c.entries
	for i := range values {
		n := int(*spare[0].at(i)) | int(*spare[1].at(i))<<8
		if n >= len(entries) {
			return false
		}
		values[i] = entries[n]
	}
	return true
}
