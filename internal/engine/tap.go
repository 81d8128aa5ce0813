package engine

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// A Tap watches a stream of a running pipeline. Workers call it at the same time,
// so runs of records may come out of order, and before they are committed.
type Tap interface {
	// Wanted is asked before each run of records, and must be cheap.
	Wanted() bool
	// Take must copy what it keeps, and never wait.
	Take(records []*record.Record)
}

// A Keeper takes a step's stream as an output does, in order and with notes in each commit, but is no part of the pipeline.
type Keeper struct {
	Stream pipeline.Stream
	component.Output
}

const keeperKind = "keeper"

// KeptFor starts the name of each note of a step's keeper, so that the notes go when the step is reset.
func KeptFor(step string) string { return step + "\x00" }

// KeeperNotes returns the notes that keepers share.
func (in *Inspector) KeeperNotes() component.Notes {
	return in.store.Notes(outputNamespace(keeperKind))
}

// OutputNotes returns those of a kind of output.
func (in *Inspector) OutputNotes(kind string) component.Notes {
	return in.store.Notes(outputNamespace(kind))
}

// RejectsStream is the name under which rejects are tapped. No step can have it.
const RejectsStream = "$rejects"

type tapStage struct {
	tap Tap
	// input, unless it is negative, picks one input's records.
	input  int
	picked []*record.Record
}

func (t *tapStage) push(_ *batch, p part) error {
	if len(p.records) == 0 || !t.tap.Wanted() {
		return nil
	}
	records := p.records
	if t.input >= 0 {
		t.picked = t.picked[:0]
		for _, r := range records {
			if int(r.Input) == t.input {
				t.picked = append(t.picked, r)
			}
		}
		records = t.picked
	}
	t.tap.Take(records)
	return nil
}

// kept adds the keeper of a step's stream, if it has one, to its consumers.
func (w *wiring) kept(stages []stage, step int, side component.Side) []stage {
	for i, keeper := range w.engine.options.Keepers {
		if keeper.Stream == (pipeline.Stream{Step: step, Side: side}) {
			stages = append(stages, newSinkStage(w.engine.keepers[i], nil))
		}
	}
	return stages
}

// tapped adds a stream's tap, if it has one, to its consumers.
func (w *wiring) tapped(stages []stage, stream string, input int) []stage {
	if tap := w.engine.options.Taps[stream]; tap != nil {
		return append(stages, &tapStage{tap: tap, input: input})
	}
	return stages
}

func (w *wiring) tappedInputs(stages []stage) []stage {
	inputs := w.engine.plan.Inputs
	for i, input := range inputs {
		if len(inputs) == 1 {
			i = -1
		}
		stages = w.tapped(stages, input.Name, i)
	}
	return stages
}
