package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// thorough marks a test that varies the pipeline or its input. The race detector needs only those that vary the members.
func thorough(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow")
	}
}

// A Site is a Kafka with the topics in, out and alone. It is exported for the tests that run whole processes.
type Site struct {
	T       *testing.T
	Brokers string
	Client  *kgo.Client
	Admin   *kadm.Client
	// Pipeline stands for its brokers with BROKERS, and for its output topic with OUT.
	Pipeline string
}

func NewSite(t *testing.T, brokers, pipeline string) *Site {
	client := must.Get(kgo.NewClient(kgo.SeedBrokers(brokers), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.MetadataMinAge(50*time.Millisecond)))(t)
	t.Cleanup(client.Close)
	return &Site{T: t, Brokers: brokers, Client: client, Admin: kadm.NewClient(client), Pipeline: pipeline}
}

func fakeSite(t *testing.T, partitions int32, pipeline string) *Site {
	t.Parallel()
	fake := must.Get(kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(partitions, "in"), kfake.SeedTopics(2, "in2", "out", "alone")))(t)
	t.Cleanup(fake.Close)
	return NewSite(t, fake.ListenAddrs()[0], pipeline)
}

func (s *Site) Text(out string) string {
	return strings.NewReplacer("BROKERS", fmt.Sprintf("brokers: %q", s.Brokers), "OUT", out).Replace(s.Pipeline)
}

func (s *Site) plan(out string) *pipeline.Pipeline {
	s.T.Helper()
	root := must.Get(pipeline.ParseYAML("pipeline.yaml", []byte(s.Text(out))))(s.T)
	return must.Get(pipeline.Build(root, pipeline.Options{Registry: builtin.Registry(), Dir: s.T.TempDir()}))(s.T)
}

// Readings returns a meter reading every 7 ms, from the first up to end. Every twentieth is sent again, a little later.
func Readings(first, end int) (values []string) {
	for i := first; i < end; i++ {
		n := i
		if i%20 == 19 {
			n = i - 11
		}
		draw := rand.New(rand.NewPCG(uint64(n), 1))
		user := draw.IntN(60)
		values = append(values, fmt.Sprintf(`{"id":"r%d","at":%d,"user":"u%d","meter":%d,"region":"g%d","kwh":%d,"tags":["t%d","t%d","t%d"]}`,
			n, 1_700_000_000_000+7*i, user, draw.IntN(3), user%5, 3*n+draw.IntN(3), draw.IntN(9), draw.IntN(9), draw.IntN(9)))
	}
	return values
}

// Scatter writes values to partitions that have nothing to do with their keys.
func (s *Site) Scatter(topic string, partitions int, values []string) {
	random := rand.New(rand.NewPCG(1, 2))
	s.Produce(topic, values, func(string) int { return random.IntN(partitions) })
}

func (s *Site) Produce(topic string, values []string, partitionOf func(value string) int) {
	s.T.Helper()
	messages := make([]*kgo.Record, len(values))
	for i, value := range values {
		messages[i] = &kgo.Record{Topic: topic, Partition: int32(partitionOf(value)), Value: []byte(value)}
	}
	must.Succeed(s.T, s.Client.ProduceSync(context.Background(), messages...).FirstErr())
}

// A Tail follows a topic's committed messages.
type Tail struct {
	mu   sync.Mutex
	rows []string
}

func (s *Site) Tail(topic string) *Tail {
	client := must.Get(kgo.NewClient(kgo.SeedBrokers(s.Brokers), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxWait(100*time.Millisecond), kgo.MetadataMinAge(50*time.Millisecond)))(s.T)
	s.T.Cleanup(client.Close)
	tail := new(Tail)
	go func() {
		for fetches := client.PollFetches(context.Background()); !fetches.IsClientClosed(); fetches = client.PollFetches(context.Background()) {
			tail.mu.Lock()
			fetches.EachRecord(func(r *kgo.Record) { tail.rows = append(tail.rows, string(r.Value)) })
			tail.mu.Unlock()
		}
	}()
	return tail
}

func (t *Tail) Len() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.rows)
}

func (t *Tail) Sorted() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(slices.Values(t.rows))
}

// Alone runs the pipeline in one process, over all that the input has, and returns its rows and its state folder.
func (s *Site) Alone() (rows []string, stateDir string) {
	s.T.Helper()
	stateDir = s.T.TempDir()
	run := engine.New(s.plan("alone"), engine.Options{StateDir: stateDir, Once: true})
	must.Succeed(s.T, run.Run(context.Background()))
	tail, summary := s.Tail("alone"), run.Summary()
	written := summary.Outputs[len(summary.Outputs)-1].Out
	if written == 0 {
		s.T.Fatalf("the pipeline writes nothing: %+v", summary)
	}
	must.Eventually(s.T, "reading one process's rows", func() bool { return tail.Len() >= int(written) })
	return tail.Sorted(), stateDir
}

