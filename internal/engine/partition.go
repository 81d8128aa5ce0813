package engine

import (
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/exchange"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/state"
)

// A Partition is what makes a run one of a cluster's loops. Such a run has one
// worker, since the other partitions use the other cores.
type Partition struct {
	Number int
	// Plan is the pipeline, with inputs and outputs that are this partition's.
	Plan *pipeline.Pipeline
	// Store is open, and outlasts the run.
	Store    *state.Store
	Exchange *exchange.Exchange
	// Carry gives the exchange's checkpoint to a commit. Its notes go under ClusterNotes.
	Carry func(exchange.Checkpoint) component.Checkpoint
}

// ClusterNotes is the namespace of what a cluster stores about each partition.
const ClusterNotes = "cluster"

// PartitionChunkSize is small, because a member's partitions each have their own buffers and share the cores' caches.
const PartitionChunkSize = 64 << 10

// ForPartition prepares a run that has e's options and taps, and adds to its
// summary. e itself is never run.
func (e *Engine) ForPartition(p Partition) *Engine {
	options := e.options
	options.Workers, options.ChunkSize = 1, min(options.ChunkSize, PartitionChunkSize)
	options.StateDir, options.Log = p.Store.Dir(), options.Log.With("partition", p.Number)
	part := New(p.Plan, options)
	part.ledger, part.store, part.peers = e.ledger, p.Store, &peers{Partition: p, engine: part}
	return part
}

// Wake tells a partition's run that messages have arrived for its exchange.
func (e *Engine) Wake() { e.feed.wake() }

// peers is a loop's dealings with the other partitions. It is nil outside a cluster.
type peers struct {
	Partition
	engine *Engine
	// news is what the partition will pass, once each of probes reports true.
	news    exchange.News
	probes  []func() bool
	probing bool
}

// mayRead is false while the partition is far ahead. Neither that nor other partitions' traffic is quiet.
func (p *peers) mayRead() bool {
	if p == nil {
		return true
	}
	held := p.Exchange.HoldsInput()
	if !p.Exchange.IsQuiet() || held {
		p.engine.feed.quiet = 0
	}
	return !held
}

// ready reports whether a batch with no input has anything to do.
func (p *peers) ready() bool { return p != nil && (p.Exchange.Ready() || p.mayPass()) }

func (p *peers) mayPass() bool {
	if !p.probing {
		if p.news, p.probing = p.Exchange.Ahead(); !p.probing {
			return false
		}
		p.probes = p.probes[:0]
		for _, l := range p.engine.feed.lanes {
			p.probes = append(p.probes, l.source.(component.Prober).Probe())
		}
	}
	return !slices.ContainsFunc(p.probes, func(reached func() bool) bool { return !reached() }) && !p.hasUnmerged()
}

func (p *peers) hasUnmerged() bool {
	return slices.ContainsFunc(p.engine.sequencer.queues, func(queue []*chunk) bool { return len(queue) > 0 })
}

// sequence gives a batch's input its sequence numbers, and follows the other partitions' time if this one has no more.
func (p *peers) sequence(w *worker, clock *clock) {
	if p == nil {
		return
	}
	p.Exchange.Stamp(w.records, clock.trusted, clock.suspect())
	if p.mayPass() {
		p.Exchange.Pass(p.news)
		clock.trust(p.news.Trusted, w.batch.now)
		clock.inputs[0].suspect = max(clock.suspect(), p.news.Suspect)
		w.marks.advance(int32(len(w.records)+len(w.faulty)+1), clock.watermark)
		p.probing = false
	}
	if own, ok := p.Exchange.Own(); ok && !slices.Contains(w.batch.statuses, behind) && !p.hasUnmerged() {
		p.Exchange.Pass(own)
	}
	w.marks.order = p.Exchange.Reach(clock.watermark)
}

func (p *peers) endBatch(b *batch) error {
	if p == nil {
		return nil
	}
	if b.commit != nil {
		b.commit.add(ClusterNotes, p.Carry(p.Exchange.Checkpoint()))
	}
	if wanted, urgent := p.Exchange.WantsCommit(); urgent {
		p.engine.committer.hurry()
	} else if wanted {
		p.engine.committer.noteChange()
	}
	return p.Exchange.Err()
}

// spread returns how a step is spread over the partitions, which outside a cluster is not at all.
func (p *peers) spread(step int) exchange.Step {
	if p == nil {
		return exchange.Step{}
	}
	return p.Exchange.Layout().Steps[step]
}
