package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/journal"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// Rebuilt sums up a rebuild.
type Rebuilt struct {
	Steps    []string `json:"rebuilt" doc:"The steps whose state was replaced."`
	Read     int64    `json:"read"`
	Rejected int64    `json:"rejected" doc:"The records that the pipeline, as it is now, refused. They are not reported again."`
	Warnings []string `json:"warnings,omitempty"`
}

// Rebuild makes the state of new and changed steps, of any that are named, and of those after them, what it
// would have been. It reads Files, or else the journal, or else the pipeline's own inputs. The pipeline must be stopped.
func Rebuild(ctx context.Context, build Builder, named []string, o Options) (_ Rebuilt, err error) {
	// The registry comes with the plan, and that may need the journal's tables.
	registry := new(component.Registry)
	stored, err := engine.Inspect(o.StateDir, registry)
	if err != nil {
		return Rebuilt{}, err
	}
	defer func() { err = errors.Join(err, stored.Close()) }()
	j, err := journalToRebuildFrom(stored, o)
	if err != nil {
		return Rebuilt{}, err
	}
	r := &rebuild{session: newSession(o, j, 1), stored: stored}
	defer r.close()
	if r.plan, err = r.build(build, true); err != nil {
		return Rebuilt{}, err
	}
	*registry = *r.plan.Registry
	if err := r.chooseSteps(named); err != nil {
		return Rebuilt{}, err
	}
	if len(r.steps) == 0 {
		return Rebuilt{Steps: []string{}, Warnings: []string{"no step that holds state is new or changed; name one with --step to rebuild it all the same"}}, nil
	}
	summary, err := r.run(ctx, r.plan, engine.Replay{PastTables: true, Revised: true, Like: stored, Done: r.adopt})
	r.warn(summary.Warnings...)
	if totals, _ := stored.Totals(); err == nil && summary.Rejected > totals.Rejected {
		r.warn(fmt.Sprintf("the pipeline now rejects %d of these records, and had rejected %d; they are in no total, and the first is %.300s", summary.Rejected, totals.Rejected, summary.FirstRejects[0]))
	}
	return Rebuilt{r.steps, summary.Read, summary.Rejected, r.warnings}, err
}

func journalToRebuildFrom(stored *engine.Inspector, o Options) (*journal.Journal, error) {
	if stored.Sealed() {
		return nil, component.Usagef("the state in %s was sealed by --finish, so it has no open windows to rebuild", o.StateDir)
	}
	if len(o.Files) > 0 {
		return nil, nil
	}
	j, err := stored.Journal()
	if j != nil && j.Ended {
		return nil, errors.Join(component.Usagef("the journal lacks what was read while the pipeline had no `journal`; give the FILEs that the state has read"), j.Close())
	}
	return j, err
}

type rebuild struct {
	*session
	stored *engine.Inspector
	plan   *pipeline.Pipeline
	steps  []string
}

func (r *rebuild) chooseSteps(named []string) error {
	affected := make([]bool, len(r.plan.Steps))
	for _, name := range named {
		stream, err := findStream(r.plan, name)
		if err != nil {
			return err
		}
		affected[stream.Step] = true
	}
	for i := range r.plan.Steps {
		step := &r.plan.Steps[i]
		follows := slices.ContainsFunc(step.From.Streams, func(s pipeline.Stream) bool { return affected[s.Step] })
		affected[i] = affected[i] || follows || step.Saved != nil && r.stored.IsStale(step)
		if affected[i] && step.Saved != nil {
			r.steps = append(r.steps, step.Name)
		}
	}
	return nil
}

// adopt replaces the stored state with a replay's, if that is whole.
func (r *rebuild) adopt(replayed *engine.Replayed) error {
	check := r.checkFiles
	if r.journal != nil {
		check = r.checkJournal
	}
	if err := check(replayed); err != nil {
		return err
	}
	if err := r.checkWatermarks(replayed); err != nil {
		return err
	}
	return r.stored.Adopt(replayed, r.steps)
}

