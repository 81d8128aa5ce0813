package state

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// timers orders a shard's timers by time, rank and address. Every entry in memory
// that has a timer is queued or ready; the rest are found through the stored timer
// table, which is read a page ahead of the queue.
type timers struct {
	// queue is a binary heap. A timer that moves later keeps its old position
	// until it reaches the top, because most are moved many times and fire once.
	queue []queued
	// unordered counts the last of them, which are not yet in the heap's order. A crowd never has to be.
	unordered int
	// ready has, in order, a crowd of timers that were taken from the queue because they
	// are due together, as a window's are. Those that have changed since are skipped.
	ready []queued
	// ranked has the timers that have a rank. Such an entry may also keep a position in the queue from when it had none.
	ranked rankedTimers
	// countedDue is the last time whose timers were found to be no crowd.
	countedDue record.Time
	// unloaded is the first key of the timer table that has not been read, or nil.
	unloaded    []byte
	unloadedDue record.Time
}

type queued struct {
	due    record.Time
	prefix prefix
	entry  *Entry
}

// A prefix is a key's first bytes, which settle most ties.
type prefix struct{ high, low uint64 }

// prefixOf counts on an entry's being zero after a short key.
func prefixOf(e *Entry) prefix {
	key := e.inline[:]
	if e.size == longKey {
		key = e.Key()
	}
	return prefix{binary.BigEndian.Uint64(key), binary.BigEndian.Uint64(key[8:])}
}

func (a *queued) before(b *queued) bool {
	if a.due != b.due {
		return a.due < b.due
	}
	if a.prefix.high != b.prefix.high {
		return a.prefix.high < b.prefix.high
	}
	if a.prefix.low != b.prefix.low {
		return a.prefix.low < b.prefix.low
	}
	return a.entry.compare(b.entry) < 0
}

// scheduleRanked is schedule for a step that may rank its timers. It is told what the timer was.
func (s *Shard) scheduleRanked(e *Entry, due record.Time, rank uint64) {
	switch now := s.RankOf(e); {
	case now == 0 && e.queuedAt > 0 && due != component.NoTimer && e.Due >= due:
		// A timer that is only put off keeps its position, which need not even be looked at.
	case now == 0 || e.Due == component.NoTimer:
		s.schedule(e)
	case e.Due != due || now != rank:
		s.ranked.add(ranked{e.Due, now, e})
		s.NextDue = min(s.NextDue, e.Due)
	}
}

// schedule brings the queue in line with an entry's timer.
func (s *Shard) schedule(e *Entry) {
	if e.queuedAt == isReady {
		if e.Due == s.ready[0].due {
			return
		}
		e.queuedAt = 0
	}
	switch isQueued := e.queuedAt > 0; {
	case e.Due == component.NoTimer:
		if isQueued {
			s.order()
			s.dequeue(int(e.queuedAt) - 1)
		}
		return
	case !isQueued:
		s.enqueue(queued{e.Due, prefixOf(e), e})
	case e.Due < s.queue[e.queuedAt-1].due:
		s.order()
		s.queue[e.queuedAt-1].due = e.Due
		s.rise(int(e.queuedAt) - 1)
	}
	s.NextDue = min(s.NextDue, e.Due)
}

// RankOf returns the rank of an entry's timer, which is 0 unless the step ranks them.
func (s *Shard) RankOf(e *Entry) uint64 {
	if s.step.ranker == nil {
		return 0
	}
	return s.rankOfEntry(e)
}

func (s *Shard) rankOfEntry(e *Entry) uint64 { return s.step.rankOf(e.Value, e.subkey()) }

func (st *Step) rankOf(v component.Value, sk subkey) uint64 {
	if st.ranker == nil || v == nil || sk.page != cellPage {
		return 0
	}
	return st.ranker.Rank(v)
}

func (t *timers) enqueue(q queued) {
	t.queue = append(t.queue, q)
	t.unordered++
	q.entry.queuedAt = int32(len(t.queue))
}

// order makes a heap of the whole queue.
func (t *timers) order() {
	for ; t.unordered > 0; t.unordered-- {
		t.rise(len(t.queue) - t.unordered)
	}
}

func (t *timers) dequeue(at int) {
	last := len(t.queue) - 1
	t.queue[at].entry.queuedAt = 0
	t.queue[at], t.queue = t.queue[last], t.queue[:last]
	if at < last {
		t.sink(at)
	}
}

func (t *timers) move(at int, q queued) {
	t.queue[at] = q
	q.entry.queuedAt = int32(at + 1)
}

func (t *timers) rise(at int) {
	q := t.queue[at]
	for ; at > 0 && q.before(&t.queue[(at-1)/2]); at = (at - 1) / 2 {
		t.move(at, t.queue[(at-1)/2])
	}
	t.move(at, q)
}

// sink goes to the bottom and rises from there, which halves the comparisons.
func (t *timers) sink(at int) {
	q := t.queue[at]
	for child := 2*at + 1; child < len(t.queue); child = 2*at + 1 {
		if child+1 < len(t.queue) && t.queue[child+1].before(&t.queue[child]) {
			child++
		}
		t.move(at, t.queue[child])
		at = child
	}
	t.queue[at] = q
	t.rise(at)
}

