package engine

import (
	"github.com/weir-stream/weir/internal/component"
)

// A retimeStage is a sequencer in mid-pipeline.
type retimeStage struct {
	engine  *Engine
	index   int
	node    *stepNode
	out     *outlets
	emitter component.Emitter
	times   timeReader
	// hour is nil unless the repeated hour is read in order.
	hour    *repeatedHour
	marks   marks
	hasTurn bool
}

func (t *retimeStage) push(b *batch, p part) error {
	e, clock, turn := &t.emitter, t.node.clock, t.node.turns[0]
	restart(e)
	if t.hour == nil && clock.passings != nil {
		t.hour = newRepeatedHour(t.node.Retime, t.node.Retime.Source)
	}
	t.out.account.in.Add(int64(len(p.records)))
	for _, r := range p.records {
		at, fault := t.times.read(r, b.now)
		timed := e.Copy(r)
		timed.Time = at
		if fault == nil {
			fault = t.hour.checkSource(timed)
		}
		if fault != nil {
			_ = t.out.refuse(e, len(e.Emitted), r, fault) // a fault is never fatal
			continue
		}
		e.Pass(component.Main, timed)
	}
	if !t.hasTurn {
		if err := turn.take(b.number); err != nil {
			return err
		}
		if b.restarts {
			inputs, _ := t.engine.inputsBehind(t.node.From)
			if err := clock.restart(t.engine, b.replayed, inputs); err != nil {
				return err
			}
		}
		t.marks.start(clock.watermark)
		if !b.standsStill(t.engine) {
			t.releaseEnded(b, 0)
			clock.passTime(b)
			t.marks.advance(0, clock.watermark)
		}
	}
	for i, emission := range e.Emitted {
		if r := emission.Record; emission.Side == component.Main {
			if clock.passings != nil {
				r = clock.passings.settle(r, e.Arena)
				e.Emitted[i].Record = r
			}
			t.releaseEnded(b, r.Tick-1)
			clock.observe(r, b.now)
			r.Watermark = clock.watermark
			t.marks.advance(r.Tick, r.Watermark)
		}
	}
	if b.closing != nil && p.last {
		b.closing.raise(clock)
		t.marks.advance(closingTick(t.index), clock.watermark)
	}
	t.marks.latest, t.marks.order = clock.latest, p.marks.order
	t.hasTurn = !p.last
	if p.last {
		clock.publishHolder()
		if err := clock.passings.save(b.commit); err != nil {
			return err
		}
		if b.commit != nil {
			b.commit.SetNotes(engineNotes, clock.note())
		}
		turn.pass()
	}
	return t.out.send(b, e.Emitted, &t.marks, p.last)
}

// releaseEnded stops waiting for the inputs that had ended by a tick.
func (t *retimeStage) releaseEnded(b *batch, tick int32) {
	for i, rest := range b.rests {
		if rest.over && rest.endedAt <= tick {
			t.node.clock.release(i)
		}
	}
}
