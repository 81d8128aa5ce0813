package csv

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
	case isText && col.misreadsText(text):
		return 0, record.Value{}
	case col.kind == numberCell || col.kind == "" && !isText && len(text) > 0 && text[0] <= '9':
		switch isNumber := record.IsNumberCell(text) || col.kind == numberCell && record.IsNumber(text); {
		case isNumber && col.doubtsPoints && isPointedThousands(text):
			return t.readDoubtful(row, c, col)
		case isNumber:
			return record.NewSpan(c.start, c.end, record.FormNumber), record.Value{}
		case col.kind == numberCell || t.markIsSet || t.separator != ',' && bytes.IndexByte(text, ',') > 0:
			if v := t.localNumber(text, col); v.Exists() || col.kind == numberCell {
				return 0, v
			}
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

// readDoubtful is read for a number such as 1.234, whose point may part thousands. As
// text it would still count as a decimal, so it is a fault where the pipeline names it.
func (t *table) readDoubtful(row []byte, c cell, col *column) (record.Span, record.Value) {
	switch {
	case t.markIsSet:
		return 0, respell(row[c.start:c.end], col.mark)
	case col.slot >= 0:
		return 0, record.Value{}
	}
	return record.NewSpan(c.start, c.end, record.FormPlain), record.Value{}
}

// value is read for a cell whose row has been checked.
func (t *table) value(row []byte, c cell, col *column, quotesMeanText bool) record.Value {
	span, v := t.read(row, c, col, quotesMeanText)
	if span != 0 {
		return span.In(row)
	}
	if !v.Exists() {
		return record.Null()
	}
	return v
}

// hasDefaultSpellings reports whether no setting changes how nulls and decimal marks are read.
func (t *table) hasDefaultSpellings() bool { return t.nulls == nil && !t.markIsSet }

func (t *table) isNull(text []byte) bool {
	if t.nulls == nil {
		return len(text) == 0 || string(text) == "NULL"
	}
	return slices.Contains(*t.nulls, string(text))
}