func (s *Shard) refreshNextDue() {
	s.NextDue = record.EndOfTime
	if first := s.first(); first != nil {
		s.NextDue = first.due
	}
	if first := s.ranked.first(); first != nil {
		s.NextDue = min(s.NextDue, first.due)
	}
	if s.unloaded != nil {
		s.NextDue = min(s.NextDue, s.unloadedDue)
	}
}

// NextTimer returns the entry with the first timer, if that is due by limit.
func (s *Shard) NextTimer(limit record.Time) *Entry {
	for s.err == nil {
		if e, isSettled := s.nextRanked(limit); isSettled {
			return e
		}
		if s.unordered >= leastCrowd && s.step.ranker == nil {
			s.takeReady(limit)
		}
		s.refreshNextDue()
		first, firstRanked := s.first(), s.rankedIfFirst()
		switch {
		case s.NextDue > limit:
			return nil
		case s.unloadedComesFirst():
			s.loadTimers()
		case firstRanked != nil && s.isCurrent(firstRanked):
			return firstRanked.entry
		case firstRanked != nil:
			s.dropRanked()
		case first == nil:
			return nil
		case s.RankOf(first.entry) > 0:
			s.dequeue(0)
		case first.due != first.entry.Due:
			first.due = first.entry.Due
			s.sink(0)
		case first.entry.kind == sourceKind:
			s.forgetSource(first.entry)
		case s.step.ranker != nil || !s.takeReady(limit):
			s.fetchReady()
			return first.entry
		}
	}
	return nil
}

// rankedIfFirst returns the first ranked timer, unless one with no rank is due as soon.
func (s *Shard) rankedIfFirst() *ranked {
	first := s.ranked.first()
	if first == nil {
		return nil
	}
	s.order()
	if len(s.queue) > 0 && s.queue[0].due <= first.due {
		return nil
	}
	return first
}

// firstKey returns a key of the timer table that no timer in memory is before, and its time. It is nil if there are none.
func (s *Shard) firstKey() ([]byte, record.Time) {
	if first := s.rankedIfFirst(); first != nil {
		s.keyBuf = s.step.appendTimerKey(s.keyBuf[:0], first.due, first.rank, nil, subkey{id: math.MinInt64})
		return s.keyBuf, first.due
	}
	if first := s.first(); first != nil {
		return s.timerKey(first.due, 0, first.entry), first.due
	}
	return nil, 0
}

func (s *Shard) unloadedComesFirst() bool {
	if s.unloaded == nil || s.unloadedDue > s.NextDue {
		return false
	}
	first, _ := s.firstKey()
	return first == nil || bytes.Compare(s.unloaded, first) <= 0
}

func (s *Shard) timerKey(due record.Time, rank uint64, e *Entry) []byte {
	s.keyBuf = s.step.appendTimerKey(s.keyBuf[:0], due, rank, e.Key(), e.subkey())
	return s.keyBuf
}

func (st *Step) appendTimerKey(dst []byte, due record.Time, rank uint64, key []byte, sk subkey) []byte {
	dst = appendOrdered(st.appendKey(dst, timerTable), int64(due))
	if st.ranker != nil {
		dst = binary.BigEndian.AppendUint64(dst, rank)
	}
	return appendAddress(dst, key, sk)
}

// loadTimers loads the entries of the next stored timers, which queues them.
// An entry that is already in memory knows its timer better than the store does.
func (s *Shard) loadTimers() {
	const timersPerLoad = 1024
	prefix := s.step.key(timerTable)
	from := s.unloaded[len(prefix):]
	s.unloaded = nil
	addressAt := len(s.step.appendTimerKey(nil, 0, 0, nil, subkey{})) - subkeySize - len(prefix)
	s.fail(s.step.store.scanTable(s.step.prefix, timerTable, nil, from, func(timer tableRow) (bool, error) {
		stored := timer.key
		if len(stored) < addressAt {
			return false, record.ErrDamaged
		}
		if len(s.missing) == timersPerLoad {
			s.unloaded, s.unloadedDue = append(prefix, stored...), record.Time(readOrdered(stored))
			return false, nil
		}
		key, sk, err := splitAddress(stored[addressAt:])
		keyHash := Hash(key)
		if hash := entryHash(keyHash, sk); ShardOf(s.step.ShardingHash(key, keyHash, &s.sourceKey), len(s.step.Shards)) == s.index && s.cells.find(key, hash, sk) == nil {
			s.create(key, hash, sk)
		}
		return true, err
	}))
	s.loadMissing()
}

// unloadTimers forgets the queue, all of which the store has.
func (s *Shard) unloadTimers() {
	s.refreshNextDue()
	if !s.unloadedComesFirst() {
		first, due := s.firstKey()
		s.unloaded, s.unloadedDue = bytes.Clone(first), due
	}
	s.queue, s.ready, s.ranked = nil, nil, rankedTimers{}
	s.refreshNextDue()
}
