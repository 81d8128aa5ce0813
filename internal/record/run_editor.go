package record

import "slices"

// A RunEditor is an Editor for changing the same top-level fields in a run of records that are laid out alike.
// They share one view, and the values that a field is given are a column of it. One serves one goroutine.
type RunEditor struct {
	fields []*Field
	// change makes the same edits to one record, though its values do not matter.
	change func(*Editor, *Record)
	editor Editor
	// replaced lists the slots of the members of a JSON source that the run's fields take the place of.
	replaced []int32

	// The present run. If its view has no edits, the drafts are the records themselves.
	arena  *Arena
	drafts []*Record
	view   *view
}

const (
	mostRunFields = 64
	// longestRunValue keeps a record that has only such values far from the limits on size and depth.
	longestRunValue = 2*MaxDepth - 1
)

// NewRunEditor returns nil if any of the fields is not at the top level of the payload. The edits
// that change makes must depend only on which of them a record has.
func NewRunEditor(fields []*Field, change func(*Editor, *Record)) *RunEditor {
	isOdd := func(f *Field) bool { return !f.InPayload() || f.rootSlot >= 0 }
	if len(fields) == 0 || len(fields) > mostRunFields || slices.ContainsFunc(fields, isOdd) {
		return nil
	}
	return &RunEditor{fields: fields, change: change}
}

// Start begins a run with as many of the first records as are alike, which may be none.
func (e *RunEditor) Start(a *Arena, records []*Record) {
	e.arena, e.drafts = a, e.drafts[:0]
	records = records[:e.countAlike(records)]
	if len(records) < 2 {
		return
	}
	e.layOut(a, records[0])
	if len(e.view.edits) == 0 {
		e.drafts = append(e.drafts, records...)
		return
	}
	width := len(records[0].spans) + len(e.replaced)
	spans := a.zeroSpans(len(records) * width)
	var drafts []Record
	e.drafts, drafts = a.appendRecords(e.drafts, len(records))
	for i, r := range records[:len(drafts)] {
		draft := &drafts[i]
		*draft = *r
		draft.view, draft.spans = e.view, spans[i*width:i*width+width]
		copy(draft.spans, r.spans)
	}
	if len(e.replaced) > 0 {
		e.notePlaces()
	}
}

func (e *RunEditor) countAlike(records []*Record) int {
	first := records[0]
	edits, _ := first.Edits()
	if slices.ContainsFunc(edits, first.isVoid) {
		return 0 // an Editor drops such an edit, which the next record may need
	}
	count := len(records)
	for i, r := range records {
		if r.view != first.view || len(r.body) > mostUnchecked {
			count = i
			break
		}
	}
	for _, f := range e.fields {
		slot := f.slot
		isPresent := first.spans[slot] != 0
		for i, r := range records[:count] {
			if r.spans[slot] != 0 != isPresent {
				count = i
				break
			}
		}
	}
	return count
}

// layOut makes the run's view, with the edits that an Editor gives its first record.
func (e *RunEditor) layOut(a *Arena, first *Record) {
	e.editor.Start(first)
	e.change(&e.editor, first)
	e.view = a.newView(&e.editor.view)
	e.view.edits = a.edits.clone(e.view.edits)
	e.view.values = nil
	e.replaced = e.replaced[:0]
	if e.view.table != nil || e.view.closed {
		return
	}
	earlier, _ := first.Edits()
	for i := range e.view.edits {
		edit := &e.view.edits[i]
		if edit.Replaces == NoSlot {
			break
		}
		if known := slices.IndexFunc(earlier, func(other Edit) bool { return other.Replaces == edit.Replaces }); known >= 0 {
			edit.at = earlier[known].at
			continue
		}
		edit.at = indirect(len(first.spans) + len(e.replaced))
		e.replaced = append(e.replaced, edit.Replaces)
	}
}

// notePlaces keeps where each record had the members that are replaced. The run ends at one that has them in another order.
func (e *RunEditor) notePlaces() {
	for i, draft := range e.drafts {
		places := draft.spans[len(draft.spans)-len(e.replaced):]
		for j, slot := range e.replaced {
			places[j] = draft.spans[slot]
		}
		var previous Span
		for _, edit := range e.view.edits {
			if edit.Replaces == NoSlot {
				break
			}
			place := draft.placeOf(edit)
			if place < previous {
				e.drafts = e.drafts[:i]
				return
			}
			previous = place
		}
	}
}

// Set gives one of the fields its value in each record, as edited so far. Those must last as long as
// the records. The run ends before a record whose value fails, is long, or is nil unless it mayBeNil.
func (e *RunEditor) Set(f *Field, valueOf func(*Record) (Value, error), mayBeNil bool) {
	if len(e.drafts) == 0 {
		return
	}
	if e.view.values == nil {
		e.view.values = e.arena.values.take(len(e.drafts) * len(e.fields))[:0]
	}
	before, slot := len(e.view.values), f.slot
	e.view.values = e.view.values[:before+len(e.drafts)]
	values, firstHeld := e.view.values[before:], e.view.spanAt(before)
	for i, draft := range e.drafts[:len(values)] {
		v, err := valueOf(draft)
		if err != nil || v.IsNil() && !mayBeNil || v.length() > longestRunValue {
			e.drafts = e.drafts[:i]
			break
		}
		span, isInSource := draft.spanOf(v)
		if !isInSource {
			v.form = max(v.form, FormNull)
			values[i], span = v, firstHeld+Span(i)<<32
		}
		draft.spans[slot] = span
	}
	e.empty(f.schema.slots[slot].within...)
}

// Remove takes one of the fields out.
func (e *RunEditor) Remove(f *Field) {
	if e.has(f) {
		e.empty(f.slot)
		e.empty(f.schema.slots[f.slot].within...)
	}
}

// Rename gives one of the fields the name of another, if the records have it.
func (e *RunEditor) Rename(from, to *Field) {
	if !e.has(from) {
		return
	}
	for _, draft := range e.drafts {
		draft.spans[to.slot] = draft.spans[from.slot]
	}
	e.empty(to.schema.slots[to.slot].within...)
	e.Remove(from)
}

func (e *RunEditor) has(f *Field) bool { return len(e.drafts) > 0 && e.drafts[0].spans[f.slot] != 0 }

func (e *RunEditor) empty(slots ...int) {
	for _, slot := range slots {
		for _, draft := range e.drafts {
			draft.spans[slot] = 0
		}
	}
}

// Build returns the run's changed records. The list is valid until the next Start.
func (e *RunEditor) Build() []*Record {
	const usualField = 32
	used := 0
	for _, draft := range e.drafts {
		used += len(draft.body) + usualField*len(e.view.edits)
	}
	e.arena.used += used
	return e.drafts
}
