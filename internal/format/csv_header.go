package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// newHeadReader also returns the length of a line that declares the separator.
func (r *Reading) newHeadReader(head []byte) (h *headReader, start int) {
	h = &headReader{text: head, separators: []byte(",;\t|"), known: map[string]bool{}}
	for _, name := range slices.Concat(r.schema.Names(), r.columns.names) {
		h.known[LooseName(name)] = true
	}
	declared, start := declaredSeparator(head)
	if separator := cmp.Or(r.separatorByte, declared); separator != 0 {
		h.separators = []byte{separator}
	}
	return h, start
}

// tableLayout returns the layout of CSV or fixed-width text, and where its rows start.
func (r *Reading) tableLayout(origin *record.Origin, head streamHead) (layout, int, error) {
	if !r.fixed && len(r.rowTypes) == 0 {
		return r.readHeader(origin, head)
	}
	h, start := r.newHeadReader(head.text)
	if r.headerLine > 0 {
		header, err := r.headerStart(head)
		if err != nil {
			return nil, 0, err
		}
		start = min(header+lineEnd(head.text[header:])+1, len(head.text))
	}
	switch {
	case len(r.rowTypes) == 0:
		return r.newTable(origin, r.columns, 0, head.sample(start)), start, nil
	case r.fixed:
		return r.newMixedTable(origin, 0, head.sample(start)), start, nil
	}
	// The first row may be too short to show the separator.
	widest, _ := h.rowAt(start)
	for i, row, more := 0, widest, true; more && i < preambleRows; i++ {
		if row, more = h.rowAt(row.end + 1); more && len(widest.cells) < 2 {
			widest = row
		}
	}
	if head.starved && len(widest.cells) < 2 && len(h.separators) > 1 {
		return nil, 0, component.ErrNotYet
	}
	return r.newMixedTable(origin, cmp.Or(widest.separator, h.separators[0]), head.sample(start)), start, nil
}

// headerStart finds the line that `header` names.
func (r *Reading) headerStart(head streamHead) (int, error) {
	start := lineStart(head.text, r.headerLine)
	switch {
	case head.starved && (start < 0 || bytes.IndexByte(head.text[start:], '\n') < 0):
		return 0, component.ErrNotYet
	case start < 0 && head.ended && isBlank(head.text):
		return len(head.text), nil
	case start < 0:
		return 0, fmt.Errorf("`header` is line %d, but the file is shorter, or that is past its first %d KiB", r.headerLine, headSize>>10)
	}
	return start, nil
}

// readHeader finds the header of a CSV stream, and returns where its rows start.
func (r *Reading) readHeader(origin *record.Origin, head streamHead) (layout, int, error) {
	h, start := r.newHeadReader(head.text)
	if r.headerLine > 0 {
		var err error
		if start, err = r.headerStart(head); err != nil {
			return nil, 0, err
		}
	}
	isLogger := r.headerLine == 0 && bytes.HasPrefix(head.text, []byte(loggerMark))
	if isLogger && head.starved && lineAt(head.text, len(head.text)) < loggerReadings {
		return nil, 0, component.ErrNotYet
	} else if isLogger {
		start = max(lineStart(head.text, loggerHeader), 0)
	}
	row, found := h.rowAt(start)
	names := r.columns.names
	switch {
	case r.headerLine > 0 || isLogger:
	case len(names) > 0:
		if !slices.EqualFunc(row.cells, names, func(a, b string) bool { return LooseName(a) == LooseName(b) }) {
			return r.newTable(origin, r.columns, h.separatorFor(row, len(names)), head.sample(start)), start, nil
		}
	default:
		first := row
		if row = h.header(first); row.start > first.start {
			r.log.Info("the lines above the header were skipped", "file", origin.Source, "header", lineAt(head.text, row.start))
		}
	}
	if head.starved && (!found || row.end == len(head.text) || row.filled == 1 && row.known == 0 && lineAt(head.text, len(head.text)) <= preambleRows) {
		return nil, 0, component.ErrNotYet // it may be a title
	}
	if err := r.checkHeader(h, row, head); found && err != nil {
		return nil, 0, fmt.Errorf("line %d: %w", lineAt(head.text, row.start), err)
	}
	if len(names) == 0 {
		names = row.cells
	}
	end := min(row.end+1, len(head.text))
	for line := loggerHeader + 1; isLogger && line < loggerReadings; line++ {
		end = min(end+lineEnd(head.text[end:])+1, len(head.text))
	}
	if !found {
		names, end = []string{""}, len(head.text)
	}
	t := r.newTable(origin, columnList{names: names}, cmp.Or(row.separator, ','), head.sample(end))
	// A lone column's name could as well be a value.
	if found && row.filled > 1 {
		t.header = string(bytes.TrimSuffix(head.text[row.start:row.end], []byte{'\r'}))
	}
	return t, end, nil
}

