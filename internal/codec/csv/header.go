package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// newHeadReader also returns the length of a line that declares the separator.
func (r *Tables) newHeadReader(head []byte) (h *headReader, start int) {
	h = &headReader{text: head, separators: []byte(",;\t|"), known: map[string]bool{}}
	for _, name := range slices.Concat(r.schema.Names(), r.columns.Names) {
		h.known[format.LooseName(name)] = true
	}
	declared, start := declaredSeparator(head)
	if separator := cmp.Or(r.separatorByte, declared); separator != 0 {
		h.separators = []byte{separator}
	}
	return h, start
}

// A framing is a table, or several that are mixed.
type framing interface {
	format.Framing
	// overhead is how much longer a row may be as JSON.
	overhead() int
}

// Layout returns that of the rows that start with head.
func (r *Tables) Layout(origin *record.Origin, head format.Head) (format.Layout, error) {
	rows, start, err := r.findRows(origin, head)
	if err != nil {
		return format.Layout{}, err
	}
	return format.Layout{Framing: rows, Header: start, Overhead: rows.overhead()}, nil
}

// findRows returns the framing of CSV or fixed-width text, and where its rows start.
func (r *Tables) findRows(origin *record.Origin, head format.Head) (framing, int, error) {
	if !r.fixed && len(r.rowTypes) == 0 {
		return r.readHeader(origin, head)
	}
	h, start := r.newHeadReader(head.Text)
	if r.headerLine > 0 {
		header, err := r.headerStart(head)
		if err != nil {
			return nil, 0, err
		}
		start = min(header+format.LineEnd(head.Text[header:])+1, len(head.Text))
	}
	switch {
	case len(r.rowTypes) == 0:
		return r.newTable(origin, r.columns, 0, head.Sample(start)), start, nil
	case r.fixed:
		return r.newMixedTable(origin, 0, head.Sample(start)), start, nil
	}
	// The first row may be too short to show the separator.
	widest, _ := h.rowAt(start)
	for i, row, more := 0, widest, true; more && i < preambleRows; i++ {
		if row, more = h.rowAt(row.end + 1); more && len(widest.cells) < 2 {
			widest = row
		}
	}
	if head.Starved && len(widest.cells) < 2 && len(h.separators) > 1 {
		return nil, 0, component.ErrNotYet
	}
	return r.newMixedTable(origin, cmp.Or(widest.separator, h.separators[0]), head.Sample(start)), start, nil
}

// headerStart finds the line that `header` names.
func (r *Tables) headerStart(head format.Head) (int, error) {
	start := lineStart(head.Text, r.headerLine)
	switch {
	case head.Starved && (start < 0 || bytes.IndexByte(head.Text[start:], '\n') < 0):
		return 0, component.ErrNotYet
	case start < 0 && head.Ended && format.IsBlank(head.Text):
		return len(head.Text), nil
	case start < 0:
		return 0, fmt.Errorf("`header` is line %d, but the file is shorter, or that is past its first %d KiB", r.headerLine, format.HeadSize>>10)
	}
	return start, nil
}

// readHeader finds the header of a CSV stream, and returns where its rows start.
func (r *Tables) readHeader(origin *record.Origin, head format.Head) (framing, int, error) {
	h, start := r.newHeadReader(head.Text)
	if r.headerLine > 0 {
		var err error
		if start, err = r.headerStart(head); err != nil {
			return nil, 0, err
		}
	}
	isLogger := r.headerLine == 0 && bytes.HasPrefix(head.Text, []byte(loggerMark))
	if isLogger && head.Starved && lineAt(head.Text, len(head.Text)) < loggerReadings {
		return nil, 0, component.ErrNotYet
	} else if isLogger {
		start = max(lineStart(head.Text, loggerHeader), 0)
	}
	row, found := h.rowAt(start)
	names := r.columns.Names
	switch {
	case r.headerLine > 0 || isLogger:
	case len(names) > 0:
		if !slices.EqualFunc(row.cells, names, func(a, b string) bool { return format.LooseName(a) == format.LooseName(b) }) {
			return r.newTable(origin, r.columns, h.separatorFor(row, len(names)), head.Sample(start)), start, nil
		}
	default:
		first := row
		if row = h.header(first); row.start > first.start {
			r.setup.Log.Info("the lines above the header were skipped", "file", origin.Source, "header", lineAt(head.Text, row.start))
		}
	}
	if head.Starved && (!found || row.end == len(head.Text) || row.filled == 1 && row.known == 0 && lineAt(head.Text, len(head.Text)) <= preambleRows) {
		return nil, 0, component.ErrNotYet // it may be a title
	}
	if err := r.checkHeader(h, row, head); found && err != nil {
		return nil, 0, fmt.Errorf("line %d: %w", lineAt(head.Text, row.start), err)
	}
	if len(names) == 0 {
		names = row.cells
	}
	end := min(row.end+1, len(head.Text))
	for line := loggerHeader + 1; isLogger && line < loggerReadings; line++ {
		end = min(end+format.LineEnd(head.Text[end:])+1, len(head.Text))
	}
	if !found {
		names, end = []string{""}, len(head.Text)
	}
	t := r.newTable(origin, format.Columns{Names: names}, cmp.Or(row.separator, ','), head.Sample(end))
	// A lone column's name could as well be a value.
	if found && row.filled > 1 {
		t.header = string(bytes.TrimSuffix(head.Text[row.start:row.end], []byte{'\r'}))
	}
	return t, end, nil
}

