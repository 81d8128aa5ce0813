package record

import "slices"

// A Splitter lays records out in the columns of an output, without making their text. It serves one goroutine.
type Splitter struct {
	// index has each name's cell. After the columns' cells come one for names that are left out,
	// one for unknown names, and one for each other name of the schema, since an edit may yet remove it.
	index   map[string]int
	columns int
	cells   []Value

	schema  *Schema
	ofSlot  []int
	scanner *Scanner
	spans   []Span
	padded  []byte

	table    *Table
	ofColumn []int
	row      []Value

	// slots is what Slots last gave, for records with these edits.
	slots     []int32
	slotEdits []Edit
}

// NewSplitter returns a splitter into some columns, which passes over the fields that are left out.
func NewSplitter(columns, leftOut []string) *Splitter {
	s := &Splitter{index: map[string]int{}, columns: len(columns)}
	for _, name := range leftOut {
		s.index[name] = s.leftOutCell()
	}
	for i, name := range columns {
		s.index[name] = i
	}
	s.prepare(NewSchema())
	return s
}

func (s *Splitter) leftOutCell() int { return s.columns }
func (s *Splitter) unknownCell() int { return s.columns + 1 }

func (s *Splitter) cellOf(name []byte) int {
	if cell, known := s.index[string(name)]; known {
		return cell
	}
	return s.unknownCell()
}

func (s *Splitter) prepare(schema *Schema) {
	count := max(len(s.cells), s.unknownCell()+1)
	s.schema, s.table, s.ofSlot = schema, nil, make([]int, len(schema.slots))
	s.slots, s.slotEdits = nil, nil
	for _, name := range schema.names {
		if _, known := s.index[name]; !known {
			s.index[name] = count
			count++
		}
		s.ofSlot[schema.SlotOf(name)] = s.index[name]
	}
	s.cells, s.spans = make([]Value, count), make([]Span, count)
	s.scanner = NewScanner(OpenSchema(func(name []byte) int {
		if cell := s.cellOf(name); cell != s.leftOutCell() {
			return cell
		}
		return -1
	}), false)
}

// Split returns a record's value in each column, valid until the next call, and reports whether it had no other fields.
func (s *Splitter) Split(r *Record) (cells []Value, complete bool) {
	if r.view != nil && r.view.schema != s.schema {
		s.prepare(r.view.schema)
	}
	edits, closed := r.Edits()
	switch {
	case closed:
		clear(s.cells)
	case r.view != nil && r.view.table != nil:
		s.splitRow(r)
	default:
		s.splitObject(r.body)
	}
	for _, e := range edits {
		if e.Replaces != NoSlot {
			s.cells[s.ofSlot[e.Replaces]] = Value{}
		}
	}
	for _, e := range edits {
		if v := r.Slot(e.Slot); v.Exists() {
			s.cells[s.ofSlot[e.Slot]] = v
		}
	}
	return s.cells[:s.columns], !slices.ContainsFunc(s.cells[s.unknownCell():], Value.Exists)
}

// SharesSlots reports whether Slots gives the same for two records.
func (r *Record) SharesSlots(other *Record) bool { return r.view == other.view }

// Slots returns each column's slot, or NoSlot, if r is made of slots alone and each of those has a column or is left out.
// Otherwise it returns nil. The result is valid until the next call.
func (s *Splitter) Slots(r *Record) []int32 {
	v := r.view
	if v == nil || !v.closed {
		return nil
	}
	if v.schema != s.schema || !slices.Equal(v.edits, s.slotEdits) {
		s.findSlots(v)
	}
	return s.slots
}

func (s *Splitter) findSlots(v *view) {
	if v.schema != s.schema {
		s.prepare(v.schema)
	}
	s.slotEdits = append(s.slotEdits[:0], v.edits...)
	s.slots = slices.Repeat([]int32{NoSlot}, s.columns)
	for _, e := range v.edits {
		if e.Slot == NoSlot {
			continue
		}
		switch cell := s.ofSlot[e.Slot]; {
		case cell < s.columns:
			s.slots[cell] = e.Slot
		case cell != s.leftOutCell():
			s.slots = nil
			return
		}
	}
}

// SplitObject is Split for the text of a JSON object.
func (s *Splitter) SplitObject(object []byte) (cells []Value, complete bool) {
	return s.Split(&Record{body: object})
}

func (s *Splitter) splitRow(r *Record) {
	if table := r.view.table; table != s.table {
		s.table, s.ofColumn = table, s.ofColumn[:0]
		for _, name := range table.names {
			s.ofColumn = append(s.ofColumn, s.cellOf([]byte(name)))
		}
	}
	clear(s.cells)
	s.row = s.table.rows.AppendCells(s.row[:0], r)
	for i, v := range s.row {
		s.cells[s.ofColumn[i]] = v
	}
}

func (s *Splitter) splitObject(object []byte) {
	// The object is valid, so the scanner stops at its end, and the bytes after it need only be there.
	text := object
	if cap(object)-len(object) < Padding {
		s.padded = Pad(append(s.padded[:0], object...))
		text = s.padded
	}
	clear(s.spans)
	if s.scanner.Object(text[:len(object)+Padding], s.spans) >= 0 {
		for i, span := range s.spans {
			s.cells[i] = span.untyped(object)
		}
		return
	}
	// A reject holds its record one level deeper than the scanner goes.
	clear(s.cells)
	for name, v := range JSON(object).Members() {
		s.cells[s.cellOf(name.Bytes())] = v
	}
}
