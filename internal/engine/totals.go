package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/state"
)

// totalsNote is among the engine's notes.
const totalsNote = "totals"

// Totals count what all the runs on one state have committed.
type Totals struct {
	// Since is when counting began.
	Since time.Time `json:"since"`
	Summary
	// Backlogs is nil unless the state has a queue of rejects. It is not stored with the rest.
	Backlogs map[string]Backlog `json:"backlogs"`
}

// Committed is Summary as of a durable run's last commit.
func (e *Engine) Committed() Summary {
	if !e.countsCommits() {
		return e.Summary()
	}
	return e.summarise(e.ledger.lastCommitted())
}

// Totals returns false until the state is open, and in a run that has none of its own. It may be called from any goroutine.
func (e *Engine) Totals() (Totals, bool) {
	earlier := e.ledger.earlier.Load()
	if earlier == nil {
		return Totals{}, false
	}
	totals := earlier.plus(e.Committed())
	e.ledger.mu.Lock()
	defer e.ledger.mu.Unlock()
	totals.Backlogs = e.ledger.backlogs
	return totals, true
}

// Totals returns those of the last commit.
func (in *Inspector) Totals() (Totals, error) {
	totals, err := readTotals(in.store)
	if err == nil {
		totals.Backlogs, err = readBacklogs(in.store)
	}
	return totals, err
}

// countsCommits is false in a cluster, whose partitions commit apart and share one ledger.
func (e *Engine) countsCommits() bool { return e.ledger.earlier.Load() != nil }

func readTotals(store *state.Store) (t Totals, _ error) {
	stored, err := store.Notes(engineNotes).Get(totalsNote)
	if stored == nil {
		return t, err
	}
	if err := json.Unmarshal(stored, &t); err != nil {
		return t, fmt.Errorf("the stored totals are damaged: %w", err)
	}
	return t, nil
}

func (e *Engine) recallTotals() error {
	if !e.durable() || e.peers != nil {
		return nil
	}
	earlier, err := readTotals(e.store)
	if earlier.Since.IsZero() {
		earlier.Since = e.options.Now().UTC().Truncate(time.Second)
	}
	e.ledger.earlier.Store(&earlier)
	return err
}

// noteTotals has a commit store the totals that include some counts of this run.
func (e *Engine) noteTotals(commit *state.Commit, run counts) {
	t := e.ledger.earlier.Load().plus(e.addUp(run))
	stored, _ := json.Marshal(t) // it holds only text and numbers
	commit.SetNotes(engineNotes, component.Note{Key: totalsNote, Value: stored})
}

// storeTotals is called at the end of a run, for what has been counted since its last commit was stored.
func (e *Engine) storeTotals() error {
	if !e.countsCommits() {
		return nil
	}
	commit := e.store.NewCommit()
	e.noteTotals(commit, e.ledger.lastCommitted())
	return commit.Apply()
}

// plus adds a run's summary, whose inputs, steps and outputs are those of the result.
func (t *Totals) plus(run Summary) Totals {
	run.Read, run.Rejected = run.Read+t.Read, run.Rejected+t.Rejected
	run.Inputs, run.Steps = addFigures(run.Inputs, t.Inputs), addFigures(run.Steps, t.Steps)
	run.Outputs = addFigures(run.Outputs, t.Outputs)
	run.Written += t.Written
	for _, f := range run.Outputs {
		run.Written += f.deliveredUnseen
	}
	return Totals{Since: t.Since, Summary: run}
}

func addFigures(run, earlier []Figures) []Figures {
	earlier = slices.Clone(earlier)
	for i := range run {
		f := &run[i]
		j := slices.IndexFunc(earlier, func(before Figures) bool { return before.Name == f.Name && before.Kind == f.Kind })
		if j >= 0 {
			f.add(earlier[j])
			earlier = slices.Delete(earlier, j, j+1)
		}
		delete(f.Counts, component.CarriedOver)
	}
	return run
}

func (f *Figures) add(earlier Figures) {
	earlier.Counts = maps.Clone(earlier.Counts)
	if f.delivers {
		// A run that crashed may have delivered more than its last commit knew of.
		f.deliveredUnseen = max(earlier.Counts[undelivered]-f.Counts[component.CarriedOver], 0)
		delete(earlier.Counts, undelivered)
	}
	f.In, f.Out = f.In+earlier.In, f.Out+earlier.Out+f.deliveredUnseen
	f.Sides, f.Counts = sum(f.Sides, earlier.Sides), sum(f.Counts, earlier.Counts)
	f.Dropped, f.Rejected = sum(f.Dropped, earlier.Dropped), sum(f.Rejected, earlier.Rejected)
	if f.Open == nil {
		f.Open = earlier.Open
	}
}

func sum(a, b map[string]int64) map[string]int64 {
	total := make(map[string]int64, len(a))
	for _, counts := range []map[string]int64{a, b} {
		for name, n := range counts {
			total[name] += n
		}
	}
	return total
}
