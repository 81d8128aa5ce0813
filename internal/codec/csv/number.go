package csv

import (
	"bytes"
	"cmp"

	"github.com/weir-stream/weir/internal/record"
)

// A decimalMark is what a stream is known to put before its decimals: a point, a comma, or 0 if neither is known.
type decimalMark byte

// A localNumber is digits with marks that JSON would not have, or would read otherwise.
type localNumber struct {
	// mark is the decimal mark that the spelling implies, or 0 if there is one
	// mark, which could also part thousands: 1,234.
	mark decimalMark
	// only is that one mark.
	only byte
	// hasDecimals is false for 1,234,567, which might as well be a list or an address.
	hasDecimals bool
}

func (m decimalMark) other() decimalMark { return '.' + ',' - m }

// groupMarks may stand between thousands, besides a point or comma.
var groupMarks = [][]byte{{' '}, {'\''}, []byte("\u00a0"), []byte("\u202f"), []byte("\u2019")}

// nextMark returns the mark that starts text, with a space for any of groupMarks.
func nextMark(text []byte) (mark byte, size int) {
	if text[0] == '.' || text[0] == ',' {
		return text[0], 1
	}
	for _, m := range groupMarks {
		if bytes.HasPrefix(text, m) {
			return ' ', len(m)
		}
	}
	return 0, 0
}

// parseLocal recognises a number that has at least one mark.
func parseLocal(text []byte) (n localNumber, ok bool) {
	text = bytes.TrimPrefix(text, []byte{'-'})
	first := record.LeadingDigits(text)
	if first == 0 || first == len(text) || text[0] == '0' && first > 1 {
		return n, false
	}
	var group byte
	groups := 0
	for rest := text[first:]; len(rest) > 0; groups++ {
		mark, size := nextMark(rest)
		digits := record.LeadingDigits(rest[size:])
		rest = rest[size+digits:]
		if size == 0 || digits == 0 {
			return n, false
		}
		if digits != 3 || first > 3 || text[0] == '0' || groups > 0 && mark != group {
			isExponent := groups == 0 && len(rest) > 0 && rest[0]|0x20 == 'e'
			return localNumber{mark: decimalMark(mark), hasDecimals: true}, mark != ' ' && mark != group && (len(rest) == 0 || isExponent)
		}
		group = mark
	}
	switch {
	case group == ' ':
		return localNumber{mark: '.'}, true
	case groups == 1:
		return localNumber{only: group}, true
	}
	return localNumber{mark: decimalMark(group).other()}, true
}

// respell returns the number as JSON spells it, given its decimal mark.
func respell(text []byte, mark decimalMark) record.Value {
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); {
		found, size := nextMark(text[i:])
		if size == 0 {
			plain, size = append(plain, text[i]), 1
		} else if found == byte(mark) {
			plain = append(plain, '.')
		}
		i += size
	}
	if !record.IsNumber(plain) {
		return record.Value{}
	}
	return record.JSON(plain)
}

// findMarks gives each column the decimal mark that it shows in some rows or, failing that, the one that the others agree on.
func (t *table) findMarks(sample []byte) {
	const both = 0xff
	agree := func(seen *decimalMark, mark decimalMark) {
		if *seen != 0 && *seen != mark {
			mark = both
		}
		*seen = mark
	}
	var anywhere decimalMark
	own := make([]decimalMark, len(t.columns))
	for row, cells := range t.sampleRows(sample) {
		for i, c := range cells[:min(len(cells), len(t.columns))] {
			if n, ok := parseLocal(c.text(row)); ok && n.hasDecimals && t.columns[i].kind != textCell {
				agree(&own[i], n.mark)
				agree(&anywhere, n.mark)
			}
		}
	}
	for i := range t.columns {
		col := &t.columns[i]
		mark := cmp.Or(own[i], anywhere)
		// Semicolons are the custom where the comma marks decimals.
		col.doubtsPoints = mark == ',' || mark == both || mark == 0 && t.separator == ';'
		if mark == both {
			mark = 0
		}
		col.mark, t.doubtsPoints = mark, t.doubtsPoints || col.doubtsPoints
	}
}

