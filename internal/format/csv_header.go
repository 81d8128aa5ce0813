package format

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/record"
)

// newTable reads the header of a CSV stream, and returns its length.
func (r *Reading) newTable(origin *record.Origin, head []byte) (layout, int, error) {
	start := 0
	for start < len(head) && isBlank(head[start:start+lineEnd(head[start:])]) {
		start += lineEnd(head[start:]) + 1
	}
	start = min(start, len(head))
	t := &table{separator: r.separatorByte, nulls: r.nulls}
	if t.separator == 0 {
		t.separator = likelySeparator(head[start:])
	}
	length, problem := rowEnd(head[start:], t.separator)
	header := bytes.TrimSuffix(head[start:start+length], []byte{'\r'})
	switch line := bytes.Count(head[:start], []byte{'\n'}) + 1; {
	case problem != wellQuoted:
		return nil, 0, fmt.Errorf("line %d: the header has a misplaced quote", line)
	case length > record.MaxSize:
		return nil, 0, fmt.Errorf("line %d: the header is over %d MiB", line, record.MaxSize>>20)
	case !utf8.Valid(header) || bytes.IndexByte(header, 0) >= 0:
		return nil, 0, fmt.Errorf("line %d: the header is not UTF-8 text", line)
	}
	var names []string
	for _, c := range splitRow(nil, header, t.separator) {
		names = append(names, strings.TrimSpace(string(c.text(header))))
	}
	t.setColumns(r, columnNames(names, r.schema.Names()))
	withRows := *origin
	t.origin, withRows.Rows = &withRows, t
	return t, min(start+length+1, len(head)), nil
}

// likelySeparator picks the one that splits the header into the most cells.
func likelySeparator(text []byte) byte {
	best, most := byte(','), 0
	for _, separator := range []byte(",;\t|") {
		if end, problem := rowEnd(text, separator); problem == wellQuoted {
			if cells := len(splitRow(nil, text[:end], separator)); cells > most {
				best, most = separator, cells
			}
		}
	}
	return best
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
			t.wanted = append(t.wanted, wantedColumn{i, col.slot, col.kind == "" && t.nulls == nil && t.separator != ';'})
		}
		t.columns = append(t.columns, col)
	}
}
