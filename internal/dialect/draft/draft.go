// Package draft is what translations share: reading another system's file,
// putting a pipeline together, and spelling it as YAML.
package draft

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/weir-stream/weir/internal/component"
)

// A Node is a piece of the user's file, or of the pipeline made from it.
type Node = component.Node

// A Translation is a pipeline, and what the user should know about it.
type Translation struct {
	// Pipeline is ready for pipeline.Build. Its positions are in the user's file.
	Pipeline *Node
	// Notes name the settings that have no meaning in Weir, once each.
	Notes []string
	// SinkTopics are those that a Normalizer plan writes to.
	SinkTopics []string
}

// A Draft is a pipeline being put together. It keeps the first mistake that it
// meets in the user's file and carries on, so translations need not check each read.
type Draft struct {
	inputs, steps, outputs []*Node
	names                  []string
	lastStep               string

	objects []*Object
	err     error
	notes   []string
	noted   map[string]bool
}

// Fail records a mistake, unless an earlier one is known or err is nil.
func (d *Draft) Fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// Failed reports whether a mistake has been recorded.
func (d *Draft) Failed() bool { return d.err != nil }

// Note tells the user something, at the first place where it applies.
func (d *Draft) Note(at component.Position, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if d.noted == nil {
		d.noted = map[string]bool{}
	}
	if !d.noted[text] {
		d.noted[text], d.notes = true, append(d.notes, at.String()+": "+text)
	}
}

var notInName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[^\pL\pN_]|[^\pL\pN_ -]`) })

// name returns one that is valid and free, as near to wanted as may be.
func (d *Draft) name(wanted string) string {
	if wanted = notInName().ReplaceAllString(wanted, "_"); wanted == "" {
		wanted = "_"
	}
	name := wanted
	for n := 2; slices.Contains(d.names, name); n++ {
		name = fmt.Sprintf("%s %d", wanted, n)
	}
	d.names = append(d.names, name)
	return name
}

// A Flow is the end of a chain: the inputs or steps whose records the next step takes.
// A copy of it starts a branch.
type Flow struct {
	draft *Draft
	from  []string
	// Name and At are given to the steps that are added.
	Name string
	At   component.Position
}

// Input adds an input, from the pairs of Map.
func (d *Draft) Input(name string, at component.Position, pairs ...any) Flow {
	name = d.name(name)
	d.inputs = append(d.inputs, Map(at, append([]any{"name", name}, pairs...)...))
	return Flow{draft: d, from: []string{name}, Name: name, At: at}
}

// Step adds a step.
func (f *Flow) Step(kind string, settings any) { f.StepWhen("", kind, settings) }

// StepWhen adds a step that only the records for which an expression is true go through.
func (f *Flow) StepWhen(when, kind string, settings any) {
	d := f.draft
	name := d.name(f.Name)
	d.steps = append(d.steps, Map(f.At, "name", name, "from", f.source(), "when", If(when != "", when), kind, settings))
	d.lastStep, f.from = name, []string{name}
}

// source is the value of `from`, or nil where the default is right.
func (f *Flow) source() any {
	d := f.draft
	if len(f.from) == 1 && f.from[0] == d.lastStep {
		return nil
	}
	return OneOrList(f.from)
}

// Merge adds another flow's records to this one's.
func (f *Flow) Merge(other Flow) {
	if f.draft == nil {
		*f = other
		return
	}
	// `from` cannot list a stream twice, so the second copy needs a step of its own.
	if slices.ContainsFunc(other.from, func(name string) bool { return slices.Contains(f.from, name) }) {
		other.Step("filter", "true")
	}
	f.from = slices.Concat(f.from, other.from)
}

// Join brings merged flows into one step, since an output given on the command line takes only the last step.
func (f *Flow) Join() {
	if len(f.from) > 1 {
		f.Step("filter", "true")
	}
}

// Side returns the flow of a side stream of the step that was just added.
func (f *Flow) Side(name string) Flow {
	return Flow{draft: f.draft, from: []string{f.from[0] + "." + name}, Name: name, At: f.At}
}

// IsEmpty reports whether nothing has been merged into a zero Flow.
func (f *Flow) IsEmpty() bool { return f.draft == nil }

// Output ends the flow in an output.
func (f *Flow) Output(kind string, settings any) {
	f.draft.outputs = append(f.draft.outputs, Map(f.At, "name", f.draft.name(f.Name), "from", OneOrList(f.from), kind, settings))
}

// Finish returns the translation, or the mistake. The pairs are more top-level settings.
func (d *Draft) Finish(at component.Position, pairs ...any) (*Translation, error) {
	// A misspelt name comes first, since it is often why another is missing.
	for _, o := range d.objects {
		if err := o.unread(); err != nil {
			return nil, err
		}
	}
	if d.err != nil {
		return nil, d.err
	}
	root := Map(at, append([]any{"inputs", d.inputs, "steps", If(len(d.steps) > 0, d.steps), "outputs", If(len(d.outputs) > 0, d.outputs)}, pairs...)...)
	root = keepText(root)
	root.Foreign = true
	return &Translation{Pipeline: root, Notes: d.notes}, nil
}

// keepText returns a copy in which nothing that the user wrote can read the environment.
func keepText(n *Node) *Node {
	kept := &Node{Kind: n.Kind, At: n.At, Quoted: n.Quoted, Text: strings.ReplaceAll(n.Text, "${env:", "$${env:")}
	for _, item := range n.Items {
		kept.Items = append(kept.Items, keepText(item))
	}
	for _, entry := range n.Entries {
		entry.Value = keepText(entry.Value)
		kept.Entries = append(kept.Entries, entry)
	}
	return kept
}