// repeatsHeader is true of the row at which another file begins, in files that were joined end to end.
func (t *table) repeatsHeader(row []byte) bool {
	const mark = "\ufeff"
	extra := len(row) - len(t.header)
	return (extra == 0 || extra == len(mark) && string(row[:extra]) == mark) && string(row[extra:]) == t.header
}

func lineAt(text []byte, offset int) int { return bytes.Count(text[:offset], []byte{'\n'}) + 1 }

// separatorFor prefers the separator that gives a row without a header the listed number of cells.
func (h *headReader) separatorFor(row headRow, cells int) byte {
	// The comma comes last, as the likeliest to be part of a cell.
	for _, separator := range slices.Backward(h.separators) {
		if len(h.split(row.start, separator).cells) == cells {
			return separator
		}
	}
	return cmp.Or(row.separator, h.separators[0])
}

func (r *Reading) checkHeader(h *headReader, row headRow, head streamHead) error {
	switch text := head.text[row.start:row.end]; {
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return errors.New("the header is not UTF-8 text; if this is a text file, name its `encoding`, such as windows-1252 or utf-16le")
	case row.problem != wellQuoted:
		return errors.New("the header has a misplaced quote")
	case len(text) > record.MaxSize || len(row.cells) > maxHeaderCells:
		return fmt.Errorf("the header is over %d MiB or %d columns", record.MaxSize>>20, maxHeaderCells)
	case r.headerLine == 0 && row.known == 0 && h.looksLikeData(row):
		return fmt.Errorf("this looks like data, not a header; name the `columns`, or set `header: %d` if it is one", lineAt(head.text, row.start))
	}
	return nil
}

// newTable returns the layout of rows with these columns. sample is the first of them.
func (r *Reading) newTable(origin *record.Origin, list columnList, separator byte, sample []byte) *table {
	t := &table{schema: r.schema, separator: separator, nulls: r.nulls, places: list.places, length: list.length}
	for _, p := range t.places {
		t.lastPlace = max(t.lastPlace, p.to)
	}
	t.setColumns(r, columnNames(list.names, r.schema.Names()))
	if separator == 0 {
		t.byteLength = commonLength(sample)
	} else {
		t.mayTrail = t.allowsTrailing(sample)
	}
	if r.decimal != "" {
		t.setMark(decimalMark(r.decimal[0]))
	} else if separator == ';' || (separator != ',' || len(r.types) > 0) && bytes.IndexByte(sample, ',') >= 0 {
		t.findMarks(sample)
	}
	if r.totals == skipTotals || r.totals == "" && !r.timed && len(t.wanted) > 0 {
		t.totals = cmp.Or(r.totals, rejectTotals)
	}
	t.untyped = len(r.types) == 0 && t.hasDefaultSpellings()
	withRows := *origin
	t.origin, withRows.Rows = &withRows, t
	return t
}

// columnNames makes a header's names distinct, and gives the pipeline's spelling
// to one that differs from it only by letter case, spaces or underscores.
func columnNames(header, wanted []string) []string {
	names, taken := slices.Clone(header), map[string]bool{}
	inHeader := map[string]bool{}
	for _, name := range header {
		inHeader[name] = true
	}
	loose := map[string]string{}
	for _, name := range slices.Backward(wanted) {
		if !inHeader[name] {
			loose[LooseName(name)] = name
		}
	}
	for i, name := range names {
		if spelling, ok := loose[LooseName(name)]; ok && !slices.Contains(wanted, name) && !taken[spelling] {
			name = spelling
		} else if name == "" {
			name = "column" + strconv.Itoa(i+1)
		}
		if taken[name] || name != header[i] && inHeader[name] {
			for name += "_" + strconv.Itoa(i+1); taken[name] || inHeader[name]; {
				name += "_"
			}
		}
		names[i], taken[name] = name, true
	}
	return names
}

// LooseName is what names share if they differ only by letter case, spaces or underscores.
func LooseName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func (t *table) setColumns(r *Reading, names []string) {
	t.columnOf = slices.Repeat([]int{-1}, len(r.schema.Names()))
	for i, name := range names {
		col := column{name: name, slot: slices.Index(r.schema.Names(), name)}
		col.lead = append(record.Text(name).AppendJSON(append(make([]byte, 0, 16), ',')), ':')
		for _, typed := range r.types {
			if typed.Name == name {
				col.kind = typed.Value
			}
		}
		if col.slot >= 0 {
			t.wanted, t.columnOf[col.slot] = append(t.wanted, wantedColumn{i, col.slot}), i
		}
		t.columns = append(t.columns, col)
	}
}
