package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/record"
)

// A table is what the catalogue says of the one being written. Only names and
// types that come from the catalogue are ever put in SQL.
type table struct {
	// name and positions are quoted, and have their schema.
	name, positions string
	columns         []column
	// byName has each column under its name and, unless that is taken, in lower case.
	byName map[string]int
	key    []int
	// chosen says that fields with no column are left out.
	chosen bool
}

type column struct {
	Name, Type         string
	HasDefault, IsTime bool
}

func describe(ctx context.Context, conn *pgx.Conn, c *config) (*table, error) {
	var id uint32
	var schema, name string
	err := conn.QueryRow(ctx, `SELECT c.oid, nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = to_regclass($1)`,
		c.table).Scan(&id, &schema, &name)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, live.Permanentf("there is no such table; create it first")
	} else if err != nil {
		return nil, err
	}
	t := &table{name: pgx.Identifier{schema, name}.Sanitize(), positions: pgx.Identifier{schema, "weir_positions"}.Sanitize(), chosen: len(c.columns) > 0}
	rows, _ := conn.Query(ctx, `
		SELECT attname, format_type(atttypid, atttypmod), atthasdef OR attidentity <> '' OR typtype = 'd', typcategory = 'D'
		FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
		WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum`, id)
	if t.columns, err = pgx.CollectRows(rows, pgx.RowToStructByPos[column]); err != nil {
		return nil, err
	}
	t.index()
	if t.chosen {
		chosen, err := t.find(c.columns)
		if err != nil {
			return nil, err
		}
		all := t.columns
		t.columns = nil
		for _, i := range chosen {
			t.columns = append(t.columns, all[i])
		}
		t.index()
	}
	t.key, err = t.find(c.key)
	return t, err
}

func (t *table) index() {
	t.byName = map[string]int{}
	for i, c := range t.columns {
		t.byName[strings.ToLower(c.Name)] = i
	}
	for i, c := range t.columns {
		t.byName[c.Name] = i
	}
}

func (t *table) lookUp(name []byte) (int, bool) {
	i, ok := t.byName[string(name)]
	if !ok {
		i, ok = t.byName[strings.ToLower(string(name))]
	}
	return i, ok
}

func (t *table) find(names []string) (found []int, err error) {
	for _, name := range names {
		i, ok := t.lookUp([]byte(name))
		if !ok {
			return nil, live.Permanentf("it has no column %q that can be written", name)
		}
		if !slices.Contains(found, i) {
			found = append(found, i)
		}
	}
	return found, nil
}

// appendRow appends a payload as a JSON object whose names are exactly the columns'.
func (t *table) appendRow(dst, payload []byte, times record.TimeFormat) ([]byte, *record.Fault) {
	dst = append(dst, '{')
	var room [32]int
	filled := room[:0]
	for name, v := range record.JSON(payload).Members() {
		i, ok := t.lookUp(name.Bytes())
		switch {
		case !ok && t.chosen:
			continue
		case !ok:
			return nil, record.Faultf(record.BadValue, "%s has no column for the field %s; add one, or list the `columns` to write", t.name, name.Excerpt())
		case slices.Contains(filled, i):
			return nil, record.Faultf(record.BadValue, "two fields would fill the column %s", t.columns[i].Name)
		case t.columns[i].IsTime && v.Kind() == record.KindNumber && times.Unit != "":
			at, err := times.Parse(v)
			if err != nil {
				return nil, record.Faultf(record.BadValue, "%s: %v", t.columns[i].Name, err)
			}
			v = record.Text(at.String())
		}
		filled, dst = append(filled, i), v.AppendJSON(record.AppendName(dst, t.columns[i].Name))
	}
	if len(filled) == 0 {
		return nil, record.Faultf(record.BadValue, "the record has no field for any column of %s", t.name)
	}
	return append(dst, '}'), nil
}

// queue adds the statements that write rows, in order. Neighbours share a
// statement if they fill the same columns and have different keys.
func (t *table) queue(batch *pgx.Batch, rows [][]byte) {
	const fullSize = 4 << 20
	var list, key []byte
	filled, listFills, keys := make([]bool, len(t.columns)), make([]bool, len(t.columns)), map[string]bool{}
	flush := func() {
		if list != nil {
			batch.Queue(t.statement(listFills), append(list, ']'))
		}
		list, keys = nil, map[string]bool{}
	}
	for _, row := range rows {
		// Without a default or an update, a missing field is the same as null.
		for i, c := range t.columns {
			filled[i] = len(t.key) == 0 && !c.HasDefault
		}
		key = key[:0]
		for name, v := range record.JSON(row).Members() {
			if i, ok := t.lookUp(name.Bytes()); ok {
				if filled[i] = true; slices.Contains(t.key, i) {
					key = record.AppendKeyPart(key, v)
				}
			}
		}
		if !slices.Equal(filled, listFills) || keys[string(key)] || len(list) > fullSize {
			flush()
		}
		if copy(listFills, filled); list == nil {
			list = []byte{'['}
		}
		if list = append(record.AppendComma(list), row...); len(t.key) > 0 {
			keys[string(key)] = true
		}
	}
	flush()
}

// statement returns the SQL that writes some columns from its one parameter, a JSON list of rows.
func (t *table) statement(fills []bool) string {
	var names, typed, key, updates []string
	for i, c := range t.columns {
		name := pgx.Identifier{c.Name}.Sanitize()
		isKey := slices.Contains(t.key, i)
		if isKey {
			key = append(key, name)
		}
		if fills[i] {
			names, typed = append(names, name), append(typed, name+" "+c.Type)
		}
		if fills[i] && !isKey {
			updates = append(updates, name+" = excluded."+name)
		}
	}
	sql := fmt.Sprintf("INSERT INTO %s (%s) SELECT * FROM json_to_recordset($1) AS r(%s)", t.name, strings.Join(names, ", "), strings.Join(typed, ", "))
	switch conflict := " ON CONFLICT (" + strings.Join(key, ", ") + ") DO "; {
	case len(key) == 0:
		return sql
	case len(updates) == 0:
		return sql + conflict + "NOTHING"
	default:
		return sql + conflict + "UPDATE SET " + strings.Join(updates, ", ")
	}
}
