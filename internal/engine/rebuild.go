package engine

import (
	"encoding/binary"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/journal"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/state"
)

// digestNote is among the engine's notes. It has the step's digest if all its state was made with that, and else is mixed.
const digestNote = "digest/" // a step's name

var mixed = []byte("mixed")

func storedDigest(step *pipeline.Step) []byte { return binary.BigEndian.AppendUint64(nil, step.Digest) }

// isStale reports whether any of a step's state was made with other settings, its own or an earlier step's, or it has missed input.
func (m *manifest) isStale(step *pipeline.Step) bool {
	saved, digest := m.steps[step.Name], m.notes[digestNote+step.Name]
	switch {
	case saved == nil:
		_, latest, _ := m.stoppedAt("") // opening the clock reports damage
		return latest != unset
	case digest == nil:
		return string(saved.Settings) != string(step.Saved.Settings)
	}
	return string(digest) != string(storedDigest(step))
}

func (m *manifest) digestNotes(plan *pipeline.Pipeline) (notes []component.Note) {
	for _, step := range plan.Steps {
		if step.Saved == nil {
			continue
		}
		note := component.Note{Key: digestNote + step.Name, Value: storedDigest(&step)}
		if m.isStale(&step) {
			note.Value = mixed
		}
		notes = append(notes, note)
	}
	return notes
}

// IsStale reports whether a step that holds state is new, or it or an earlier step has changed since that state was begun.
func (in *Inspector) IsStale(step *pipeline.Step) bool { return in.manifest.isStale(step) }

// Journal opens the state's journal, or returns nil if it has none.
func (in *Inspector) Journal() (*journal.Journal, error) {
	index, err := readJournalIndex(in.store)
	if index == nil {
		return nil, err
	}
	return journal.In(disk.OS, in.store.Dir()).Read(index)
}

// Reached returns the watermark and the greatest time of a `time` step's clock, or with no name of the inputs'.
func (in *Inspector) Reached(clock string) (watermark, latest record.Time, _ error) {
	return in.manifest.stoppedAt(clock)
}

// Spans visits what a step has gathered of each stretch of time, under the key or, if that is nil, under all.
// It reports false if the step has no such state.
func (in *Inspector) Spans(name string, key []byte, visit func(component.Span)) (bool, error) {
	if in.manifest.steps[name] == nil {
		return false, nil
	}
	step, err := in.step(name)
	if err != nil {
		return false, err
	}
	spanner, ok := step.keyed.Codec.(component.Spanner)
	if !ok {
		return false, nil
	}
	return true, step.Each(key, nil, func(s *state.Stored) bool {
		if span, ok := spanner.Span(s.Key, s.Sub, s.Value); ok {
			visit(span)
		}
		return true
	})
}

// Holds reports whether a step has any state under a key.
func (in *Inspector) Holds(name string, key []byte) (found bool, _ error) {
	step, err := in.step(name)
	if err != nil {
		return false, err
	}
	err = step.Each(key, nil, func(*state.Stored) bool {
		found = true
		return false
	})
	return found, err
}

// Replayed is the state that a replay has made.
type Replayed struct {
	*Inspector
	// FromSnapshot names the steps that began with state from before the journal.
	FromSnapshot []string
	// Read counts the input's records, and Rejected the rejects.
	Read, Rejected int64
	engine         *Engine
}

func (e *Engine) lendReplayed() error {
	if !e.options.Replay.keepsState() {
		return nil
	}
	commit := e.store.NewCommit()
	commit.SetNotes(engineNotes, manifestNotes(e.steps, false)...)
	if err := commit.Apply(); err != nil {
		return err
	}
	m, err := readManifest(e.store)
	if err != nil {
		return err
	}
	replayed := &Replayed{Inspector: &Inspector{store: e.store, manifest: m, registry: e.plan.Registry}, Read: e.Progress().Records, Rejected: e.Summary().Rejected, engine: e}
	if p := e.feed.playback; p != nil {
		replayed.FromSnapshot = p.fromSnapshot
	}
	return e.options.Replay.Done(replayed)
}

// IsSettled reports whether a reject's record has been counted, or has at least entered the pipeline again.
func (in *Inspector) IsSettled(id string) (bool, error) { return isSettled(in.store, id) }

// HasSettled reports whether that is so of any.
func (in *Inspector) HasSettled() (found bool, err error) {
	err = in.store.ScanNotes(rejectNotes, settledNote, settledNote+"\xff", false, func(_, _ []byte) bool {
		found = true
		return false
	})
	return found, err
}

// Adopt replaces the state of some steps with that of a replay, and settles the rejects whose records that
// has counted, all at once. The inspector is then only to be closed.
func (in *Inspector) Adopt(from *Replayed, steps, counted []string) error {
	var notes []component.Note
	for _, node := range from.engine.steps {
		switch {
		case node.clock != nil && in.manifest.notes[node.clock.name] == nil:
			notes = append(notes, node.clock.note())
		case slices.Contains(steps, node.Name):
			notes = append(notes, node.floorNote(), component.Note{Key: digestNote + node.Name, Value: storedDigest(node.Step)})
			notes = append(notes, manifestNotes([]*stepNode{node}, false)...)
		}
	}
	settling, err := in.settlingNotes(counted)
	if err != nil {
		return err
	}
	return in.store.Rewrite(state.Graft{From: from.store, Steps: steps, Notes: map[string][]component.Note{engineNotes: notes, rejectNotes: settling}})
}

func (in *Inspector) settlingNotes(ids []string) (notes []component.Note, _ error) {
	note := func(key string, value []byte) { notes = append(notes, component.Note{Key: key, Value: value}) }
	for _, id := range ids {
		note(settledNote+id, []byte(rebuilt))
	}
	backlogs, err := readBacklogs(in.store)
	if backlogs == nil {
		return notes, err
	}
	q := &rejectQueue{store: in.store, backlogs: backlogs, note: note}
	for _, id := range ids {
		if err := q.remove(id); err != nil {
			return nil, err
		}
	}
	q.seal()
	return notes, nil
}
