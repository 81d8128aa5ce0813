package record

import (
	"slices"
	"unsafe"
)

// An Editor makes a copy of a record with some fields changed. The copy shares the
// record's source, and so lives no longer than it. One editor serves one goroutine.
type Editor struct {
	base *Record
	// draft is the record so far. Its spans, and its view's edits and values, are the editor's until Build.
	draft Record
	view  view
	// names has, for each edit, the slot that its member had at Start or when it was first set, unless it has been renamed.
	names []int32
	// holed lists the slots whose lists have holes.
	holed []int
	// added is about how much the changes have made the payload longer, at most.
	added int
	err   error
}

// Start begins the changes to r.
func (e *Editor) Start(r *Record) {
	spans, edits, values := e.draft.spans[:0], e.view.edits[:0], e.view.values[:0]
	e.base, e.names, e.holed, e.err = r, e.names[:0], e.holed[:0], nil
	e.draft = *r
	e.draft.spans, e.draft.view = append(spans, r.spans...), &e.view
	e.view.layOver(r.view)
	for _, edit := range e.view.edits {
		if r.isVoid(edit) {
			continue
		}
		if e.view.table == nil {
			edit.at = r.placeOf(edit)
		}
		edits, e.names = append(edits, edit), append(e.names, edit.Slot)
	}
	e.view.edits, e.view.values, e.added = edits, values, 0
}

// Draft returns the record with the changes so far. It is valid until the next Start, and is not to be emitted.
func (e *Editor) Draft() *Record { return &e.draft }

// Set gives a field a value: in its place if it exists, otherwise last. The value is borrowed until Build.
func (e *Editor) Set(f *Field, v Value) {
	if !v.Exists() {
		v = Null()
	}
	e.change(f, v)
}

// Remove takes a field out.
func (e *Editor) Remove(f *Field) { e.change(f, Value{}) }

// Rename gives a top-level field, as it was at Start, another top-level name in its place,
// and removes any that had that name. It reports false, having done nothing, if either is
// not a top-level field, the first was absent, or its place has been given to another value.
func (e *Editor) Rename(from, to *Field) bool {
	if !from.InPayload() || !to.InPayload() || e.base.spans[from.slot] == 0 || e.isNested(to) {
		return false
	}
	e.view.schema = from.schema
	i := slices.Index(e.names, int32(from.slot))
	if i < 0 && e.draft.spans[from.slot] == 0 || i >= 0 && e.view.edits[i].Slot != NoSlot && e.draft.spans[from.slot] != e.base.spans[from.slot] {
		return false
	}
	if i < 0 || e.view.edits[i].Slot != NoSlot {
		e.remove(from.slot)
	}
	e.remove(to.slot)
	i = slices.Index(e.names, int32(from.slot))
	e.view.edits[i].Slot, e.names[i] = int32(to.slot), NoSlot
	e.draft.spans[to.slot] = e.base.spans[from.slot]
	e.added += len(to.name)
	return true
}

// isNested reports whether a field is a path into a value, and not a top-level name that has dots in it.
func (e *Editor) isNested(f *Field) bool {
	return f.rootSlot >= 0 && e.base.spans[f.slot]|e.draft.spans[f.slot] == 0
}

func (e *Editor) change(f *Field, v Value) {
	e.view.schema = f.schema
	switch {
	case !f.InPayload():
		extra, err := e.draft.Extra.With(f, v)
		if err != nil {
			e.err = err
			return
		}
		e.draft.Extra = extra
	case e.isNested(f):
		e.changeWithin(f, v)
	case v.Exists():
		e.put(f.slot, v)
	default:
		e.remove(f.slot)
	}
}

func (e *Editor) changeWithin(f *Field, v Value) {
	root := e.draft.at(e.draft.spans[f.rootSlot])
	if !v.Exists() && !descend(root, f.path[1:]).Exists() {
		return
	}
	changed, ok := appendChanged(nil, root, f.path[1:], v)
	if !ok {
		e.err = Faultf(BadValue, "%s cannot be set, because %s is %s", f.name, f.path[0].name, root.Excerpt())
		return
	}
	e.put(f.rootSlot, JSON(changed))
	if !v.Exists() && f.path[len(f.path)-1].name == "" {
		e.holed = append(e.holed, f.rootSlot)
	}
}

