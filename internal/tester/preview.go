package tester

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
)

// A Sample is records to try a pipeline on, and what happens after them.
type Sample struct {
	// Records is JSON Lines, or text in the first input's format.
	Records string
	// Others holds the same for other inputs, by name.
	Others    map[string]string
	Envelopes bool
	Advance   time.Duration
	Finish    bool
}

// A Stage is what came of the records, of time passing or of finishing.
type Stage struct {
	After    string            `json:"after" enum:"records,advance,finish"`
	Streams  []StreamPreview   `json:"streams" doc:"The outputs, then the steps' streams, that had records."`
	Rejects  []json.RawMessage `json:"rejects"`
	Rejected int               `json:"rejected" doc:"How many rejects there were, of which those are the first."`
	State    []json.RawMessage `json:"state" doc:"The first rows of each step's state."`
	Held     map[string]int    `json:"held" doc:"How many rows each step's state has."`
}

// A StreamPreview is the start of what a stream had.
type StreamPreview struct {
	Name      string            `json:"name"`
	Output    bool              `json:"output"`
	Keys      bool              `json:"keys" doc:"Records' keys go with them, which is not so in most outputs."`
	Count     int               `json:"count"`
	Envelopes []json.RawMessage `json:"envelopes"`
}

const (
	previewedRows = 200
	previewSize   = 16 << 20
	// A preview's chunks are small because a run can be stopped only between them.
	linesPerChunk, bytesPerChunk = 4, 256
)

func (t *trial) chunkSize() int {
	if t.room != nil {
		return bytesPerChunk
	}
	return 256 << 10
}

var errTooMuch = fmt.Errorf("the steps gave over %d MiB; try fewer records", previewSize>>20)

// Preview runs the pipeline that Load gives on a sample. With an error, it returns the stages so far.
func (t *Tester) Preview(ctx context.Context, sample Sample) (stages []Stage, err error) {
	p := &trial{Tester: t, file: new(file), test: new(test), streams: map[string]*stream{}, room: new(previewSize)}
	if p.dir, err = os.MkdirTemp("", "weir-preview"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, p.stop(), os.RemoveAll(p.dir)) }()
	if err := p.build(); err != nil {
		return nil, err
	}
	if err := p.setClock(); err != nil {
		return nil, err
	}
	actions := []action{sample.giving(p.sources)}
	if sample.Advance > 0 {
		actions = append(actions, action{verb: advance, by: sample.Advance})
	}
	if sample.Finish {
		actions = append(actions, action{verb: finish})
	}
	if err := p.start(ctx, false); err != nil {
		return nil, err
	}
	for i := range actions {
		if err := errors.Join(p.perform(ctx, &actions[i]), ctx.Err()); err != nil {
			return stages, err
		}
		stage, err := p.takeStage(ctx, strings.Replace(actions[i].verb, give, "records", 1))
		stages = append(stages, stage)
		if err != nil {
			return stages, err
		}
	}
	return stages, nil
}

// giving returns the action that gives each input its records.
func (s Sample) giving(sources []*source) action {
	a := action{verb: give, envelope: s.Envelopes}
	for i, source := range sources {
		text := s.Others[source.input.Name]
		if i == 0 {
			text = s.Records
		}
		for _, piece := range piecesOf(text) {
			a.targets = append(a.targets, component.Entry[*component.Node]{Name: source.input.Name, Value: piece})
		}
	}
	return a
}

func piecesOf(records string) (pieces []*component.Node) {
	if text := strings.TrimSpace(records); text != "" && text[0] != '{' {
		// Without a line's end it would be taken for the name of a file.
		return []*component.Node{component.Scalar(records+"\n", component.Position{})}
	}
	var lines []*component.Node
	for i, line := range strings.Split(records, "\n") {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, component.Scalar(line, component.Position{Line: i + 1}))
		}
	}
	for items := range slices.Chunk(lines, linesPerChunk) {
		pieces = append(pieces, &component.Node{Kind: component.ListNode, Items: items})
	}
	return pieces
}

func (t *trial) takeStage(ctx context.Context, after string) (stage Stage, err error) {
	stage = Stage{After: after, Streams: []StreamPreview{}, State: []json.RawMessage{}, Held: map[string]int{}}
	if err := t.stop(); err != nil {
		return stage, err
	}
	take := func(name string, envelopes bool) (rows []json.RawMessage, count int) {
		taken := t.stream(name).take(envelopes)
		rows = make([]json.RawMessage, min(len(taken), previewedRows))
		for i := range rows {
			rows[i] = taken[i].AppendJSON(nil)
		}
		return rows, len(taken)
	}
	stage.Rejects, stage.Rejected = take(rejectsStream, false)
	for i, name := range slices.Concat(t.outputs, t.taps) {
		if rows, count := take(name, true); count > 0 {
			isOutput := i < len(t.outputs)
			stage.Streams = append(stage.Streams, StreamPreview{name, isOutput, !isOutput || t.writesKeys[i], count, rows})
		}
	}
	inspector, err := engine.Inspect(t.stateDir(), t.Registry)
	if err != nil {
		return stage, err
	}
	defer func() { err = errors.Join(err, inspector.Close()) }()
	for _, step := range inspector.Steps() {
		page, err := inspector.Page(ctx, engine.Query{Step: step, Limit: previewedRows})
		stage.State = append(stage.State, page.Rows...)
		if err != nil {
			return stage, err
		}
		err = inspector.Rows(step, nil, func([]byte) error {
			stage.Held[step]++
			return ctx.Err()
		})
		if err != nil {
			return stage, err
		}
	}
	return stage, nil
}
