package tester

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// A rig is the pipeline, for one run, with stand-ins at both ends.
type rig struct {
	plan    *pipeline.Pipeline
	sources []*source
	// outputs names the outputs, and taps the steps' streams.
	outputs, taps []string
	// writesKeys goes with outputs.
	writesKeys []bool
	retimes    bool
}

// A spy notes the settings of each input or output that is built.
type spy[T any] struct {
	component.Builder[T]
	built *[]component.Config
}

func (s spy[T]) Build(b *component.Build) (T, error) {
	*s.built = append(*s.built, s.Builder)
	return s.Builder.Build(b)
}

func spyOn[T any](specs []component.Spec[T], built *[]component.Config) []component.Spec[T] {
	specs = slices.Clone(specs)
	for i, spec := range specs {
		specs[i].New = func() component.Builder[T] { return spy[T]{spec.New(), built} }
	}
	return specs
}

func (t *trial) build() error {
	var inputs, outputs []component.Config
	registry := *t.Registry
	registry.Inputs, registry.Outputs = spyOn(registry.Inputs, &inputs), spyOn(registry.Outputs, &outputs)
	plan, err := t.Load(t.file.beside(t.file.pipeline), pipeline.Options{Registry: &registry, LookupEnv: t.file.lookupEnv, Log: t.logger()})
	if err != nil {
		return err
	}
	t.rig = &rig{plan: plan}
	for i := range plan.Inputs {
		s := &source{input: &plan.Inputs[i], settings: inputs[i]}
		s.input.Open = func(context.Context, *component.Env) ([]component.Source, error) { return []component.Source{s}, nil }
		t.sources = append(t.sources, s)
	}
	for i := range plan.Outputs {
		output := &plan.Outputs[i]
		name := labelOf(output, outputs[i])
		if slices.Contains(t.outputs, name) {
			name = fmt.Sprintf("%s#%d", name, i+1)
		}
		t.writesKeys = append(t.writesKeys, writesKeys(output, outputs[i]))
		t.outputs, output.Kind, output.Output = append(t.outputs, name), standIn, t.stream(name).output()
	}
	t.tapSteps()
	plan.Rejects, plan.Statistics = &pipeline.Output{Name: rejects, Kind: standIn, Output: t.stream(rejectsStream).output()}, nil
	followQuiet(&plan.Timing)
	return nil
}

const (
	standIn = "test"
	// rejectsStream is a name that nothing in a pipeline can have.
	rejectsStream = "(rejects)"
)

// labelOf gives an output that has no name that of its file or topic.
func labelOf(output *pipeline.Output, config component.Config) string {
	if output.Name != output.Kind {
		return output.Name
	}
	for _, s := range config.Settings() {
		if s.Name != "path" && s.Name != "topic" && s.Name != "table" {
			continue
		}
		switch value := s.Into.(type) {
		case *component.Text:
			return filepath.Base(value.Value)
		case *string:
			return filepath.Base(*value)
		}
	}
	return output.Name
}

func writesKeys(output *pipeline.Output, config component.Config) bool {
	return output.Kind == "kafka" || slices.ContainsFunc(config.Settings(), func(s component.Setting) bool {
		envelope, _ := s.Into.(*bool)
		return s.Name == "envelope" && envelope != nil && *envelope
	})
}

// tapSteps adds an output for each stream of a step that the test looks at.
func (t *trial) tapSteps() {
	for i, step := range t.plan.Steps {
		if step.Retime != nil {
			t.retimes = true
			followQuiet(step.Retime)
		}
		for side := range 1 + len(step.Sides) {
			name := step.Name
			if side > 0 {
				name += "." + step.Sides[side-1]
			}
			t.taps = append(t.taps, name)
			if (t.room != nil || t.test.expects(name)) && !slices.Contains(t.outputs, name) {
				from := pipeline.From{Streams: []pipeline.Stream{{Step: i, Side: component.Side(side)}}}
				t.plan.Outputs = append(t.plan.Outputs, pipeline.Output{Name: name, Kind: standIn, From: from, Output: t.stream(name).output()})
			}
		}
	}
}

func (t *test) expects(name string) bool {
	return slices.ContainsFunc(t.actions, func(a action) bool {
		return a.verb == expect && (&component.Node{Entries: a.targets}).Get(name) != nil
	})
}

// followQuiet makes `advance` move a stream's time, as other keys' records would,
// unless the pipeline says what quiet means.
func followQuiet(timing *component.Timing) {
	if timing.Idle == nil {
		timing.Idle = new(time.Nanosecond)
	}
}

// A stream is a sink that keeps envelopes until the test asks for them.
type stream struct {
	envelopes []record.Value
	// checkedAt is the last action that took from it.
	checkedAt *action
	room      *int
}

func (t *trial) stream(name string) *stream {
	if t.streams[name] == nil {
		t.streams[name] = &stream{room: t.room}
	}
	return t.streams[name]
}

func (s *stream) output() component.Output {
	return component.Output{Open: func(context.Context, *component.Env) (component.Sink, error) { return s, nil }}
}

func (s *stream) NewWriter() component.Writer                 { return s }
func (*stream) Checkpoint(bool) (component.Checkpoint, error) { return component.Checkpoint{}, nil }
func (*stream) Close() error                                  { return nil }

func (s *stream) isFull() bool { return s.room != nil && *s.room < 0 }

func (s *stream) Write(func(*record.Record, *record.Fault)) error {
	if s.isFull() {
		return errTooMuch
	}
	return nil
}

func (s *stream) Encode(records []*record.Record) {
	for _, r := range records {
		envelope := r.AppendEnvelope(nil)
		if s.room != nil {
			*s.room -= len(envelope)
		}
		if s.isFull() {
			return
		}
		s.envelopes = append(s.envelopes, record.JSON(envelope))
	}
}

func (s *stream) take(envelopes bool) []record.Value {
	taken := s.envelopes
	s.envelopes = nil
	for i := 0; i < len(taken) && !envelopes; i++ {
		taken[i] = taken[i].Member("payload")
	}
	return taken
}

func (t *trial) takeRecords(a *action, target component.Entry[*component.Node]) ([]record.Value, error) {
	name := rejectsStream
	if a.verb == expect {
		names := t.outputs
		if target.Name != "" {
			names = slices.Concat(names, t.taps)
		}
		i, err := choose("output or step", target, names)
		if err != nil {
			return nil, err
		}
		name = names[i]
	}
	t.stream(name).checkedAt = a
	return t.stream(name).take(a.envelope), nil
}
