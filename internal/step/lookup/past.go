package lookup

import (
	"bytes"
	"fmt"
	"os"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

func (c *config) describeTable(tables *holder) *component.Table {
	columns := map[string]string{}
	for _, p := range c.key {
		columns[p.field.Name()] = p.column
	}
	restore := func(rows []byte) (component.TableVersion, error) { return c.restore(rows) }
	return &component.Table{Source: c.identity(), Columns: columns, Current: tables.current, Renew: tables.renew, Restore: restore}
}

// identity tells the table from others in a journal. A query's name is only its start.
func (c *config) identity() string {
	if c.source.query == "" {
		return c.name
	}
	return fmt.Sprintf("%s (%016x)", c.name, xxh3.HashString(c.source.query))
}

// asPast returns the settings with which rows from a journal are read.
func (c *config) asPast() *config {
	past := *c
	past.file, past.reading, past.mayLackColumns = "", codec.Reading{}, c.defaulted
	return &past
}

// holdPast builds the step from a journal's rows, so that the table itself need not be there any more.
func (c *config) holdPast(rows []byte, schema *record.Schema) (*holder, error) {
	past := c.asPast()
	if err := past.defaultFields(bytes.NewReader(slices.Concat(rows, c.presentRows())), schema); err != nil {
		return nil, err
	}
	c.fields = past.fields
	t, err := c.restore(rows)
	h := new(holder)
	h.table.Store(t)
	return h, err
}

func (c *config) restore(rows []byte) (*table, error) {
	return c.asPast().load(bytes.NewReader(c.withGainedColumns(rows)))
}

// presentRows returns those of a file on this machine, as far as it can be read.
func (c *config) presentRows() (rows []byte) {
	file, err := os.Open(c.file)
	if err != nil {
		return nil
	}
	defer file.Close()
	_ = c.eachRow(file, c.newColumns(), func(r *record.Record) error {
		rows = append(r.AppendPayload(rows), '\n')
		return nil
	})
	return rows
}

// withGainedColumns gives past rows the columns that the table has gained since, as they are now.
func (c *config) withGainedColumns(rows []byte) (completed []byte) {
	gained := slices.DeleteFunc(slices.Clone(c.fields), func(p pair) bool { return bytes.Contains(rows, record.Text(p.column).AppendJSON(nil)) })
	if len(gained) == 0 {
		return rows
	}
	keyOf := func(row record.Value) string {
		key := record.AppendKeyPart(nil, row.Member(c.effective))
		for _, p := range c.key {
			key = record.AppendKeyPart(key, row.Member(p.column))
		}
		return string(key)
	}
	present := map[string]record.Value{}
	for line := range bytes.Lines(c.presentRows()) {
		row := record.JSON(bytes.TrimSpace(line))
		present[keyOf(row)] = row
	}
	for line := range bytes.Lines(rows) {
		line = bytes.TrimSpace(line)
		now := present[keyOf(record.JSON(line))]
		completed = append(completed, line[:len(line)-1]...)
		for _, p := range gained {
			if v := now.Member(p.column); v.Exists() {
				completed = record.AppendMember(completed, record.Text(p.column), v)
			}
		}
		completed = append(completed, "}\n"...)
	}
	return completed
}
