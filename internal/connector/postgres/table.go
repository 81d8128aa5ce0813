package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/remote"
)

// A table is what the catalogue says of the one being written. Only names and
// types that come from the catalogue are ever put in SQL.
type table struct {
	// name is quoted, and has its schema.
	name    string
	columns []column
	// byName has the columns that fields may fill, each under its name and, unless that is taken, in lower case.
	byName map[string]int
	key    []int
	// chosen says that fields with no column are left out.
	chosen bool
}

type column struct {
	Name, Type string
	// Base is the name of the type within any domains and arrays.
	Base string
	// A serial column's default is the next number of a sequence.
	HasDefault, IsSerial bool
}

// locate returns the quoted names of a table and of the weir_positions beside it.
func locate(ctx context.Context, s *session, written string) (name, positions string, err error) {
	found, err := s.run(ctx, sql(`SELECT json_build_array(nspname, relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE c.oid = to_regclass($1)`, written))
	if err != nil {
		return "", "", err
	}
	var parts [2]string
	if json.Unmarshal(found, &parts) != nil {
		return "", "", remote.Permanentf("there is no such table; create it first")
	}
	schema := quoteName(parts[0]) + "."
	return schema + quoteName(parts[1]), schema + quoteName("weir_positions"), nil
}

const listColumns = `
	WITH RECURSIVE types(number, id, depth) AS (
		SELECT attnum, atttypid, 0 FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0
		UNION ALL
		SELECT number, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, depth + 1
		FROM types JOIN pg_type t ON t.oid = id WHERE typtype = 'd' OR typcategory = 'A')
	SELECT coalesce(json_agg(json_build_object(
		'Name', attname,
		'Type', format_type(atttypid, atttypmod),
		'Base', (SELECT typname FROM types JOIN pg_type b ON b.oid = id WHERE number = attnum ORDER BY depth DESC LIMIT 1),
		'HasDefault', atthasdef OR attidentity <> '' OR (SELECT typtype = 'd' FROM pg_type WHERE oid = atttypid),
		'IsSerial', attidentity <> '' OR EXISTS (SELECT FROM pg_attrdef WHERE adrelid = attrelid AND adnum = attnum AND pg_get_expr(adbin, adrelid) LIKE 'nextval(%')
	) ORDER BY attnum), '[]')
	FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''`

// holdTable describes a table, and keeps it from being altered until the transaction ends.
func holdTable(ctx context.Context, s *session, name string, c *outputConfig) (*table, error) {
	// Unlike LOCK TABLE, this needs no further rights, and works on foreign tables.
	if _, err := s.describe(ctx, "INSERT INTO "+name+" DEFAULT VALUES"); err != nil {
		return nil, err
	}
	listed, err := s.run(ctx, sql(listColumns, name))
	if err != nil {
		return nil, err
	}
	t := &table{name: name, chosen: len(c.columns) > 0}
	if err := json.Unmarshal(listed, &t.columns); err != nil {
		return nil, err
	}
	t.byName = make(map[string]int, len(t.columns))
	for i, c := range t.columns {
		t.byName[strings.ToLower(c.Name)] = i
	}
	for i, c := range t.columns {
		t.byName[c.Name] = i
	}
	if t.key, err = t.find(c.key); err != nil || !t.chosen {
		return t, err
	}
	chosen, err := t.find(slices.Concat(c.columns, c.key))
	for name, i := range t.byName {
		if !slices.Contains(chosen, i) {
			delete(t.byName, name)
		}
	}
	return t, err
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
			return nil, remote.Permanentf("it has no column %q that can be written", name)
		}
		if !slices.Contains(found, i) {
			found = append(found, i)
		}
	}
	return found, nil
}

// statements returns those that write rows, in order. Neighbours share a
// statement if they fill the same columns and have different keys.
func (t *table) statements(rows []row) (all []statement) {
	const fullSize = 4 << 20
	for len(rows) > 0 {
		list, keys, n := []byte{'['}, map[string]bool{}, 0
		for ; n < len(rows) && slices.Equal(rows[n].fills, rows[0].fills) && !keys[string(rows[n].key)] && len(list) < fullSize; n++ {
			list = append(record.AppendComma(list), rows[n].object...)
			if len(t.key) > 0 {
				keys[string(rows[n].key)] = true
			}
		}
		all = append(all, statement{t.insert(rows[0].fills), [][]byte{append(list, ']')}})
		rows = rows[n:]
	}
	return all
}

// insert returns the SQL that writes some columns from its one parameter, a JSON list of rows.
func (t *table) insert(fills []bool) string {
	var names, typed, aliases, key, matches, fromRow, fromExcluded []string
	for i, c := range t.columns {
		name, alias, isKey := quoteName(c.Name), fmt.Sprintf("c%d", i), slices.Contains(t.key, i)
		if isKey {
			key = append(key, name)
		}
		if !fills[i] {
			continue
		}
		names, typed, aliases = append(names, name), append(typed, name+" "+c.Type), append(aliases, alias)
		if isKey {
			matches = append(matches, "t."+name+" = r."+alias)
		} else {
			fromRow, fromExcluded = append(fromRow, name+" = r."+alias), append(fromExcluded, name+" = excluded."+name)
		}
	}
	list := func(items []string) string { return strings.Join(items, ", ") }
	into, conflict := fmt.Sprintf("INSERT INTO %s (%s)", t.name, list(names)), ""
	if len(fromExcluded) > 0 && len(key) > 0 {
		conflict = fmt.Sprintf("ON CONFLICT (%s) DO UPDATE SET %s", list(key), list(fromExcluded))
	} else if len(key) > 0 {
		conflict = fmt.Sprintf("ON CONFLICT (%s) DO NOTHING", list(key))
	}
	if len(key) == 0 || len(matches) < len(key) || len(names) == len(t.columns) {
		return fmt.Sprintf("%s SELECT * FROM json_to_recordset($1::json) AS r(%s) %s", into, list(typed), conflict)
	}
	// The server checks a new row's constraints, and draws its serial numbers, before it looks for
	// a conflict. So rows that lack columns are offered as new only if there is none to update.
	match := strings.Join(matches, " AND ")
	existing := fmt.Sprintf("SELECT r.n FROM r JOIN %s AS t ON %s", t.name, match)
	if len(fromRow) > 0 {
		existing = fmt.Sprintf("UPDATE %s AS t SET %s FROM r WHERE %s RETURNING r.n", t.name, list(fromRow), match)
	}
	return fmt.Sprintf(`WITH r(%[1]s, n) AS (SELECT * FROM ROWS FROM (json_to_recordset($1::json) AS (%[2]s)) WITH ORDINALITY), existing AS (%[3]s)
		%[4]s SELECT %[1]s FROM r WHERE n NOT IN (SELECT n FROM existing) %[5]s`, list(aliases), list(typed), existing, into, conflict)
}
