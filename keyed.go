package weir

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Keyed is a step that holds a T for each key. One key's calls come one at a
// time and in order; other keys' may come at once, on other workers.
//
// Weir stores, spills and restores the T with [encoding/json], so it must be a
// type that comes back whole: no unexported fields, no interfaces and no NaN.
// Fields may be added to it between runs.
type Keyed[T any] struct {
	// Key is the fields that group records. One that lacks any is rejected as
	// missing_key. With none, all records have one key.
	Key []Field
	// OnRecord is called for each record.
	OnRecord func(state *State[T], r Record, out *Emitter) error
	// OnTimer, which may be nil, is called once the watermark passes a key's
	// timer, just before a later record of that key, or when the run finishes.
	OnTimer func(state *State[T], out *Emitter) error
	// OnFinish, which may be nil, is called for each key that is left when the
	// run finishes, after its timer. The key is then deleted.
	OnFinish func(state *State[T], out *Emitter) error
}

// State is what a keyed step holds for one key. It is lent for one call.
type State[T any] struct {
	// Value is zero for a new key. If the call is rejected, Value and the timer
	// are put back, but a change made inside a map or slice is not undone.
	Value T

	context        *component.Context
	due            record.Time
	isNew, deleted bool
}

// IsNew reports whether the step held nothing for this key.
func (s *State[T]) IsNew() bool { return s.isNew }

// Key returns the text of each of the key's fields.
func (s *State[T]) Key() []string {
	var parts []string
	for key := s.context.Key; len(key) > 0; {
		part, rest := record.NextKeyPart(key)
		parts, key = append(parts, part.String()), rest
	}
	return parts
}

// Now returns the record's time, or the timer's. Use it in place of the wall
// clock, so that a replay gives the same results.
func (s *State[T]) Now() time.Time { return s.context.Now.UTC() }

// SetTimer replaces the key's timer. In OnTimer the time must be after Now.
// Once the run is finishing, no more timers are set.
func (s *State[T]) SetTimer(at time.Time) { s.due = timeOf(at) }

// ClearTimer cancels the key's timer.
func (s *State[T]) ClearTimer() { s.due = component.NoTimer }

// Delete forgets the key, with its timer, when the call returns.
func (s *State[T]) Delete() { s.deleted = true }

// KeyedStep declares a step that holds state by key. [Component] explains the arguments.
func KeyedStep[S, T any](kind, summary string, build func(setup *Setup, settings S) (Keyed[T], error)) Component {
	c := declare("step", kind, summary, steps, func(setup *Setup, settings S) (component.Step, error) {
		logic, err := build(setup, settings)
		if err != nil {
			return component.Step{}, err
		}
		keyed, err := logic.describe(setup.build)
		return component.Step{Keyed: keyed}, err
	})
	if err := checkStorable(reflect.TypeFor[T](), map[reflect.Type]bool{}); err != nil {
		c.err = cmp.Or(c.err, fmt.Errorf("its state would not survive being stored: %w", err))
	}
	return c
}

func (k Keyed[T]) describe(b *component.Build) (*component.Keyed, error) {
	if k.OnRecord == nil {
		return nil, errors.New("its OnRecord is nil")
	}
	var key record.Key
	var names []string
	for _, f := range k.Key {
		if f.field == nil {
			return nil, errors.New("one of its key's fields is not set")
		}
		key, names = append(key, f.field), append(names, f.Name())
	}
	return &component.Keyed{
		Routes: []component.Route{func(dst []byte, r *record.Record) ([]byte, component.Sub, error) {
			encoded, err := key.AppendRequired(dst, r)
			return encoded, component.Sub{}, err
		}},
		NewOperator: func() (component.Operator, error) { return &operator[T]{Keyed: k, emitter: newEmitter(b)}, nil },
		Timers:      component.Deadlines.If(k.OnTimer != nil),
		Contents:    component.Contents{Codec: codec[T]{}, KeyNames: key.Labels(), Nouns: map[uint8]string{0: "keys"}},
		Continuity:  component.Continuity{Shape: map[string]string{"key": "[" + strings.Join(names, ", ") + "]"}},
	}, nil
}

// An operator runs one shard of a Keyed. A cell's timer is the user's or, failing that, the one for OnFinish.
type operator[T any] struct {
	Keyed[T]
	emitter *Emitter
	state   State[T]
}

func (o *operator[T]) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	held := o.start(c, cell)
	if err := o.emitter.finish(o.OnRecord(&o.state, o.emitter.begin(r), o.emitter)); err != nil {
		return err
	}
	if o.state.due != component.NoTimer && o.OnTimer == nil && (held == nil || !held.hasTimer) {
		return errors.New("it set a timer, but has no OnTimer")
	}
	o.keep(held, cell)
	return nil
}

func (o *operator[T]) Timer(c *component.Context, cell *component.Cell) (err error) {
	held, handle := o.start(c, cell), o.OnTimer
	if !held.hasTimer {
		handle = o.OnFinish
	}
	if handle != nil {
		err = handle(&o.state, o.emitter)
	}
	switch err = o.emitter.finish(err); {
	case !held.hasTimer:
		o.state.deleted = true
	case err != nil:
		o.state = State[T]{Value: held.value, due: component.NoTimer}
	case c.Finishing:
		o.state.due = component.NoTimer
	case o.state.due != component.NoTimer && o.state.due <= c.Now:
		return errors.New("OnTimer set a timer that is not after Now, which would fire without end")
	}
	o.keep(held, cell)
	return err
}

// start begins a call with a copy of what the cell holds, which it returns.
func (o *operator[T]) start(c *component.Context, cell *component.Cell) *stored[T] {
	held, _ := cell.Value.(*stored[T])
	o.state = State[T]{context: c, due: component.NoTimer, isNew: held == nil}
	if held != nil {
		o.state.Value = held.value
		if held.hasTimer {
			o.state.due = cell.Due
		}
	}
	o.emitter.start(&c.Emitter)
	return held
}

// keep puts the call's state in the cell.
func (o *operator[T]) keep(held *stored[T], cell *component.Cell) {
	if o.state.deleted {
		cell.Value = nil
		return
	}
	if held == nil {
		held = new(stored[T])
		cell.Value = held
	}
	held.value, held.hasTimer = o.state.Value, o.state.due != component.NoTimer
	cell.Due = o.state.due
	if !held.hasTimer && o.OnFinish != nil {
		cell.Due = component.AtFinish
	}
}
