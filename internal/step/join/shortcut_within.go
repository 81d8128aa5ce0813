package join

import (
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/cpu"
	"github.com/weir-stream/weir/internal/record"
)

// A oneToOneShortcut pairs each record as it is passed, with its key's earliest unpaired one of the other
// side. So a key's unpaired records are all of one side. They form a ring, whose last is in the index.
type oneToOneShortcut struct {
	shortcut
	// tried counts the first records of passed, which have looked for partners and await their turn to be emitted.
	tried int
}

// A standing is what has become of a record that was passed.
type standing uint8

const (
	// An unpaired record's link is the next in its ring.
	unpaired standing = iota
	// A paired record's link is its partner.
	paired
	// An early record is a right one that is paired, and has had its turn before its partner.
	early
	// A lone record can have no partner, and its link is itself.
	lone
	// A spent record is a right one that has been emitted with its partner, before its own turn.
	spent
)

func (s *oneToOneShortcut) Decide(c *component.Context, watermark record.Time) (did bool, err error) {
	s.pass(watermark, left)
	didPair := s.pairGroup()
	passed := s.passed.all()
	due := firstGroup(passed[:s.tried])
	if reached := reachedBy(passed[s.tried:], watermark); reached != record.EndOfTime {
		due = due[:countBefore(due, reached.Add(-s.reach))]
	}
	prefetchPairs(due)
	cpu.PrefetchPointed(firstGroup(passed[len(due):s.tried]))
	full := c.Arena.Used() + mostBytesAtOnce
	for i := 0; i < len(due) && c.Arena.Used() < full && err == nil; i++ {
		err = s.emit(c, due[i])
		s.passed.drop(1)
		s.tried--
	}
	return didPair || len(due) > 0, err
}

// pairGroup has the next group of passed records look for partners, and reports whether there were any.
func (s *oneToOneShortcut) pairGroup() bool {
	if s.index.isCrowded() {
		s.index.rebuild(func(*entry) bool { return true })
	}
	untried := firstGroup(s.passed.all()[s.tried:])
	s.index.prefetch(untried)
	for _, e := range untried {
		s.pair(e)
	}
	s.tried += len(untried)
	return len(untried) > 0
}

func (s *oneToOneShortcut) pair(e *entry) {
	at, last := s.index.find(e)
	for ; last != nil && last.port != e.port; at, last = s.index.find(e) {
		if first := s.takeFirst(at, last); s.reaches(first.time, e.time) {
			first.standing, first.link = paired, e
			e.standing, e.link = paired, first
			return
		}
	}
	e.standing, e.link = unpaired, e
	if last != nil {
		e.link, last.link = last.link, e
	}
	s.index.put(at, e)
}

// takeFirst takes the earliest record out of the ring at a place in the index, and leaves it lone.
func (s *oneToOneShortcut) takeFirst(at int, last *entry) *entry {
	first := last.link
	if first == last {
		s.index.remove(at)
	}
	last.link = first.link
	first.standing, first.link = lone, first
	return first
}

// prefetchPairs starts on the left records among some, and on their partners.
func prefetchPairs(entries []*entry) {
	var lefts, partners [groupSize]*entry
	count := 0
	for _, e := range entries {
		lefts[count], partners[count] = e, e.link
		count += right - int(e.port) // only a left one stays in the lists
	}
	cpu.PrefetchPointed(partners[:count])
	prefetchBytes(lefts[:count])
	prefetchBytes(partners[:count])
}

// emit takes a record's turn. The right one of a pair is freed after both have had theirs.
func (s *oneToOneShortcut) emit(c *component.Context, e *entry) error {
	if e.standing == paired && e.port == right {
		e.standing = early
		return nil
	}
	s.free(e)
	switch e.standing {
	case spent:
		return nil
	case paired:
		partner := e.link
		if partner.standing == early {
			s.free(partner)
		}
		partner.standing = spent
		return s.emitPair(c, e.held(), partner.held())
	case unpaired:
		s.takeFirst(s.index.find(e))
	}
	return s.emitLone(c, int(e.port), e.held())
}

// Store undoes the pairs, which the operator will find again.
func (s *oneToOneShortcut) Store(contextOf func([]byte) *component.Context) {
	passed := s.passed.all()
	var earlier, unspent []*entry
	for _, e := range passed[:s.tried] {
		if e.standing == paired && e.link.standing == early {
			earlier = append(earlier, e.link)
		}
		if e.standing != spent {
			unspent = append(unspent, e)
		}
	}
	s.store(slices.Concat(earlier, unspent, passed[s.tried:]), contextOf, oneToOne{s.operator}.setTimer)
}
