package component

import (
	"maps"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/record"
)

// A Flow says what a step does to its records' fields. What it reads need not be said: that is
// every field that it takes from Build.Schema, and Schema.Whole if it looks at whole records.
// The zero Flow promises nothing, so it is always safe.
type Flow struct {
	Kind FlowKind
	// Sets has, by name, the fields that the step gives a value.
	Sets map[string]Fact
	// Removes names the fields that it takes out, before it sets any.
	Removes []string
	// Keys are the fields that it groups or matches by, and that records are expected to have.
	Keys record.Key
	// Multiplies says that it may edit one record into several.
	Multiplies bool
}

// A FlowKind says how the records that leave a step come from those that reach it.
type FlowKind uint8

// The kinds of flow.
const (
	// Opaque records may hold, and depend on, any field.
	Opaque FlowKind = iota
	// Edits passes records on with the changes in Sets and Removes.
	Edits
	// Makes emits records that have only the fields in Sets.
	Makes
)

// A Fact is what is known of a field's values before the run.
type Fact struct {
	// Text marks a column declared `text`, or text that was joined: its digits are no quantity.
	Text bool
	// Counter marks a counter that `diff` may leave out of a record, to bill it with a later one.
	Counter bool
	// FromCounter marks a field that was computed from such a counter.
	FromCounter bool
	// Counters names the counters of a `diff` that the field is, or was computed from.
	Counters []string
	// Approximate marks a quotient, and whatever is computed from one: its last digits may be off.
	Approximate bool
	// Previous marks the measures that a revised row had before, and whatever is computed from them.
	Previous bool
	// Notes say why a computed field is nil. There is one for each step that may have computed it.
	Notes []*NilNote
	// AnySpelling marks a table's column, which takes the letter case and underscores of whoever reads it.
	AnySpelling bool
	Figure      Figure
	// Factors names the fields that were multiplied by others to give this one, and of which any may be a price.
	// It serves only in a Flow: after the step, they are levels.
	Factors []string
}

// A Figure says whether a field's numbers can be added up over records.
type Figure int8

// The figures. What is made of two is the lesser.
const (
	// A Total is sure to add up, as sums and costs do.
	Total Figure = iota - 1
	// An Amount is taken to. So is a field that nothing is known of.
	Amount
	// A Level, such as a peak, does not, until it is priced.
	Level
	// A Rate never does. It is a constant, a table's column or a ratio.
	Rate
)

func (f Fact) or(other Fact) Fact {
	return Fact{
		Text: f.Text || other.Text, Counter: f.Counter || other.Counter, FromCounter: f.FromCounter || other.FromCounter,
		Counters: slices.Concat(f.Counters, other.Counters), Approximate: f.Approximate || other.Approximate,
		Previous: f.Previous || other.Previous, Notes: slices.Concat(f.Notes, other.Notes), AnySpelling: f.AnySpelling || other.AnySpelling,
		Figure: max(f.Figure, other.Figure),
	}
}

// WantNotes has the steps that compute the field say why, whenever it comes out nil.
func (f Fact) WantNotes() {
	for _, note := range f.Notes {
		if !note.Wanted {
			note.Wanted = true
			Fact{Notes: note.Operands}.WantNotes()
		}
	}
}

// A NilNote is where a step tells later ones why a field that it computed is nil.
type NilNote struct {
	Field *record.Field
	// Operands are the notes of the computed fields that this one was computed from.
	Operands []*NilNote
	// Wanted is final once the pipeline is built.
	Wanted bool
}

// Facts are what is known of a stream's fields before the run. They are never changed.
type Facts struct {
	facts map[string]Fact
	// complete says that records have no other fields.
	complete bool
}

// Of returns what is known of a field.
func (k Facts) Of(f *record.Field) Fact {
	if fact, ok := k.facts[f.Name()]; ok {
		return fact
	}
	var found Fact
	for name, fact := range k.facts {
		if fact.AnySpelling && record.FoldName(name) == record.FoldName(f.Name()) {
			found = found.or(fact)
		}
		found.Previous = found.Previous || fact.Previous && isPartOf(f.Name(), name)
	}
	return found
}

// OfKey returns what is known of a key's fields, under their labels.
func (k Facts) OfKey(key record.Key) map[string]Fact {
	facts := map[string]Fact{}
	for _, f := range key {
		facts[f.Label()] = Fact{Text: k.Of(f).Text, Figure: Level}
	}
	return facts
}

// Moved returns what is known of a field and its parts, under another name.
func (k Facts) Moved(from *record.Field, to string) map[string]Fact {
	moved := map[string]Fact{to: k.Of(from)}
	for name, fact := range k.facts {
		if isPartOf(name, from.Name()) {
			moved[to+name[len(from.Name()):]] = fact
		}
	}
	return moved
}

// Under returns what is known of the fields once the whole record is the value of another.
func (k Facts) Under(name string) map[string]Fact {
	nested := map[string]Fact{name: {}}
	for member, fact := range k.facts {
		nested[name+"."+member] = Fact{Text: fact.Text, Approximate: fact.Approximate}
	}
	return nested
}

func isPartOf(name, whole string) bool {
	rest, ok := strings.CutPrefix(name, whole)
	return ok && rest != "" && (rest[0] == '.' || rest[0] == '[')
}

// Lacks reports whether no record can have a field.
func (k Facts) Lacks(f *record.Field) bool {
	if !k.complete || !f.InPayload() || k.Of(f).AnySpelling {
		return false
	}
	return !slices.ContainsFunc(k.Names(), func(name string) bool {
		return name == f.Name() || isPartOf(f.Name(), name) || isPartOf(name, f.Name())
	})
}

// IsComplete reports whether all the records' fields are known.
func (k Facts) IsComplete() bool { return k.complete }

// Names lists the fields that something is known of.
func (k Facts) Names() []string { return slices.Sorted(maps.Keys(k.facts)) }

// After returns what is known of the records that leave a step.
func (k Facts) After(flow Flow) Facts {
	after := Facts{facts: map[string]Fact{}, complete: flow.Kind == Makes}
	if flow.Kind == Edits {
		after.complete = k.complete
		maps.Copy(after.facts, k.facts)
	}
	for _, gone := range slices.AppendSeq(slices.Clone(flow.Removes), maps.Keys(flow.Sets)) {
		maps.DeleteFunc(after.facts, func(name string, _ Fact) bool { return name == gone || isPartOf(name, gone) })
	}
	var factors []string
	for name, fact := range flow.Sets {
		factors, fact.Factors = append(factors, fact.Factors...), nil
		after.facts[name] = fact
	}
	for _, name := range factors {
		if fact := after.facts[name]; fact.Figure == Amount {
			fact.Figure = Level
			after.facts[name] = fact
		}
	}
	return after
}

// Or returns what is known of records that may be of either stream.
func (k Facts) Or(other Facts) Facts {
	either := Facts{facts: map[string]Fact{}, complete: k.complete && other.complete}
	maps.Copy(either.facts, k.facts)
	for name, fact := range other.facts {
		either.facts[name] = either.facts[name].or(fact)
	}
	return either
}

// DeclaredTypes returns the facts in the `types` setting of an input or a table, by column.
func DeclaredTypes(config Config) map[string]Fact {
	facts := map[string]Fact{}
	for _, s := range config.Settings() {
		if types, ok := s.Into.(*Map[string]); ok && s.Name == "types" {
			for _, column := range *types {
				facts[column.Name] = Fact{Text: column.Value == "text"}
			}
		}
	}
	return facts
}