// surplusWait is several commits, in which a row too many would show.
const surplusWait = 400 * time.Millisecond

// Compare fails unless a tail comes to hold the rows wanted.
func Compare(t *testing.T, tail *Tail, want []string) {
	t.Helper()
	for last, since := -1, time.Now(); (tail.Len() < len(want) || time.Since(since) < surplusWait) && time.Since(since) < must.Patience && !t.Failed(); time.Sleep(20 * time.Millisecond) {
		if tail.Len() != last {
			last, since = tail.Len(), time.Now()
		}
	}
	got := tail.Sorted()
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			t.Fatalf("the cluster wrote %d rows and one process %d. From row %d:\n%v\nagainst\n%v", len(got), len(want), i, got[i:min(i+2, len(got))], want[i:min(i+2, len(want))])
		}
	}
}

// A member runs in this process.
type member struct {
	*Member
	cancel context.CancelFunc
	done   chan struct{}
	err    error

	mu  sync.Mutex
	log strings.Builder
}

func (m *member) Write(p []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if os.Getenv("WEIR_TEST_LOG") != "" {
		fmt.Print(m.label, " ", string(p))
	}
	return m.log.Write(p)
}

func (m *member) logged() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.log.String()
}

// launch leaves the member's result to the test.
func (s *Site) launch(dir string, options engine.Options) *member {
	s.T.Helper()
	m, plan := &member{done: make(chan struct{})}, s.plan("out")
	options.StateDir, options.Log = dir, slog.New(slog.NewTextHandler(m, nil))
	m.Member = must.Get(New(plan, Options{Name: "test", StateDir: dir, Memory: 64 << 20, Log: options.Log}))(s.T)
	m.trimEvery = 100 * time.Millisecond
	var ctx context.Context
	ctx, m.cancel = context.WithCancel(context.Background())
	go func() {
		defer close(m.done)
		m.err = m.Run(ctx, engine.New(plan, options))
	}()
	s.T.Cleanup(m.stop)
	return m
}

// start fails the test if the member does.
func (s *Site) start(dir string, options engine.Options) *member {
	s.T.Helper()
	m, checked := s.launch(dir, options), make(chan struct{})
	go func() {
		defer close(checked)
		<-m.done
		if m.err != nil {
			s.T.Error(m.err)
		}
	}()
	s.T.Cleanup(func() {
		m.stop()
		<-checked
	})
	return m
}

func (s *Site) fresh() *member { return s.start(s.T.TempDir(), engine.Options{}) }

func (m *member) stop() {
	m.cancel()
	<-m.done
}

func (m *member) running() (numbers []int) {
	for _, p := range m.Partitions() {
		if p.Phase == Running {
			numbers = append(numbers, p.Number)
		}
	}
	return numbers
}

// refused waits for a member to fail with a message that has each of the words.
func (m *member) refused(t *testing.T, words ...string) {
	t.Helper()
	select {
	case <-m.done:
	case <-time.After(must.Patience):
		t.Fatalf("the member goes on:\n%s", m.logged())
	}
	for _, word := range words {
		if m.err == nil || !strings.Contains(m.err.Error(), word) {
			t.Fatalf("got %v, want an error with %q", m.err, word)
		}
	}
}

// Pipeline returns one that goes from the topic in, through steps, to OUT.
func Pipeline(steps string) string {
	return "time: {field: at, unit: ms, lateness: 1s}\ninputs: [{kafka: {BROKERS, topic: in}}]\noutputs: [{kafka: {BROKERS, topic: OUT}}]\nsteps:\n" + steps
}

// Digest is a step whose every row depends on the order of all that came before with its key.
func Digest(key, more string) string {
	return `
  - script:
      key: ` + key + `
      on_transform: |
        let digest = session.data.digest ?? 0;
        for (const c of JSON.stringify(payload)) digest = (digest * 31 + c.charCodeAt(0)) % 1000003;
        session.data.digest = digest;
        push({...payload, digest});
    ` + more + "\n"
}

// Chain has another key at each step.
var Chain = Pipeline(`
  - dedup: {key: id, keep: 1m}
  - diff: {key: [user, meter], counters: kwh}
  - window: {key: [user, region], tumbling: 2s, measures: {readings: count, kwh: {sum: kwh}, last: {last: id}}}` + Digest("region", ""))