func (e *Editor) put(slot int, v Value) {
	e.view.edits[e.editOf(slot)].Slot = int32(slot)
	e.view.schema.emptyWithin(e.draft.spans, slot)
	e.added += len(e.view.schema.slots[slot].spelled) + v.length()
	span, isInSource := e.draft.spanOf(v)
	if !isInSource {
		span = e.view.hold(v)
	}
	e.draft.spans[slot] = span
}

func (e *Editor) remove(slot int) {
	if e.draft.spans[slot] == 0 {
		return
	}
	e.view.edits[e.editOf(slot)].Slot = NoSlot
	e.view.schema.emptyWithin(e.draft.spans, slot)
	e.draft.spans[slot] = 0
}

// editOf finds or starts the edit for a slot. A field that is removed and set again between Start and Build keeps its place.
func (e *Editor) editOf(slot int) int {
	edits, span := e.view.edits, e.draft.spans[slot]
	for i, edit := range edits {
		if edit.Slot == int32(slot) || span == 0 && e.names[i] == int32(slot) {
			return i
		}
	}
	edit, i := Edit{Slot: int32(slot), Replaces: NoSlot}, len(edits)
	if span != 0 {
		edit.Replaces, edit.at = edit.Slot, span
		if table := e.view.table; table != nil {
			edit.at = Span(table.columnOf[slot])
		}
		for i > 0 && (edits[i-1].Replaces == NoSlot || edits[i-1].at > edit.at) {
			i--
		}
	}
	e.view.edits, e.names = insert(edits, i, edit), insert(e.names, i, edit.Slot)
	return i
}

// insert is slices.Insert for one item, which mostly goes last.
func insert[T any](items []T, at int, item T) []T {
	items = append(items, item)
	for i := len(items) - 1; i > at; i-- {
		items[i], items[i-1] = items[i-1], items[i]
	}
	return items
}

// Build returns the changed record. The editor may go on to make another from the same changes and more.
func (e *Editor) Build(a *Arena) (*Record, error) {
	if e.err != nil {
		return nil, e.err
	}
	if len(e.view.edits) == 0 {
		r := a.Copy(e.base)
		r.Extra = e.draft.Extra
		return r, nil
	}
	for _, slot := range e.holed {
		if v := e.draft.Slot(int32(slot)); v.Exists() {
			e.put(slot, JSON(appendClosedUp(nil, v)))
		}
	}
	size := len(e.base.body) + e.added
	if e.base.view != nil {
		size = e.draft.size()
	}
	if e.mayBreakLimits(size) {
		return e.buildText(a)
	}
	made := a.newView(&e.view)
	made.edits = a.edits.clone(e.view.edits)
	made.values = a.values.clone(e.view.values)
	for i := range made.values {
		if v := &made.values[i]; v.borrows() {
			v.data = unsafe.SliceData(a.copyText(v.bytes()))
		}
	}
	r := a.Copy(e.base)
	r.spans, r.view, r.Extra = a.cloneSpans(e.draft.spans), made, e.draft.Extra
	a.used += size
	return r, nil
}

// mostUnchecked is the size up to which a record is within MaxSize however its text is escaped.
const mostUnchecked = MaxSize / (len(`\u0000`) + 2)

// mayBreakLimits reports whether the record must be spelled to find out.
func (e *Editor) mayBreakLimits(size int) bool {
	if size > mostUnchecked {
		return true
	}
	if size < 2*MaxDepth {
		return false
	}
	return slices.ContainsFunc(e.view.values, func(v Value) bool { return v.Kind() >= KindArray && v.size >= 2*MaxDepth })
}

func (e *Editor) buildText(a *Arena) (*Record, error) {
	payload := e.draft.AppendPayload(a.Buffer())
	if len(payload) > MaxSize {
		return nil, Oversized()
	}
	return a.build(payload, &e.draft, e.view.schema)
}

func (a *Arena) copyText(text []byte) []byte {
	// The spare byte keeps an empty value from pointing past its block.
	kept := a.bytes.room(len(text)+1, 64<<10)[:len(text)]
	copy(kept, text)
	a.bytes.free = a.bytes.free[len(text):]
	return kept
}
