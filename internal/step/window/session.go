package window

import (
	"encoding/binary"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

type sessions struct{ gap, longest time.Duration }

func (s *sessions) Settings() []component.Setting {
	return []component.Setting{
		{Name: "gap", Into: &s.gap, Main: true, Required: true, Positive: true, ShapesState: true,
			Doc: "Records closer together than this are in one session."},
		{Name: "max", Into: &s.longest, Positive: true, ShapesState: true,
			Doc: "A record this long or longer after a session's first starts the next session."},
	}
}

// A session is the value of a sessionCell, cutCell or sliceCell. One with no
// records only remembers its floor.
type session struct {
	window
	first, last record.Time
	// floor is the time before which a record belongs to an earlier session.
	floor record.Time
}

func (s *session) AppendState(dst []byte) []byte {
	for _, t := range [...]record.Time{s.first, s.last, s.floor} {
		dst = binary.AppendVarint(dst, int64(t))
	}
	return s.window.AppendState(dst)
}

// cover widens the bounds for records that are about to be added.
func (s *session) cover(first, last record.Time, spelling record.Spelling) {
	if s.Records == 0 {
		s.first, s.last, s.spelling = first, last, spelling
	}
	s.first, s.last = min(s.first, first), max(s.last, last)
}

// A sessionOperator cuts time into slices as long as the gap, so that the records
// of a slice are always neighbours. As the watermark passes a slice, it joins
// the key's latest session. Sessions thus form in order of time however records
// arrive, and no cell grows with the number of sessions that are open.
//
// With `max`, a cut may fall inside a slice, which therefore keeps its records
// in a list until it is known where.
type sessionOperator struct {
	*reporter
	sessions
	replayed *record.Arena
	stored   []byte
}

// waitingList is the Sub.Kind of a slice's records. The measures' lists have lower ones.
const waitingList = 255

func newSessionOperator(r *reporter) component.Operator {
	return &sessionOperator{reporter: r, sessions: *r.session, replayed: record.NewArena(r.schema)}
}

// joinTime is when a slice joins: just before any session that ends in it can close.
func joinTime(slice component.Sub) record.Time { return record.Time(slice.ID).Add(-2) }

func (o *sessionOperator) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	if err := o.read(c, r); err != nil {
		return err
	}
	if joinTime(c.Sub) < c.Watermark {
		return o.processPassed(c, r)
	}
	if r.Time < c.Watermark && o.isClosedAt(c, r.Time) {
		return o.lateAfterClose(c)
	}
	slice, _ := cell.Value.(*session)
	if slice == nil {
		slice = &session{window: window{spelling: o.key.Spelling(r)}}
		cell.Value, cell.Due = slice, joinTime(c.Sub)
	}
	slice.cover(r.Time, r.Time, slice.spelling)
	if o.longest == 0 {
		o.meter.Add(c, &slice.Pane, r.Time)
		return nil
	}
	slice.Records++
	o.meter.CountSkipped(c)
	o.stored = r.AppendBinary(o.stored[:0])
	c.State.Append(c.Key, component.Sub{Kind: waitingList, ID: c.Sub.ID}, o.stored)
	return nil
}

// isClosedAt reports whether a record at t would have been part of a session that has closed.
func (o *sessionOperator) isClosedAt(c *component.Context, t record.Time) bool {
	s, known := c.State.Peek(c.Key, component.Sub{Kind: sessionCell}).(*session)
	return known && t < s.floor
}

func (o *sessionOperator) lateAfterClose(c *component.Context) error {
	return record.Faultf(record.Late, "its session has closed and the watermark is %s; %s, or %s",
		o.format.Spell(c.Watermark), runAgain(time.Duration(c.Watermark-c.Now)), feedBackLater)
}

// processPassed takes a record whose slice has already joined.
func (o *sessionOperator) processPassed(c *component.Context, r *record.Record) error {
	cell, s := o.latest(c)
	first, last := r.Time, r.Time
	if s.Records > 0 {
		first, last = min(first, s.first), max(last, s.last)
	}
	tooEarly := r.Time < s.floor || s.Records > 0 && (r.Time.Add(o.gap) <= s.first || s.last >= o.cutTime(first))
	switch {
	case tooEarly, last.Add(o.gap) <= c.Watermark && !o.continues(c, first, last):
		return o.lateAfterClose(c)
	case s.Records > 0 && r.Time >= o.cutTime(s.first):
		s = o.cut(c, s)
	}
	s.cover(r.Time, r.Time, o.key.Spelling(r))
	o.meter.Add(c, &s.Pane, r.Time)
	cell.Value, cell.Due = s, o.dueTime(s)
	return nil
}

