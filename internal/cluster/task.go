package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/kafka"
	"github.com/weir-stream/weir/internal/connector/postgres"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/exchange"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/state"
)

// A task runs one partition for as long as the group gives it to this member.
type task struct {
	member *Member
	number int32
	log    *slog.Logger
	// stop has it commit what it has read, and cut has it drop that.
	stop, cut context.CancelFunc
	done      chan struct{}

	mu      sync.Mutex
	status  Partition
	run     *engine.Engine
	sources []component.Source
}

func (m *Member) startTask(number int32) *task {
	connected, cut := context.WithCancel(context.Background())
	running, stop := context.WithCancel(connected)
	t := &task{member: m, number: number, log: m.Log.With("partition", number), stop: stop, cut: cut, done: make(chan struct{})}
	t.status = Partition{Number: int(number), Phase: Starting}
	m.holding.Add(1)
	go func() {
		defer close(t.done)
		defer m.holding.Add(-1)
		defer cut()
		if err := t.persevere(running, connected); err != nil {
			m.fail(fmt.Errorf("partition %d: %w", number, err))
		}
	}()
	return t
}

func (t *task) update(change func(*Partition)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.status)
}

func (t *task) persevere(running, connected context.Context) error {
	for {
		err := t.attempt(running, connected)
		if _, ok := errors.AsType[interruption](err); !ok && !errors.Is(err, context.Canceled) {
			return err
		} else if running.Err() != nil {
			return nil // the next owner goes on from the last commit
		}
		t.log.Warn("interrupted; will go on from the last commit", "error", err)
		t.update(func(s *Partition) { *s = Partition{Number: s.Number, Phase: Interrupted, Error: err.Error()} })
		// A member that was paused hears last that it has been replaced, and must not fence its successor.
		for mine := false; !mine; mine = t.member.isAssigned(running, t.number) {
			if !component.Sleep(running, time.Second/2) {
				return nil
			}
		}
	}
}

// attempt opens the partition and runs it, until it is stopped or fails.
func (t *task) attempt(running, connected context.Context) (err error) {
	m := t.member
	if err := m.topics.verify(running, m.client); err != nil {
		return interrupted(err)
	}
	l, err := m.newLink(connected, t.number)
	if err != nil {
		return err
	}
	defer l.close()
	store, mark, err := t.openCache(l)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, store.Close()) }()
	// Until it runs, it has nothing to commit.
	keepLink := context.AfterFunc(running, l.cut)
	if err := t.restore(running, l, store, mark); err != nil {
		return err
	}
	if err := m.shape().keep(store); err != nil || !keepLink() {
		return err
	}
	return t.process(running, l, store)
}

// window is how far ahead each partition may run. Enough for a member's cores
// to work through while a commit goes round is shared among its partitions.
func (m *Member) window() int {
	const eachCore, least, most = 6 << 20, 256 << 10, 16 << 20
	return int(min(max(min(int64(m.cores)*eachCore, m.Memory/64)/max(m.holding.Load(), 1), least), most))
}

func (t *task) process(running context.Context, l *link, store *state.Store) error {
	m := t.member
	stored, err := store.Notes(engine.ClusterNotes).Get(exchangeNote)
	if err != nil {
		return err
	}
	arrivals := make(chan []exchange.Message, 1)
	x, err := exchange.Open(exchange.Options{
		Layout: m.layout, Partition: int(t.number), Cluster: m.shape().id(m.names.changelog), Window: m.window, BatchSize: engine.PartitionChunkSize,
		Arrivals: arrivals, Backlog: l.claimed,
	}, stored)
	if err != nil {
		return err
	}
	var consumed atomic.Int64
	run := m.engine.ForPartition(engine.Partition{Number: int(t.number), Plan: t.plan(l), Store: store, Exchange: x,
		Carry: func(c exchange.Checkpoint) component.Checkpoint {
			return component.Checkpoint{
				Sync:    l.joining(func() error { return l.sendToExchange(c.Messages) }),
				Notes:   []component.Note{{Key: exchangeNote, Value: c.Stored}},
				Publish: func() error { consumed.Store(c.Resume); return nil },
			}
		},
	})

	ctx, end := context.WithCancelCause(running)
	var helpers sync.WaitGroup
	resume := x.Resume()
	helpers.Go(func() { end(l.readExchange(ctx, resume, arrivals, run.Wake)) })
	helpers.Go(func() { t.trim(ctx, &consumed) })
	t.setRun(run)
	err = run.Run(ctx)
	t.setRun(nil)
	end(nil)
	helpers.Wait()
	if errors.Is(err, postgres.ErrReplaced) {
		return interruption{err}
	}
	if errors.Is(err, exchange.ErrOtherCluster) {
		return fmt.Errorf("%w: %s was deleted and made again, or the members' pipelines differ; start a cluster with another name", err, m.names.changelog)
	}
	return cmp.Or(err, context.Cause(ctx))
}

