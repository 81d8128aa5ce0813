package parquet

import (
	"bytes"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// A splitter finds the members of lines by column.
type splitter struct {
	*table
	// find returns a name's column, or -1. It may add one to the table.
	find    func(name []byte) int
	scanner *record.Scanner
	spans   []record.Span
	cells   []record.Value
}

func (t *table) newSplitter(find func(name []byte) int) *splitter {
	return &splitter{table: t, find: find, scanner: record.NewScanner(record.OpenSchema(find), true), spans: make([]record.Span, max(len(t.names), maxColumns))}
}

// split appends the cells of the first of some lines, and returns the other lines.
func (s *splitter) split(cells []record.Value, lines []byte) (_ []record.Value, rest []byte) {
	end := -1
	if !s.gathers {
		clear(s.spans[:len(s.names)])
		end = s.scanner.Object(lines[:len(lines)+record.Padding], s.spans)
	}
	if end < 0 || end == len(lines) || lines[end] != '\n' {
		line, rest, _ := bytes.Cut(lines, []byte{'\n'})
		return append(cells, s.walk(line)...), rest
	}
	return record.AppendScanned(cells, s.spans[:len(s.names)], lines), lines[end+1:]
}

// walk is the slow way, which has no limit on depth, and can gather the members that have no column.
func (s *splitter) walk(line []byte) []record.Value {
	s.cells = append(s.cells[:0], make([]record.Value, len(s.names))...)
	var others [][2]record.Value
	for name, v := range record.JSON(line).Members() {
		switch at := s.find(name.Bytes()); {
		case at >= 0:
			s.cells = append(s.cells, make([]record.Value, len(s.names)-len(s.cells))...)
			s.cells[at] = v
		case s.gathers:
			others = append(others, [2]record.Value{record.TextBytes(name.Bytes()), v})
		}
	}
	if len(others) > 0 {
		s.cells[len(s.cells)-1] = objectOf(others)
	}
	return s.cells
}

// objectOf puts members in order of name, and keeps the last of each, since a block has no more of them.
func objectOf(members [][2]record.Value) record.Value {
	slices.SortStableFunc(members, func(a, b [2]record.Value) int { return bytes.Compare(a[0].Bytes(), b[0].Bytes()) })
	object := []byte{'{'}
	for i, member := range members {
		if i+1 == len(members) || !bytes.Equal(member[0].Bytes(), members[i+1][0].Bytes()) {
			object = record.AppendMember(object, member[0], member[1])
		}
	}
	return record.JSON(append(object, '}'))
}
