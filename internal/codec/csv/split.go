package csv

import (
	"bytes"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/record"
)

// A cell is a position in a row. Quotes around it, and space around those, are left out.
type cell struct {
	start, end int
	quoted     bool
	// doubled says that it has quotes inside, each written twice.
	doubled bool
}

// What can be wrong with a quoted cell.
type quoteProblem uint8

const (
	wellQuoted quoteProblem = iota
	neverClosed
	textAfterQuote
)

// nextCell reads the cell at i, and returns where it ends: at a separator, a
// line feed or the end of text. A quote that does not open a cell is literal.
func nextCell(text []byte, i int, separator byte) (c cell, end int, problem quoteProblem) {
	start := i
	for i < len(text) && text[i] == ' ' && separator != ' ' {
		i++
	}
	if i == len(text) || text[i] != '"' {
		for i < len(text) && text[i] != separator && text[i] != '\n' {
			i++
		}
		return cell{start: start, end: i}, i, wellQuoted
	}
	c = cell{start: i + 1, quoted: true}
	for i++; ; i++ {
		next := bytes.IndexByte(text[i:], '"')
		if next < 0 {
			return c, len(text), neverClosed
		}
		i += next + 1
		if i == len(text) || text[i] != '"' {
			break
		}
		c.doubled = true
	}
	c.end = i - 1
	for i < len(text) && text[i] != separator && (text[i] == ' ' || text[i] == '\r') {
		i++
	}
	if i < len(text) && text[i] != separator && text[i] != '\n' {
		problem = textAfterQuote
	}
	return c, i, problem
}

// rowEnd finds the line feed that ends the first row of text, or len(text), or
// where its problem came to light.
func rowEnd(text []byte, separator byte) (end int, problem quoteProblem) {
	for end = -1; problem == wellQuoted && (end < 0 || end < len(text) && text[end] != '\n'); {
		_, end, problem = nextCell(text, end+1, separator)
	}
	return end, problem
}

// badQuotes is how far a row with a bad quote ran. That row is taken to be its
// first line, so that it costs no other. It was inside quotes at every line end
// on the way, so a later row that is inside quotes at one of those would go the
// same way, and need not be followed.
type badQuotes int

func (b *badQuotes) reach(end int) { *b = max(*b, badQuotes(end)) }

// clip returns the text in which to look for the row that begins at start.
func (b badQuotes) clip(data []byte, start int) []byte {
	if start < int(b) {
		if end := start + format.LineEnd(data[start:]); end < int(b) {
			return data[start:min(end+1, len(data))]
		}
	}
	return data[start:]
}

// splitFirstRow is rowEnd and splitRow in one pass.
func splitFirstRow(cells []cell, text []byte, separator byte) (_ []cell, end int, problem quoteProblem) {
	for end = -1; end < 0 || end < len(text) && text[end] != '\n'; {
		var c cell
		if c, end, problem = nextCell(text, end+1, separator); problem != wellQuoted {
			return cells, end, problem
		}
		if len(cells) <= maxCells {
			cells = append(cells, c)
		}
	}
	if last := &cells[len(cells)-1]; !last.quoted && last.end > last.start && text[last.end-1] == '\r' {
		last.end--
	}
	return cells, end, wellQuoted
}

// maxCells bounds the memory that a row of nothing but separators can take.
const maxCells = 1 << 20

func (t *table) Cut(w format.Window) (int, error) {
	if t.separator == 0 {
		return w.Ends('\n'), nil
	}
	bad := badQuotes(max(t.badUntil-w.Offset, 0))
	if end := t.wholeRows(w.Data[:w.Want], bad); end > 0 {
		return end, nil
	}
	first := format.LineEnd(w.Data)
	if first == len(w.Data) {
		return 0, nil
	}
	text := bad.clip(w.Data, 0)
	end, problem := rowEnd(text, t.separator)
	switch isOpen := problem == neverClosed && first >= int(bad); {
	case problem == wellQuoted && end < len(text):
		return end + 1, nil
	case problem == wellQuoted, isOpen && !w.Final:
		return 0, nil
	}
	t.badUntil = max(t.badUntil, w.Offset+int64(end))
	return first + 1, nil
}

// wholeRows returns the length of the rows that are known to end within data.
func (t *table) wholeRows(data []byte, bad badQuotes) int {
	lines := bytes.LastIndexByte(data, '\n') + 1
	simple, padded := newOutline(len(t.columns)), cap(data)-lines >= record.Padding && len(t.columns) > 0
	defer spareOutlines.Put(simple)
	for whole := 0; ; {
		// Lines with no quote in them are rows.
		quote := bytes.IndexByte(data[whole:lines], '"')
		if quote < 0 {
			return lines
		}
		whole += bytes.LastIndexByte(data[whole:whole+quote], '\n') + 1
		if padded {
			whole += t.skipSimpleRows(data[whole:lines], simple)
		}
		if whole == lines {
			return lines
		}
		text := bad.clip(data[:lines], whole)
		end, problem := rowEnd(text, t.separator)
		if problem == neverClosed && whole+format.LineEnd(text) >= int(bad) {
			return whole
		}
		if problem != wellQuoted {
			bad.reach(whole + end)
			end = format.LineEnd(text)
		}
		whole += end + 1
	}
}

// splitRow returns the cells of a well-quoted row.
func splitRow(cells []cell, row []byte, separator byte) []cell {
	for end := -1; end < len(row); {
		var c cell
		c, end, _ = nextCell(row, end+1, separator)
		cells = append(cells, c)
	}
	return cells
}

// text returns the cell's content, which is borrowed unless it has doubled quotes.
func (c cell) text(row []byte) []byte {
	switch text := row[c.start:c.end]; {
	case c.doubled:
		return bytes.ReplaceAll(text, []byte(`""`), []byte(`"`))
	case c.quoted:
		return text
	default:
		return bytes.Trim(text, " \t")
	}
}