// checkWatermarks refuses a replay that has closed more than the pipeline had, since those rows would never be sent.
func (r *rebuild) checkWatermarks(replayed *engine.Replayed) error {
	for _, name := range r.steps {
		// The engine holds the inputs' watermark back, but not that of a `time` step or of a source.
		old := r.stored.Saved()[name]
		if old == nil || replayed.Saved()[name].Clock() == "" && !old.GoesBySources() {
			continue
		}
		was, _, err := r.stored.Reached(old.Clock())
		is, _, replayErr := replayed.Reached(replayed.Saved()[name].Clock())
		if err := errors.Join(err, replayErr); err != nil {
			return err
		}
		if is > was {
			return component.Usagef("the rebuild would close windows of %s, up to %s, whose rows have not been sent; nothing was changed. "+
				"Rebuild with `time` as it was, and change that afterwards", name, is)
		}
	}
	return nil
}

// gathered is what a step's windows hold.
type gathered struct {
	isWindowed bool
	// openFrom is the start of the earliest that is open, and from that of any.
	openFrom, from record.Time
	records        int64
}

func gatheredBy(in *engine.Inspector, step string) (g gathered, err error) {
	g.openFrom, g.from = record.EndOfTime, record.EndOfTime
	g.isWindowed, err = in.Spans(step, func(span component.Span) {
		g.from, g.records = min(g.from, span.From), g.records+span.Records
		if !span.Reported {
			g.openFrom = min(g.openFrom, span.From)
		}
	})
	return g, err
}

func (r *rebuild) bothGathered(replayed *engine.Replayed, step string) (was, is gathered, _ error) {
	was, err := gatheredBy(r.stored, step)
	is, replayErr := gatheredBy(replayed.Inspector, step)
	return was, is, errors.Join(err, replayErr)
}

func (r *rebuild) checkJournal(replayed *engine.Replayed) error {
	before := r.journal.Before()
	for _, name := range r.steps {
		was, is, err := r.bothGathered(replayed, name)
		if err != nil {
			return err
		}
		from := min(was.openFrom, is.openFrom)
		// A window that is kept for corrections must be whole too, unless the snapshot has its start.
		if !slices.Contains(replayed.FromSnapshot, name) {
			from = min(was.from, is.from)
		}
		if from <= before && before != record.BeginningOfTime {
			return component.Usagef("the journal begins after %s, and %s has a window from %s, so it is too short; nothing was changed. "+
				"Rebuild from the FILEs that the state has read, or once that window has closed", before, name, from)
		}
	}
	return nil
}

// checkFiles accepts all that the state has read. It accepts less only if each window then has as many records as it had.
func (r *rebuild) checkFiles(replayed *engine.Replayed) error {
	const remedy = "nothing was changed. Give all the FILEs that the state has read, and no others, in the order in which it read them"
	totals, err := r.stored.Totals()
	_, latest, clockErr := r.stored.Reached("")
	_, replayedLatest, replayErr := replayed.Reached("")
	if err := errors.Join(err, clockErr, replayErr); err != nil {
		return err
	}
	isTimed := r.plan.Timing.Field != nil
	switch {
	case isTimed && replayedLatest > latest:
		return component.Usagef("the files have records up to %s, and the state has read none after %s, so a later run would count some twice; %s", replayedLatest, latest, remedy)
	case replayed.Read == totals.Read && (replayedLatest == latest || !isTimed):
		return nil
	}
	for _, name := range r.steps {
		was, is, err := r.bothGathered(replayed, name)
		switch {
		case err != nil:
			return err
		case !was.isWindowed || is.from < was.from:
			return component.Usagef("the files have %d records and the state has read %d, so they may be too short for %s; %s", replayed.Read, totals.Read, name, remedy)
		case is.records < was.records:
			return component.Usagef("the files are too short: they give %d of the %d records in the windows of %s; %s", is.records, was.records, name, remedy)
		case is.records > was.records:
			return component.Usagef("the files give %d records to the windows of %s, which have had only %d; %s", is.records, name, was.records, remedy)
		}
	}
	return nil
}
