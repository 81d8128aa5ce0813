package join

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// An asOfShortcut has, in its index, each key's latest right record that has been decided.
type asOfShortcut struct {
	shortcut
	// Every record before reached has been decided.
	reached record.Time
}

func (s *asOfShortcut) Decide(c *component.Context, watermark record.Time) (did bool, err error) {
	s.pass(watermark, right)
	if s.index.isCrowded() {
		s.index.rebuild(s.keepOrFree)
	}
	due := firstGroup(s.passed.all())
	due = due[:countBefore(due, watermark)]
	s.index.prefetch(due)
	full := c.Arena.Used() + mostBytesAtOnce
	for i := 0; i < len(due) && c.Arena.Used() < full && err == nil; i++ {
		err = s.decide(c, due[i])
		s.passed.drop(1)
	}
	s.reached = max(s.reached, reachedBy(s.passed.all(), watermark))
	return len(due) > 0, err
}

func (s *asOfShortcut) decide(c *component.Context, e *entry) error {
	at, latest := s.index.find(e)
	if e.port == right {
		s.index.put(at, e)
		if latest != nil {
			s.free(latest)
		}
		return nil
	}
	s.free(e)
	if latest == nil || !s.reaches(latest.time, e.time) {
		return s.emitLone(c, left, e.held())
	}
	return s.emitPair(c, e.held(), latest.held())
}

// isInReach reports whether a left record that is yet to be decided could take a right one.
func (s *asOfShortcut) isInReach(latest *entry) bool {
	return s.reached != record.EndOfTime && s.reaches(latest.time, s.reached)
}

// keepOrFree frees a right record unless it is in reach, and reports whether it was kept.
func (s *asOfShortcut) keepOrFree(latest *entry) bool {
	if s.isInReach(latest) {
		return true
	}
	s.free(latest)
	return false
}

func (s *asOfShortcut) Store(contextOf func([]byte) *component.Context) {
	var passed []*entry
	for _, slot := range s.index.slots {
		if slot.entry != nil && s.isInReach(slot.entry) {
			passed = append(passed, slot.entry)
		}
	}
	o := asOf{s.operator}
	s.store(append(passed, s.passed.all()...), contextOf, func(cell *component.Cell, w *waiting) {
		o.catchUp(w, s.reached)
		o.setTimer(cell, w, record.BeginningOfTime)
	})
}
