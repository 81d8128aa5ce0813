package engine_test

import (
	"context"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest"
)

// A topic is a broker's input, with a wall clock that only the test moves.
type topic struct {
	t          *testing.T
	project    *weirtest.Project
	partitions []*partition
	now        atomic.Int64
	// looks counts the engine's readings of the clock.
	looks atomic.Int64
	env   atomic.Pointer[component.Env]
	stop  func() weirtest.Result
}

type partition struct {
	mu       sync.Mutex
	messages []string
	down     bool
	// committed counts the messages that have been acknowledged.
	committed atomic.Int32
	// stall, if set, makes the sender wait for each commit, and holds those up until it is closed.
	stall chan struct{}
}

func (p *partition) Read(c *component.Chunk) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.down:
		return component.ErrNotYet
	case len(p.messages) == 0:
		return component.ErrCaughtUp
	}
	c.Data, p.messages = append(c.Data, p.messages[0]...), p.messages[1:]
	c.Decode = func(data []byte, into *component.Decoded) { into.Add(into.Arena.Parse(data, new(record.Origin), 0)) }
	c.Urgent = p.stall != nil
	c.Committed = func() error {
		p.committed.Add(1)
		if p.stall != nil {
			<-p.stall
		}
		return nil
	}
	return nil
}

func (*partition) Close() error { return nil }

func (*topic) Settings() []component.Setting { return nil }

func (o *topic) Build(*component.Build) (component.Input, error) {
	return component.Input{Live: true, Broker: true, Open: func(_ context.Context, env *component.Env) (sources []component.Source, _ error) {
		for _, p := range o.partitions {
			sources = append(sources, p)
		}
		o.env.Store(env)
		return sources, nil
	}}, nil
}

const countEachMinute = "inputs: [topic]\nsteps: [{window: {tumbling: 1m, measures: {n: count}}}]\n"

// newTopic starts a pipeline at a second of the wall clock.
func newTopic(t *testing.T, pipeline string, second int64, partitions ...*partition) *topic {
	o, registry := &topic{t: t, partitions: partitions}, builtin.Registry()
	registry.Inputs = append(registry.Inputs, component.Spec[component.Input]{Kind: "topic", New: func() component.Builder[component.Input] { return o }})
	o.project = weirtest.NewProject(t, weirtest.Job{Pipeline: pipeline, Registry: registry})
	o.now.Store(second)
	o.start()
	t.Cleanup(func() { o.stop() })
	return o
}

func (o *topic) start() {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan weirtest.Result)
	now := func() time.Time {
		defer o.looks.Add(1)
		return time.Unix(o.now.Load(), 0)
	}
	go func() { done <- o.project.Run(ctx, engine.Options{StateDir: o.project.Path("state"), Now: now}) }()
	o.stop = sync.OnceValue(func() weirtest.Result {
		cancel()
		result := <-done
		if result.Err != nil {
			o.t.Error(result.Err)
		}
		return result
	})
	o.settle()
}

func (o *topic) until(what string, holds func() bool) {
	o.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			o.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// settle waits for a tick or two.
func (o *topic) settle() {
	looks := o.looks.Load()
	o.until("the engine ticks", func() bool { return o.looks.Load() > looks+6 })
}

// pass moves the clock a second at a time, because only what passes while the engine waits is quiet.
func (o *topic) pass(seconds int) {
	for range seconds {
		o.now.Add(1)
		time.Sleep(50 * time.Microsecond)
	}
	o.settle()
}

func (o *topic) set(p *partition, down bool, messages ...string) {
	p.mu.Lock()
	p.down, p.messages = down, append(p.messages, messages...)
	p.mu.Unlock()
	o.env.Load().Wake()
}

func (o *topic) output() string {
	text, _ := os.ReadFile(o.project.Path("out/main.jsonl"))
	return string(text)
}

func (o *topic) expect(want string) {
	o.t.Helper()
	o.until("there is output", func() bool { return strings.HasSuffix(o.output(), "\n") })
	if result := o.stop(); result.Main() != want+"\n" || result.Rejects() != "" {
		o.t.Errorf("got %s%s, want %s", result.Main(), result.Rejects(), want)
	}
}

func (o *topic) expectNothing() {
	o.t.Helper()
	if got := o.stop().Main(); got != "" {
		o.t.Errorf("got %s too soon", got)
	}
}

const timed = "time: {field: t, unit: s, lateness: 0s}\n" + countEachMinute

func holding(messages ...string) *partition { return &partition{messages: messages} }

func TestAQuietStreamClosesItsLastWindow(t *testing.T) {
	t.Parallel()
	o := newTopic(t, timed, 10, holding(`{"t":10}`), holding())
	o.pass(55)
	if o.output() != "" {
		t.Fatal("the window closed before the stream was idle")
	}
	o.until("the window closes", func() bool { o.pass(10); return o.output() != "" })
	o.expect(`{"window_start":0,"window_end":60,"n":1}`)
}

func TestABackfillIsNeverIdle(t *testing.T) {
	t.Parallel()
	o := newTopic(t, timed, 1_000_000, holding(`{"t":10}`, `{"t":11}`))
	o.pass(200)
	o.expectNothing()
}

func TestAPartitionThatIsDownIsWaitedFor(t *testing.T) {
	t.Parallel()
	down := &partition{down: true}
	o := newTopic(t, timed, 70, holding(`{"t":10}`, `{"t":70}`), down)
	o.pass(200)
	// What waits for the other partition outlasts a stop, and the time stopped is not idleness either.
	o.expectNothing()
	o.now.Add(1000)
	o.start()
	o.set(down, false, `{"t":20}`)
	o.expect(`{"window_start":0,"window_end":60,"n":2}`)
}

func TestWhatWaitedForAPartitionIsWrittenThoughNothingMoreComes(t *testing.T) {
	t.Parallel()
	p, down := holding(`{"n":1}`), &partition{down: true}
	o := newTopic(t, "inputs: [topic]", 10, p, down)
	o.until("the waiting record is committed", func() bool { return p.committed.Load() == 1 })
	o.set(down, false)
	o.expect(`{"n":1}`)
}

func TestASenderThatWaitsForACommitIsNotIdle(t *testing.T) {
	t.Parallel()
	p := &partition{messages: []string{`{"t":10}`}, stall: make(chan struct{})}
	o := newTopic(t, timed, 10, p)
	o.until("a commit is stuck", func() bool { return p.committed.Load() == 1 })
	o.set(p, false, `{"t":11}`)
	o.settle()
	o.pass(200)
	close(p.stall)
	o.set(p, false, `{"t":20}`, `{"t":70}`)
	o.expect(`{"window_start":0,"window_end":60,"n":3}`)
}

func TestWithoutTimesTheWallClockClosesWindows(t *testing.T) {
	t.Parallel()
	p := holding(`{}`)
	o := newTopic(t, countEachMinute, 10, p)
	o.until("the record is committed", func() bool { return p.committed.Load() == 1 })
	o.expectNothing()
	o.now.Store(60)
	o.start()
	o.expect(`{"window_start":"1970-01-01T00:00:00Z","window_end":"1970-01-01T00:01:00Z","n":1}`)
}

func TestASourceCanJoinARun(t *testing.T) {
	t.Parallel()
	first, added := holding(`{"t":10}`), &partition{down: true}
	o := newTopic(t, timed, 70, first)
	o.env.Load().AddSource(added)
	o.settle()
	o.set(first, false, `{"t":70}`)
	o.settle()
	o.set(added, false, `{"t":20}`)
	o.expect(`{"window_start":0,"window_end":60,"n":2}`)
}
