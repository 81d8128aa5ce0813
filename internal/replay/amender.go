package replay

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/journal"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// An amender takes a history through one replay by a revised pipeline.
//
// A mended record is as the old steps left it, so it cannot just enter again. What the user changed in it is
// made to the record as it first came, which then goes through the new steps. If those refuse it too, it is
// their reject that enters when the mended one did. Otherwise it has been dealt with, and the mended one is left out.
type amender struct {
	*history
	plan *pipeline.Pipeline
	ways map[string]way
	// marked has the numbered arrivals by the source and line that they have in the replay.
	marked map[trail]*arrival
	// traced has them by what a trace leaves of that, and their times.
	traced map[trail]*arrival
	// edited has the payloads of those that are given the user's edits, and made the mends with the edits that were.
	edited map[*arrival][]byte
	made   map[*arrival][]bool

	mu sync.Mutex
	// refused has the replay's rejects that have not entered again, by the record as it first came.
	refused map[*arrival][]refusal
	leftOut map[*arrival]bool
	// doubts are the mends whose edits could not be carried over, and novel the rejects of records that had none.
	doubts, novel tally
	// resubmitted counts the replay's rejects that have entered again.
	resubmitted int64
}

// readMends returns nil where files are read.
func (s *session) readMends(ctx context.Context, plan *pipeline.Pipeline) (*amender, error) {
	if s.journal == nil {
		return nil, nil
	}
	if format := plan.Timing.Format(); s.mended == nil || !readsAlike(format, s.mendedFormat) {
		past, err := readHistory(ctx, s.journal, format, false)
		if err != nil {
			return nil, err
		}
		s.mended, s.mendedFormat = past, format
	}
	return newAmender(s.mended, plan), nil
}

// readsAlike compares zones by name, since each pipeline loads its own.
func readsAlike(a, b record.TimeFormat) bool {
	if a.Zone.String() == b.Zone.String() {
		a.Zone = b.Zone
	}
	return a == b
}

// A tally counts things, and describes the first.
type tally struct {
	count int64
	first string
}

func (t *tally) add(description string) {
	if t.count == 0 {
		t.first = description
	}
	t.count++
}

func newAmender(h *history, plan *pipeline.Pipeline) *amender {
	a := &amender{
		history: h, plan: plan, ways: map[string]way{}, marked: map[trail]*arrival{}, traced: map[trail]*arrival{}, edited: map[*arrival][]byte{},
		made: map[*arrival][]bool{}, refused: map[*arrival][]refusal{}, leftOut: map[*arrival]bool{},
	}
	for _, reject := range h.rejects {
		if _, isKnown := a.ways[reject.step]; !isKnown {
			a.ways[reject.step] = wayTo(plan, reject.step)
		}
	}
	for _, each := range h.arrivals {
		a.marked[trail{source: each.source, line: each.markedLine()}] = each
		a.traced[trail{each.source, each.line & ownLine, each.at}] = each
		if each.mends == nil {
			a.carryEditsBack(each)
		}
	}
	return a
}

// markedLine tells a record from others of its source and line, through every step.
func (a *arrival) markedLine() int64 {
	const marks = 1<<(63-record.LineBits) - 1
	return a.line | (1+a.number%marks)<<record.LineBits
}

// isChangedIn reports whether the step that refused, or one before it, is otherwise in a plan.
func (r *pastReject) isChangedIn(plan *pipeline.Pipeline) bool {
	i := stepNamed(plan, r.step)
	return i < 0 || plan.Steps[i].Digest != r.digest
}

// carryEditsBack makes the user's edits to a record as it first came, where steps that have changed should see them.
func (a *amender) carryEditsBack(first *arrival) {
	var mends []*arrival
	isChanged, isOutOfTime := false, false
	first.eachReject(func(reject *pastReject) {
		isOutOfTime = isOutOfTime || reject.reason == record.Late || reject.mend != nil && reject.mend.isMoved
		if w := a.ways[reject.step]; reject.mend != nil && w.isOneToOne && w.isOnly {
			mends, isChanged = append(mends, reject.mend), isChanged || reject.isChangedIn(a.plan)
		}
	})
	if !isChanged || isOutOfTime {
		return
	}
	payload := first.payload
	for _, mend := range mends {
		a.made[mend] = make([]bool, len(mend.edits))
		for i, e := range mend.edits {
			if e.fits(payload) {
				payload, a.made[mend][i] = e.apply(payload), true
				a.edited[first] = payload
			}
		}
	}
}

func (a *amender) isMade(mend *arrival, edit int) bool {
	return a.made[mend] != nil && a.made[mend][edit]
}