// setMark gives every column the mark that the user named.
func (t *table) setMark(mark decimalMark) {
	t.markIsSet = true
	for i := range t.columns {
		t.columns[i].mark, t.columns[i].doubtsPoints = mark, mark == ','
	}
}

// localNumber reads a cell that is not spelled as a JSON number. It returns a
// missing value for one that is to stay text.
func (t *table) localNumber(text []byte, col *column) record.Value {
	isNumber := col.kind == numberCell
	n, ok := parseLocal(text)
	switch {
	case !ok && isNumber:
		return plainNumber(text)
	case !ok, t.markIsSet && n.mark == col.mark.other() && (n.hasDecimals || bytes.ContainsAny(text, ".,")):
		return record.Value{}
	case n.mark == 0 && col.mark != 0 && (isNumber || t.markIsSet || n.only == byte(col.mark)):
		return respell(text, col.mark)
	case n.mark != 0 && (isNumber || n.hasDecimals && (t.separator != ',' || t.markIsSet)):
		return respell(text, n.mark)
	case !n.hasDecimals && t.markIsSet && bytes.Count(text, []byte{byte(col.mark.other())}) == 2:
		return respell(text, col.mark)
	}
	return record.Value{}
}

// plainNumber reads the other spellings of a column of numbers: +5, 007, 5-, (5) and n/a.
func plainNumber(text []byte) record.Value {
	negated := true
	if inside, ok := bytes.CutSuffix(text, []byte{'-'}); ok {
		text = inside
	} else if inside, ok := bytes.CutPrefix(text, []byte("\u2212")); ok {
		text = inside
	} else if negated = len(text) > 2 && text[0] == '(' && text[len(text)-1] == ')'; negated {
		text = text[1 : len(text)-1]
	}
	switch n, present, err := record.TextBytes(text).Number(); {
	case err != nil, negated && (!present || n.Sign() < 0):
		return record.Value{}
	case negated:
		return n.Neg().Value()
	case present:
		return n.Value()
	}
	return record.Null()
}

// isPointedThousands reports whether a JSON number, such as 1.234, means something else among decimal commas.
func isPointedThousands(text []byte) bool {
	if len(text) < len("1.234") || text[len(text)-4] != '.' {
		return false
	}
	n, _ := parseLocal(text)
	return n.only == '.'
}

// misreadsText reports whether a text such as "1.234" stands among decimal commas, in a column that the pipeline
// names. A step that needs a number would take its point for a decimal one.
func (col *column) misreadsText(text []byte) bool {
	return col.mark == ',' && col.kind == "" && col.slot >= 0 && isPointedThousands(text)
}

// fault says why a cell has no value in the column. isText is for one that the file marks as text.
func (col *column) fault(cell record.Value, isText bool) *record.Fault {
	const doubt = "%s: %s could have a decimal mark or a thousands mark; set `decimal` to \",\" or \".\", "
	switch n, ok := parseLocal(cell.Bytes()); {
	case !ok || n.mark != 0 || col.kind == booleanCell:
		return record.Faultf(record.BadValue, "%s: %s is not a %s", col.name, cell.Excerpt(), col.kind)
	case isText && col.kind == "":
		return record.Faultf(record.BadValue, doubt+"and list the column as number or text in `types`", col.name, cell.Excerpt())
	}
	return record.Faultf(record.BadValue, doubt+"or list the column as text in `types`", col.name, cell.Excerpt())
}

// mayHaveDoubtfulPoint is a quick test of a whole row for cells that readDoubtful takes.
func (t *table) mayHaveDoubtfulPoint(row []byte) bool {
	return t.doubtsPoints && hasPointedThousands(row)
}

func hasPointedThousands(row []byte) bool {
	for at := bytes.IndexByte(row, '.'); at >= 0; at = bytes.IndexByte(row, '.') {
		endsClock := at >= len(":00") && row[at-len(":00")] == ':'
		row = row[at+1:]
		if !endsClock && record.LeadingDigits(row) == 3 {
			return true
		}
	}
	return false
}
