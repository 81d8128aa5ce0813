package weir

import (
	"context"
	"encoding/json"
	"log/slog"

	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/replay"
)

// Replay says what a pipeline is to run over again: Files if there are any, or else
// the journal in State, or else its own inputs. No replay writes to an output.
type Replay struct {
	State string
	Files []string
	// Workers and Memory are as in [Options].
	Workers int
	Memory  int64
}

func (r Replay) options() replay.Options {
	return replay.Options{StateDir: r.State, Files: r.Files, Workers: r.Workers, Memory: r.Memory}
}

func (p *Pipeline) planForReplay(o pipeline.Options) (*pipeline.Pipeline, error) {
	return p.build(Options{Log: slog.New(slog.DiscardHandler)}, o)
}

// decoded returns the function that gives visit a row of JSON as a T.
func decoded[T any](visit func(T) error) func([]byte) error {
	return func(row []byte) error {
		var value T
		if err := json.Unmarshal(row, &value); err != nil {
			return err
		}
		return visit(value)
	}
}

// A TracedRecord is an input record that is behind a row.
type TracedRecord struct {
	Source string
	Line   int64
	// Role is "counted", "baseline" for a diff's earlier reading, or "duplicate".
	Role   string
	Record json.RawMessage
}

// Traced counts the rows that a trace was about, and their records.
type Traced = replay.Traced

// Trace visits, in input order, the records behind the rows of a step for which an expression is true.
// With no step it takes the last. It may be called while the pipeline runs.
func (p *Pipeline) Trace(ctx context.Context, over Replay, step, where string, visit func(TracedRecord) error) (Traced, error) {
	return replay.Trace(ctx, p.planForReplay, replay.Question{Where: where, Step: step}, over.options(), decoded(visit))
}

// A Difference is a row that two pipelines do not agree on.
type Difference struct {
	// Change is "changed", "added" or "removed". A missing row is null.
	Change        string
	Key, Old, New json.RawMessage
	// Delta has new less old for each number that differs.
	Delta map[string]json.Number
}

// Compared counts the rows of a comparison, and has the [Total] of each number that differs.
type Compared = replay.Compared

// A Total is one field's sum in each of two pipelines.
type Total = replay.Total

// Compare visits the rows of the last steps that differ in a newer pipeline, which has its tables as they are now.
// Rows are paired by the fields in key or, without those, by the last window's bounds and key.
func (p *Pipeline) Compare(ctx context.Context, newer *Pipeline, over Replay, key []string, visit func(Difference) error) (Compared, error) {
	return replay.Compare(ctx, p.planForReplay, newer.planForReplay, key, over.options(), decoded(visit))
}

// Rebuilt names the steps that were rebuilt.
type Rebuilt = replay.Rebuilt

// Rebuild makes the state of new and changed steps, of any that are named, and of those after
// them, what it would have been. The state is in over.State, and must not be in use.
func (p *Pipeline) Rebuild(ctx context.Context, over Replay, steps ...string) (Rebuilt, error) {
	return replay.Rebuild(ctx, p.planForReplay, steps, over.options())
}

// Forgotten counts what [Forget] removed.
type Forgotten = replay.Forgotten

// Forget removes a key from every step of a state that is not in use, and its records and table rows from the
// journal and the kept rejects, down to the bytes on disk. It must be given the steps that are not built in.
func Forget(ctx context.Context, state, field, value string, components ...Component) (Forgotten, error) {
	registry, err := newRegistry(components)
	if err != nil {
		return Forgotten{}, err
	}
	return replay.Forget(ctx, state, registry, field, value)
}
