package format

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/weir-stream/weir/internal/record"
)

// The types that a column can be given.
const (
	textCell    = "text"
	numberCell  = "number"
	booleanCell = "boolean"
)

// read gives a cell its type. It returns the value's span in the row or, if the
// row does not spell it, the value. It returns neither if the cell does not have
// its column's type.
func (t *table) read(row []byte, c cell, col *column, quotesMeanText bool) (record.Span, record.Value) {
	if !c.quoted {
		for c.start < c.end && (row[c.start] == ' ' || row[c.start] == '\t') {
			c.start++
		}
		for c.start < c.end && (row[c.end-1] == ' ' || row[c.end-1] == '\t') {
			c.end--
		}
	}
	text, isText := row[c.start:c.end], c.quoted && quotesMeanText
	switch {
	case (!isText || len(text) == 0 && col.kind != "" && col.kind != textCell) && t.isNull(text):
		return record.NewSpan(0, 0, record.FormNull), record.Value{}
	case col.kind == booleanCell:
		if b, err := strconv.ParseBool(string(text)); err == nil {
			return 0, record.Bool(b)
		}
		return 0, record.Value{}
	case col.kind == numberCell || col.kind == "" && !isText && len(text) > 0 && text[0] <= '9':
		if record.IsNumber(text) {
			return record.NewSpan(c.start, c.end, record.FormNumber), record.Value{}
		}
		if v := t.respelledNumber(text, col); v.Exists() || col.kind == numberCell {
			return 0, v
		}
	}
	switch {
	case c.doubled:
		return 0, record.TextBytes(c.text(row))
	case record.IsPlain(text):
		return record.NewSpan(c.start, c.end, record.FormPlain), record.Value{}
	}
	return record.NewSpan(c.start, c.end, record.FormRaw), record.Value{}
}

func (t *table) isNull(text []byte) bool {
	if t.nulls == nil {
		return len(text) == 0 || string(text) == "NULL"
	}
	return slices.Contains(*t.nulls, string(text))
}

// respelledNumber reads a number that is not spelled as JSON spells it.
func (t *table) respelledNumber(text []byte, col *column) record.Value {
	if t.separator == ';' && bytes.IndexByte(text, ',') >= 0 {
		if text = bytes.Replace(text, []byte{','}, []byte{'.'}, 1); record.IsNumber(text) {
			return record.JSON(text)
		}
	}
	if col.kind != numberCell {
		return record.Value{}
	}
	switch n, present, err := record.TextBytes(text).Number(); {
	case err != nil:
		return record.Value{}
	case present:
		return n.Value()
	}
	return record.Null()
}
