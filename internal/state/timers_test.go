package state

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

func TestACrowdIsSortedByKey(t *testing.T) {
	random, s := rand.New(rand.NewPCG(8, 8)), &Shard{step: new(Step)}
	var want []string
	for i := range 3000 {
		key := fmt.Appendf(nil, "%.*s%x.%d", random.IntN(20), "a prefix that many share", random.IntN(1<<12), i)
		e := s.cells.insert(key, uint32(Hash(key)), subkey{})
		e.Due, want = component.AtFinish, append(want, string(key))
		s.schedule(e)
	}
	slices.Sort(want)
	for _, key := range want {
		e := s.NextTimer(record.EndOfTime)
		if string(e.Key()) != key || len(s.queue) > 0 {
			t.Fatalf("got %s with %d still queued, want %s", e.Key(), len(s.queue), key)
		}
		e.Due = component.NoTimer
		s.schedule(e)
	}
}

// Timers crowd on a few times, and are moved, cancelled and freed while a crowd is firing.
func TestTimersFireInOrderOfTimeAndKey(t *testing.T) {
	random, s := rand.New(rand.NewPCG(7, 7)), &Shard{step: new(Step)}
	now, crowded := record.Time(1), 0
	pending := map[*Entry]bool{}
	set := func(e *Entry, due record.Time) {
		e.Due, pending[e] = due, true
		s.schedule(e)
		if due == component.NoTimer {
			delete(pending, e)
			s.cells.remove(e)
		}
	}
	change := func() {
		key := fmt.Appendf(nil, "%0*d", 3+15*random.IntN(2), random.IntN(150))
		hash := entryHash(Hash(key), subkey{})
		e := s.cells.find(key, hash, subkey{})
		if e == nil {
			e = s.cells.insert(key, hash, subkey{})
		}
		set(e, []record.Time{component.NoTimer, now, now + 1, now + 1, now + 2}[random.IntN(5)])
	}
	for range 20_000 {
		var want *Entry
		for e := range pending {
			if e.Due <= now && (want == nil || cmp.Or(cmp.Compare(e.Due, want.Due), e.compare(want)) < 0) {
				want = e
			}
		}
		if got := s.NextTimer(now); got != want {
			t.Fatalf("at %d the next timer is %+v, want %+v", now, got, want)
		}
		crowded += min(len(s.ready), 1)
		if want != nil {
			set(want, []record.Time{component.NoTimer, now + 1}[random.IntN(2)])
			change()
			continue
		}
		now++
		for range 100 {
			change()
		}
	}
	if crowded < 5000 {
		t.Errorf("only %d timers fired while there was a crowd", crowded)
	}
}
