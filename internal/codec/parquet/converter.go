package parquet

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/record"
)

// A converter writes one output's files. Programs that read a folder take its first file's
// types for all, and round what does not fit. So the first values fix a column's type,
// every later file has that column, and a value that does not fit stops the run.
type converter struct {
	writer *writer
	format.ConverterOptions
	// table has the columns, with surveys of the files that are not yet converted.
	table *table
	// fixed holds, by name, the columns that have been written.
	fixed map[string]fixedColumn
	// isSettled says that fixed covers the surveys.
	isSettled bool
}

type fixedColumn struct {
	Column string `json:"column"`
	columnType
	Spelling spelling `json:"spelling,omitzero"`
	// Unused says that it is text only for want of any value.
	Unused bool `json:"unused,omitempty"`
}

type memory struct {
	Columns []fixedColumn `json:"columns"`
	Gathers bool          `json:"gathers,omitempty"`
}

// NewConverter implements format.Stager.
func (w *writer) NewConverter(options format.ConverterOptions) (format.Converter, error) {
	c := &converter{writer: w, ConverterOptions: options, fixed: map[string]fixedColumn{}}
	c.table = c.newTable(w.columns.Names)
	var past memory
	if options.Memory != nil {
		if err := json.Unmarshal(options.Memory, &past); err != nil {
			return nil, fmt.Errorf("the stored types of a Parquet output are damaged: %w", err)
		}
	}
	for _, column := range past.Columns {
		c.fixed[column.Column] = column
		if !c.table.closed {
			c.table.column(column.Column)
		}
	}
	if past.Gathers && !c.table.closed {
		c.table.gather()
	}
	return c, nil
}

func (c *converter) Memory() []byte {
	m := memory{Gathers: c.table.gathers}
	for _, name := range c.table.own() {
		if column, ok := c.fixed[name]; ok {
			m.Columns = append(m.Columns, column)
		}
	}
	text, _ := json.Marshal(m) // it holds only text and numbers
	return text
}

func (c *converter) newTable(names []string) *table {
	w := c.writer
	t := &table{index: map[string]int{}, requestOf: func(name string) request {
		r := request{isKey: w.schema.IsKey(name), times: &w.times}
		for _, column := range w.types {
			if column.Name == name {
				r.asked = column.Value
			}
		}
		return r
	}}
	for _, name := range names {
		t.column(name)
	}
	t.closed = len(names) > 0
	return t
}

func (c *converter) Survey(staged *io.SectionReader) error {
	groups, err := cutGroups(staged)
	if err != nil {
		return err
	}
	t := c.table
	c.isSettled = false
	if err := c.surveyGroups(groups); err != nil {
		return err
	}
	if len(t.leftOut) > 0 && !t.closed {
		// The groups may not have kept the same columns, so they are surveyed again.
		t.gather()
		return c.surveyGroups(groups)
	}
	for _, name := range t.leftOut {
		if !t.gathers {
			c.Warn("the field %s is not among the Parquet output's `columns`, so it was left out", name)
		}
	}
	return nil
}

func (c *converter) surveyGroups(groups []rowGroup) error {
	var only []string
	if c.table.closed {
		only = c.table.own()
	}
	parts := make([]*table, len(groups))
	err := inParallel(len(groups), func(i int) error {
		parts[i] = c.newTable(only)
		return parts[i].survey(groups[i])
	})
	if err != nil {
		return err
	}
	for _, part := range parts {
		for i, name := range slices.Concat(part.names, part.leftOut) {
			if at := c.table.column(name); at >= 0 && i < len(part.names) {
				c.table.surveys[at].merge(&part.surveys[i])
			}
		}
	}
	return nil
}

// settle gives each column its type, or explains why the values cannot have the one that it has had.
func (c *converter) settle() error {
	t := c.table
	for i, name := range t.own() {
		s, past := &t.surveys[i], c.fixed[name]
		s.spelling = s.spelling.merged(past.Spelling)
		now := fixedColumn{name, past.columnType, s.spelling, s.valueKinds() == 0 && s.asked == "" && (past.Unused || past.Name == "")}
		chosen := s.choose(c.Several)
		switch {
		case past.Name == "" || s.asked != "" && s.asked != past.Name:
			now.columnType = chosen
			if err := c.checkChoice(name, s, chosen); err != nil {
				return err
			}
		case past.Name == textType && chosen.Name == jsonType:
			now.columnType = chosen // both are stored as text
		case !s.fits(past.columnType), past.Unused && chosen.Name != textType:
			return misfitError(name, s, past)
		}
		c.fixed[name], *s = now, survey{request: s.request}
	}
	c.isSettled = true
	return nil
}

// checkChoice refuses, for files that are read together, to fall back on text.
func (c *converter) checkChoice(name string, s *survey, chosen columnType) error {
	areLong := s.valueKinds() == 1<<record.KindNumber && chosen.Name == textType && s.asked == "" && !s.isKey
	switch {
	case !c.Several:
	case areLong:
		return fmt.Errorf("the numbers in %s have too many digits for a decimal; set `types: {%[1]s: double}`, or `types: {%[1]s: text}`", name)
	case s.asked != "" && s.asked != chosen.Name:
		return fmt.Errorf("%s has a value that is no %s; correct it with a `set` step, or set `types: {%[1]s: %[3]s}`", name, s.asked, s.advice(columnType{Name: decimalType}))
	}
	return nil
}

func misfitError(name string, s *survey, past fixedColumn) error {
	was := "is " + past.String()
	if past.Unused {
		was = "had no values, and so is text,"
	}
	return fmt.Errorf("%s %s in the output's earlier files, and now has a value that is not; read together, they would give a wrong result. "+
		"Set `types: {%[1]s: %[3]s}`, and move the earlier files to a folder of their own", name, was, s.advice(past.columnType))
}

func (c *converter) Convert(to io.Writer, staged *io.SectionReader) error {
	if !c.isSettled {
		if err := c.settle(); err != nil {
			return err
		}
	}
	groups, err := cutGroups(staged)
	if err != nil {
		return err
	}
	t := c.table
	if len(t.names) == 0 {
		t = c.newTable([]string{"column1"}) // readers want at least one
	}
	types := make([]columnType, len(t.names))
	for i, name := range t.names {
		types[i] = c.fixed[name].columnType
	}
	if t.gathers {
		types[len(types)-1] = columnType{Name: jsonType}
	}
	return t.writeFile(to, groups, types, c.Compression)
}
