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
	Counted  int64    `json:"counted" doc:"The open rejects whose records it now takes. They are in its state, and no longer open."`
	Unsure   int64    `json:"unsure" doc:"The records that it had counted and now refuses, and the mended ones whose edits no longer fit. The warnings name some."`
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
	result := Rebuilt{Steps: r.steps}
	if j == nil {
		err = r.fromFiles(ctx, &result)
	} else {
		err = r.fromJournal(ctx, build, &result)
	}
	result.Warnings = r.warnings
	return result, err
}

// pass replays the input, and lends done the result.
func (r *rebuild) pass(ctx context.Context, mends engine.Amender, result *Rebuilt, done func(*engine.Replayed) error) (engine.Summary, error) {
	summary, err := r.run(ctx, r.plan, engine.Replay{PastTables: true, Revised: true, Amender: mends, Like: r.stored, Done: done})
	result.Read, result.Rejected = summary.Read, summary.Rejected
	r.warn(summary.Warnings...)
	return summary, err
}

func (r *rebuild) fromFiles(ctx context.Context, result *Rebuilt) error {
	totals, err := r.stored.Totals()
	if err != nil {
		return err
	}
	summary, err := r.pass(ctx, nil, result, func(replayed *engine.Replayed) error {
		if err := r.checkFiles(replayed, totals); err != nil {
			return err
		}
		return r.adopt(replayed, nil)
	})
	if err == nil && summary.Rejected > totals.Rejected {
		r.noteNovel(result, tally{summary.Rejected - totals.Rejected, fmt.Sprintf("%.300s", summary.FirstRejects[0])})
	}
	return err
}

func (r *rebuild) fromJournal(ctx context.Context, build Builder, result *Rebuilt) error {
	past, err := readHistory(ctx, r.journal, r.plan.Timing.Format(), true)
	if err != nil {
		return err
	}
	barred := map[*arrival][]*pastReject{}
	for {
		p := newReprieve(newAmender(past, r.plan), barred)
		var v verdict
		_, err := r.pass(ctx, p.amender, result, func(replayed *engine.Replayed) (err error) {
			if err := r.checkJournal(replayed); err != nil {
				return err
			}
			if v, err = p.judge(r.stored, replayed, r.steps); err != nil || !v.isFinal {
				return err
			}
			return r.adopt(replayed, v.counted)
		})
		if err != nil {
			return err
		}
		if v.isFinal {
			r.sumUp(result, p.amender, v)
			return nil
		}
		if r.plan, err = r.build(build, true); err != nil {
			return err
		}
	}
}

func (r *rebuild) sumUp(result *Rebuilt, mends *amender, v verdict) {
	result.Counted, result.Unsure = int64(len(v.counted)), mends.doubts.count
	r.warn(mends.warnings()...)
	r.noteNovel(result, mends.novel)
}

func (r *rebuild) noteNovel(result *Rebuilt, novel tally) {
	if novel.count > 0 {
		result.Unsure += novel.count
		r.warn(fmt.Sprintf("the pipeline now rejects %d of the records that it had taken, which are in no open total; "+
			"to count them, change it and rebuild again. One reject is %s", novel.count, novel.first))
	}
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

// adopt replaces the stored state with a replay's. counted has the ids of the rejects that this settles.
func (r *rebuild) adopt(replayed *engine.Replayed, counted []string) error {
	if err := r.checkWatermarks(replayed); err != nil {
		return err
	}
	for _, name := range r.steps {
		if err := r.handOverRevisions(replayed, name); err != nil {
			return err
		}
	}
	return r.stored.Adopt(replayed, r.steps, counted)
}

// handOverRevisions has a step's corrections go on from what their readers have had. An output
// has had the real ones, and a later step that holds state has been rebuilt from the replay's.
func (r *rebuild) handOverRevisions(replayed *engine.Replayed, name string) error {
	index := stepNamed(r.plan, name)
	step := &r.plan.Steps[index]
	feedsState, feedsOutput := false, false
	if step.Revisions != component.Main {
		feedsState, feedsOutput = readersOf(r.plan, r.outputs, pipeline.Stream{Step: index, Side: step.Revisions})
	}
	isAlike := engine.Conflicts(r.stored.Saved(), r.plan)[name] == nil
	if isAlike && !feedsState {
		return replayed.InheritRevisions(r.stored, name)
	}
	if feedsState && !feedsOutput {
		return nil
	}
	owed, unowed, err := replayed.CountOwed(r.stored, name)
	if err == nil && owed+unowed > 0 {
		return component.Usagef("%s gathers its revised rows, and the rebuild would lose or repeat some; nothing was changed. Rebuild with its key, its windows "+
			"and `corrections` as they were, or run it without `every` until the rows that wait have been sent", name)
	}
	return err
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

func gatheredBy(in *engine.Inspector, step string, key []byte) (g gathered, err error) {
	g.openFrom, g.from = record.EndOfTime, record.EndOfTime
	g.isWindowed, err = in.Spans(step, key, func(span component.Span) {
		g.from, g.records = min(g.from, span.From), g.records+span.Records
		if !span.Reported {
			g.openFrom = min(g.openFrom, span.From)
		}
	})
	return g, err
}

func (r *rebuild) bothGathered(replayed *engine.Replayed, step string) (was, is gathered, _ error) {
	was, err := gatheredBy(r.stored, step, nil)
	is, replayErr := gatheredBy(replayed.Inspector, step, nil)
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
// So it does if the state's rejects have been mended or are fewer now, since files cannot say which those were.
func (r *rebuild) checkFiles(replayed *engine.Replayed, totals engine.Totals) error {
	remedy := "nothing was changed. Give all the FILEs that the state has read, and no others, in the order in which it read them"
	hasMended, err := r.stored.HasSettled()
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
		if !hasMended && replayed.Rejected >= totals.Rejected {
			return nil
		}
		remedy = "nothing was changed. The pipeline had rejected records that it now takes, or that were mended since, and only a journal says which. " +
			"Feed back those that are open with --mended, and rebuild from FILEs in which they are mended too"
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
