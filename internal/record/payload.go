package record

import (
	"bytes"
	"slices"
	"sync"
	"unsafe"
)

// AppendPayload appends the payload as a JSON object.
func (r *Record) AppendPayload(dst []byte) []byte {
	if r.view == nil {
		return append(dst, r.body...)
	}
	added := r.view.edits
	switch {
	case r.view.closed:
		dst = append(dst, '{')
	case r.view.table != nil:
		dst, added = r.appendRow(dst)
	default:
		dst, added = r.appendObject(dst)
	}
	return append(r.appendEdits(dst, added), '}')
}

// Payload returns the payload as a JSON object, using *scratch, which may be nil, if it has to be built.
func (r *Record) Payload(scratch *[]byte) []byte {
	switch {
	case r.view == nil:
		return r.body
	case scratch == nil:
		return r.AppendPayload(nil)
	}
	*scratch = r.AppendPayload((*scratch)[:0])
	return *scratch
}

// LinesOf returns the text in which records' payloads lie one after another, each before a line feed, or nil if there is none.
// It appends where each line starts, and where the last ends.
func LinesOf(records []*Record, starts []uint32) (text []byte, _ []uint32) {
	first, at := records[0].body, 0
	text = first[:cap(first)]
	starts = slices.Grow(starts, len(records)+1)
	own := starts[len(starts):][:len(records)+1]
	for i, r := range records {
		end := at + len(r.body)
		if r.view != nil || r.Fault != nil || end >= len(text) || unsafe.SliceData(r.body) != &text[at] || text[end] != '\n' {
			return nil, starts
		}
		own[i], at = uint32(at), end+1
	}
	own[len(records)] = uint32(at)
	return text[:at], starts[:len(starts)+len(own)]
}

// appendEdits appends members to an unfinished object.
func (r *Record) appendEdits(dst []byte, edits []Edit) []byte {
	for i := range edits {
		slot := edits[i].Slot
		if slot == NoSlot || r.spans[slot] == 0 {
			continue
		}
		dst = AppendShort(AppendComma(dst), r.view.schema.slots[slot].spelled)
		if text, form := r.Spelling(slot); form == FormPlain {
			dst = append(AppendShort(append(dst, '"'), text), '"')
		} else if v := r.at(r.spans[slot]); v.IsComputed() {
			dst = v.ComputedNumber().Append(dst)
		} else {
			dst = v.AppendJSON(dst)
		}
	}
	return dst
}

// appendObject appends a JSON source, less its closing brace, with the edits that
// have a place in it. It leaves every other byte as it was, and returns the other edits.
func (r *Record) appendObject(dst []byte) (_ []byte, added []Edit) {
	body, copied, edits := r.body, 0, r.view.edits
	for ; len(edits) > 0 && edits[0].Replaces != NoSlot; edits = edits[1:] {
		e := edits[0]
		start, end := r.placeOf(e).quoted()
		switch e.Slot {
		case NoSlot:
			dst = trimSpace(append(dst, body[copied:memberStart(body, start)]...))
			if dst[len(dst)-1] == ',' {
				dst = dst[:len(dst)-1]
			} else {
				end = skipGaps(body, end)
			}
		case e.Replaces:
			dst = r.Slot(e.Slot).AppendJSON(append(dst, body[copied:start]...))
		default:
			dst = append(dst, body[copied:memberStart(body, start)]...)
			dst = r.Slot(e.Slot).AppendJSON(append(dst, r.view.schema.slots[e.Slot].spelled...))
		}
		copied = end
	}
	return trimSpace(append(dst, body[copied:len(body)-1]...)), edits
}

func trimSpace(text []byte) []byte {
	if text[len(text)-1] > ' ' {
		return text
	}
	return bytes.TrimRight(text, " \t\r\n")
}

var cellBuffers = sync.Pool{New: func() any { return new([]Value) }}

// appendRow is appendObject for a table's row.
func (r *Record) appendRow(dst []byte) (_ []byte, added []Edit) {
	table, edits, start := r.view.table, r.view.edits, len(dst)
	cells := cellBuffers.Get().(*[]Value)
	*cells = table.rows.AppendCells((*cells)[:0], r)
	for column := 0; ; edits = edits[1:] {
		end := len(*cells)
		if len(edits) > 0 && edits[0].Replaces != NoSlot {
			end = edits[0].Column()
		}
		dst = r.appendMembers(dst, table.leads[column:end], (*cells)[column:end])
		if end == len(*cells) {
			break
		}
		if slot := edits[0].Slot; slot != NoSlot {
			dst = r.Slot(slot).AppendJSON(append(append(dst, ','), r.view.schema.slots[slot].spelled...))
		}
		column = end + 1
	}
	cellBuffers.Put(cells)
	if len(dst) == start {
		return append(dst, '{'), edits
	}
	dst[start] = '{'
	return dst, edits
}

// appendMembers appends some of a row's own cells, each after its lead.
func (r *Record) appendMembers(dst []byte, leads [][]byte, cells []Value) []byte {
	for i, v := range cells[:len(leads)] {
		dst = AppendShort(dst, leads[i])
		span, isInSource := r.spanOf(v)
		switch {
		case isInSource && v.form == FormPlain:
			dst = append(AppendShort(append(dst, '"'), r.body[span>>32:][:v.size]), '"')
		case isInSource && v.form == FormNumber:
			dst = AppendShort(dst, r.body[span>>32:][:v.size])
		default:
			dst = v.AppendJSON(dst)
		}
	}
	return dst
}

const shortText = 16

// AppendShort is append, but copies a block of fixed size where it can, which needs no call.
func AppendShort(dst, text []byte) []byte {
	if n := len(dst); len(text) <= shortText && cap(text) >= shortText && cap(dst)-n >= shortText {
		*(*[shortText]byte)(dst[n : n+shortText]) = [shortText]byte(text[:shortText])
		return dst[:n+len(text)]
	}
	return append(dst, text...)
}
