package join

import (
	"errors"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/held"
)

// oneToOne pairs as a merge of two sorted lists would: the earlier of the two first records
// takes the other if that is in reach, and otherwise can have no partner at all.
type oneToOne struct{ *operator }

func (o oneToOne) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	w, err := o.hold(c, r, cell)
	if err == nil {
		o.setTimer(cell, w)
	}
	return err
}

// next returns the record that is to be decided next. A pair that was taken is ahead of all the left queue.
func (o oneToOne) next(w *waiting) (port int, at held.Position) {
	if w.hasTaken() {
		return firstOf(w.taken.First(&o.takenShelf), w.queues[right].First())
	}
	return firstOf(w.queues[left].First(), w.queues[right].First())
}

func (o oneToOne) setTimer(cell *component.Cell, w *waiting) {
	if w.queues[left].IsEmpty() && w.queues[right].IsEmpty() && !w.hasTaken() {
		o.forget(cell, w)
		return
	}
	port, at := o.next(w)
	o.awaitPartners(cell, w, port, at)
}

func (o oneToOne) Timer(c *component.Context, cell *component.Cell) error {
	w := o.begin(c, cell)
	err := o.decide(c, w)
	o.setTimer(cell, w)
	return err
}

func (o oneToOne) decide(c *component.Context, w *waiting) error {
	port, at := o.next(w)
	if port == left && w.hasTaken() {
		l := w.taken.Pop(&o.takenShelf)
		r := w.taken.Pop(&o.takenShelf)
		if o.clashes(w, &l) {
			return errors.Join(o.reject(c, &l, o.clash()), o.emitLone(c, right, &r))
		}
		return o.emitPair(c, &l, &r)
	}
	if o.firstLeftClashes(w) {
		return o.rejectFirstLeft(c, w)
	}
	other := &w.queues[right-port]
	first, partnerAt := o.pop(w, port), other.First()
	if other.IsEmpty() || !o.reaches(at.Time, partnerAt.Time) {
		return o.emitLone(c, port, &first)
	}
	partner := o.pop(w, right-port)
	if port == left {
		return o.emitPair(c, &first, &partner)
	}
	w.take().Push(&o.takenShelf, partner, partnerAt.Sequence)
	w.taken.Push(&o.takenShelf, first, at.Sequence)
	return nil
}