// repeatsHeader is true of the row at which another file begins, in files that were joined end to end.
func (t *table) repeatsHeader(row []byte) bool {
	const mark = format.ByteOrderMark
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

// ErrNoHeader refuses a file whose first row would otherwise be lost.
var ErrNoHeader = errors.New("this looks like data, not a header")

func (r *Tables) checkHeader(h *headReader, row headRow, head format.Head) error {
	switch text := head.Text[row.start:row.end]; {
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return errors.New("the header is not UTF-8 text; if this is a text file, name its `encoding`, such as windows-1252 or utf-16le")
	case row.problem != wellQuoted:
		return errors.New("the header has a misplaced quote")
	case len(text) > record.MaxSize || len(row.cells) > maxHeaderCells:
		return fmt.Errorf("the header is over %d MiB or %d columns", record.MaxSize>>20, maxHeaderCells)
	case r.headerLine == 0 && row.known == 0 && h.looksLikeData(row):
		return fmt.Errorf("%w; name the `columns`, or set `header: %d` if it is one", ErrNoHeader, lineAt(head.Text, row.start))
	}
	return nil
}

// mayShowMarks is a quick test. Between commas, a mark matters only to a column with a type, or beside a comma in quotes.
func (r *Tables) mayShowMarks(rows []byte, separator byte) bool {
	return bytes.IndexByte(rows, ',') >= 0 && (separator != ',' || len(r.types) > 0 || bytes.IndexByte(rows, '"') >= 0)
}

// newTable returns the layout of rows with these columns. sample is the first of them.
func (r *Tables) newTable(origin *record.Origin, list format.Columns, separator byte, sample []byte) *table {
	t := &table{schema: r.schema, separator: separator, nulls: r.nulls, places: list.Places, length: list.Length}
	for _, p := range t.places {
		t.lastPlace = max(t.lastPlace, p.To)
	}
	t.setColumns(r, columnNames(list.Names, r.schema.Names()))
	if separator == 0 {
		t.byteLength = commonLength(sample)
	} else {
		t.mayTrail = t.allowsTrailing(sample)
	}
	if r.decimal != "" {
		t.setMark(decimalMark(r.decimal[0]))
	} else if separator == ';' || r.mayShowMarks(sample, separator) {
		t.findMarks(sample)
	}
	if r.totals == skipTotals || r.totals == "" && len(t.wanted) > 0 && (r.setup.Timing.Field == nil || mentionsSubtotals(sample)) {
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
			loose[format.LooseName(name)] = name
		}
	}
	for i, name := range names {
		if spelling, ok := loose[format.LooseName(name)]; ok && !slices.Contains(wanted, name) && !taken[spelling] {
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

func (t *table) setColumns(r *Tables, names []string) {
	t.layout = record.NewTable(r.schema, names, t)
	for i, name := range names {
		col := column{name: name, slot: r.schema.SlotOf(name)}
		col.lead = append(append(make([]byte, 0, 16), ','), record.NameOf(name)...)
		for _, typed := range r.types {
			if typed.Name == name {
				col.kind = typed.Value
			}
		}
		if col.slot >= 0 {
			t.wanted = append(t.wanted, wantedColumn{i, col.slot})
		}
		t.columns = append(t.columns, col)
	}
}
