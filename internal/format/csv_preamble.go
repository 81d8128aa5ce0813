package format

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// A headRow is one of the first rows of a CSV stream, split in one way.
type headRow struct {
	start, end int
	separator  byte
	problem    quoteProblem
	cells      []string
	// filled counts the cells that are not empty, numeric those that start as a
	// number or date does, and known those that the pipeline names.
	filled, numeric, known int
	afterBlank             bool
}

// preambleRows is how many rows are searched for the header.
const preambleRows = 40

// A headReader splits the start of a stream.
type headReader struct {
	text       []byte
	separators []byte
	// known holds the loose spellings of the pipeline's names.
	known map[string]bool
}

// rowAt returns the first row from start on that is not blank, split by the
// separator that suits it best.
func (h *headReader) rowAt(start int) (best headRow, found bool) {
	for afterBlank := false; start < len(h.text); start, afterBlank = best.end+1, true {
		for i, separator := range h.separators {
			if row := h.split(start, separator); i == 0 || row.splitsBetterThan(best) {
				best = row
			}
		}
		if best.afterBlank = afterBlank; best.filled > 0 || best.problem != wellQuoted {
			return best, true
		}
	}
	return best, false
}

func (r headRow) splitsBetterThan(other headRow) bool {
	switch {
	case r.problem != other.problem:
		return r.problem == wellQuoted
	case r.known != other.known:
		return r.known > other.known
	}
	return len(r.cells) > len(other.cells)
}

func (h *headReader) split(start int, separator byte) headRow {
	length, problem := rowEnd(h.text[start:], separator)
	if problem != wellQuoted {
		length = lineEnd(h.text[start:])
	}
	r := headRow{start: start, end: start + length, separator: separator, problem: problem}
	row := bytes.TrimSuffix(h.text[start:r.end], []byte{'\r'})
	if problem != wellQuoted || isBlank(row) {
		return r
	}
	var known []string
	for end := -1; end < len(row) && len(r.cells) <= maxHeaderCells; {
		var c cell
		c, end, _ = nextCell(row, end+1, separator)
		text := bytes.TrimSpace(c.text(row))
		if r.cells = append(r.cells, string(text)); len(text) == 0 {
			continue
		}
		if r.filled++; startsAsNumber(text) {
			r.numeric++
		}
		if loose := LooseName(string(text)); h.known[loose] && !slices.Contains(known, loose) {
			known = append(known, loose)
		}
	}
	r.known = len(known)
	return r
}

const maxHeaderCells = 100_000

func startsAsNumber(text []byte) bool {
	text = bytes.TrimLeft(text, "+-")
	return len(text) > 0 && text[0]-'0' < 10
}

// header returns the first row, unless a later one is plainly the header and
// those above it a title or notes.
func (h *headReader) header(first headRow) headRow {
	best, widest := first, first.filled
	row, more := h.rowAt(first.end + 1)
	for i := 1; more && i < preambleRows; i++ {
		if row.mayHead(best, widest) && h.isHeaded(row, best, widest) {
			best = row
		}
		if row.known == 0 && row.numeric > 0 && row.filled >= best.filled && best.known > 1 {
			break // the data has begun
		}
		widest = max(widest, row.filled)
		row, more = h.rowAt(row.end + 1)
	}
	return best
}

// mayHead reports whether r has a better claim than best, given the widest row above it.
func (r headRow) mayHead(best headRow, widest int) bool {
	switch {
	case r.problem != wellQuoted || r.known < best.known || 2*r.numeric >= r.filled:
		return false
	case r.known > best.known:
		return r.filled > widest || r.filled == widest && (r.known > 1 || r.afterBlank)
	}
	return r.numeric == 0 && r.filled > widest && (r.known == 0 || r.afterBlank)
}

// isHeaded looks for a table under a row that the pipeline's names do not vouch for.
func (h *headReader) isHeaded(row, best headRow, widest int) bool {
	if row.known > best.known {
		return true
	}
	below := headReader{text: h.text, separators: []byte{row.separator}}
	next, found := below.rowAt(row.end + 1)
	return found && len(next.cells) == len(row.cells) && (row.afterBlank || next.numeric > 0 || widest == 1 && row.filled > 2)
}

// declaredSeparator reads the line, such as `sep=;`, that some programs write for Excel.
func declaredSeparator(head []byte) (separator byte, length int) {
	line := bytes.Trim(bytes.TrimSuffix(head[:lineEnd(head)], []byte{'\r'}), `"`)
	if len(line) != len("sep=;") || !bytes.EqualFold(line[:4], []byte("sep=")) || line[4] >= utf8.RuneSelf || line[4] == 0 {
		return 0, 0
	}
	return line[4], min(lineEnd(head)+1, len(head))
}

// lineStart returns the offset of a line, counted from 1, or -1 if text does not reach it.
func lineStart(text []byte, line int) int {
	start := 0
	for ; line > 1 && start < len(text); line-- {
		start += lineEnd(text[start:]) + 1
	}
	if start >= len(text) {
		return -1
	}
	return start
}
