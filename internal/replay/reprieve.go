package replay

import (
	"bytes"
	"slices"
	"sync"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// A reprieve follows, through one pass of a rebuild, the records that the pipeline had rejected and may now take.
//
// One that ends up in open windows will be billed with them, so its reject is settled. One that does not is in
// no row that will be sent. It must then be in no state either, so that it counts once when it is fed back. That
// is known only afterwards, so the rebuild makes another pass in which the record is barred from the keyed steps.
type reprieve struct {
	*amender
	barred map[*arrival][]*pastReject

	mu    sync.Mutex
	stays map[*arrival][]stay
}

// A stay is a record's having been taken by a keyed step.
type stay struct {
	step int
	key  []byte
	at   record.Time
}

// newReprieve wraps the plan's keyed steps. barred has the rejects that are to be given again, by their records.
func newReprieve(a *amender, barred map[*arrival][]*pastReject) *reprieve {
	p := &reprieve{amender: a, barred: barred, stays: map[*arrival][]stay{}}
	for i := range a.plan.Steps {
		step := &a.plan.Steps[i]
		if step.Keyed == nil || len(a.rejects) == 0 {
			continue
		}
		step.Keyed = wrap(step.Keyed, func(inner component.Operator) (component.Operator, error) {
			return &gate{newWrapper(inner, step), p, i}, nil
		})
		step.Keyed.NewCombiner = nil
	}
	return p
}

// A gate stands before one shard's operator.
type gate struct {
	wrapper
	reprieve *reprieve
	step     int
}

func (g *gate) Timer(c *component.Context, cell *component.Cell) error { return g.inner.Timer(c, cell) }

func (g *gate) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	p := g.reprieve
	known := p.arrivalOf(r)
	if known == nil {
		return g.inner.Process(c, r, cell)
	}
	here := stay{g.step, bytes.Clone(c.Key), r.Time}
	for _, reject := range p.barred[known] {
		if p.concerns(reject, here) {
			return record.Faultf(reject.reason, "it had been rejected, and would be in no row that is yet to be sent")
		}
	}
	if err := g.inner.Process(c, r, cell); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stays[known] = append(p.stays[known], here)
	return nil
}

// concerns reports whether a stay may be that of a reject's record, at or after the step that refused it.
func (p *reprieve) concerns(reject *pastReject, s stay) bool {
	w := p.ways[reject.step]
	return w.onward[s.step] && (w.isOneToOne || s.at == reject.at)
}

// A verdict is what a pass has found.
type verdict struct {
	// counted has the ids of the open rejects whose records are in open state.
	counted []string
	// isFinal is false if more records have been barred.
	isFinal bool
}

func (p *reprieve) judge(stored *engine.Inspector, replayed *engine.Replayed, rebuilt []string) (verdict, error) {
	v := verdict{isFinal: true}
	for _, reject := range p.rejects {
		isDue, err := p.isDueJudging(stored, reject)
		if err == nil && isDue {
			err = p.judgeReject(&v, replayed, reject, rebuilt)
		}
		if err != nil {
			return v, err
		}
	}
	return v, nil
}

// isDueJudging is true of a reject that is open, or whose mended record came into another window than it would now be in.
func (p *reprieve) isDueJudging(stored *engine.Inspector, reject *pastReject) (bool, error) {
	if reject.mend != nil {
		return p.leftOut[reject.mend] && (reject.reason == record.Late || reject.mend.isMoved), nil
	}
	isSettled, err := stored.IsSettled(reject.id)
	return !isSettled, err
}

func (p *reprieve) judgeReject(v *verdict, replayed *engine.Replayed, reject *pastReject, rebuilt []string) error {
	carrier := reject.of
	for p.leftOut[carrier] {
		carrier = carrier.mends.of
	}
	var again refusal
	isOpen, isRefused := reject.mend == nil, false
	if isOpen {
		again, isRefused = p.takeRefusal(reject)
	}
	// A rise that is in doubt is only part of its reading.
	isWhole := p.ways[reject.step].isOneToOne && reject.reason != record.Unconfirmed
	if isRefused && (again.step == reject.step || !isWhole) || slices.Contains(p.barred[carrier], reject) {
		return nil
	}
	found, err := p.findStays(replayed, reject, carrier, rebuilt)
	switch {
	case err != nil, !found.any:
	case found.open && !found.closed && !isRefused:
		if isOpen {
			v.counted = append(v.counted, reject.id)
		}
	case isWhole || reject.reason == record.Late && carrier == reject.of:
		p.barred[carrier], v.isFinal = append(p.barred[carrier], reject), false
	case found.held:
		return component.Usagef("%s now takes what it had rejected as %s, which is only part of an input record and would go into a closed window; "+
			"nothing was changed. Feed that reject back with --mended first, and then rebuild", reject.step, reject.id)
	}
	return err
}

// whereabouts is what has become of a record in the rebuilt steps.
type whereabouts struct {
	// any says that some took it, and held that one which merges records still has it.
	any, held bool
	// open says that it is in a row that is yet to be sent, and closed that it is in one that is not.
	open, closed bool
}

func (p *reprieve) findStays(replayed *engine.Replayed, reject *pastReject, carrier *arrival, rebuilt []string) (found whereabouts, _ error) {
	for _, s := range p.stays[carrier] {
		step := &p.plan.Steps[s.step]
		if !p.concerns(reject, s) || !slices.Contains(rebuilt, step.Name) {
			continue
		}
		found.any = true
		if !merges(step) {
			continue
		}
		g, err := gatheredBy(replayed.Inspector, step.Name, s.key)
		isOpen, isHeld := g.openFrom <= s.at, g.from <= s.at
		if err == nil && !g.isWindowed {
			isOpen, err = replayed.Holds(step.Name, s.key)
			feedsState, _ := readersOf(p.plan, nil, pipeline.Stream{Step: s.step})
			isOpen = isOpen || feedsState
			isHeld = isOpen
		}
		if err != nil {
			return found, err
		}
		found.open, found.closed, found.held = found.open || isOpen, found.closed || !isOpen, found.held || isHeld
	}
	return found, nil
}
