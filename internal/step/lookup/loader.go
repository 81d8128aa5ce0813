package lookup

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A table is never changed once it is loaded.
type table struct {
	// rows holds each key's rows, earliest first.
	rows map[string][]row
	// lengths are those of the keys' last parts, longest first.
	lengths []int
}

type row struct {
	from, until record.Time
	line        int64
	values      []record.Value
}

func (t *table) inForce(key []byte, at record.Time) ([]record.Value, bool) {
	rows := t.rows[string(key)]
	// A row that has ended gives way to an earlier one that has not.
	for i := sort.Search(len(rows), func(i int) bool { return rows[i].from > at }) - 1; i >= 0; i-- {
		if at < rows[i].until {
			return rows[i].values, true
		}
	}
	return nil, false
}

// columns are the table's side of the settings.
type columns struct {
	schema *record.Schema
	fields map[string]*record.Field
}

func (c *config) newColumns() columns {
	cols := columns{record.NewSchema(), map[string]*record.Field{}}
	for _, name := range c.columns() {
		cols.fields[name], _ = cols.schema.Field(name) // only an empty name is an error
	}
	return cols
}

func (c *config) eachRow(cols columns, take func(*record.Record) error) error {
	reading := c.reading
	if err := reading.Prepare(&component.Build{Schema: cols.schema, At: c.path.At}); err != nil {
		return err
	}
	return reading.ReadFile(c.file, func(r *record.Record) error {
		var err error = r.Fault
		if r.Fault == nil {
			err = take(r)
		}
		if err != nil {
			return fmt.Errorf("line %d: %s", r.Line, err.Error())
		}
		return nil
	})
}

// A loader builds a table.
type loader struct {
	*config
	table
	cols columns
	// text and values are the blocks from which rows take their memory.
	text    []byte
	values  []record.Value
	encoded []byte
	// header is the names in the first row, for messages.
	header []string
}

func (c *config) load() (*table, error) {
	l := &loader{config: c, table: table{rows: map[string][]row{}}, cols: c.newColumns()}
	if err := c.eachRow(l.cols, l.add); err != nil {
		return nil, err
	}
	if absent := l.cols.schema.NeverFound(); len(absent) > 0 {
		return nil, fmt.Errorf("it has no column %q%s", absent[0], component.Suggest(absent[0], l.header))
	}
	if l.header == nil {
		return nil, errors.New("it has no rows")
	}
	slices.Sort(l.lengths)
	slices.Reverse(l.lengths)
	return &l.table, l.sortRows()
}

func (l *loader) add(r *record.Record) (err error) {
	if l.header == nil {
		l.header = []string{}
		for name := range record.JSON(r.AppendPayload(nil)).Members() {
			l.header = append(l.header, name.String())
		}
	}
	added := row{line: r.Line, values: l.copyValues(r)}
	if added.from, err = l.timeOf(r, l.effective, record.BeginningOfTime); err != nil {
		return err
	}
	if added.until, err = l.timeOf(r, l.until, record.EndOfTime); err != nil {
		return err
	}
	key, fixed := l.encoded[:0], 0
	for i, p := range l.key {
		v, last := l.cols.fields[p.column].Get(r), i == len(l.key)-1
		if fixed = len(key); !v.IsNil() {
			key = appendPart(key, v, last)
		} else if !last || !l.byPrefix {
			return nil // no record can match it
		}
	}
	if l.encoded = key; l.byPrefix && !slices.Contains(l.lengths, len(key)-fixed) {
		l.lengths = append(l.lengths, len(key)-fixed)
	}
	l.rows[string(key)] = append(l.rows[string(key)], added)
	return nil
}

func (l *loader) copyValues(r *record.Record) []record.Value {
	const textBlock, valuesBlock, typicalValue = 64 << 10, 4 << 10, 256
	if cap(l.values)-len(l.values) < len(l.fields) {
		l.values = make([]record.Value, 0, max(valuesBlock, len(l.fields)))
	}
	first := len(l.values)
	for _, p := range l.fields {
		if cap(l.text)-len(l.text) < typicalValue {
			l.text = make([]byte, 0, textBlock)
		}
		text := l.cols.fields[p.column].Get(r).AppendJSON(l.text)
		l.values, l.text = append(l.values, record.JSON(text)), text[len(text):]
	}
	return l.values[first:]
}

func (l *loader) timeOf(r *record.Record, column string, empty record.Time) (record.Time, error) {
	if column == "" {
		return empty, nil
	}
	v := l.cols.fields[column].Get(r)
	if v.IsNil() || len(v.Bytes()) == 0 {
		return empty, nil
	}
	format := l.format
	format.Layout = cmp.Or(l.layout, format.Layout)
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

// sortRows also reports the first pair of rows that contradict each other.
func (l *loader) sortRows() error {
	var clash []row
	sameValue := func(a, b record.Value) bool { return a.Kind() == b.Kind() && bytes.Equal(a.Bytes(), b.Bytes()) }
	for _, rows := range l.rows {
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.from, b.from) })
		for i := 1; i < len(rows); i++ {
			a, b := rows[i-1], rows[i]
			if a.from == b.from && (a.until != b.until || !slices.EqualFunc(a.values, b.values, sameValue)) && (clash == nil || b.line < clash[1].line) {
				clash = rows[i-1 : i+1]
			}
		}
	}
	if clash == nil {
		return nil
	}
	var same []string
	for _, p := range l.key {
		same = append(same, p.column)
	}
	advice := "remove one, or name the column that dates them in `effective`"
	if l.effective != "" {
		same, advice = append(same, l.effective), "remove one"
	}
	return fmt.Errorf("lines %d and %d have the same %s but other values; %s", clash[0].line, clash[1].line, strings.Join(same, " and "), advice)
}
