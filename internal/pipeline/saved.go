package pipeline

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Saved is what a state folder remembers of a step: enough to refuse an edit
// that would reinterpret its state, and to explain that state without the pipeline.
type Saved struct {
	Kind     string            `json:"kind"`
	Shape    map[string]string `json:"shape"`
	Settings json.RawMessage   `json:"settings"`
	// Written is Settings without the environment's values. Format 1 lacks it.
	Written json.RawMessage `json:"written,omitempty"`
	Time    json.RawMessage `json:"time,omitempty"`
	Memo    json.RawMessage `json:"memo,omitempty"`

	follows func(name, was, is string) bool
}

// clockEntry is the entry of a shape that names the step's `time` step.
const clockEntry = "the name of its time step"

// Clock names the `time` step whose watermark the step has, or is empty for the inputs'.
func (s *Saved) Clock() string { return s.Shape[clockEntry] }

func save(e *entry, config component.Config, keyed *component.Keyed, time streamTime) *Saved {
	saved := &Saved{Kind: e.kind, Shape: component.Shape(config), Settings: e.settings.AppendJSON(nil), follows: keyed.Follows}
	saved.Written = asWritten(e.settings).AppendJSON(nil)
	maps.Copy(saved.Shape, keyed.Shape)
	if time.clock != "" {
		saved.Shape[clockEntry] = time.clock
	}
	if time.settings != nil {
		saved.Time = time.settings.AppendJSON(nil)
		for name, value := range component.Shape(&time.Timing) {
			saved.Shape["time."+name] = value
		}
	}
	return saved
}

// Differences says, a line each, how a step has changed in ways that its state cannot follow.
func (s *Saved) Differences(now *Saved) []string {
	if s.Kind != now.Kind {
		return []string{fmt.Sprintf("it was a %s step and is now a %s step", s.Kind, now.Kind)}
	}
	spell := func(shape map[string]string, name string) string {
		if value, ok := shape[name]; ok {
			return value
		}
		return "unset"
	}
	names := maps.Clone(s.Shape)
	maps.Copy(names, now.Shape)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(names)) {
		was, is := spell(s.Shape, name), spell(now.Shape, name)
		gainedClock := (name == clockEntry || name == sourceEntry) && s.Shape[name] == ""
		if was != is && !gainedClock && (now.follows == nil || !now.follows(name, was, is)) {
			lines = append(lines, fmt.Sprintf("%s was %s and is now %s", name, was, is))
		}
	}
	return lines
}

// Inspect builds the step only to read its state, and returns how it spells times.
func (s *Saved) Inspect(name string, registry *component.Registry) (*component.Keyed, record.TimeFormat, error) {
	at := component.Position{File: "the stored settings of " + name}
	context := &component.Build{
		Name: name, At: at, Schema: record.NewSchema(), Live: true, Inspecting: true,
		Files: new(component.Files), Log: slog.New(slog.DiscardHandler),
	}
	if !slices.Contains(kindsOf(registry.Steps), s.Kind) {
		return nil, record.TimeFormat{}, at.Unknown("step", s.Kind, nil)
	}
	if s.Time != nil {
		if err := component.Decode(component.NodeOf(record.JSON(s.Time), at), &context.Timing, context.Schema); err != nil {
			return nil, record.TimeFormat{}, err
		}
	}
	e := &entry{settings: component.NodeOf(record.JSON(s.Settings), at)}
	step, _, err := buildComponent(specOf(registry.Steps, s.Kind), e, context)
	return step.Keyed, context.Timing.Format(), err
}
