package pipeline

import (
	"slices"

	"github.com/weir-stream/weir/internal/component"
)

// These functions put the command line's choices in place of the file's entries.

var commandLine = component.Position{}

// fileEntry returns the entry for paths, or for the standard stream if the path is -.
func fileEntry(stream string, paths ...string) *entry {
	e := kindEntry(stream)
	if len(paths) == 1 && paths[0] == "-" {
		return e
	}
	list := &component.Node{Kind: component.ListNode}
	for _, path := range paths {
		list.Items = append(list.Items, component.Scalar(path, commandLine))
	}
	if len(paths) == 1 {
		list = list.Items[0]
	}
	e.kind, e.settings = "file", with(e.settings, "path", list)
	return e
}

func kindEntry(kind string) *entry {
	return &entry{kind: kind, settings: &component.Node{Kind: component.MapNode}}
}

// replaceInputs returns the one input that reads Options.Files, or is of Options.InputKind.
// If files replace a single input, they are read in the same way: same format, types and time.
func (b *builder) replaceInputs(old []*entry) ([]*entry, error) {
	if len(b.Files) == 0 && b.InputKind == "" {
		if len(old) == 0 {
			return []*entry{fileEntry("stdin", "-")}, nil
		}
		return old, nil
	}
	e := kindEntry(b.InputKind)
	if b.InputKind == "" {
		e = fileEntry("stdin", b.Files...)
	}
	for _, replaced := range old {
		b.replacedNames = append(b.replacedNames, replaced.name())
		if spellTime(replaced) != spellTime(old[0]) {
			return nil, replaced.at.Errorf("the inputs differ in `time`, so one source of records cannot stand for them all")
		}
		if time := replaced.common.Get("time"); time != nil {
			e.common = *with(&e.common, "time", time)
		}
	}
	if len(old) == 1 && b.InputKind == "" {
		e.common = old[0].common
		config := specOf(b.Registry.Inputs, e.kind).New()
		unshared := []string{"path", "follow"}
		if declares(specOf(b.Registry.Inputs, old[0].kind).New(), "topic") {
			b.replacedBroker, unshared = old[0], append(unshared, "format")
		}
		if trailer := old[0].settings.Get("trailer"); trailer != nil && !b.Mended {
			b.Log.Warn("only a watched folder checks trailers; each file's trailer will be read as a record", "at", trailer.At.String())
		}
		for _, setting := range old[0].settings.Entries {
			if declares(config, setting.Name) && !slices.Contains(unshared, setting.Name) {
				e.settings = with(e.settings, setting.Name, setting.Value)
			}
		}
	}
	if b.Mended {
		e.settings, b.replacedBroker = with(e.settings, "format", component.Scalar("rejects", commandLine)), nil
		e.common.Entries = slices.DeleteFunc(slices.Clone(e.common.Entries), isEnvelope)
		e.settings.Entries = slices.DeleteFunc(e.settings.Entries, isEnvelope)
	}
	return []*entry{e}, nil
}

func isEnvelope(setting component.Entry[*component.Node]) bool { return setting.Name == "envelope" }

func spellTime(e *entry) string {
	if time := e.common.Get("time"); time != nil {
		return string(time.AppendJSON(nil))
	}
	return ""
}

func (b *builder) replaceOutputs(outputs []*entry) []*entry {
	switch {
	case b.OutputKind != "":
		outputs = []*entry{kindEntry(b.OutputKind)}
	case b.Output != "":
		outputs = []*entry{fileEntry("stdout", b.Output)}
	case len(outputs) == 0:
		outputs = []*entry{fileEntry("stdout", "-")}
	}
	for _, e := range outputs {
		if b.Envelope && declares(specOf(b.Registry.Outputs, e.kind).New(), "envelope") {
			e.common = *with(&e.common, "envelope", component.Scalar("true", commandLine))
		}
	}
	return outputs
}

func (b *builder) replaceRejects(named []*entry) *entry {
	b.pipeline.RejectsNamed = b.RejectsKind != "" || b.Rejects != "" || len(named) > 0
	switch {
	case b.RejectsKind != "":
		return kindEntry(b.RejectsKind)
	case b.Rejects != "":
		return fileEntry("stdout", b.Rejects)
	case len(named) > 0:
		return named[0]
	case b.DefaultRejects != nil && b.DefaultRejects(b.pipeline.Live) != "":
		return fileEntry("stdout", b.DefaultRejects(b.pipeline.Live))
	}
	return nil
}
