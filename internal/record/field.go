package record

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// A Field names a value in a record.
type Field struct {
	schema *Schema
	name   string
	// slot is that of the whole name, which is tried first, and rootSlot that of
	// the first part of a path. Either may be -1.
	slot, rootSlot int
	path           []pathPart
	// nestedSlot is that of a path that is all names, and otherwise the same as slot.
	nestedSlot int
	history    atomic.Uint32
	optional   bool
	lookalikes lookalikes
}

const (
	lookedFor = 1 + iota
	found
)

// A pathPart is a member's name or, if that is empty, an array index.
type pathPart struct {
	name  string
	index int
}

// Field returns the field that a path such as a.b[0], $key or $meta.file names.
func (s *Schema) Field(name string) (*Field, error) {
	if name == "" {
		return nil, errors.New("a field's name cannot be empty")
	}
	if literal, ok := unquoteField(name); ok {
		return s.Literal(literal), nil
	}
	path := splitPath(name)
	if len(path) == 0 || path[0].name != "$key" && path[0].name != "$meta" {
		f := s.Literal(name)
		if len(path) > 1 {
			f.path, f.rootSlot = path, s.add(topLevel, path[0].name)
			s.addNested(f)
			f.lookalikes.prepare(f)
		}
		return f, nil
	}
	f := &Field{schema: s, name: name, slot: -1, rootSlot: -1, path: path}
	s.fields = append(s.fields, f)
	return f, nil
}

func (s *Schema) addNested(f *Field) {
	if slices.ContainsFunc(f.path, func(part pathPart) bool { return part.name == "" }) {
		return
	}
	f.nestedSlot = f.rootSlot
	for _, part := range f.path[1:] {
		f.nestedSlot = s.add(f.nestedSlot, part.name)
	}
}

// unquoteField reads $env["a.b"], which is a top-level name whatever it holds, as it is in expressions.
func unquoteField(name string) (string, bool) {
	quoted, opens := strings.CutPrefix(name, "$env[")
	quoted, closes := strings.CutSuffix(quoted, "]")
	literal, err := strconv.Unquote(quoted)
	return literal, opens && closes && err == nil
}

// Literal returns the top-level field with exactly this name.
func (s *Schema) Literal(name string) *Field {
	f := &Field{schema: s, name: name, slot: s.add(topLevel, name), rootSlot: -1}
	f.nestedSlot = f.slot
	f.lookalikes.prepare(f)
	s.fields = append(s.fields, f)
	return f
}

// notePrefix begins the items of metadata that steps leave for later steps. They travel, and are
// stored, as any metadata is, but no output or script sees them.
const notePrefix = "weir:note:"

// NoteName returns the name of the item of metadata that holds a note.
func NoteName(name string) string { return notePrefix + name }

// Note returns the field that holds a note on a record.
func (s *Schema) Note(name string) *Field {
	return &Field{schema: s, name: name, slot: -1, rootSlot: -1, path: []pathPart{{name: "$meta"}, {name: NoteName(name)}}}
}

// splitPath returns nil for a name that is not a well-formed path.
func splitPath(name string) []pathPart {
	var path []pathPart
	for part := range strings.SplitSeq(name, ".") {
		member, indexes, indexed := strings.Cut(part, "[")
		if member == "" || indexed && !strings.HasSuffix(indexes, "]") {
			return nil
		}
		path = append(path, pathPart{name: member})
		if !indexed {
			continue
		}
		for digits := range strings.SplitSeq(indexes[:len(indexes)-1], "][") {
			index, err := strconv.Atoi(digits)
			if err != nil {
				return nil
			}
			path = append(path, pathPart{index: index})
		}
	}
	return path
}

// Name returns the field as the pipeline spells it.
func (f *Field) Name() string { return f.name }

// IsPath reports whether the name may lead into an object or a list, the key or the metadata.
func (f *Field) IsPath() bool { return f.path != nil }

// InPayload reports whether the field is part of the payload, not the key or metadata.
func (f *Field) InPayload() bool { return f.slot >= 0 }

// MarkOptional says that no record need have the field.
func (f *Field) MarkOptional() { f.optional = true }

// IsOptional reports whether MarkOptional was called.
func (f *Field) IsOptional() bool { return f.optional }

// Outcome reports whether any record so far was asked for the field, and whether any had it.
func (f *Field) Outcome() (wasSought, wasFound bool) {
	history := f.history.Load()
	return history != 0, history == found
}

