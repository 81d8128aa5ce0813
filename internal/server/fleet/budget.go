package fleet

import (
	"context"
	"sync"
	"time"

	"github.com/weir-stream/weir/internal/server/host"
)

// A budget shares the server's memory among runs. Each may have what the others leave, and at least an equal part.
type budget struct {
	total int64

	mu     sync.Mutex
	shares map[*host.Process]*share
}

type share struct{ used, allowed int64 }

// smallHeap is what any run holds. It does not count, since no spill would free it.
const smallHeap = 8 << 20

// join returns a new run's allowance.
func (b *budget) join(process *host.Process) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := new(share)
	b.shares[process] = s
	s.allowed = b.tally().allowance(b.total, s)
	return s.allowed
}

// weigh takes a run's heap, which needs as much again for its garbage.
func (b *budget) weigh(process *host.Process, heap int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.shares[process].used = 2 * max(heap-smallHeap, 0)
	b.tellChanges()
}

func (b *budget) leave(process *host.Process) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.shares, process)
	b.tellChanges()
}

type tally struct{ used, users int64 }

func (b *budget) tally() (t tally) {
	for _, s := range b.shares {
		t.used, t.users = t.used+s.used, t.users+min(s.used, 1)
	}
	return t
}

func (t tally) allowance(total int64, s *share) int64 {
	otherUsers := t.users - min(s.used, 1)
	return max(total-(t.used-s.used), total/(otherUsers+1))
}

func (b *budget) tellChanges() {
	const timeout = 10 * time.Second
	t := b.tally()
	for process, s := range b.shares {
		allowed := t.allowance(b.total, s)
		if max(allowed-s.allowed, s.allowed-allowed) <= s.allowed/8 {
			continue
		}
		s.allowed = allowed
		go func() {
			ctx, cancel := context.WithTimeout(context.Background(), timeout)
			defer cancel()
			b.mu.Lock()
			latest := s.allowed
			b.mu.Unlock()
			_, _ = host.Allow.Ask(ctx, process, latest) // one that cannot hear is ending
		}()
	}
}
