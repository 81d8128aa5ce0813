// Package streamdaq translates the JSON tasks of Stream DaQ.
package streamdaq

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weir-stream/weir/internal/dialect/draft"
)

// Options are what a task does not say.
type Options struct {
	// Dir is the folder to which the pipeline's paths will be relative.
	Dir string
	// Extensions may be nil.
	Extensions *Extensions
	// Version is the task_version in each row's metadata. Zero means 1.
	Version int
}

// Names lists, sorted, what tasks can use.
type Names struct {
	Inputs        []string `json:"inputs"`
	Outputs       []string `json:"outputs"`
	Windows       []string `json:"windows"`
	InstantChecks []string `json:"instant_checks"`
	Measures      []string `json:"measures"`
}

// Known returns the built-in names and those of the extensions, which may be nil.
func Known(extensions *Extensions) Names {
	sorted := func(lists ...[]string) []string { return slices.Sorted(slices.Values(slices.Concat(lists...))) }
	return Names{
		Inputs:        sorted(inputTypes, extensions.names(sourceKind)),
		Outputs:       sorted(outputTypes),
		Windows:       sorted(windowTypes),
		InstantChecks: sorted(instantClasses),
		Measures:      sorted(slices.Collect(maps.Keys(measures)), extensions.names(measureKind)),
	}
}

// IsMalformed tells a mistake in a task's shape, to which streamdaq's API answers
// 422, from an unknown name or a bad parameter, to which it answers 400.
func IsMalformed(err error) bool {
	_, is := errors.AsType[draft.Malformed](err)
	return is
}

// Recognises reports whether a file is meant as a task, or a list of them.
func Recognises(root *draft.Node) bool {
	return slices.ContainsFunc(root.Items, Recognises) ||
		root.Get("input") != nil && root.Get("name") != nil || root.Get("window_checks_config") != nil || root.Get("instant_checks") != nil
}

// Translate turns one task, or a list of them, into one pipeline.
func Translate(root *draft.Node, options Options) (*draft.Translation, error) {
	var d draft.Draft
	var names []string
	for _, n := range root.List() {
		t := &task{Object: d.Read(n, draft.Object{Noun: "field", Structural: true}), Options: options, isAlone: len(root.List()) == 1}
		if t.name = t.Text("name"); slices.Contains(names, t.name) || t.name == "" {
			t.Errorf(t.Where("name"), "each task needs a name of its own")
		}
		names = append(names, t.name)
		t.translate()
	}
	if len(names) == 0 {
		d.Read(&draft.Node{}, draft.Object{Structural: true}).Errorf(root.At, "there is no task")
	}
	return d.Finish(root.At)
}

type task struct {
	*draft.Object
	Options
	name    string
	isAlone bool
}

// typeOf returns the type, or class, of an object. If that is unknown it is empty, and the params are not judged.
func typeOf(o *draft.Object, field, noun string, known []string) (name string, params *draft.Object) {
	name, params = o.Text(field), o.Child("params")
	params.Noun, params.Structural = "parameter", false
	if !slices.Contains(known, name) {
		o.Fail(o.Where(field).Unknown(noun, name, known))
		params.Rest()
		return "", params
	}
	return name, params
}

func (t *task) translate() {
	t.Value("status") // the API adds it to the tasks that it lists
	t.Required("input")
	t.Required("output")
	hasMetadata := t.Bool("include_streamdaq_metadata", true)
	instant := draft.Optional(t.Object, "instant_checks", t.Objects)
	windows := t.readWindows()
	if len(instant) == 0 && windows == nil {
		t.Errorf(t.At, "the task has no checks; give it instant_checks or window_checks_config")
	}
	source, sink := t.readSource(), t.readSink()

	// The input reads the time where it can, so that partitions are merged by it. But a row with
	// a bad time should still get its instant checks, and each task needs its own watermark.
	var inputTime, stepTime any
	if windows != nil {
		timing := windows.timing(source)
		isRaw := source.transform == "" || source.isCompact && windows.column == "time"
		inputTime = draft.If(isRaw && (len(instant) == 0 || source.kind == "kafka"), timing)
		stepTime = draft.If(inputTime == nil || !t.isAlone || source.transform != "", timing)
	}
	rows := t.Input(t.name, t.Where("input"), "time", inputTime, source.kind, source.settings)
	if source.transform != "" {
		rows.Name = t.name + " transform"
		rows.Step("script", source.transform)
	}
	finish := func(flow draft.Flow, name, suffix string) {
		flow.Name, flow.At = t.name+" "+name+" metadata", t.Where("output")
		if hasMetadata {
			metadata := fmt.Sprintf("{task_name: %s, task_version: %d}", draft.Quote(t.name), cmp.Or(t.Version, 1))
			flow.Step("set", draft.Pairs{"_streamdaq_metadata", metadata})
		}
		flow.Name = t.name + " " + name + " output"
		sink(flow, suffix)
	}
	if len(instant) > 0 {
		finish(t.checkRows(rows, source, instant), "rows", "")
	}
	if windows != nil {
		rows.Name, rows.At = t.name+" time", windows.At
		if stepTime != nil {
			rows.Step("time", stepTime)
		}
		finish(windows.check(rows), "windows", "_window")
	}
}

// checkNames returns the name of each check.
func checkNames(checks []*draft.Object) (names []string) {
	for _, check := range checks {
		name := check.Text("name")
		if slices.Contains(names, name) {
			check.Fail(check.Where("name").Errorf("there is already a check named %q", name))
		}
		names = append(names, name)
	}
	return names
}