// Overlaps reports whether a change to one field could change the other.
func (f *Field) Overlaps(other *Field) bool {
	root := func(f *Field) string {
		if f.path != nil {
			return f.path[0].name
		}
		return f.name
	}
	return f.name == other.name || root(f) == root(other)
}

// Label is the name under which a step writes the field's value in a new record.
func (f *Field) Label() string {
	if f.InPayload() {
		return f.name
	}
	return strings.TrimPrefix(strings.TrimPrefix(f.name, "$meta."), "$")
}

// Get returns the field's value in r.
func (f *Field) Get(r *Record) Value {
	if span := f.span(r); span != 0 {
		return r.at(span)
	}
	return f.getAndNote(r)
}

// Bytes is Get and Value.Bytes, without the cost of telling a number from text.
// It reports false if the field is missing or null.
func (f *Field) Bytes(r *Record) (text []byte, present bool) {
	if text, ok := f.OwnText(r); ok {
		return text, true
	}
	v := f.Get(r)
	if v.IsNil() {
		return nil, false
	}
	return v.Bytes(), true
}

// OwnText is the short way of Bytes. It reports false for all but some text and numbers.
func (f *Field) OwnText(r *Record) (text []byte, ok bool) {
	if span := f.span(r); span.isOwnText() {
		return span.untyped(r.body).bytes(), true
	}
	return nil, false
}

func (s Span) isOwnText() bool { return s.isAmong(ownText) }

// span is the short way to a field. Where it gives 0, take the long way.
func (f *Field) span(r *Record) Span {
	if f.history.Load() != found {
		return 0
	}
	return f.spanOnceFound(r)
}

// spanOnceFound is span for a caller that has had one, and so need not note that the field was found.
func (f *Field) spanOnceFound(r *Record) Span {
	if uint(f.slot) >= uint(len(r.spans)) {
		return 0
	}
	if span := r.spans[f.slot]; span != 0 {
		return span
	}
	return r.spans[f.nestedSlot]
}

func (r *Record) at(s Span) Value {
	switch s.form() {
	case formHeld:
		return r.view.held(s)
	case formColumn:
		c := &r.view.columns[s.start()]
		index := c.indexOf(int(r.row))
		if c.Numbers == nil {
			return c.Values[index]
		}
		return c.entry(index)
	}
	return s.In(r.body)
}

func (f *Field) getAndNote(r *Record) Value {
	v := f.Peek(r)
	switch history := f.history.Load(); {
	case history == found:
	case v.Exists():
		f.history.Store(found)
	default:
		if history == 0 {
			f.history.CompareAndSwap(0, lookedFor)
		}
		f.lookAround(r)
	}
	return v
}

// Peek is Get for a field that is optional: its absence is never reported.
func (f *Field) Peek(r *Record) Value {
	switch {
	case f.slot >= 0 && r.spans[f.slot] != 0:
		return r.at(r.spans[f.slot])
	case f.path == nil:
		return Value{}
	case f.rootSlot >= 0 && r.spans[f.nestedSlot] != 0:
		return r.at(r.spans[f.nestedSlot])
	case f.rootSlot >= 0:
		return descend(r.at(r.spans[f.rootSlot]), f.path[1:])
	case f.path[0].name == "$key":
		return descend(r.Key(), f.path[1:])
	case len(f.path) == 1:
		return JSON(r.AppendMeta(nil))
	}
	if len(f.path) > 2 {
		if v := r.Meta(f.Label()); v.Exists() {
			return v
		}
	}
	return descend(r.Meta(f.path[1].name), f.path[2:])
}

func descend(v Value, path []pathPart) Value {
	for _, part := range path {
		if part.name != "" {
			v = v.Member(part.name)
		} else {
			v = v.Index(part.index)
		}
	}
	return v
}

// Number is Value.Number with the field's name in the fault.
func (f *Field) Number(r *Record) (n Number, present bool, err error) {
	if n, ok := f.ShortNumber(r); ok {
		return n, true, nil
	}
	if n, present, err = f.Get(r).Number(); err != nil {
		err = Within(f.name, err)
	}
	return n, present, err
}

// Quantity is Get for a value that will be used as a number. It skips the look at a cell's spelling.
func (f *Field) Quantity(r *Record) Value {
	if n, ok := f.ShortNumber(r); ok {
		return n.Value()
	}
	return f.Get(r)
}

// Within says where an error arose. A fault stays a fault.
func Within(place string, err error) error {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return Faultf(fault.Reason, "%s: %s", place, fault.Detail)
	}
	return fmt.Errorf("%s: %w", place, err)
}
