package journal

import (
	"bytes"
	"encoding/json"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/record"
)

// A TableName tells one step's table from the others.
type TableName struct {
	Step   string `json:"step"`
	Source string `json:"source"`
}

// A Table is a table's rows, or a change to those that came before.
type Table struct {
	TableName
	// Columns has the column that each of the step's key fields is matched with.
	Columns map[string]string `json:"columns,omitempty"`
	// Changes says that the table had other rows before, which stay unless they are in Removed.
	Changes bool `json:"changes,omitempty"`
	// Rows and Removed are JSON Lines.
	Rows    []byte `json:"-"`
	Removed []byte `json:"-"`
}

func (t *Table) content() Content {
	about, _ := json.Marshal(t) // it holds only text
	return Content{head: append(record.AppendBytes(nil, about), t.Removed...), lines: t.Rows}
}

// Table returns what an item of that kind holds.
func (it *Item) Table() (*Table, error) {
	if err := it.unpack(); err != nil {
		return nil, err
	}
	head, t := record.NewReader(it.content.head), new(Table)
	if err := json.Unmarshal(head.Bytes(), t); err != nil {
		return nil, errDamaged("a table", err)
	}
	t.Removed, t.Rows = bytes.Clone(head.Rest()), bytes.Clone(it.content.lines)
	return t, nil
}

// After returns the table's rows, given those that it had.
func (t *Table) After(earlier []byte) []byte {
	if !t.Changes {
		return t.Rows
	}
	return append(without(earlier, t.Removed), t.Rows...)
}

// since returns the table as a change to earlier rows, if that is much smaller.
func (t *Table) since(earlier []byte) *Table {
	change := *t
	change.Changes, change.Rows, change.Removed = true, without(t.Rows, earlier), without(earlier, t.Rows)
	if len(change.Rows)+len(change.Removed) > len(t.Rows)/2 {
		return t
	}
	return &change
}

// without returns the lines that are not among some others.
func without(lines, others []byte) (rest []byte) {
	isOther := map[xxh3.Uint128]bool{}
	for line := range bytes.Lines(others) {
		isOther[xxh3.Hash128(line)] = true
	}
	for line := range bytes.Lines(lines) {
		if !isOther[xxh3.Hash128(line)] {
			rest = append(rest, line...)
		}
	}
	return rest
}
