package record

import "slices"

// A table's row stays a row until something needs its JSON, even when it is edited.
// An edited row's body is the row's text and then the new values, to which its spans
// point. After those spans come the slots that have been edited, and the text's length.

// Rows is the table that some records are rows of.
type Rows interface {
	// AppendJSON appends r's object and, if spans is not nil, fills it with
	// positions counted from the object's start.
	AppendJSON(dst []byte, r *Record, spans []Span) []byte
}

// Row returns the text that a row was read as, and its table, which is nil if r is not a row.
func (r *Record) Row() (text []byte, table Rows) {
	switch {
	case !r.isRow:
		return nil, nil
	case r.edits > 0:
		return r.body[:r.spans[len(r.spans)-1]], r.Origin.Rows
	}
	return r.body, r.Origin.Rows
}

// Edits counts the fields of a row that have been set or removed.
func (r *Record) Edits() int { return int(r.edits) }

// EditedSlot returns the slot of one of them. Those that are not the table's columns follow its columns, in this order.
func (r *Record) EditedSlot(i int) int { return int(r.spans[len(r.spans)-1-r.Edits()+i]) }

// Slot returns the value of the top-level field that has a slot.
func (r *Record) Slot(slot int) Value { return r.at(r.spans[slot]) }

// PlainText returns a slot's text if that needs no decoding, and otherwise nil. The rest of the record lies within its capacity.
func (r *Record) PlainText(slot int) []byte {
	if span := r.spans[slot]; span.form() == FormPlain {
		return r.body[span.start():][:span.size()]
	}
	return nil
}

// splitSpans returns a row's spans, and the slots that have been edited.
func (r *Record) splitSpans() (spans, edited []Span) {
	if r.edits == 0 {
		return r.spans, nil
	}
	end := len(r.spans) - 1
	return r.spans[:end-r.Edits()], r.spans[end-r.Edits() : end]
}

// Rows past these bounds become JSON when they are edited, which holds them to the limits on a record.
const (
	mostRowEdits     = 255
	longestEditedRow = 64 << 10
)

// buildRow returns the edited row, or nil if the changes need JSON.
func (e *Editor) buildRow(a *Arena) *Record {
	base := e.base
	old, edited := base.splitSpans()
	most := len(edited) + len(e.splices) + len(e.added)
	if most == len(edited) {
		return a.Copy(base)
	} else if most > mostRowEdits {
		return nil
	}
	spans := a.takeSpans(len(old) + most + 1)[:len(old)+len(edited)]
	copy(spans, base.spans)
	body := append(a.Buffer(), base.body...)
	for _, list := range [...][]splice{e.splices, e.added} {
		for i := range list {
			s := &list[i]
			if s.at == 0 && !s.value.Exists() {
				continue
			}
			// A field that comes back goes last, which a row cannot say.
			again := slices.Contains(edited, Span(s.slot))
			if again && s.at == 0 || s.value.Kind() >= KindArray {
				return nil
			}
			if body, spans[s.slot] = appendScalar(body, s.value); !again {
				spans = append(spans, Span(s.slot))
			}
		}
	}
	if len(body) > longestEditedRow {
		return nil
	}
	return a.editedRow(base, body, spans, len(old))
}

// editedRow takes a body from Buffer, and spans that end with the edited slots and have room for one more.
func (a *Arena) editedRow(base *Record, body []byte, spans []Span, slots int) *Record {
	r := a.Copy(base)
	if edits := len(spans) - slots; edits > 0 {
		a.Keep(body)
		text, _ := base.Row()
		r.body, r.spans, r.edits = body, append(spans, Span(len(text))), uint8(edits)
	}
	return r
}

// appendScalar appends a value's bytes to text, and returns its span there.
func appendScalar(text []byte, v Value) ([]byte, Span) {
	start, form := len(text), v.form
	switch form {
	case formMissing:
		return text, 0
	case formDecimal:
		text, form = v.AppendJSON(text), FormNumber
	default:
		text = append(text, v.bytes()...)
	}
	if start == len(text) {
		return text, Span(form) // an empty value must not point past the end
	}
	return text, NewSpan(start, len(text), form)
}

// convertRow makes the editor work on its row's JSON.
func (e *Editor) convertRow() {
	spans, _ := e.base.splitSpans()
	e.spans = append(e.spans[:0], make([]Span, len(spans))...)
	e.buf = e.base.Origin.Rows.AppendJSON(e.buf[:0], e.base, e.spans)
	e.converted = Record{body: e.buf, spans: e.spans}
	e.record = &e.converted
	for i := range e.splices {
		e.splices[i].at = e.spans[e.splices[i].slot]
	}
	slices.SortFunc(e.splices, func(a, b splice) int { return a.at.start() - b.at.start() })
}
