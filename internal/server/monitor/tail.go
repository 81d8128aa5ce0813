package monitor

import (
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/weir-stream/weir/internal/record"
)

// A tail is a stream's tap. While nobody listens it costs one load for each batch.
type tail struct {
	wanted    atomic.Bool
	mu        sync.Mutex
	listeners []*Listener
}

func (t *tail) Wanted() bool { return t.wanted.Load() }

func (t *tail) Take(records []*record.Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, l := range t.listeners {
		n := 0
		for ; n < len(records) && l.held < maxHeldRecords && len(l.lines) < maxHeldBytes; n, l.held = n+1, l.held+1 {
			l.lines = append(records[n].AppendEnvelope(l.lines), '\n')
		}
		l.skipped += int64(len(records) - n)
	}
}

// A copyingTail is a tail whose records are also kept.
type copyingTail struct {
	*tail
	keep func([]*record.Record)
}

func (copyingTail) Wanted() bool { return true }

func (k copyingTail) Take(records []*record.Record) {
	k.keep(records)
	if k.tail.Wanted() {
		k.tail.Take(records)
	}
}

// What a Listener holds between drains. It skips the rest, so that it never slows a pipeline.
const (
	maxHeldRecords = 100
	maxHeldBytes   = 256 << 10
)

// A Listener follows a stream until it is closed.
type Listener struct {
	tail    *tail
	lines   []byte
	held    int
	skipped int64
}

func (t *tail) listen() *Listener {
	l := &Listener{tail: t}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.listeners = append(t.listeners, l)
	t.wanted.Store(true)
	return l
}

// Drain appends what has come, as JSON Lines: envelopes, then {"skipped": N} if there were too many.
func (l *Listener) Drain(dst []byte) []byte {
	l.tail.mu.Lock()
	defer l.tail.mu.Unlock()
	dst = append(dst, l.lines...)
	if l.skipped > 0 {
		dst = append(strconv.AppendInt(append(dst, `{"skipped":`...), l.skipped, 10), "}\n"...)
	}
	l.lines, l.held, l.skipped = l.lines[:0], 0, 0
	return dst
}

// Close stops following.
func (l *Listener) Close() {
	t := l.tail
	t.mu.Lock()
	defer t.mu.Unlock()
	t.listeners = slices.DeleteFunc(t.listeners, func(other *Listener) bool { return other == l })
	t.wanted.Store(len(t.listeners) > 0)
}