// Amend implements engine.Amender.
func (a *amender) Amend(first int64, records []*record.Record, arena *record.Arena, awaitEarlier func() error) (err error) {
	if len(a.arrivals) == 0 {
		return nil
	}
	awaitEarlier = sync.OnceValue(awaitEarlier)
	for i, r := range records {
		known := a.arrivals[first+int64(i)]
		if known == nil || r.Fault != nil {
			continue
		}
		r.Line = known.markedLine()
		payload := a.edited[known]
		if known.mends != nil {
			if err := awaitEarlier(); err != nil {
				return err
			}
			payload = a.resubmit(known, r)
		} else if err := a.checkEntrance(r); err != nil {
			return err
		}
		if payload == nil {
			continue
		}
		if records[i], err = arena.Build(append(arena.Buffer(), payload...), r); err != nil {
			return err
		}
	}
	return nil
}

// checkEntrance refuses to lose a mended reject from before the journal, which can only enter where it did.
func (a *amender) checkEntrance(r *record.Record) error {
	if name := r.Origin.Resume; journal.Reenters(r) && a.arrivedAtStep[name] && !hasPort(a.plan, name) {
		return component.Usagef("the mended reject at %s:%d entered at %s, which this pipeline does not have; give that `name` to the step at which it should enter",
			r.Origin.Source, r.SourceLine(), name)
	}
	return nil
}

// resubmit makes a mended record the replay's own reject, and returns its payload if that is to change. If there is none, it leaves only its time.
func (a *amender) resubmit(mend *arrival, r *record.Record) []byte {
	a.mu.Lock()
	defer a.mu.Unlock()
	own, isRefused := a.takeRefusal(mend.mends)
	isLost := false
	if isRefused {
		a.resubmitted++
	} else {
		r.Origin, a.leftOut[mend] = journal.Forgotten, true
	}
	for i, e := range mend.edits {
		switch {
		case !isRefused:
			isLost = isLost || !a.isMade(mend, i)
		case e.fits(own.payload):
			own.payload = e.apply(own.payload)
		case !a.isMade(mend, i) && !e.isIn(own.payload):
			own.payload, isLost = e.apply(own.payload), true
		}
	}
	if isLost {
		a.doubts.add(fmt.Sprintf("%s:%d", mend.source, mend.line))
	}
	if !isRefused || !journal.Reenters(r) {
		return nil
	}
	origin := *r.Origin
	origin.Resume, origin.Refused = own.port, own.reason
	r.Origin = &origin
	if !mend.isMoved {
		r.Time = own.at
	}
	return own.payload
}

// takeRefusal removes the replay's reject that stands for a past one, if there is one.
func (a *amender) takeRefusal(past *pastReject) (_ refusal, found bool) {
	first := past.of.first()
	refusals := a.refused[first]
	i := slices.IndexFunc(refusals, func(r refusal) bool { return r.port == past.port })
	if !a.ways[past.step].isOneToOne || first.source == "" {
		i = closestTo(&past.refusal, refusals)
	} else if i < 0 && len(refusals) > 0 {
		i = 0
	}
	if i < 0 {
		return refusal{}, false
	}
	own := refusals[i]
	refusals[i] = refusals[0]
	a.refused[first] = refusals[1:]
	return own, true
}

// arrivalOf returns nil for a record that has no part in the history.
func (a *amender) arrivalOf(r *record.Record) *arrival {
	t := trail{line: r.Line, at: r.Time}
	if r.Origin != nil {
		t.source = r.Origin.Source
	}
	var known *arrival
	switch traced := idOf(r.Line); {
	case traced == none && r.Line != r.SourceLine():
		known, t.line = a.marked[t.place()], r.SourceLine()
	case traced == none:
	case traced.isInput():
		return a.arrivals[traced.number()]
	default:
		t.line &= ownLine
		known = cmp.Or(a.traced[t], a.traced[trail{t.source, t.line, t.at.Add(1)}])
	}
	if known != nil {
		return known
	}
	return a.unnumbered[unnumberedTrail(t)]
}

// NoteRejects implements engine.Amender.
func (a *amender) NoteRejects(rows []*record.Record) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range rows {
		row := r.Payload(nil)
		if stepNamed(a.plan, record.JSON(row).Member("step").Borrowed()) < 0 {
			continue
		}
		if known := a.arrivalOf(r); known != nil {
			first := known.first()
			a.refused[first] = append(a.refused[first], readRefusal(row, r.Time))
		} else {
			a.novel.add(fmt.Sprintf("%.300s", row))
		}
	}
}

// showMended has a trace list a record as it was mended, where the replay took it as it first came.
func (a *amender) showMended(traced *roles) {
	for _, reject := range a.rejects {
		if a.leftOut[reject.mend] && reject.of.number >= 0 {
			traced.move(inputID(reject.of.number), inputID(reject.mend.number))
		}
	}
}

func (a *amender) warnings() []string {
	if a.doubts.count == 0 {
		return nil
	}
	return []string{fmt.Sprintf("mended rejects whose edits do not fit what the changed steps make of their records: %d, such as %s; trace those rows to check them",
		a.doubts.count, a.doubts.first)}
}
