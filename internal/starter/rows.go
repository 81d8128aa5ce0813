package starter

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	table "github.com/weir-stream/weir/internal/codec/csv"
	"github.com/weir-stream/weir/internal/record"
)

// A table without a header needs settings before it can be read at all.

// A rowKind is the rows that have one code in their first cell.
type rowKind struct {
	code        string
	cells, rows int
}

// firstRows splits a file's first lines by the separator that gives the most cells.
func firstRows(path string) (best [][]string) {
	const enough = 2000
	var text []byte
	lines := 0
	_ = readWith(path, "format: text", func(r *record.Record) error { // reading it for its records will report any error
		if r.Fault == nil {
			text = append(append(text, record.JSON(r.Payload(nil)).Member("value").Bytes()...), '\n')
		}
		lines++
		if lines == enough || len(text) > mostBytes {
			return errEnough
		}
		return nil
	})
	if bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(text, []byte("[")) {
		return nil
	}
	mostCells := 0
	// The comma is the likeliest to be part of a cell, so it must give more cells than twice the others'.
	for _, separator := range ";\t|," {
		reader := csv.NewReader(bytes.NewReader(text))
		reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator, -1, true
		rows, err := reader.ReadAll()
		cells := len(slices.Concat(rows...)) - len(rows)
		if err == nil && (best == nil || cells > mostCells && (separator != ',' || cells > 2*mostCells)) {
			best, mostCells = rows, cells
		}
	}
	return best
}

var rowCode = regexp.MustCompile(`^[A-Z0-9_]{1,8}$`)

// kindsOf returns the kinds of some rows, in order of appearance, if their first cells are a few codes that decide their widths.
func kindsOf(rows [][]string) (kinds []rowKind) {
	const mostKinds = 12
	for _, row := range rows {
		at := slices.IndexFunc(kinds, func(k rowKind) bool { return k.code == row[0] })
		if at < 0 {
			at, kinds = len(kinds), append(kinds, rowKind{code: row[0], cells: len(row)})
		}
		if !rowCode.MatchString(row[0]) || len(kinds) > mostKinds || kinds[at].cells != len(row) {
			return nil
		}
		kinds[at].rows++
	}
	widthsDiffer := slices.ContainsFunc(kinds, func(k rowKind) bool { return k.cells != kinds[0].cells })
	// A header in capitals has no digits, and comes once.
	if !widthsDiffer || len(kinds) == len(rows) || kinds[0].rows == 1 && len(kinds[0].code) > 1 && !strings.ContainsAny(strings.Join(rows[0][1:], ""), "0123456789") {
		return nil
	}
	return kinds
}

// recordTypes spells the setting. A kind that begins or ends a file and is rare in it holds no usage, so it is skipped.
func recordTypes(kinds []rowKind, rows [][]string) string {
	text := "# The rows are of several kinds. Give the columns their names.\nrecord_types:"
	commonest := slices.MaxFunc(kinds, func(a, b rowKind) int { return a.rows - b.rows })
	for i, k := range kinds {
		columns := "[type" + strings.TrimPrefix(numberedNames(strings.ToLower(k.code)+"_", k.cells), "["+scalar(strings.ToLower(k.code)+"_1"))
		switch isRare := k != commonest && (k.rows == 1 || 10*k.rows <= commonest.rows); {
		case isRare && i == 0 && (k.rows == 1 || k.code[0] == 'H'):
			text += fmt.Sprintf("\n  %s: {} # skipped; to add its cells to the rows below: {columns: %s, carry: [NAME]}", scalar(k.code), columns)
		case isRare && k.code == rows[len(rows)-1][0] && k.rows <= kinds[0].rows && strings.ContainsAny(k.code[:1], "TZF9"):
			text += fmt.Sprintf("\n  %s: {} # skipped, as a trailer", scalar(k.code))
		default:
			text += fmt.Sprintf("\n  %s: %s", scalar(k.code), columns)
		}
	}
	return text
}

func numberedNames(stem string, count int) string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint(stem, i+1)
	}
	return listOf(names)
}

// settingsFor returns, in YAML, those that a file needs, given the error of reading it with none.
func settingsFor(path string, plain error) string {
	if settings := settingsAskedFor(plain); settings != "" {
		return settings
	}
	rows := firstRows(path)
	if kinds := kindsOf(rows); kinds != nil {
		return recordTypes(kinds, rows)
	}
	if errors.Is(plain, table.ErrNoHeader) && len(rows) > 0 {
		widest := slices.MaxFunc(rows, func(a, b []string) int { return len(a) - len(b) })
		return "# The first row looks like data. Give the columns their names, or if it is a header, replace this with header: 1\ncolumns: " + numberedNames("column", len(widest))
	}
	return ""
}
