package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// A ledger gathers a run's figures from all workers.
type ledger struct {
	inputs, steps, outputs []*account

	bytesDone, bytesTotal atomic.Int64
	rejectedEarlier       atomic.Int64
	spills                atomic.Int64

	mu sync.Mutex
	// partitions are a cluster member's runs, which all write here.
	partitions []*Engine
	warnings   []string
	samples    []rejectSample
	commitTime time.Duration
	finished   bool
}

type rejectSample struct {
	batch uint64
	row   string
}

const (
	maxWarnings      = 20
	maxRejectSamples = 5
)

func newLedger(plan *pipeline.Pipeline) *ledger {
	accounts := func(n int) []*account {
		list := make([]*account, n)
		for i := range list {
			list[i] = new(account)
		}
		return list
	}
	return &ledger{inputs: accounts(len(plan.Inputs)), steps: accounts(len(plan.Steps)), outputs: accounts(len(plan.Outputs))}
}

// enrol counts a partition's run in, until the result is called.
func (l *ledger) enrol(e *Engine) (leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.partitions = append(l.partitions, e)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.partitions = slices.DeleteFunc(l.partitions, func(run *Engine) bool { return run == e })
		for _, step := range e.steps {
			step.reportOpen(nil)
		}
	}
}

func (l *ledger) warn(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if text := fmt.Sprintf(format, args...); len(l.warnings) < maxWarnings && !slices.Contains(l.warnings, text) {
		l.warnings = append(l.warnings, text)
	}
}

// sampleRejects keeps the earliest rows, though batches may end out of order.
func (l *ledger) sampleRejects(batch uint64, rows []*record.Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.samples) == maxRejectSamples && batch >= l.samples[maxRejectSamples-1].batch {
		return
	}
	for _, r := range rows[:min(len(rows), maxRejectSamples)] {
		l.samples = append(l.samples, rejectSample{batch, string(r.AppendPayload(nil))})
	}
	slices.SortStableFunc(l.samples, func(a, b rejectSample) int { return cmp.Compare(a.batch, b.batch) })
	l.samples = l.samples[:min(len(l.samples), maxRejectSamples)]
}

func (l *ledger) committed(steps []*stepNode, took time.Duration, finished bool) {
	for _, step := range steps {
		if step.state == nil {
			continue
		}
		open := map[string]int64{}
		for kind, noun := range step.Keyed.Nouns {
			open[noun] += step.state.Count(kind)
		}
		step.reportOpen(open)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.commitTime, l.finished = took, finished
}

// reportOpen replaces this run's share of what a step holds.
func (n *stepNode) reportOpen(open map[string]int64) {
	n.account.mu.Lock()
	defer n.account.mu.Unlock()
	if n.account.open == nil {
		n.account.open = map[string]int64{}
	}
	for noun, count := range n.open {
		n.account.open[noun] -= count
	}
	for noun, count := range open {
		n.account.open[noun] += count
	}
	n.open = open
}

// An account is the figures of one input, step or output.
type account struct {
	in, out atomic.Int64

	mu                         sync.Mutex
	sides                      []int64
	dropped, rejected, counted component.Tally
	open                       map[string]int64
}

// add takes what a part produced, and empties the emitter's tallies if one is given.
func (a *account) add(out int, sides [][]*record.Record, rejects []*record.Record, e *component.Emitter) {
	a.out.Add(int64(out))
	a.mu.Lock()
	defer a.mu.Unlock()
	for i, side := range sides {
		if i == len(a.sides) {
			a.sides = append(a.sides, 0)
		}
		a.sides[i] += int64(len(side))
	}
	for _, row := range rejects {
		a.rejected.Add(string(row.Fault.Reason), 1)
	}
	if e == nil {
		return
	}
	for _, c := range e.Dropped {
		a.dropped.Add(c.Name, c.N)
	}
	for _, c := range e.Counted {
		a.counted.Add(c.Name, c.N)
	}
	e.Dropped, e.Counted = e.Dropped[:0], e.Counted[:0]
}

func (a *account) count(name string, n int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.counted.Add(name, n)
}

func (a *account) figures(name, kind string, sides []string) Figures {
	asMap := func(t component.Tally) map[string]int64 {
		m := map[string]int64{}
		for _, c := range t {
			m[c.Name] = c.N
		}
		return m
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	f := Figures{
		Name: name, Kind: kind, In: a.in.Load(), Out: a.out.Load(), Sides: map[string]int64{},
		Dropped: asMap(a.dropped), Rejected: asMap(a.rejected), Counts: asMap(a.counted), Open: maps.Clone(a.open),
	}
	for i, n := range a.sides {
		f.Sides[sides[i]] = n
	}
	return f
}
