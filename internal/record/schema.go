package record

import (
	"maps"
	"slices"
)

// A Schema gives a slot to each top-level name that a pipeline reads or writes.
// It is filled while the pipeline is built and read-only afterwards.
type Schema struct {
	names   []string
	spelled []Name
	slots   map[string]int
	fields  []*Field
	reader  int
	// keys holds the names under which key fields reach outputs.
	keys []string
	// find is set in an open schema.
	find func(name []byte) int
}

// NewSchema returns an empty schema.
func NewSchema() *Schema { return &Schema{slots: map[string]int{}} }

// OpenSchema returns a schema, for a Scanner alone, that asks find for the slot of a name, or -1.
// A scanner remembers the answer.
func OpenSchema(find func(name []byte) int) *Schema { return &Schema{find: find} }

// Names returns the names by slot.
func (s *Schema) Names() []string { return s.names }

// Spelled returns a slot's name, ready to be written.
func (s *Schema) Spelled(slot int) Name { return s.spelled[slot] }

// MarkKey notes that a field tells records apart, so that no output may make two of its values one.
func (s *Schema) MarkKey(f *Field) { s.keys = append(s.keys, f.Label()) }

// IsKey reports whether a name was given to MarkKey.
func (s *Schema) IsKey(name string) bool { return slices.Contains(s.keys, name) }

// Uses counts the fields made so far, which tells whether a component asked for any.
func (s *Schema) Uses() int { return len(s.fields) }

func (s *Schema) slotOf(name []byte) int {
	if s.find != nil {
		return s.find(name)
	}
	if slot, ok := s.slots[string(name)]; ok {
		return slot
	}
	return -1
}

func (s *Schema) add(name string) int {
	slot, ok := s.slots[name]
	if !ok {
		slot = len(s.names)
		s.slots[name], s.names = slot, append(s.names, name)
		s.spelled = append(s.spelled, NameOf(name))
	}
	return slot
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

// SetReader numbers, from 1, the step that reads the fields made from now on.
func (s *Schema) SetReader(step int) { s.reader = step }

// NeverFound lists the fields that were looked for in some record and found in none.
func (s *Schema) NeverFound() []string {
	return s.neverFound(func(*Field) bool { return true })
}

// NeverFoundBy is NeverFound for the records that reached one step.
func (s *Schema) NeverFoundBy(step int) []string {
	return s.neverFound(func(f *Field) bool { return f.reader == step })
}

func (s *Schema) neverFound(counts func(*Field) bool) []string {
	histories := map[string]uint32{}
	for _, f := range s.fields {
		if counts(f) {
			histories[f.name] = max(histories[f.name], f.history.Load())
		}
	}
	maps.DeleteFunc(histories, func(_ string, history uint32) bool { return history != lookedFor })
	return slices.Sorted(maps.Keys(histories))
}
