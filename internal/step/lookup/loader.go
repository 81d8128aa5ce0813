package lookup

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// columns are the table's side of the settings.
type columns struct {
	schema *record.Schema
	fields map[string]*record.Field
}

// messageKey is the column in which a topic can give its messages' keys.
const messageKey = "$key"

func (c *config) newColumns() columns {
	cols := columns{record.NewSchema(), map[string]*record.Field{}}
	for _, name := range c.columns() {
		if name == messageKey {
			cols.fields[name] = cols.schema.Literal(name)
			continue
		}
		cols.fields[name], _ = cols.schema.Field(name) // only an empty name is an error
	}
	return cols
}

func (c columns) of(list pairs) (fields []*record.Field) {
	for _, p := range list {
		fields = append(fields, c.fields[p.column])
	}
	return fields
}

func (c *config) eachRow(content io.ReadSeeker, cols columns, take func(*record.Record) error) error {
	reading := c.reading
	if err := reading.Prepare(&component.Build{Schema: cols.schema, At: c.source.at}); err != nil {
		return err
	}
	return reading.ReadAll(content, cmp.Or(c.file, "rows.jsonl"), func(r *record.Record) error {
		var err error = r.Fault
		if r.Fault == nil {
			err = take(r)
		}
		if err != nil {
			return fmt.Errorf("%s: %s", c.nameRows(content, r.Line), err.Error())
		}
		return nil
	})
}

// nameRows says which rows are on some lines. Those of a query or a topic are shown, since the user has no lines to look at.
func (c *config) nameRows(content io.ReadSeeker, lines ...int64) string {
	noun, names := "line", make([]string, len(lines))
	for i, line := range lines {
		names[i] = fmt.Sprint(line)
	}
	if c.file == "" {
		_, _ = content.Seek(0, io.SeekStart) // it is in memory
		text, _ := io.ReadAll(content)
		rows := bytes.Split(text, []byte{'\n'})
		noun = "the row"
		for i, line := range lines {
			names[i] = fmt.Sprintf("%.200s", rows[line-1])
		}
	}
	if len(lines) > 1 {
		noun += "s"
	}
	return noun + " " + strings.Join(names, " and ")
}

// A loader builds a table.
type loader struct {
	*config
	table
	cols columns
	// keyColumns and valueColumns match the settings' key and fields.
	keyColumns, valueColumns []*record.Field

	// A table with times has rows, and one without has the line of each key.
	rows  []row
	lines []int64
	// clash is the lines of the first two rows that contradict each other.
	clash []int64

	values  record.Packed
	encoded []byte
	// header is the names in the first row, for messages.
	header []string
}

func (c *config) load(content io.ReadSeeker) (*table, error) {
	l := &loader{config: c, cols: c.newColumns()}
	l.keyColumns, l.valueColumns = l.cols.of(c.key), l.cols.of(c.fields)
	l.grow()
	if err := c.eachRow(content, l.cols, l.add); err != nil {
		return nil, err
	}
	if absent := record.NeverFound(l.cols.schema.Fields()); len(absent) > 0 && !c.mayLackColumns {
		return nil, fmt.Errorf("it has no column %q%s", absent[0].Name(), component.Suggest(absent[0].Name(), l.header))
	}
	// A file with no rows has most likely been cut short, but a topic's last key may be removed.
	if l.header == nil && c.file != "" {
		return nil, errors.New("it has no rows")
	}
	slices.Sort(l.lengths)
	slices.Reverse(l.lengths)
	l.sortRows()
	if l.clash != nil {
		return nil, l.explainClash(content)
	}
	return new(l.table), nil
}

func (l *loader) add(r *record.Record) (err error) {
	if l.header == nil {
		l.header = []string{}
		for name := range record.JSON(r.AppendPayload(nil)).Members() {
			l.header = append(l.header, name.String())
		}
	}
	if l.journaled {
		l.text = append(r.AppendPayload(l.text), '\n')
	}
	l.values = l.values[:0]
	for _, column := range l.valueColumns {
		l.values = l.values.Append(column.Get(r))
	}
	added := row{line: r.Line}
	if added.from, err = l.timeOf(r, l.effective, record.BeginningOfTime); err != nil {
		return err
	}
	if added.until, err = l.timeOf(r, l.until, record.EndOfTime); err != nil {
		return err
	}
	key, fixed := l.encoded[:0], 0
	for i, column := range l.keyColumns {
		v, last := column.Get(r), i == len(l.key)-1
		switch fixed = len(key); {
		case v.IsNil() && (!last || !l.byPrefix):
			return nil // no record can match it
		case !last:
			key = record.AppendKeyPart(key, v)
		case !v.IsNil():
			key = append(key, v.Bytes()...)
		}
	}
	l.encoded = key
	if l.byPrefix && !slices.Contains(l.lengths, len(key)-fixed) {
		l.lengths = append(l.lengths, len(key)-fixed)
	}
	number, first, isNew := l.table.add(key)
	switch {
	case l.hasTimes():
		added.key, added.values = number, l.addValues(l.values)
		l.rows = append(l.rows, added)
	case isNew:
		l.addValues(l.values)
		l.lines = append(l.lines, r.Line)
	case l.clash == nil && !sameValues(l.table.values(first), l.values):
		l.clash = []int64{l.lines[number], r.Line}
	}
	return nil
}

func (l *loader) timeOf(r *record.Record, column string, empty record.Time) (record.Time, error) {
	if column == "" {
		return empty, nil
	}
	v := l.cols.fields[column].Get(r)
	switch text := string(v.Bytes()); {
	case v.IsNil() || text == "":
		return empty, nil
	case text == "-infinity":
		return record.BeginningOfTime, nil
	case text == "infinity":
		return record.EndOfTime, nil
	}
	format := l.format
	format.Layout = cmp.Or(string(l.layout), format.Layout)
	t, err := format.Parse(v)
	if err != nil && l.layout == "" {
		format.Layout = ""
		t, err = format.Parse(v)
	}
	if err != nil {
		return 0, record.Within(column, err)
	}
	return t, nil
}

func sameValues(these, those record.Packed) bool {
	for len(these) > 0 {
		var v, w record.Value
		v, these = these.Next()
		if w, those = those.Next(); v.Kind() != w.Kind() || !bytes.Equal(v.Bytes(), w.Bytes()) {
			return false
		}
	}
	return true
}

// sortRows makes the histories.
func (l *loader) sortRows() {
	rows := l.rows
	slices.SortFunc(rows, func(a, b row) int {
		if a.key != b.key {
			return a.key - b.key
		}
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.values, b.values))
	})
	first := 0
	for i, a := range rows {
		if i+1 == len(rows) || rows[i+1].key != a.key {
			l.histories, first = append(l.histories, rows[first:i+1]), i+1
		} else if b := rows[i+1]; a.from == b.from && (l.clash == nil || b.line < l.clash[1]) &&
			(a.until != b.until || !sameValues(l.table.values(a.values), l.table.values(b.values))) {
			l.clash = []int64{a.line, b.line}
		}
	}
}

func (l *loader) explainClash(content io.ReadSeeker) error {
	var same []string
	for _, p := range l.key {
		same = append(same, p.column)
	}
	advice := "remove one, or name the column that dates them in `effective`"
	if l.effective != "" {
		same, advice = append(same, l.effective), "remove one"
	}
	return fmt.Errorf("%s have the same %s but other values; %s", l.nameRows(content, l.clash...), strings.Join(same, " and "), advice)
}
