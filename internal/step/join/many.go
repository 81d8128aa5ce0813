package join

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// many takes a right record from its queue once some left one is known to reach it.
// Those that were taken are then exactly the partners of the first left record.
type many struct{ *operator }

func (o many) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	w, err := o.hold(c, r, cell)
	if err == nil {
		o.setTimer(cell, w)
	}
	return err
}

func (o many) setTimer(cell *component.Cell, w *waiting) {
	switch {
	case !w.queues[left].IsEmpty() || !w.queues[right].IsEmpty():
		port, at := firstOf(w.queues[left].First(), w.queues[right].First())
		o.awaitPartners(cell, w, port, at)
	case w.hasTaken():
		cell.Due, w.rank = w.taken.Latest().Add(o.reach).Add(o.reach).Add(1), 0
	default:
		o.forget(cell, w)
	}
}

func (o many) Timer(c *component.Context, cell *component.Cell) error {
	w := o.begin(c, cell)
	err := o.decide(c, w)
	o.setTimer(cell, w)
	return err
}

func (o many) decide(c *component.Context, w *waiting) error {
	port, at := firstOf(w.queues[left].First(), w.queues[right].First())
	switch {
	case o.firstLeftClashes(w):
		return o.rejectFirstLeft(c, w)
	case !o.dropTaken(w, at.Time.Add(-o.reach)) || w.rank == 0:
		return nil
	case port == left:
		return o.pairLeft(c, w, at.Time.Add(o.reach))
	case !w.queues[left].IsEmpty() && w.queues[left].First().Time <= at.Time.Add(o.reach):
		w.take().Push(&o.takenShelf, o.pop(w, right), 0)
		return nil
	}
	lone := o.pop(w, right)
	return o.emitLone(c, right, &lone)
}

// dropTaken lets go of the records before a time, and reports whether it has finished.
func (o many) dropTaken(w *waiting, before record.Time) bool {
	for range mostPerTimer {
		if !w.hasTaken() || w.taken.First(&o.takenShelf).Time >= before {
			return true
		}
		w.taken.Pop(&o.takenShelf)
	}
	return false
}

// pairLeft goes on with the first left record, whose partners may be as late as latest.
func (o many) pairLeft(c *component.Context, w *waiting, latest record.Time) error {
	const mostBytes = 1 << 20
	for count := 0; !w.queues[right].IsEmpty() && w.queues[right].First().Time <= latest; count++ {
		if count == mostPerTimer {
			return nil
		}
		w.take().Push(&o.takenShelf, o.pop(w, right), 0)
	}
	if !w.hasTaken() {
		lone := o.pop(w, left)
		return o.emitLone(c, left, &lone)
	}
	t, l := w.taken, w.queues[left].Peek(&o.shelves[left])
	if !t.pairing {
		t.pairing, t.next = true, t.Front()
	}
	for size := 0; !t.IsEnd(t.next); {
		if size >= mostBytes {
			return nil
		}
		r, _, next := t.At(&o.takenShelf, t.next)
		if err := o.emitPair(c, &l, &r); err != nil {
			return err
		}
		t.next = next
		size += max(len(l.Body)+len(r.Body), mostBytes/mostPerTimer)
	}
	t.pairing = false
	o.pop(w, left)
	return nil
}
