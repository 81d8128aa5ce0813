package pipeline

import (
	"slices"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/component"
)

// A document is a pipeline file's top level.
type document struct {
	time, rejects          *component.Node
	statistics             *component.Node
	inputs, steps, outputs []*component.Node
	journal                *time.Duration
	// storage has the settings, if any, of each of kinds.
	kinds   []component.Spec[component.Storage]
	storage []*component.Node
}

func newDocument(registry *component.Registry) *document {
	return &document{kinds: registry.Storage, storage: make([]*component.Node, len(registry.Storage))}
}

func (d *document) Settings() []component.Setting {
	settings := []component.Setting{
		{Name: "time", Into: &d.time, Doc: "Where records' times come from, and how late they may be."},
		{Name: "inputs", Into: &d.inputs, Doc: "Where records come from. The default is standard input."},
		{Name: "steps", Into: &d.steps, Doc: "What is done to them, in order."},
		{Name: "outputs", Into: &d.outputs, Doc: "Where results go. The default is standard output."},
		{Name: "rejects", Into: &d.rejects, Doc: "The output for records that could not be processed."},
		{Name: "statistics", Into: &d.statistics, Doc: "The output for a record about each file and group: what was read, and what came of it."},
		{Name: "journal", Into: &d.journal, Doc: "How much of the input, in the stream's time, a state folder keeps to be replayed. `0s` deletes what it has kept."},
	}
	for i, kind := range d.kinds {
		settings = append(settings, component.Setting{Name: kind.Kind, Into: &d.storage[i], Doc: kind.Summary})
	}
	return settings
}

// Settings declares a pipeline file's top level.
func Settings(registry *component.Registry) []component.Setting {
	return newDocument(registry).Settings()
}

// An entry is an input, step or output as written: {name?, from?, KIND: settings}.
type entry struct {
	at       component.Position
	kind     string
	settings *component.Node
	// common holds what stands beside the kind.
	common component.Node
	// dir is the folder to which its paths are relative.
	dir string
}

// What may stand beside the kind.
var (
	inputWords   = []string{"name", "time", "envelope"}
	stepWords    = []string{"name", "from", "when"}
	outputWords  = []string{"name", "from", "when", "envelope"}
	rejectsWords = []string{"name"}
)

func kindsOf[T any](specs []component.Spec[T]) []string {
	kinds := make([]string, len(specs))
	for i, spec := range specs {
		kinds[i] = spec.Kind
	}
	return kinds
}

func specOf[T any](specs []component.Spec[T], kind string) component.Spec[T] {
	return specs[slices.Index(kindsOf(specs), kind)]
}

func parseEntries[T any](nodes []*component.Node, role string, specs []component.Spec[T], words []string, dir string) ([]*entry, error) {
	entries := make([]*entry, len(nodes))
	for i, n := range nodes {
		entries[i] = &entry{at: n.At, dir: dir}
		if err := entries[i].parse(n, role, kindsOf(specs), words); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func (e *entry) parse(n *component.Node, role string, kinds, words []string) error {
	given := n.Entries
	if n.Kind == component.ScalarNode {
		given = component.Map[*component.Node]{{Name: n.Text, At: n.At, Value: &component.Node{At: n.At}}}
	}
	var unknown *component.Entry[*component.Node]
	for _, g := range given {
		switch {
		case slices.Contains(words, g.Name):
			e.common.Entries = append(e.common.Entries, g)
		case !slices.Contains(kinds, g.Name):
			if unknown == nil {
				unknown = &g
			}
		case e.kind != "":
			return g.At.Errorf("%q and %q are both in one %s; start each with its own -", e.kind, g.Name, role)
		default:
			e.at, e.kind, e.settings = g.At, g.Name, g.Value
		}
	}
	switch {
	case unknown != nil && e.kind != "":
		return unknown.At.Errorf("unknown setting %q%s; the settings of %s are indented under it",
			unknown.Name, strings.TrimSuffix(component.Suggest(unknown.Name, words), "?"), e.kind)
	case unknown != nil && role != "step" && strings.ContainsAny(unknown.Name, "./"):
		return unknown.At.Errorf("an %s starts with its kind; write {file: %q}", role, unknown.Name)
	case unknown != nil:
		return unknown.At.Unknown(role, unknown.Name, kinds)
	case e.kind == "":
		return n.At.Errorf("this %s has no kind; use one of %s", role, strings.Join(kinds, ", "))
	}
	if e.settings.Kind == component.NullNode {
		e.settings = &component.Node{At: e.at}
	}
	return nil
}

// expand writes out the short form of a component's settings.
func expand(n *component.Node, config component.Config) *component.Node {
	full := &component.Node{Kind: component.MapNode, At: n.At, Entries: slices.Clone(n.Entries)}
	if n.Kind == component.MapNode || n.Kind == component.NullNode {
		return full
	}
	for _, s := range config.Settings() {
		if s.Main {
			return with(full, s.Name, n)
		}
	}
	return n
}

// with returns a map node with one entry set.
func with(n *component.Node, name string, value *component.Node) *component.Node {
	changed := *n
	changed.Entries = slices.DeleteFunc(slices.Clone(n.Entries), func(e component.Entry[*component.Node]) bool { return e.Name == name })
	changed.Entries = append(changed.Entries, component.Entry[*component.Node]{Name: name, At: value.At, Value: value})
	return &changed
}

func declares(config component.Config, name string) bool {
	return slices.ContainsFunc(config.Settings(), func(s component.Setting) bool { return s.Name == name })
}
