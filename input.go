package weir

import (
	"context"
	"errors"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Source is an input.
type Source struct {
	// Read sends records to the feed, on a goroutine of its own. The input ends
	// when it returns, and an error stops the run. It must return when ctx ends.
	Read func(ctx context.Context, feed *Feed) error
	// Live says that records come as they happen, as from a broker. The run
	// then needs a state folder, commits about every 50 ms, and heeds `time.idle`.
	Live bool
}

// Input declares an input. [Component] explains the arguments.
func Input[S any](kind, summary string, build func(setup *Setup, settings S) (Source, error)) Component {
	inputs := func(r *component.Registry) *[]component.Spec[component.Input] { return &r.Inputs }
	return declare("input", kind, summary, inputs, func(setup *Setup, settings S) (component.Input, error) {
		name := setup.build.Name
		user, err := build(setup, settings)
		if err == nil && user.Read == nil {
			err = errors.New("its Read is nil")
		}
		return component.Input{Live: user.Live, Open: func(ctx context.Context, env *component.Env) ([]component.Source, error) {
			positionKey := "position/" + name
			if !env.Claim(positionKey) {
				return nil, component.Usagef("two inputs are called %s, and would share a position; give each a `name`", name)
			}
			source, err := startSource(ctx, env, user, &record.Origin{Source: name}, positionKey)
			if err != nil {
				return nil, err
			}
			return []component.Source{source}, nil
		}}, err
	})
}
