package weir

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/component"
)

// A Component is a kind of step, input or output of your own, for [Load],
// [Parse] or [Main]. It hides a built-in one of the same name, so a later
// release cannot take the name from you.
//
// It is declared with the name that pipelines use, a line for `weir explain`,
// and a function that builds it. That function is called for each use in each
// run, and also just to check a pipeline, so it must change nothing outside itself.
//
// # Settings
//
// The function is given a struct of the settings that the pipeline wrote. Its
// field MaxRate is the setting max_rate. A field may be a string, bool, int,
// float64, [time.Duration], [Number] or [Field], or a slice of one of those.
// These tags apply:
//
//	doc:"..."        describes it, in `weir explain` and `weir schema`
//	default:"5m"     is its value if it is left out, spelled as in a pipeline
//	weir:"required"  refuses a pipeline without it
//	weir:"main"      lets it stand for all the settings, as in `file: x`
//	weir:"signed"    allows a number or duration below zero
//	weir:"state"     refuses a change to it while a keyed step has stored state
//
// Several are written weir:"required,main".
type Component struct {
	role, kind string
	add        func(*component.Registry)
	err        error
}

// Setup is what a component may ask of its pipeline, while it is being built.
type Setup struct {
	build *component.Build
	err   error
}

func (s *Setup) building() *component.Build {
	if s.build == nil {
		panic("weir: a Setup was used after its component had been built")
	}
	return s.build
}

// Field returns a field that is not a setting, such as "amount", "call.legs[0]" or "$key".
func (s *Setup) Field(name string) Field {
	field, err := s.building().Schema.Field(name)
	s.err = cmp.Or(s.err, err)
	return Field{field}
}

// Path resolves a path that the pipeline wrote. Under `weir serve`, it refuses
// the pipeline if that is outside the server's root.
func (s *Setup) Path(path string) string { return s.building().Path(path) }

// Log returns the run's log, with the component's name.
func (s *Setup) Log() *slog.Logger { return s.building().Log }

// A builder is the component.Builder of a T with the settings S.
type builder[S, T any] struct {
	*settings[S]
	build func(*Setup, S) (T, error)
}

func (b builder[S, T]) Build(build *component.Build) (T, error) {
	setup := &Setup{build: build}
	built, err := b.build(setup, b.decoded())
	setup.build = nil
	if err = cmp.Or(setup.err, err); err != nil {
		err = build.At.Errorf("%s: %v", build.Name, err)
	}
	return built, err
}

// declare makes a Component that goes in one of a registry's lists.
func declare[S, T any](role, kind, summary string, list func(*component.Registry) *[]component.Spec[T], build func(*Setup, S) (T, error)) Component {
	_, err := newSettings[S]()
	spec := component.Spec[T]{Kind: kind, Summary: summary, New: func() component.Builder[T] {
		settings, _ := newSettings[S]() // newRegistry has refused a type that gives an error
		return builder[S, T]{settings, build}
	}}
	return Component{role: role, kind: kind, err: err, add: func(registry *component.Registry) {
		specs := list(registry)
		*specs = append(slices.DeleteFunc(*specs, func(other component.Spec[T]) bool { return other.Kind == kind }), spec)
	}}
}

func newRegistry(components []Component) (*component.Registry, error) {
	registry := builtin.Registry()
	for i, c := range components {
		switch {
		case c.add == nil:
			return nil, errors.New("a Component must come from Step, KeyedStep, Input or Output")
		case slices.Contains([]string{"", "name", "from", "when", "time", "envelope"}, c.kind):
			c.err = errors.New("a pipeline could not use that name")
		case slices.ContainsFunc(components[:i], func(other Component) bool { return other.role == c.role && other.kind == c.kind }):
			c.err = errors.New("it is declared twice")
		}
		if c.err != nil {
			return nil, fmt.Errorf("the %s %q: %w", c.role, c.kind, c.err)
		}
		c.add(registry)
	}
	return registry, nil
}
