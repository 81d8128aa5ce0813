package csv

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/weir-stream/weir/internal/record"
)

// maxColumns bounds the columns that records can add to a CSV output.
const maxColumns = 2000

// A header is a CSV output's columns. They change only in a writer's turn.
type header struct {
	columns atomic.Pointer[columns]
	// exact says that the user listed the columns.
	exact, rewritable bool
	warn              func(string, ...any)
	isWritten         bool
	written           int
}

// columns are never changed, only replaced.
type columns struct {
	names []string
	index map[string]int
}

// leftOut is the index of a field that the user's columns do not list.
const leftOut = -1

func newHeader(listed []string, rewritable bool, warn func(string, ...any)) *header {
	h := &header{exact: len(listed) > 0, rewritable: rewritable, warn: warn}
	h.columns.Store(&columns{index: map[string]int{}})
	h.add(listed, false)
	return h
}

func (h *header) current() *columns { return h.columns.Load() }

func (h *header) add(names []string, omit bool) {
	c := &columns{slices.Clone(h.current().names), maps.Clone(h.current().index)}
	for _, name := range names {
		if _, known := c.index[name]; known {
			continue
		}
		c.index[name] = leftOut
		if !omit {
			c.index[name], c.names = len(c.names), append(c.names, name)
		}
	}
	h.columns.Store(c)
}

func (h *header) resume(written []string) error {
	if len(written) == 0 {
		return nil
	}
	if listed := h.current().names; !h.exact {
		h.add(written, false)
	} else if len(listed) < len(written) || !slices.Equal(listed[:len(written)], written) {
		return fmt.Errorf("it has the columns %q, and `columns` may only add to those", written)
	}
	h.isWritten, h.written = true, len(written)
	return nil
}

// admit deals with a record's fields that have no column.
func (h *header) admit(unknown []string) *record.Fault {
	switch known := h.current(); {
	case len(unknown) == 0:
	case h.exact:
		for _, name := range unknown {
			h.warn("the field %s is not among the CSV output's `columns`, so it was left out", name)
		}
		if len(known.index) < maxColumns {
			h.add(unknown, true)
		}
	case len(known.names)+len(unknown) > maxColumns:
		return record.Faultf(record.TooLarge, "the CSV output would have over %d columns; use `keep`, or write JSON Lines", maxColumns)
	case len(known.names) > 0 && !h.rewritable:
		return record.Faultf(record.BadValue, "the CSV header has been written without the field %s; list every field in `columns`, or write to a file", unknown[0])
	default:
		h.add(unknown, false)
	}
	return nil
}

func (s *file) Columns() []string { return s.header.current().names[:s.header.written] }

func (s *file) Continue(columns []string) error { return s.header.resume(columns) }

func (s *file) AppendEmpty(dst []byte) []byte {
	if !s.header.exact {
		return dst
	}
	return s.AppendHeader(dst)
}

func (s *file) Outgrown() bool {
	return s.header.isWritten && s.header.written < len(s.header.current().names)
}

func (s *file) Widen(text io.Reader, write func([]byte) error) error {
	old, out := bufio.NewReaderSize(text, 64<<10), s.AppendHeader(nil)
	width := s.header.written
	inHeader, inQuotes, cells := s.columnNames, false, 1
	for {
		c, err := old.ReadByte()
		if errors.Is(err, io.EOF) {
			return write(out)
		} else if err != nil {
			return err
		}
		endsRow := c == '\n' && !inQuotes
		switch {
		case c == '"':
			inQuotes = !inQuotes
		case c == s.separatorByte && !inQuotes:
			cells++
		case endsRow && !inHeader:
			for ; cells < width; cells++ {
				out = append(out, s.separatorByte)
			}
		}
		if !inHeader {
			out = append(out, c)
		}
		if endsRow {
			inHeader, cells = false, 1
		}
		if len(out) >= 256<<10 {
			if err := write(out); err != nil {
				return err
			}
			out = out[:0]
		}
	}
}
