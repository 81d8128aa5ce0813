package join

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/held"
)

// asOf keeps, of the right records that time has passed, only the latest.
type asOf struct{ *operator }

func (o asOf) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	w, err := o.hold(c, r, cell)
	if err != nil {
		return err
	}
	if c.Port == right {
		o.catchUp(w, c.Watermark)
	}
	o.setTimer(cell, w, record.BeginningOfTime)
	return nil
}

// catchUp takes the right records up to a time, and reports whether it has finished.
func (o asOf) catchUp(w *waiting, to record.Time) bool {
	queue := &w.queues[right]
	isDue := func() bool { return queue.First().Time <= to && !queue.IsEmpty() }
	var latest held.Record
	count := 0
	for ; count < mostPerTimer && isDue(); count++ {
		latest = o.pop(w, right)
	}
	if count > 0 {
		if w.hasTaken() {
			w.taken.Pop(&o.takenShelf)
		}
		w.take().Push(&o.takenShelf, latest, 0)
	}
	return count < mostPerTimer || !isDue()
}

// setTimer is told a time up to which the key's left records have been decided.
func (o asOf) setTimer(cell *component.Cell, w *waiting, decided record.Time) {
	switch {
	case !w.queues[left].IsEmpty():
		at := w.queues[left].First()
		cell.Due, w.rank = at.Time, rankOf(left, at.Sequence)
	case !w.queues[right].IsEmpty():
		cell.Due, w.rank = o.expiry(w.queues[right].First().Time), 0
	case w.hasTaken() && w.taken.Latest().Add(o.reach) > decided:
		cell.Due, w.rank = o.expiry(w.taken.Latest()), 0
	default:
		o.forget(cell, w)
	}
}

// expiry is when to see whether a right record can go. It is well after that, so that a key in use seldom has to.
func (o asOf) expiry(at record.Time) record.Time {
	return at.Add(o.reach).Add(o.reach).Add(o.reach).Add(o.reach)
}

func (o asOf) Timer(c *component.Context, cell *component.Cell) (err error) {
	w := o.begin(c, cell)
	if o.catchUp(w, c.Now) && w.rank != 0 {
		err = o.pairLeft(c, w)
	}
	o.setTimer(cell, w, c.Now)
	return err
}

func (o asOf) pairLeft(c *component.Context, w *waiting) error {
	if o.firstLeftClashes(w) {
		return o.rejectFirstLeft(c, w)
	}
	l := o.pop(w, left)
	if !w.hasTaken() || !o.reaches(w.taken.Latest(), l.Time) {
		return o.emitLone(c, left, &l)
	}
	r, _, _ := w.taken.At(&o.takenShelf, w.taken.Front())
	return o.emitPair(c, &l, &r)
}
