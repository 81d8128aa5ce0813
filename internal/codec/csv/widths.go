package csv

import (
	"bytes"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/record"
)

// splitFixed returns the cells of a fixed-width row. Places count characters,
// so that they are the same in the file's own encoding.
func (t *table) splitFixed(cells []cell, row []byte) []cell {
	offset := func(characters int) int { return min(characters, len(row)) }
	if length := t.lengthOf(row); length != len(row) {
		starts := make([]int, 0, t.lastPlace+1)
		for i := range string(row) {
			if starts = append(starts, i); len(starts) > t.lastPlace {
				break
			}
		}
		offset = func(characters int) int {
			if characters < len(starts) {
				return starts[characters]
			}
			return len(row)
		}
	}
	for _, p := range t.places {
		c := cell{start: offset(p.From), end: offset(p.To)}
		// Some programs pad with NULs.
		for c.end > c.start && row[c.end-1] == 0 {
			c.end--
		}
		cells = append(cells, c)
	}
	return cells
}

// checkLength refuses a row that does not fit the places. It may be short, since
// editors trim spaces, but not so that it ends inside a right-aligned value.
func (t *table) checkLength(row []byte, cells []cell) *record.Fault {
	length := t.lengthOf(row)
	if t.length > 0 && length > t.length && utf8.RuneCount(bytes.TrimRight(row, " \t\x00\x1a")) > t.length {
		return record.Faultf(record.Malformed, "the line has %d characters, and `columns` has widths for %d", length, t.length)
	}
	if length >= t.lastPlace {
		return nil
	}
	for i, p := range t.places {
		text, col := row[cells[i].start:cells[i].end], &t.columns[i]
		if length <= p.From || length >= p.To || format.IsBlank(text) || col.kind == textCell {
			continue
		}
		if text[0] == ' ' || text[0] == '0' && record.LeadingDigits(text) == len(text) {
			return record.Faultf(record.Malformed, "the line ends inside %s, so it may have been cut short; if that column is text, say so in `types`", col.name)
		}
	}
	return nil
}

// lengthOf measures a row as its places do. Some programs pad to a number of bytes,
// which shows in a row that is short of characters, yet as long as all the others.
func (t *table) lengthOf(row []byte) int {
	characters := utf8.RuneCount(row)
	if characters == len(row) || len(row) != t.byteLength || characters >= t.lastPlace || len(row) < t.lastPlace {
		return characters
	}
	for _, p := range t.places {
		if !utf8.Valid(row[p.From:p.To]) {
			return characters
		}
	}
	return len(row)
}

// commonLength returns the length in bytes of several lines, if they agree on it, and otherwise 0.
func commonLength(sample []byte) int {
	length, lines := 0, 0
	for line := range bytes.Lines(sample) {
		line = bytes.TrimRight(line, "\r\n")
		switch {
		case format.IsBlank(line):
		case lines > 0 && len(line) != length:
			return 0
		default:
			length, lines = len(line), lines+1
		}
	}
	if lines < 2 {
		return 0
	}
	return length
}
