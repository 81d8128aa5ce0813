package csv

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/codec/format"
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
		best.afterBlank = afterBlank
		if best.filled > 0 || best.problem != wellQuoted {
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
		length = format.LineEnd(h.text[start:])
	}
	r := headRow{start: start, end: start + length, separator: separator, problem: problem}
	row := bytes.TrimSuffix(h.text[start:r.end], []byte{'\r'})
	if problem != wellQuoted || format.IsBlank(row) {
		return r
	}
	var known []string
	for end := -1; end < len(row) && len(r.cells) <= maxHeaderCells; {
		var c cell
		c, end, _ = nextCell(row, end+1, separator)
		text := bytes.TrimSpace(c.text(row))
		r.cells = append(r.cells, string(text))
		if len(text) == 0 {
			continue
		}
		r.filled++
		if startsAsNumber(text) {
			r.numeric++
		}
		if loose := format.LooseName(string(text)); h.known[loose] && !slices.Contains(known, loose) {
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
	above := first
	row, more := h.rowAt(first.end + 1)
	for i := 1; more && i < preambleRows; i++ {
		if row.mayHead(best, widest) && h.isHeaded(row, best, widest) || h.headsNarrowerTable(row, best) {
			best = row
		}
		if row.known == 0 && row.numeric > 0 && (row.filled >= best.filled && best.known > 1 || row.continues(above)) {
			break // the data has begun
		}
		widest, above = max(widest, row.filled), row
		row, more = h.rowAt(row.end + 1)
	}
	return best
}

// continues reports whether two rows are of one table's data. Notes are narrower, or have a label first.
func (r headRow) continues(above headRow) bool {
	isTable := len(r.cells) > 2 && r.filled > 2 || len(r.cells) > 0 && kindOf(r.cells[0]) != otherText
	return isTable && !r.afterBlank && slices.EqualFunc(r.cells, above.cells, func(a, b string) bool { return kindOf(a) == kindOf(b) })
}

// headsNarrowerTable reports whether a row is a header under a wider title, as data loggers write.
// The rows below it then have its width, and not the title's.
func (h *headReader) headsNarrowerTable(row, best headRow) bool {
	if row.problem != wellQuoted || row.numeric > 0 || row.filled < 2 || row.known < best.known || len(row.cells) >= len(best.cells) {
		return false
	}
	return row.known > best.known && row.known > 1 || (row.known > best.known || best.numeric > 0) && h.headsData(row)
}

// headsData reports whether a row of its own width with numbers follows a row, perhaps after a few that give units.
func (h *headReader) headsData(row headRow) bool {
	const mostUnitRows = 3
	next := row
	for range mostUnitRows + 1 {
		var found bool
		if next, found = h.rowBelow(next); !found || len(next.cells) != len(row.cells) {
			return false
		}
		if next.numeric > 0 {
			return true
		}
	}
	return false
}

// rowBelow returns the next row that is not blank, split as this one is.
func (h *headReader) rowBelow(row headRow) (next headRow, found bool) {
	below := headReader{text: h.text, separators: []byte{row.separator}}
	return below.rowAt(row.end + 1)
}

// A cellKind is what a cell's spelling says of it.
type cellKind uint8

const (
	otherText cellKind = iota
	year
	quantity
	clockTime
	date
)

var cellKinds = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		year:      regexp.MustCompile(`^(19|20)\d\d$`),
		quantity:  regexp.MustCompile(`^[-+]?\d+([.,]\d+)*([eE][-+]\d+)?$`),
		clockTime: regexp.MustCompile(`^\d+(:\d\d){1,2}(\.\d+)?$`),
		date:      regexp.MustCompile(`^(\d{1,4}[-/. ](\d\d?|[A-Za-z]{3})[-/. ]\d{1,4}|([A-Za-z]{3},? )?[A-Za-z]{3} +\d\d?,? (\d{4}|\d\d:\d\d)|[A-Za-z]{3}, \d\d? [A-Za-z]{3} \d{4})(\D|$)`),
	}
})

func kindOf(text string) cellKind {
	if !strings.ContainsAny(text, "0123456789") {
		return otherText
	}
	for kind := year; kind <= date; kind++ {
		if cellKinds()[kind].MatchString(text) {
			return kind
		}
	}
	return otherText
}

// looksLikeData reports whether a row is mostly numbers, or has a value where the next row has one
// of the same kind. A year or a date may name a column, but then has other values under it.
func (h *headReader) looksLikeData(row headRow) bool {
	if 2*row.numeric > row.filled {
		return true
	}
	next, found := h.rowBelow(row)
	for i, text := range row.cells {
		kind := kindOf(text)
		if kind != otherText && (!found && kind != year || found && i < len(next.cells) && kindOf(next.cells[i]) == kind) {
			return true
		}
	}
	return false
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
	next, found := h.rowBelow(row)
	return found && len(next.cells) == len(row.cells) && (row.afterBlank || widest == 1 && row.filled > 2 || h.headsData(row))
}

// declaredSeparator reads the line, such as `sep=;`, that some programs write for Excel.
func declaredSeparator(head []byte) (separator byte, length int) {
	line := bytes.Trim(bytes.TrimSuffix(head[:format.LineEnd(head)], []byte{'\r'}), `"`)
	if len(line) != len("sep=;") || !bytes.EqualFold(line[:4], []byte("sep=")) || line[4] >= utf8.RuneSelf || line[4] == 0 {
		return 0, 0
	}
	return line[4], min(format.LineEnd(head)+1, len(head))
}

// A Campbell Scientific logger starts its files with loggerMark. The names are on the
// second line, and the readings begin on the fifth, under their units and methods.
const (
	loggerMark                   = `"TOA5",`
	loggerHeader, loggerReadings = 2, 5
)

// lineStart returns the offset of a line, counted from 1, or -1 if text does not reach it.
func lineStart(text []byte, line int) int {
	start := 0
	for ; line > 1 && start < len(text); line-- {
		start += format.LineEnd(text[start:]) + 1
	}
	if start >= len(text) {
		return -1
	}
	return start
}