func (o *sessionOperator) latest(c *component.Context) (*component.Cell, *session) {
	cell := c.State.Cell(c.Key, component.Sub{Kind: sessionCell})
	if s, known := cell.Value.(*session); known {
		return cell, s
	}
	return cell, &session{floor: record.BeginningOfTime}
}

func (o *sessionOperator) dueTime(s *session) record.Time { return s.last.Add(o.gap).Add(-1) }

// cutTime is the first time that a session cannot include.
func (o *sessionOperator) cutTime(first record.Time) record.Time {
	if o.longest == 0 {
		return record.EndOfTime
	}
	return first.Add(o.longest)
}

// continues reports whether a slice that is yet to join will extend a session with these bounds.
func (o *sessionOperator) continues(c *component.Context, first, last record.Time) bool {
	end := last.Floor(o.gap).Add(o.gap).Add(o.gap)
	next, _ := c.State.Peek(c.Key, component.Sub{Kind: sliceCell, ID: int64(end)}).(*session)
	return next != nil && next.first < min(last.Add(o.gap), o.cutTime(first))
}

// cut sets a full session aside until its row is due, and returns the one that follows it.
func (o *sessionOperator) cut(c *component.Context, s *session) *session {
	cell := c.State.Cell(c.Key, component.Sub{Kind: cutCell, ID: int64(s.first)})
	cell.Value, cell.Due = s, o.dueTime(s)
	return &session{floor: o.cutTime(s.first)}
}

func (o *sessionOperator) Timer(c *component.Context, cell *component.Cell) error {
	if handled, err := o.commonTimer(c, cell); handled {
		return err
	}
	s := cell.Value.(*session)
	switch {
	case c.Sub.Kind == sliceCell:
		cell.Value = nil
		return o.join(c, s)
	case s.Records == 0 || c.Sub.Kind == cutCell:
		cell.Value = nil
	case o.continues(c, s.first, s.last):
		return nil // that slice sets the timer again
	case c.Finishing:
		cell.Value = nil
	default:
		// The floor matters for as long as a record below it could start a session of its own.
		floor := min(s.last.Add(o.gap), o.cutTime(s.first))
		cell.Value, cell.Due = &session{floor: floor}, floor.Add(o.gap).Add(o.gap)
	}
	if s.Records == 0 {
		return nil
	}
	defer o.meter.Release(c, &s.Pane)
	// The row takes its time from here. The step's Lag keeps it from being late.
	c.Base.Time = max(s.last, o.rowsFrom)
	return o.report(c, &s.window, s.first, s.last)
}

// join adds a slice to the latest session, which has closed by now unless the slice continues it.
func (o *sessionOperator) join(c *component.Context, slice *session) (err error) {
	cell, s := o.latest(c)
	if o.longest == 0 {
		s.cover(slice.first, slice.last, slice.spelling)
		o.meter.Absorb(c, &s.Pane, &slice.Pane, slice.first)
	} else {
		s, err = o.joinRecords(c, s, slice)
	}
	cell.Value, cell.Due = s, o.dueTime(s)
	return err
}

// joinRecords shares a slice's records between s and, if they pass its cut, the session after it.
func (o *sessionOperator) joinRecords(c *component.Context, s, slice *session) (*session, error) {
	list, cutTime, next := component.Sub{Kind: waitingList, ID: c.Sub.ID}, record.EndOfTime, new(session)
	if s.Records > 0 {
		cutTime = o.cutTime(s.first)
	}
	defer c.State.Clear(c.Key, list)
	for item := range c.State.Items(c.Key, list) {
		o.replayed.Reset()
		r := record.NewReader(item).Record(o.replayed)
		if r == nil {
			return s, record.ErrDamaged
		}
		into := s
		if r.Time >= cutTime {
			into = next
		}
		into.cover(r.Time, r.Time, slice.spelling)
		o.meter.Reread(r, &into.Pane)
		o.meter.Add(c, &into.Pane, r.Time)
	}
	if next.Records == 0 {
		return s, nil
	}
	next.floor = o.cut(c, s).floor
	return next, nil
}
