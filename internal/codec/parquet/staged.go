package parquet

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// eachBlock gives take a group's text, in whole lines. Each block has the padding that a scanner needs after it.
func eachBlock(group *io.SectionReader, take func(block []byte) error) error {
	const usualSize = 128 << 10
	var buf []byte
	for at, size := int64(0), int64(usualSize); at < group.Size(); {
		n := min(size, group.Size()-at)
		buf = slices.Grow(buf[:0], int(n)+record.Padding)[:n]
		if read, err := group.ReadAt(buf, at); read < len(buf) {
			return errors.Join(io.ErrUnexpectedEOF, err)
		}
		if at+n < group.Size() {
			buf = buf[:bytes.LastIndexByte(buf, '\n')+1]
		}
		if len(buf) == 0 {
			size *= 2
			continue
		}
		if err := take(record.Pad(buf)[:len(buf)]); err != nil {
			return err
		}
		at, size = at+int64(len(buf)), usualSize
	}
	return nil
}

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

// split appends the cells of a block's first line, and returns the other lines.
func (s *splitter) split(cells []record.Value, block []byte) (_ []record.Value, rest []byte) {
	end := -1
	if !s.gathers {
		clear(s.spans[:len(s.names)])
		end = s.scanner.Object(block[:len(block)+record.Padding], s.spans)
	}
	if end < 0 || end == len(block) || block[end] != '\n' {
		line, rest, _ := bytes.Cut(block, []byte{'\n'})
		return append(cells, s.walk(line)...), rest
	}
	return record.AppendScanned(cells, s.spans[:len(s.names)], block), block[end+1:]
}

// walk is the slow way, which has no limit on depth, and can gather the members that have no column.
func (s *splitter) walk(line []byte) []record.Value {
	s.cells = append(s.cells[:0], make([]record.Value, len(s.names))...)
	others := []byte{'{'}
	for name, v := range record.JSON(line).Members() {
		switch at := s.find(name.Bytes()); {
		case at >= 0:
			s.cells = append(s.cells, make([]record.Value, len(s.names)-len(s.cells))...)
			s.cells[at] = v
		case s.gathers:
			others = record.AppendMember(others, name, v)
		}
	}
	if len(others) > 1 {
		s.cells[len(s.cells)-1] = record.JSON(append(others, '}'))
	}
	return s.cells
}

// groupSize is the length of text that makes a row group, which is built in memory.
const groupSize = 16 << 20

func cutGroups(text *io.SectionReader) (groups []*io.SectionReader, err error) {
	size := text.Size()
	buf := make([]byte, 4<<10)
	var end int64
	for start := int64(0); start < size; start = end {
		for end = min(start+groupSize, size); end < size; {
			n, err := text.ReadAt(buf[:min(int64(len(buf)), size-end)], end)
			if n == 0 {
				return nil, err
			}
			if i := bytes.IndexByte(buf[:n], '\n'); i >= 0 {
				end += int64(i) + 1
				break
			}
			end += int64(n)
		}
		groups = append(groups, io.NewSectionReader(text, start, end-start))
	}
	return groups, nil
}
