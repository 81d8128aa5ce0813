package engine

import (
	"fmt"
	"sync/atomic"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/state"
)

// A shortcut is a step's component.Shortcut. While it lasts, a batch takes the turns of all the step's shards
// at once, and their cells are only a copy for the last commit. It ends by leaving its records to them.
type shortcut struct {
	// current is nil once it has ended.
	current atomic.Pointer[component.Shortcut]
	// unstored counts the records that have come since it was last stored.
	unstored int
}

// newShortcut returns nil if a step must use its cells from the start. A replay watches the operators, and a cluster numbers the timers.
func newShortcut(node *stepNode, e *Engine) *shortcut {
	if node.Keyed.NewShortcut == nil || node.state.WasStored() || e.options.Replay != nil || e.peers != nil {
		return nil
	}
	s := new(shortcut)
	s.current.Store(new(node.Keyed.NewShortcut()))
	return s
}

// A shortcutStage stands before a keyedStage, and takes its parts until the shortcut ends.
type shortcutStage struct {
	*shortcut
	engine *Engine
	cells  *keyedStage
	// The worker lets go of these when it finds that the shortcut has ended.
	component.Shortcut
	intake component.Intake

	context component.Context
	// blank is the base of what is emitted.
	blank record.Record
	// change is the index of the mark at which the last emission was placed.
	change int
}

// withShortcut returns the stage that leads into a keyed step.
func withShortcut(cells *keyedStage, e *Engine) stage {
	if cells.node.shortcut == nil {
		return cells
	}
	s := &shortcutStage{shortcut: cells.node.shortcut, engine: e, cells: cells}
	s.context.Emitter = cells.out.newEmitter()
	s.context.Base = &s.blank
	return s
}

func (s *shortcutStage) push(b *batch, p part) error {
	current := s.current.Load()
	if current == nil {
		s.Shortcut, s.intake = nil, nil
		return s.cells.push(b, p)
	}
	if s.Shortcut == nil {
		s.Shortcut, s.intake = *current, (*current).NewIntake()
	}
	refusals := s.intake.Prepare(p.records, p.ports)
	if err := s.takeTurns(b); err != nil {
		return err
	}
	if s.current.Load() == nil { // an earlier batch has just ended it
		return s.cells.push(b, p)
	}
	return s.run(b, p, refusals)
}

func (s *shortcutStage) takeTurns(b *batch) error {
	for _, n := range s.cells.runners {
		if err := n.takeTurn(b); err != nil {
			return err
		}
	}
	return nil
}

// run takes a prepared part through the shortcut, and passes the turns on.
func (s *shortcutStage) run(b *batch, p part, refusals []component.Refusal) error {
	k := s.cells
	k.out.account.in.Add(int64(len(p.records)))
	restart(&s.context.Emitter)
	s.change = 0
	for _, n := range k.runners {
		n.beginPart(b, p)
	}
	s.intake.Admit()
	s.unstored += len(p.records)
	if err := s.refuse(b, p, refusals); err != nil {
		return err
	}
	var err error
	if b.draining == k.node && p.last {
		err = s.drain(b, p)
	} else {
		err = s.decide(b, p, p.end())
	}
	if err != nil {
		return err
	}
	k.runners[0].inShortcut, _ = s.Size()
	s.storeIfNeeded(b, p)
	for _, n := range k.runners {
		if err := n.finishPart(); err != nil {
			return err
		}
	}
	return s.send(b, p, p.last)
}

// refuse rejects some records, each after what was due before it.
func (s *shortcutStage) refuse(b *batch, p part, refusals []component.Refusal) error {
	for _, refusal := range refusals {
		r, e := p.records[refusal.Index], &s.context.Emitter
		if err := s.decide(b, p, r.Watermark); err != nil {
			return err
		}
		if err := s.cells.out.refuse(e, len(e.Emitted), r, refusal.Err); err != nil {
			return err
		}
	}
	return nil
}

// decide emits all that is due at a watermark.
func (s *shortcutStage) decide(b *batch, p part, watermark record.Time) error {
	e := &s.context.Emitter
	for {
		if isFull(e) {
			if err := s.send(b, p, false); err != nil {
				return err
			}
		}
		before := len(e.Emitted)
		if did, err := s.decideSome(b, watermark); !did || err != nil {
			return err
		}
		s.place(e.Emitted[before:], p.marks)
	}
}

func (s *shortcutStage) decideSome(b *batch, watermark record.Time) (bool, error) {
	did, err := s.Decide(&s.context, watermark)
	if err != nil {
		return false, fmt.Errorf("step %s: %w", s.cells.node.Name, err)
	}
	if did {
		b.eventful = true
		s.engine.committer.noteChange()
	}
	return did, nil
}

// place puts emissions where their timers would have fired.
func (s *shortcutStage) place(emitted []component.Emission, marks *marks) {
	changes, change, lag := marks.changes, s.change, s.cells.node.Lag
	for i := range emitted {
		r := emitted[i].Record
		due := r.Time.Add(lag)
		for change < len(changes)-1 && changes[change].watermark <= due {
			change++
		}
		r.Watermark, r.Tick = due, max(changes[change].tick, 0)
	}
	s.change = change
}

// drain emits a batch's worth of what is left. As with timers, the watermark stays put, and each result is a tick.
func (s *shortcutStage) drain(b *batch, p part) error {
	e := &s.context.Emitter
	for len(e.Emitted) < timersPerPiece && !isFull(e) {
		did, err := s.decideSome(b, record.EndOfTime)
		if err != nil {
			return err
		}
		if !did {
			s.cells.node.drained.Store(true)
			break
		}
	}
	for i, emission := range e.Emitted {
		emission.Record.Watermark, emission.Record.Tick = p.end(), int32(i+1)
	}
	return nil
}

func (s *shortcutStage) send(b *batch, p part, last bool) error {
	e, out := &s.context.Emitter, s.cells.out
	out.account.add(0, nil, nil, e)
	err := out.send(b, e.Emitted, p.marks, last)
	restart(e)
	return err
}

// storeIfNeeded fills the cells for a commit, and ends the shortcut if they would do better from here on. They can
// spill, and a commit writes only those that have changed.
func (s *shortcutStage) storeIfNeeded(b *batch, p part) {
	// The cells take about twice as much again, and nothing can spill until they are filled.
	const shareOfMemory = 8
	records, bytes := s.Size()
	commits := b.commit != nil && b.commit.storesState && p.last
	isTooLarge := bytes > s.engine.options.Allowance()/shareOfMemory || s.engine.durable() && records > 2*maxChanged
	// Each commit stores every record, which pays only if as many have come since the last.
	isStoredTooOften := commits && s.unstored < records
	ends := isTooLarge || isStoredTooOften || commits && b.commit.spill
	if !commits && !ends {
		return
	}
	s.store(s.Shortcut, p.end())
	if ends {
		s.current.Store(nil)
	}
}

// store replaces all the step's cells.
func (s *shortcutStage) store(from component.Shortcut, watermark record.Time) {
	shards := s.cells.node.state.Shards
	for _, shard := range shards {
		shard.DeleteCells()
	}
	var c component.Context
	open := shards[0]
	from.Store(func(key []byte) *component.Context {
		open.Settle(nil, component.NoTimer, record.BeginningOfTime)
		open = shards[state.ShardOf(state.Hash(key), len(shards))]
		c.State, c.Key = open, key
		return &c
	})
	open.Settle(nil, component.NoTimer, record.BeginningOfTime)
	for _, shard := range shards {
		shard.Sweep(watermark)
	}
	s.unstored = 0
}
