package reshape

import (
	"maps"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Rename declares the `rename` step.
var Rename = component.Spec[component.Step]{
	Kind:    "rename",
	Summary: "Gives fields new names.",
	Doc:     "All are renamed at once, so two can be swapped. A top-level field keeps its place, and replaces any that had its new name.",
	Example: `
steps:
  - rename: {usr: user_id, payload.bytes: bytes}`,
	New: func() component.Builder[component.Step] { return new(renameConfig) },
}

type renameConfig struct{ names component.Map[*record.Field] }

func (c *renameConfig) Settings() []component.Setting {
	return []component.Setting{{Name: "fields", Into: &c.names, Whole: true, Required: true, Doc: "Each old name with its new one."}}
}

type renaming struct{ from, to *record.Field }

func (c *renameConfig) Build(b *component.Build) (component.Step, error) {
	var renamings renamings
	flow := component.Flow{Kind: component.Edits, Sets: map[string]component.Fact{}}
	for _, entry := range c.names {
		from, err := b.Schema.Field(entry.Name)
		if err != nil {
			return component.Step{}, entry.At.Errorf("%v", err)
		}
		if slices.ContainsFunc(renamings, func(n renaming) bool { return n.to.Name() == entry.Value.Name() }) {
			return component.Step{}, entry.At.Errorf("two fields are renamed to %s, so one would be lost; to take whichever exists, use `set` with ??", entry.Value.Name())
		}
		if b.Schema.IsKey(from.Label()) {
			b.Schema.MarkKey(entry.Value)
		}
		renamings = append(renamings, renaming{from, entry.Value})
		flow.Removes = append(flow.Removes, from.Name())
		maps.Copy(flow.Sets, b.Known.Moved(from, entry.Value.Name()))
	}
	return editing(flow, renamings.fieldsOfRuns(), renamings), nil
}

type renamings []renaming

// fieldsOfRuns returns nil if one's new name is another's old one, which only an Editor can keep apart.
func (all renamings) fieldsOfRuns() (fields []*record.Field) {
	for _, n := range all {
		if slices.ContainsFunc(all, func(other renaming) bool { return other.from.Overlaps(n.to) }) {
			return nil
		}
		fields = append(fields, n.from, n.to)
	}
	return fields
}

func (all renamings) change(editor *record.Editor, r *record.Record) {
	// Every old name goes before any new one comes, since one may be another's.
	for _, n := range all {
		if n.from.Get(r).Exists() {
			editor.Remove(n.from)
		}
	}
	for _, n := range all {
		if v := n.from.Get(r); v.Exists() && !editor.Rename(n.from, n.to) {
			editor.Set(n.to, v)
		}
	}
}

func (all renamings) changeRun(editor *record.RunEditor) {
	for _, n := range all {
		editor.Rename(n.from, n.to)
	}
}
