package weir

import (
	"context"
	"errors"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Sink is an output. Its functions are called one at a time, and all but Write may be nil.
//
// Each record is written once, unless a durable run fails or is killed: the next
// run then writes again what came after the last commit.
type Sink struct {
	// Open is called first. ctx ends if the run fails, or is slow to stop.
	Open func(ctx context.Context) error
	// Write takes the records in order. It may [Reject] one.
	Write func(Record) error
	// Flush must make all that was written safe. It is called before each commit, and at the end.
	Flush func() error
	// Close is called last, even if the run fails, unless Open did.
	Close func() error
}

// Output declares an output. [Component] explains the arguments.
func Output[S any](kind, summary string, build func(setup *Setup, settings S) (Sink, error)) Component {
	outputs := func(r *component.Registry) *[]component.Spec[component.Output] { return &r.Outputs }
	return declare("output", kind, summary, outputs, func(setup *Setup, settings S) (component.Output, error) {
		schema := setup.build.Schema
		user, err := build(setup, settings)
		if err == nil && user.Write == nil {
			err = errors.New("its Write is nil")
		}
		return component.Output{Open: func(ctx context.Context, _ *component.Env) (component.Sink, error) {
			if user.Open != nil {
				if err := user.Open(ctx); err != nil {
					return nil, err
				}
			}
			return &sink{user: user, schema: schema}, nil
		}}, err
	})
}

type sink struct {
	user   Sink
	schema *record.Schema
}

func (s *sink) NewWriter() component.Writer {
	return &writer{write: s.user.Write, loan: loan{indexer: record.NewArena(s.schema)}}
}

func (s *sink) Checkpoint(bool) (component.Checkpoint, error) {
	return component.Checkpoint{}, callIfSet(s.user.Flush)
}

func (s *sink) Close() error { return callIfSet(s.user.Close) }

func callIfSet(f func() error) error {
	if f == nil {
		return nil
	}
	return f()
}

type writer struct {
	write   func(Record) error
	loan    loan
	records []*record.Record
}

func (w *writer) Encode(records []*record.Record) { w.records = records }

func (w *writer) Write(reject func(*record.Record, *record.Fault)) error {
	for _, r := range w.records {
		err := w.write(w.loan.begin(r))
		w.loan.end()
		if err == nil {
			continue
		}
		fault, isFault := errors.AsType[*record.Fault](err)
		if !isFault {
			return err
		}
		reject(r, fault)
	}
	return nil
}
