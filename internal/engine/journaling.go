package engine

import (
	"bytes"
	"io"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/journal"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/state"
)

// A journaling adds a run's batches to the state's journal. Like an output, it encodes in parallel and writes in turn.
type journaling struct {
	engine *Engine
	turn   *turn
	journal.Run
	writer *journal.Writer
	tables tableVersions
}

// journalStore is a state as its journal sees it.
type journalStore struct{ store *state.Store }

// Snapshot leaves out the notes of inputs, outputs and rejects, which no replay has.
func (s journalStore) Snapshot(w io.Writer) error {
	return s.store.Snapshot(w, engineNotes+"\x00"+stepNote, engineNotes+"\x00"+clockNote, engineNotes+"\x00"+floorNote, passingNotes+"\x00")
}

func (s journalStore) StoreIndex(x *journal.Index) error {
	commit := s.store.NewCommit()
	commit.SetNotes(journal.Namespace, indexNote(x))
	return commit.Apply()
}

func indexNote(x *journal.Index) component.Note {
	if x == nil {
		return component.Note{Key: journal.IndexNote}
	}
	return component.Note{Key: journal.IndexNote, Value: x.Encode()}
}

func readJournalIndex(store *state.Store) (*journal.Index, error) {
	stored, err := store.Notes(journal.Namespace).Get(journal.IndexNote)
	if err != nil {
		return nil, err
	}
	return journal.ParseIndex(stored)
}

func (e *Engine) openJournal(m *manifest) error {
	if !e.durable() || e.peers != nil {
		return nil
	}
	dir, store, keep := journal.In(e.options.FS, e.options.StateDir), journalStore{e.store}, e.plan.Journal
	if keep != nil && *keep == 0 {
		return settleJournal(dir, store, nil)
	}
	index, err := readJournalIndex(e.store)
	switch {
	case err != nil || keep == nil && index == nil:
		return err
	case keep == nil:
		e.ledger.warn("the pipeline has no `journal`, so the one in %s has ended, and setting it again begins a new one; `journal: 0s` deletes it", e.options.StateDir)
		index.Ended = true
		return settleJournal(dir, store, index)
	}
	_, latest, err := m.stoppedAt("")
	if err != nil {
		return err
	}
	j := &journaling{engine: e, turn: e.turns.new(), Run: journal.Run{Steps: e.plan.Digest(), Digests: map[string]uint64{}}}
	for _, step := range e.plan.Steps {
		j.Digests[step.Name] = step.Digest
	}
	for i, input := range e.plan.Inputs {
		j.Inputs = append(j.Inputs, journal.Input{Name: e.inputLabel(i), Live: input.Live, Broker: input.Broker, Resumes: input.Resumes})
		if field := input.Timing.Field; field != nil {
			j.Inputs[i].Time = field.Name()
		}
	}
	j.writer, err = journal.NewWriter(dir, store, index, *keep, j.Run, latest)
	if err == nil {
		e.journal = j
	}
	return err
}

func settleJournal(dir journal.Dir, store journalStore, x *journal.Index) error {
	if err := store.StoreIndex(x); err != nil {
		return err
	}
	return dir.Settle(x)
}

func (j *journaling) close() error {
	if j == nil {
		return nil
	}
	return j.writer.Close()
}

// noteRejects keeps those of steps. Another pipeline may judge those records otherwise, which is not so of an input's or an output's.
func (j *journaling) noteRejects(b *batch, rows []*record.Record) {
	if j == nil {
		return
	}
	for _, r := range rows {
		row := r.Payload(nil)
		if _, isOfStep := j.Digests[record.JSON(row).Member("step").Borrowed()]; isOfStep {
			b.rejects = append(b.rejects, journal.Reject{Row: bytes.Clone(row), Time: r.Time, Tick: r.Tick})
		}
	}
}

// add is called for every batch, once it has been through the steps.
func (j *journaling) add(w *worker) error {
	if j == nil {
		return nil
	}
	b := &w.batch
	if !b.finishing {
		j.encode(w)
	}
	if err := j.turn.take(b.number); err != nil {
		return err
	}
	if err := j.write(w); err != nil {
		return err
	}
	// A snapshot cannot say how far a quiet has got, so no segment begins in one.
	rolls := j.writer.IsFull() && !b.idling
	if b.commit != nil {
		checkpoint, err := j.writer.Checkpoint(rolls, w.marks.latest)
		if err != nil {
			return err
		}
		b.commit.SetNotes(journal.Namespace, indexNote(checkpoint.Index))
		b.commit.journal = checkpoint
	} else if rolls {
		j.engine.committer.hurry()
	}
	j.turn.pass()
	return nil
}

func (j *journaling) encode(w *worker) {
	b, kind := &w.batch, journal.OfBatch
	w.journaled = journal.Batch{Now: b.now, Quiet: b.quiet, Resubmitted: b.leg != nil, Rests: w.journaled.Rests[:0], Rejects: b.rejects}
	for _, rest := range b.rests {
		w.journaled.Rests = append(w.journaled.Rests, journal.Rest{Quiet: rest.quiet, Over: rest.over, EndedAt: rest.endedAt})
	}
	if b.closing != nil {
		kind, w.journaled.Through = journal.OfClosing, b.closing.through
	}
	w.encoder.Inputs = j.Inputs
	w.encoder.Encode(kind, &w.journaled, w.records, w.faulty)
}

func (j *journaling) write(w *worker) error {
	b, e := &w.batch, j.engine
	for i, version := range b.tables {
		if version == j.tables.of(i) {
			continue
		}
		step := e.steps[i]
		name := journal.TableName{Step: step.Name, Source: step.Table.Source}
		if err := j.writer.SetTable(&journal.Table{TableName: name, Columns: step.Table.Columns, Rows: version.Rows()}); err != nil {
			return err
		}
	}
	j.tables = b.tables
	switch {
	case b.finishing && b.commit != nil && b.commit.last && e.feed.hasFinished():
		return j.writer.Finish()
	case b.finishing:
		return nil
	case len(w.records)+len(w.faulty)+len(b.rejects) == 0 && b.closing == nil && !b.eventful:
		return j.writer.Tick(&w.encoder, b.now)
	}
	return j.writer.Append(&w.encoder, b.reached)
}

// reached is the stream's time, by which a journal's length goes. No wrong clock and no closing can move it.
func (c *clock) reached(now record.Time) record.Time {
	if c.timing.Field == nil {
		return now
	}
	return min(c.trusted, now)
}
