package parquet

import (
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// Fields past maxColumns go together, as JSON, in the column otherFields.
const (
	maxColumns  = 2000
	otherFields = "_other"
)

// A table is the columns of a file.
type table struct {
	names     []string
	index     map[string]int
	surveys   []survey
	requestOf func(name string) request
	// closed says that no more columns are added, and gathers that the last then takes all other fields.
	closed, gathers bool
	// leftOut lists some of the fields that found no column.
	leftOut []string
}

// own returns the names of the columns that are fields.
func (t *table) own() []string {
	if t.gathers {
		return t.names[:len(t.names)-1]
	}
	return t.names
}

// gather ends the table with a column for all other fields, which any field of that column's name then joins.
func (t *table) gather() {
	if at, taken := t.index[otherFields]; taken {
		t.names, t.surveys = slices.Delete(t.names, at, at+1), slices.Delete(t.surveys, at, at+1)
		delete(t.index, otherFields)
		for i, name := range t.names {
			t.index[name] = i
		}
	}
	t.names, t.surveys = append(t.names, otherFields), append(t.surveys, survey{})
	t.closed, t.gathers = true, true
}

// column returns the index of a name, which it adds if it can, or -1.
func (t *table) column(name string) int {
	i, known := t.index[name]
	switch {
	case known:
		return i
	case t.closed || len(t.names) == maxColumns:
		if len(t.leftOut) < 20 && !slices.Contains(t.leftOut, name) {
			t.leftOut = append(t.leftOut, name)
		}
		return -1
	}
	t.index[name], t.names, t.surveys = len(t.names), append(t.names, name), append(t.surveys, survey{request: t.requestOf(name)})
	return len(t.names) - 1
}

func (t *table) survey(group rowGroup) error {
	splitter := t.newSplitter(func(name []byte) int { return t.column(string(name)) })
	var cells []record.Value
	var buffer, columnBuffer []byte
	for _, p := range group.pieces {
		size := p.size
		if p.isBlock {
			size = p.outlineSize
		}
		stored, err := readStaged(group.file, &buffer, p.offset, size)
		if err == nil && p.isBlock {
			err = t.surveyBlock(stored, func(c *blockColumn) ([]byte, error) {
				return readStaged(group.file, &columnBuffer, p.offset+int64(c.start), int64(c.valuesSize+c.codesSize))
			})
		}
		if err != nil {
			return err
		}
		for !p.isBlock && len(stored) > 0 {
			cells, stored = splitter.split(cells[:0], stored)
			for i := range cells {
				t.surveys[i].add(cells[i])
			}
		}
	}
	return nil
}

// surveyBlock takes all of a block's rows, though some may be another group's.
func (t *table) surveyBlock(outline []byte, read func(*blockColumn) ([]byte, error)) error {
	var b block
	if _, err := b.readOutline(outline); err != nil {
		return err
	}
	for i := range b.columns {
		c := &b.columns[i]
		at := t.column(string(c.name))
		if at < 0 || !t.surveys[at].mayLearnFrom(c) {
			continue
		}
		stored, err := read(c)
		if err != nil {
			return err
		}
		c.borrow(stored)
		c.eachBatch(b.rows, t.surveys[at].addAll)
	}
	return nil
}