func (t *task) setRun(run *engine.Engine) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.run, t.sources, t.status = run, nil, Partition{Number: int(t.number), Phase: Starting}
}

// plan returns the pipeline with this partition's inputs and outputs. Its steps
// are shared with the other partitions, as they are among one run's workers.
func (t *task) plan(l *link) *pipeline.Pipeline {
	m, plan := t.member, *t.member.plan
	plan.Inputs, plan.Steps = slices.Clone(plan.Inputs), slices.Clone(plan.Steps)
	for i, input := range m.inputs {
		topics := slices.DeleteFunc(slices.Clone(input.Topics()), func(name string) bool { return m.topics.found[name].Partitions <= int(t.number) })
		plan.Inputs[i].Open = func(ctx context.Context, env *component.Env) ([]component.Source, error) {
			sources, err := input.Open(ctx, env, topics, t.number, m.names.group+"."+plan.Inputs[i].Name)
			t.mu.Lock()
			defer t.mu.Unlock()
			t.sources = append(t.sources, sources...)
			return sources, err
		}
	}
	for i, step := range m.layout.Steps {
		if step.Declared != nil {
			plan.Steps[i].Keyed = verifying(*plan.Steps[i].Keyed, step, int(t.number), m.topics.partitions)
		}
	}
	// The claim's place in the changelog is beyond that of every earlier owner.
	outputs, epoch := slices.Clone(m.outputs), l.logged
	for i, output := range outputs {
		outputs[i].Open = func(ctx context.Context, env *component.Env) (component.Sink, error) {
			if fenced, ok := output.Shared.(component.FencedOutput); ok {
				return fenced.Open(ctx, env, epoch)
			}
			return &sink{ctx: ctx, env: env, link: l, encoder: m.encoders[output.Shared.(*kafka.SharedOutput)]}, nil
		}
	}
	plan.Outputs, plan.Rejects = outputs[:len(plan.Outputs)], &outputs[len(plan.Outputs)]
	plan.RejectsNamed = true // so that a partition does not keep count of them for its next owner to report
	return &plan
}

func (l *link) sendToExchange(messages []exchange.Message) error {
	for _, message := range messages {
		m := l.next()
		m.Topic, m.Partition, m.Value = l.names.exchange, int32(message.Partition), message.Data
		if err := l.added(); err != nil {
			return err
		}
	}
	return nil
}

func (l *link) readExchange(ctx context.Context, offset int64, arrivals chan<- []exchange.Message, wake func()) error {
	return l.read(ctx, l.names.exchange, offset, func(f *kgo.FetchPartition) (bool, error) {
		messages := make([]exchange.Message, len(f.Records))
		for i, m := range f.Records {
			messages[i] = exchange.Message{Partition: int(m.Partition), Offset: m.Offset, Data: m.Value}
		}
		select {
		case arrivals <- messages:
			wake()
		case <-ctx.Done():
		}
		return true, ctx.Err()
	})
}

// trim has Kafka delete what the partition has taken from the exchange.
func (t *task) trim(ctx context.Context, consumed *atomic.Int64) {
	m, trimmed, failing := t.member, int64(0), false
	for component.Sleep(ctx, m.trimEvery) {
		var offsets kadm.Offsets
		upTo := consumed.Load()
		offsets.AddOffset(m.names.exchange, t.number, upTo, -1)
		if upTo <= trimmed {
			continue
		}
		deleted, err := m.admin.DeleteRecords(ctx, offsets)
		if err = cmp.Or(err, deleted.Error()); err == nil {
			trimmed = upTo
		} else if !failing && ctx.Err() == nil {
			t.log.Warn("the exchange could not be trimmed, and grows until it can", "topic", m.names.exchange, "error", err)
		}
		failing = err != nil
	}
}
