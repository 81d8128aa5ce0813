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
	accounts
	// earlier holds the totals of the runs before, once the run has opened a state of its own.
	earlier atomic.Pointer[Totals]

	bytesDone, bytesTotal atomic.Int64
	rejectedEarlier       atomic.Int64
	spills                atomic.Int64

	mu sync.Mutex
	// partitions are a cluster member's runs, which all write here.
	partitions []*Engine
	warnings   []string
	samples    []rejectSample
	commitTime time.Duration
	// atCommit is the counts of just those batches that the last commit covers.
	atCommit counts
	backlogs map[string]Backlog
	finished bool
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
	l := &ledger{accounts: newAccounts(plan)}
	l.atCommit = l.counts()
	return l
}

// accounts has one for each input, step and output. Each worker has its own, for the batch in hand.
type accounts struct{ inputs, steps, outputs []*account }

func newAccounts(plan *pipeline.Pipeline) accounts {
	some := func(n int) []*account {
		list := make([]*account, n)
		for i := range list {
			list[i] = new(account)
		}
		return list
	}
	return accounts{some(len(plan.Inputs)), some(len(plan.Steps)), some(len(plan.Outputs))}
}

// counts are copies of accounts.
type counts accounts

func (a accounts) counts() counts {
	copies := func(list []*account) (copied []*account) {
		for _, each := range list {
			copied = append(copied, each.clone())
		}
		return copied
	}
	return counts{copies(a.inputs), copies(a.steps), copies(a.outputs)}
}

// enter moves a batch's figures into the ledger. Batches do so in turn, so that a commit's counts are exact.
func (w *worker) enter(b *batch) error {
	e := w.engine
	if err := e.entering.take(b.number); err != nil {
		return err
	}
	for _, pair := range [][2][]*account{{e.ledger.inputs, w.accounts.inputs}, {e.ledger.steps, w.accounts.steps}, {e.ledger.outputs, w.accounts.outputs}} {
		for i, own := range pair[1] {
			pair[0][i].absorb(own)
		}
	}
	if b.commit != nil && e.countsCommits() {
		b.commit.counts = new(e.ledger.counts())
		e.noteTotals(b.commit.Commit, *b.commit.counts)
	}
	e.entering.pass()
	return nil
}

func (l *ledger) stored(c *commit) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.backlogs = c.backlogs
	if c.counts != nil {
		l.atCommit = *c.counts
	}
}

// lastCommitted adds what is counted outside batches, such as deliveries and files that were moved, as it is now.
func (l *ledger) lastCommitted() counts {
	l.mu.Lock()
	committed := accounts(l.atCommit).counts()
	l.mu.Unlock()
	now := l.counts()
	for i, input := range committed.inputs {
		input.events = now.inputs[i].events
	}
	for i, step := range committed.steps {
		step.open = now.steps[i].open
	}
	for i, output := range committed.outputs {
		output.events = now.outputs[i].events
	}
	return committed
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
	// events are what a connector counts, at any time.
	events component.Tally
	open   map[string]int64
}

func (a *account) clone() *account {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := &account{
		sides: slices.Clone(a.sides), dropped: slices.Clone(a.dropped), rejected: slices.Clone(a.rejected),
		counted: slices.Clone(a.counted), events: slices.Clone(a.events), open: maps.Clone(a.open),
	}
	c.in.Store(a.in.Load())
	c.out.Store(a.out.Load())
	return c
}

// absorb empties a worker's account into a.
func (a *account) absorb(own *account) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.in.Add(own.in.Swap(0))
	a.out.Add(own.out.Swap(0))
	for i, n := range own.sides {
		if i == len(a.sides) {
			a.sides = append(a.sides, 0)
		}
		a.sides[i] += n
	}
	clear(own.sides)
	moveTally(&a.dropped, &own.dropped)
	moveTally(&a.rejected, &own.rejected)
	moveTally(&a.counted, &own.counted)
}

func moveTally(to, from *component.Tally) {
	for _, c := range *from {
		to.Add(c.Name, c.N)
	}
	*from = (*from)[:0]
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
	moveTally(&a.dropped, &e.Dropped)
	moveTally(&a.counted, &e.Counted)
}

func (a *account) count(name string, n int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.events.Add(name, n)
}

func (a *account) figures(name, kind string, sides []string) Figures {
	asMap := func(t component.Tally) map[string]int64 {
		m := map[string]int64{}
		for _, c := range t {
			m[c.Name] += c.N
		}
		return m
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	f := Figures{
		Name: name, Kind: kind, In: a.in.Load(), Out: a.out.Load(), Sides: map[string]int64{},
		Dropped: asMap(a.dropped), Rejected: asMap(a.rejected), Counts: asMap(slices.Concat(a.counted, a.events)), Open: maps.Clone(a.open),
	}
	for i, n := range a.sides {
		f.Sides[sides[i]] = n
	}
	return f
}
