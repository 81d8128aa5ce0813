package csv

import (
	"bytes"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A rowType is one entry of `record_types`.
type rowType struct {
	columns  format.Columns
	carry    []component.Text
	emit     *bool
	optional bool
}

func (t *rowType) Settings() []component.Setting {
	return []component.Setting{
		{Name: "columns", Into: &t.columns, Main: true, Doc: "As the input's `columns`, including the one that holds the type. Without it, rows of this type are skipped."},
		{Name: "carry", Into: &t.carry, Doc: "Columns to add to the rows below, until the next row of this type."},
		{Name: "optional", Into: &t.optional, Doc: "With `carry`: accept rows above the first of this type, without those columns. The default is to reject them."},
		{Name: "emit", Into: &t.emit, Doc: "Whether these rows are records. The default is true, unless they `carry`."},
	}
}

func (t *rowType) isEmitted() bool {
	if t.emit != nil {
		return *t.emit
	}
	return len(t.columns.Names) > 0 && len(t.carry) == 0
}

// checkRowTypes also reports whether they are of fixed width.
func checkRowTypes(types component.Map[rowType]) (fixed bool, err error) {
	fixed = slices.ContainsFunc(types, func(e component.Entry[rowType]) bool { return len(e.Value.columns.Places) > 0 })
	for i, e := range types {
		t := e.Value
		switch {
		case len(t.columns.Names) == 0 && t.isEmitted():
			return false, e.At.Errorf("the record type %s needs `columns`", e.Name)
		case len(t.columns.Names) > 0 && fixed != (len(t.columns.Places) > 0):
			return false, t.columns.At.Errorf("give widths for every record type, or for none")
		}
		for _, name := range t.carry {
			if !slices.Contains(t.columns.Names, name.Value) {
				return false, name.At.Unknown("column", name.Value, t.columns.Names)
			}
			for j, other := range types {
				if j != i && (slices.Contains(other.Value.columns.Names, name.Value) && other.Value.isEmitted() ||
					slices.ContainsFunc(other.Value.carry, func(c component.Text) bool { return c.Value == name.Value })) {
					return false, name.At.Errorf("%s is also a column of the record type %s; give one of them another name", name.Value, other.Name)
				}
			}
		}
	}
	return fixed, nil
}

// A mixedTable is the layout of rows whose columns depend on their type.
type mixedTable struct {
	// rows finds the rows, whatever their type.
	rows  *table
	types []tableOfType
	// position is that of the type's cell or first character, from 0.
	position int
	// above holds, by type, what the last row of that type carries. It is replaced, never changed.
	above   []carried
	carries bool
}

type tableOfType struct {
	code string
	*table
	settings *rowType
}

// carried is a row's `,"name":value` members, or why it has none.
type carried struct {
	// members is nil until there has been such a row.
	members []byte
	// faultyLine is that of a row that could not be read.
	faultyLine int64
}

func (r *Tables) newMixedTable(origin *record.Origin, separator byte, sample []byte) *mixedTable {
	m := &mixedTable{rows: &table{origin: origin, separator: separator}, position: r.typeAt - 1, above: make([]carried, len(r.rowTypes))}
	for i := range r.rowTypes {
		e := &r.rowTypes[i]
		m.types = append(m.types, tableOfType{e.Name, r.newTable(origin, e.Value.columns, separator, sample), &e.Value})
		m.carries = m.carries || len(e.Value.carry) > 0
	}
	return m
}

func (m *mixedTable) Cut(w format.Window) (int, error) { return m.rows.Cut(w) }

func (m *mixedTable) overhead() (size int) {
	for _, t := range m.types {
		size = max(size, t.overhead())
	}
	return size
}

// Follow implements format.Carrier. It stops where the copies of what is carried would take too much memory.
func (m *mixedTable) Follow(data []byte, line int64) (int, format.Decoder) {
	before := *m
	if !m.carries {
		return len(data), &before
	}
	rows, copied := m.rows.newCursor(data, line), 0
	for rows.start < rows.size && copied < format.DecodedChunk {
		m.takeRow(rows, m.carriesNothing, m.remember)
		for i := range m.above {
			copied += len(m.above[i].members)
		}
	}
	return min(rows.start, rows.size), &before
}

// takeRow calls take for the next row, with its type's index or -1. A row with no quotes
// is first offered, unsplit, to takeQuickly, which reports whether it has dealt with it.
func (m *mixedTable) takeRow(rows *rowCursor, takeQuickly func(index int, row []byte, line int64) bool, take func(int, *textRow)) {
	text := rows.data[rows.start:rows.size]
	text = text[:format.LineEnd(text)]
	if rows.allValid && bytes.IndexByte(text, '"') < 0 && takeQuickly(m.typeOf(text), text, rows.line) {
		rows.start, rows.line = rows.start+len(text)+1, rows.line+1
		return
	}
	if row := rows.next(); row.fault != nil || !row.isEmpty() {
		index := m.typeOf(row.text)
		if index >= 0 && m.rows.separator == 0 && row.fault == nil {
			row.cells = m.types[index].splitFixed(row.cells[:0], row.text)
			row.fault = m.types[index].checkLength(row.text, row.cells)
		}
		take(index, row)
	}
}

func (m *mixedTable) carriesNothing(index int, _ []byte, _ int64) bool {
	return index >= 0 && len(m.types[index].settings.carry) == 0
}

// code returns the row's type cell or, for fixed width, the text from there on.
func (m *mixedTable) code(row []byte) []byte {
	if m.rows.separator == 0 {
		characters := 0
		for i := range string(row) {
			characters++
			if characters > m.position {
				return row[i:]
			}
		}
		return nil
	}
	var c cell
	var problem quoteProblem
	for i, end := 0, -1; i <= m.position; i++ {
		if end >= len(row) {
			return nil
		}
		if c, end, problem = nextCell(row, end+1, m.rows.separator); problem != wellQuoted {
			return nil
		}
	}
	if text := row[c.start:c.end]; !c.doubled && len(text) > 0 && text[0] > ' ' && text[len(text)-1] > ' ' {
		return text
	}
	return bytes.TrimSuffix(c.text(row), []byte{'\r'})
}

func (m *mixedTable) typeOf(row []byte) int {
	code, found := m.code(row), -1
	for i := range m.types {
		known := m.types[i].code
		if string(code) == known {
			return i
		}
		if m.rows.separator == 0 && len(code) > len(known) && string(code[:len(known)]) == known && (found < 0 || len(known) > len(m.types[found].code)) {
			found = i
		}
	}
	return found
}

// resembledType returns the type that a row would have but for its letter case, a stray quote or a byte-order mark, or -1.
func (m *mixedTable) resembledType(row []byte) int {
	code := m.code(bytes.ReplaceAll(bytes.TrimPrefix(row, []byte("\ufeff")), []byte{'"'}, nil))
	return slices.IndexFunc(m.types, func(t tableOfType) bool {
		if m.rows.separator == 0 {
			return strings.EqualFold(string(code[:min(len(code), len(t.code))]), t.code)
		}
		return strings.EqualFold(string(code), t.code)
	})
}

// remember notes what a row carries. A row of no known type changes nothing, unless it
// looks like a damaged header, whose rows must not take the fields of the one before.
func (m *mixedTable) remember(index int, row *textRow) {
	damaged := index < 0
	if damaged {
		index = m.resembledType(row.text)
	}
	if index < 0 || len(m.types[index].settings.carry) == 0 {
		return
	}
	t, now := m.types[index], carried{members: []byte{}}
	if damaged || row.fault != nil || t.check(row.text, row.cells) != nil {
		now.faultyLine = row.line
	} else {
		values := t.appendValues(nil, row.text, row.cells)
		for _, name := range t.settings.carry {
			i := slices.Index(t.settings.columns.Names, name.Value)
			now.members = values[i].AppendJSON(append(now.members, t.columns[i].lead...))
		}
	}
	m.above = slices.Clone(m.above)
	m.above[index] = now
}

// Decode changes m, so a stream calls it only on what Follow returned.
func (m *mixedTable) Decode(data []byte, line int64, into *component.Decoded) {
	var values []record.Value
	room := make([]int32, usualMarks)
	addPlain := func(index int, row []byte, line int64) bool {
		row = bytes.TrimSuffix(row, []byte{'\r'})
		if !m.carries || !m.isPlainRecord(index, row) {
			return false
		}
		marks := m.types[index].outlineRow(row, room)
		if !m.types[index].isPlain(row, marks) {
			return false
		}
		values = appendPlain(values[:0], row, marks)
		into.Add(m.withCarried(index, values, row, line, into.Arena))
		return true
	}
	add := func(index int, row *textRow) {
		fault := row.fault
		switch m.remember(index, row); {
		case fault != nil:
		case index < 0:
			fault = m.unknownType(row.text)
		case m.types[index].settings.isEmitted():
			into.Add(m.record(index, row, into.Arena))
		case len(m.types[index].settings.carry) > 0:
			fault = m.types[index].check(row.text, row.cells)
		}
		if fault != nil {
			into.Add(into.Arena.Unparsed(row.text, fault, m.rows.origin, row.line))
		}
	}
	for rows := m.rows.newCursor(data, line); rows.start < rows.size; {
		m.takeRow(rows, addPlain, add)
	}
}

// isPlainRecord reports whether a row, if its cells are plain, is a record and no more, and needs no check.
func (m *mixedTable) isPlainRecord(index int, row []byte) bool {
	if index < 0 {
		return false
	}
	t := &m.types[index]
	return t.settings.isEmitted() && len(t.settings.carry) == 0 && t.code != "" && len(row) <= record.MaxSize
}

func (m *mixedTable) unknownType(row []byte) *record.Fault {
	var codes []string
	longest := 0
	for _, t := range m.types {
		codes, longest = append(codes, t.code), max(longest, len(t.code))
	}
	code := m.code(row)
	if m.rows.separator == 0 {
		code = code[:min(len(code), longest)]
	}
	return record.Faultf(record.Malformed, "the row's type is %s, and `record_types` has %s", record.TextBytes(code).Excerpt(), strings.Join(codes, ", "))
}

func (m *mixedTable) record(index int, row *textRow, arena *record.Arena) *record.Record {
	t := m.types[index]
	if !m.carries {
		return t.record(row.text, row.cells, arena, row.line)
	}
	if fault := t.check(row.text, row.cells); fault != nil {
		return arena.Unparsed(row.text, fault, t.origin, row.line)
	}
	return m.withCarried(index, t.appendValues(make([]record.Value, 0, 64), row.text, row.cells), row.text, row.line, arena)
}

// withCarried makes a record of a row's values and what the rows above carry.
func (m *mixedTable) withCarried(index int, values []record.Value, row []byte, line int64, arena *record.Arena) *record.Record {
	t := &m.types[index]
	object := t.appendObject(arena.Buffer(), values)
	object = object[:len(object)-1]
	for i, above := range m.above {
		if i == index {
			continue
		}
		var fault *record.Fault
		switch header := &m.types[i]; {
		case above.faultyLine > 0:
			fault = record.Faultf(record.Malformed, "the %s row above it, on line %d, cannot be read", header.code, above.faultyLine)
		case above.members == nil && len(header.settings.carry) > 0 && !header.settings.optional && len(t.settings.carry) == 0:
			fault = record.Faultf(record.Malformed, "no %s row is above it to give it %s; if none is needed, set `optional` on that type", header.code, header.settings.carry[0].Value)
		default:
			object = append(object, above.members...)
			continue
		}
		return arena.Unparsed(row, fault, t.origin, line)
	}
	r, err := arena.Build(append(object, '}'), &record.Record{Origin: t.origin, Line: line})
	if err != nil {
		return arena.Unparsed(row, record.Oversized(), t.origin, line)
	}
	return r
}
