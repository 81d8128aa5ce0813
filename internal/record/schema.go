package record

import (
	"maps"
	"slices"
	"strings"
)

// A Schema gives a slot to each top-level name that a pipeline reads or writes, and to each member
// of a nested object that it names. It is filled while the pipeline is built and read-only afterwards.
type Schema struct {
	slots  []slot
	byName map[slotName]int
	// names has those of the top level.
	names  []string
	fields []*Field
	// wholeReads counts the calls of ReadWhole, and made has the names given to Make.
	wholeReads int
	made       map[string]bool
	// keys holds the names under which key fields reach outputs.
	keys []string
	// find is set in an open schema.
	find func(name []byte) int
}

// A slotName is a member's name, and the slot of the object that it is in, or topLevel.
type slotName struct {
	parent int
	name   string
}

const topLevel = -1

type slot struct {
	slotName
	spelled Name
	// within lists the slots of its members, and of theirs. They only save searching
	// the value, so whoever changes the value may simply empty them.
	within []int
}

// NewSchema returns an empty schema.
func NewSchema() *Schema { return &Schema{byName: map[slotName]int{}, made: map[string]bool{}} }

// OpenSchema returns a schema, for a Scanner alone, that asks find for the slot of a name, or -1.
// A scanner remembers the answer, and leaves the text alone if a name comes twice.
func OpenSchema(find func(name []byte) int) *Schema { return &Schema{find: find} }

// Names returns the top-level names.
func (s *Schema) Names() []string { return s.names }

// Slots counts the slots.
func (s *Schema) Slots() int { return len(s.slots) }

// SlotOf returns the slot of a top-level name, or -1.
func (s *Schema) SlotOf(name string) int { return s.slotIn(topLevel, []byte(name)) }

// AddInner has decoders note, where they can, the member at a path of names. It returns the slot, which may be empty though there is such a member.
func (s *Schema) AddInner(path []string) int32 {
	slot := topLevel
	for _, name := range path {
		slot = s.add(slot, name)
	}
	return int32(slot)
}

// MarkKey notes that a field tells records apart, so that no output may make two of its values one.
func (s *Schema) MarkKey(f *Field) { s.keys = append(s.keys, f.Label()) }

// IsKey reports whether a name was given to MarkKey.
func (s *Schema) IsKey(name string) bool { return slices.Contains(s.keys, name) }

// Fields returns every field that has been taken from the schema.
func (s *Schema) Fields() []*Field { return s.fields }

// ReadWhole says that a component looks at whole payloads, and not only at the fields that it takes.
func (s *Schema) ReadWhole() { s.wholeReads++ }

// Make notes the name of a field that the pipeline itself writes.
func (s *Schema) Make(name string) { s.made[name] = true }

// A Mark is a moment in the filling of a schema.
type Mark struct{ fields, wholeReads int }

// Mark returns the present moment.
func (s *Schema) Mark() Mark { return Mark{len(s.fields), s.wholeReads} }

// Since returns what has been asked for since a mark.
func (s *Schema) Since(m Mark) (fields []*Field, whole bool) {
	return slices.Clip(s.fields[m.fields:]), s.wholeReads > m.wholeReads
}

func (s *Schema) slotOf(name []byte) int {
	if s.find != nil {
		return s.find(name)
	}
	return s.slotIn(topLevel, name)
}

func (s *Schema) slotIn(parent int, name []byte) int {
	if slot, ok := s.byName[slotName{parent, string(name)}]; ok {
		return slot
	}
	return -1
}

func (s *Schema) add(parent int, name string) int {
	key := slotName{parent, name}
	if index, ok := s.byName[key]; ok {
		return index
	}
	index := len(s.slots)
	s.byName[key] = index
	s.slots = append(s.slots, slot{slotName: key, spelled: NameOf(name)})
	if parent == topLevel {
		s.names = append(s.names, name)
	}
	for ; parent != topLevel; parent = s.slots[parent].parent {
		s.slots[parent].within = append(s.slots[parent].within, index)
	}
	return index
}

// emptyWithin empties the slots that lie within one.
func (s *Schema) emptyWithin(spans []Span, slot int) {
	if slot < len(s.slots) {
		for _, inner := range s.slots[slot].within {
			spans[inner] = 0
		}
	}
}

// Later returns the top-level fields whose names were first used after f's, or none if f is not the only use of its name.
func (s *Schema) Later(f *Field) (later []*Field) {
	for _, other := range s.fields {
		if other != f && (other.slot == f.slot || other.rootSlot == f.slot) {
			return nil
		} else if other.slot > f.slot && other.rootSlot < 0 {
			later = append(later, other)
		}
	}
	return later
}

// NeverFound returns, in order of name, one field for each name that was looked for in some record and found in none.
func NeverFound(fields []*Field) []*Field {
	sought := map[string]*Field{}
	for _, f := range slices.Backward(fields) {
		if f.history.Load() == lookedFor {
			sought[f.name] = f
		}
	}
	for _, f := range fields {
		if f.history.Load() == found {
			delete(sought, f.name)
		}
	}
	return slices.SortedFunc(maps.Values(sought), func(a, b *Field) int { return strings.Compare(a.name, b.name) })
}
