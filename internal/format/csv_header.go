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
		h.known[looseName(name)] = true
	}
	declared, start := declaredSeparator(head)
	if separator := cmp.Or(r.separatorByte, declared); separator != 0 {
		h.separators = []byte{separator}
	}
	return h, start
}

// readHeader finds the header of a CSV stream, and returns where its rows start.
func (r *Reading) readHeader(origin *record.Origin, head streamHead) (layout, int, error) {
	h, start := r.newHeadReader(head.text)
	if r.headerLine > 0 {
		if start = lineStart(head.text, r.headerLine); start < 0 && head.starved {
			return nil, 0, component.ErrNotYet
		} else if start < 0 {
			return nil, 0, fmt.Errorf("`header` is line %d, which is not within the first %d KiB", r.headerLine, headSize>>10)
		}
	}
	row, found := h.rowAt(start)
	names := r.columns.names
	switch {
	case r.headerLine > 0:
	case len(names) > 0:
		if !slices.EqualFunc(row.cells, names, func(a, b string) bool { return looseName(a) == looseName(b) }) {
			return r.newTable(origin, r.columns, h.separatorFor(row, len(names)), head.text[start:]), start, nil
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
	if err := r.checkHeader(row, head); found && err != nil {
		return nil, 0, fmt.Errorf("line %d: %w", lineAt(head.text, row.start), err)
	}
	if len(names) == 0 {
		names = row.cells
	}
	end := min(row.end+1, len(head.text))
	if !found {
		names, end = []string{""}, len(head.text)
	}
	return r.newTable(origin, columnList{names: names}, cmp.Or(row.separator, ','), head.text[end:]), end, nil
}

func lineAt(text []byte, offset int) int { return bytes.Count(text[:offset], []byte{'\n'}) + 1 }

// separatorFor prefers the separator that gives a row without a header the listed number of cells.
func (h *headReader) separatorFor(row headRow, cells int) byte {
	for _, separator := range h.separators {
		if len(h.split(row.start, separator).cells) == cells {
			return separator
		}
	}
	return cmp.Or(row.separator, h.separators[0])
}

func (r *Reading) checkHeader(row headRow, head streamHead) error {
	switch text := head.text[row.start:row.end]; {
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return errors.New("the header is not UTF-8 text; if this is a text file, name its `encoding`, such as windows-1252 or utf-16le")
	case row.problem != wellQuoted:
		return errors.New("the header has a misplaced quote")
	case len(text) > record.MaxSize || len(row.cells) > maxHeaderCells:
		return fmt.Errorf("the header is over %d MiB or %d columns", record.MaxSize>>20, maxHeaderCells)
	case r.headerLine == 0 && row.known == 0 && 2*row.numeric > row.filled:
		return fmt.Errorf("this looks like data, not a header; name the `columns`, or set `header: %d` if it is one", lineAt(head.text, row.start))
	}
	return nil
}

// newTable returns the layout of rows with these columns. sample is the first of them.
func (r *Reading) newTable(origin *record.Origin, list columnList, separator byte, _ []byte) *table {
	t := &table{separator: separator, nulls: r.nulls}
	t.setColumns(r, columnNames(list.names, r.schema.Names()))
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
			loose[looseName(name)] = name
		}
	}
	for i, name := range names {
		if spelling, ok := loose[looseName(name)]; ok && !slices.Contains(wanted, name) && !taken[spelling] {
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

func looseName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func (t *table) setColumns(r *Reading, names []string) {
	t.untyped = len(r.types) == 0 && t.nulls == nil && t.separator != ';'
	for i, name := range names {
		col := column{name: name, slot: slices.Index(r.schema.Names(), name)}
		col.lead = append(record.Text(name).AppendJSON([]byte{','}), ':')
		if i == 0 {
			col.lead[0] = '{'
		}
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
