package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Steps declare a component.Flow. From those the plan works out, forwards, what is
// known of each stream's fields and, backwards, which of them anything needs.

// Needs is the part of a stream's payloads that can affect an output. A reject has its whole record besides.
type Needs struct {
	Whole  bool
	Fields []*record.Field
}

func (n *Needs) add(other Needs) {
	n.Whole = n.Whole || other.Whole
	for _, f := range other.Fields {
		if !slices.Contains(n.Fields, f) {
			n.Fields = append(n.Fields, f)
		}
	}
}

// knownOf returns what is known of the records of some streams together.
func (p *Pipeline) knownOf(from From) (known component.Facts) {
	var all []component.Facts
	for _, input := range from.Inputs {
		all = append(all, p.Inputs[input].known)
	}
	for _, stream := range from.Streams {
		all = append(all, p.Steps[stream.Step].knownOn(stream.Side))
	}
	for i, each := range all {
		if i == 0 {
			known = each
		} else {
			known = known.Or(each)
		}
	}
	return known
}

// traceNeeds fills in the Needs of each step and input.
func (p *Pipeline) traceNeeds() {
	ask := func(from From, needs Needs) {
		for _, input := range from.Inputs {
			p.Inputs[input].Needs.add(needs)
		}
		for _, stream := range from.Streams {
			p.Steps[stream.Step].Needs.add(needs)
		}
	}
	for _, output := range p.Outputs {
		ask(output.From, Needs{Whole: true})
	}
	for _, step := range slices.Backward(p.Steps) {
		ask(step.From, step.Reads)
		switch {
		case step.Flow.Kind == component.Opaque:
			ask(step.From, Needs{Whole: true})
		case step.Flow.Kind == component.Edits || step.conditional:
			ask(step.From, step.Needs)
		}
	}
}

// isOptional reports whether has() names the field, or an object that it is in.
func (p *Pipeline) isOptional(f *record.Field) bool {
	return p.foreign || slices.ContainsFunc(p.Schema.Fields(), func(other *record.Field) bool {
		return other.IsOptional() && (other.Name() == f.Name() || strings.HasPrefix(f.Name(), other.Name()+"."))
	})
}

// checkFields refuses a field that a step's records cannot have, unless it may well be optional.
func (p *Pipeline) checkFields() error {
	for i := range p.Steps {
		step := &p.Steps[i]
		for _, f := range step.Reads.Fields {
			if step.before.Of(f).Previous {
				f.MarkOptional() // there may be no late records
			}
			if !step.before.Lacks(f) {
				continue
			}
			if advice, isMistake := p.judgeLacking(step, f); isMistake {
				return step.at.Errorf("the records that reach %s have no field %s%s", step.Name, f.Name(), advice)
			}
		}
	}
	return nil
}

func (p *Pipeline) judgeLacking(step *Step, f *record.Field) (advice string, isMistake bool) {
	known := step.before.Names()
	isPrevious := func(name string) bool { return strings.HasPrefix(name, "previous.") }
	_, isSet := step.Flow.Sets[f.Name()]
	switch {
	case isPrevious(f.Name()) && slices.ContainsFunc(known, isPrevious) && !isSet:
		return component.Suggest(f.Name(), known), true // taken for 0, it would bill a whole window again
	case p.isOptional(f):
		return "", false
	case slices.Contains(step.Flow.Keys, f):
		return component.Suggest(f.Name(), known), true
	case isSet && step.Flow.Kind != component.Makes:
		return "", false
	}
	for _, name := range known {
		if record.LikenessOf(f.Name(), name) != record.Unlike && !step.names(name) {
			return "; did you mean " + record.QuoteField(name) + "?", true
		}
	}
	return "", false
}

func (s *Step) names(name string) bool {
	return slices.ContainsFunc(s.Reads.Fields, func(f *record.Field) bool { return f.Name() == name })
}

// FieldMistakes is for the end of a run that has seen all its input. It reports the key
// fields that no record had, and the fields that look like slips for ones that records had.
func (p *Pipeline) FieldMistakes() error {
	var mistakes []string
	absent := record.NeverFound(p.Schema.Fields())
	for _, f := range absent {
		if meant := p.meantBy(f); meant != "" && !p.isOptional(f) {
			mistakes = append(mistakes, fmt.Sprintf("no record had the field %s; %s", f.Name(), meant))
		}
	}
	if len(mistakes) > 0 {
		mistakes = append(mistakes, "If a field is right, and may be absent, test for it anywhere in the pipeline with has(FIELD).")
		return errors.New(strings.Join(mistakes, "\n"))
	}
	for _, step := range p.Steps {
		for _, f := range record.NeverFound(step.Flow.Keys) {
			if !p.isOptional(f) {
				return fmt.Errorf("no record that reached %s had its key field %s; correct `key` or, if the field may be absent, "+
					"test for it anywhere in the pipeline with has(%[2]s)", step.Name, f.Name())
			}
		}
	}
	return nil
}

// meantBy returns advice for a field that no record had, or "" if it looks like no other.
func (p *Pipeline) meantBy(f *record.Field) string {
	switch name, likeness := f.Lookalike(); likeness {
	case record.Unlike:
	case record.Subtracted:
		return "a name with hyphens was taken for a subtraction, so write " + name
	default:
		return "did you mean " + name + "?"
	}
	// A field that an earlier step sets, and that nothing reads, was likely meant for this one.
	for _, step := range p.Steps {
		if !f.InPayload() || !slices.Contains(step.Reads.Fields, f) {
			continue
		}
		for _, name := range step.before.Names() {
			likeness := record.LikenessOf(f.Name(), name)
			isLost := likeness == record.Respelt || likeness == record.Misspelt && step.Flow.Kind == component.Makes
			if isLost && name != f.Name() && !p.wasSought(name) {
				return "did you mean " + record.QuoteField(name) + "?"
			}
		}
	}
	return ""
}

func (p *Pipeline) wasSought(name string) bool {
	return slices.ContainsFunc(p.Schema.Fields(), func(f *record.Field) bool {
		sought, _ := f.Outcome()
		return sought && f.Name() == name
	})
}

// FieldWarnings names the fields that no record has had so far. It may be called at any time, from any goroutine.
func (p *Pipeline) FieldWarnings() (warnings []string) {
	absent := record.NeverFound(p.Schema.Fields())
	isExcused := func(f *record.Field) bool { return !p.foreign && p.isOptional(f) }
	for _, f := range absent {
		if advice := p.meantBy(f); !isExcused(f) {
			warnings = append(warnings, "no record had the field "+f.Name()+"; "+cmp.Or(advice, "check its spelling, or put it in quotes if it is text"))
		}
	}
	for _, step := range p.Steps {
		for _, f := range record.NeverFound(step.Reads.Fields) {
			if !isExcused(f) && !slices.ContainsFunc(absent, func(other *record.Field) bool { return other.Name() == f.Name() }) {
				warnings = append(warnings, "no record still had the field "+f.Name()+" when it reached "+step.Name)
			}
		}
	}
	return warnings
}
