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
	return group.each(func(lines []byte) {
		for len(lines) > 0 {
			cells, lines = splitter.split(cells[:0], lines)
			for i := range cells {
				t.surveys[i].add(cells[i])
			}
		}
	}, t.surveyBlock)
}

func (t *table) surveyBlock(b *block) {
	for _, c := range b.columns {
		at := t.column(string(c.name))
		if at < 0 {
			continue
		}
		if s := &t.surveys[at]; s.mayLearnFrom(&c) {
			c.eachBatch(b.rows, s.addAll)
		}
	}
}
