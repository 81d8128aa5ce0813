package replay

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// leftOut counts a window's corrections that do not reach the last step, though its first rows do.
// They cannot simply be added to a comparison, since the steps between have not priced them.
type leftOut struct {
	plan   *pipeline.Pipeline
	stream pipeline.Stream
	rows   int
}

func findLeftOut(plan *pipeline.Pipeline) (all []*leftOut) {
	leads := leadingTo(plan, len(plan.Steps)-1)
	var read []pipeline.Stream
	for i, step := range plan.Steps {
		if leads[i] {
			read = append(read, step.From.Streams...)
		}
	}
	for i, step := range plan.Steps {
		stream := pipeline.Stream{Step: i, Side: step.Revisions}
		if leads[i] && step.Revisions != component.Main && !slices.Contains(read, stream) {
			all = append(all, &leftOut{plan: plan, stream: stream})
		}
	}
	return all
}

func (l *leftOut) keeper() engine.Keeper {
	return keep(l.plan, l.stream, func() component.Writer { return &rowCounter{total: &l.rows} })
}

func (l *leftOut) warning() string {
	step := &l.plan.Steps[l.stream.Step]
	corrections := step.Name + "." + step.Sides[l.stream.Side-1]
	return fmt.Sprintf("the rows and totals leave out %s on %s, which does not reach the last step; to count late records, give the step after %s `from: [%[3]s, %[2]s]`",
		english.Plural(l.rows, "revised row", ""), corrections, step.Name)
}

type rowCounter struct {
	total   *int
	encoded int
}

func (c *rowCounter) Encode(records []*record.Record) { c.encoded = len(records) }

func (c *rowCounter) Write(func(*record.Record, *record.Fault)) error {
	*c.total += c.encoded
	return nil
}
