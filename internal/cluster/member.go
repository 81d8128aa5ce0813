// Package cluster runs one pipeline on several machines. Kafka's consumer groups
// share out the partitions, its transactions commit them, and its topics hold
// their state, so there is no code here for membership or consensus.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/kafka"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/exchange"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/remote"
	"github.com/weir-stream/weir/internal/state"
)

// Options says how to be a member.
type Options struct {
	Name string
	// StateDir holds the caches, in a folder named after the cluster.
	StateDir string
	Memory   int64
	Log      *slog.Logger
}

// A Member is one process's part in a cluster.
type Member struct {
	Options
	plan       *pipeline.Pipeline
	names      names
	label, dir string
	inputs     []*kafka.SharedInput
	// outputs end with the place for rejects, and topicOutputs are those of them that write to Kafka.
	outputs      []pipeline.Output
	topicOutputs []*kafka.SharedOutput
	encoders     map[*kafka.SharedOutput]*kafka.Encoder
	trimEvery    time.Duration
	cores        int
	// holding counts the tasks.
	holding atomic.Int64

	// These are set once joined is closed.
	joined  chan struct{}
	engine  *engine.Engine
	options []kgo.Opt
	client  *kgo.Client
	admin   *kadm.Client
	topics  *topics
	layout  *exchange.Layout
	control control
	fail    context.CancelCauseFunc

	mu      sync.Mutex
	tasks   map[int32]*task
	leaving bool
}

const (
	// A member that has been silent for sessionTimeout is replaced. It is the least that brokers allow by default.
	sessionTimeout = 6 * time.Second
	heartbeat      = 500 * time.Millisecond
	// handOverLimit is how long a partition that is leaving may take to commit.
	handOverLimit = 5 * time.Second
	watchEvery    = 2 * time.Second
	sweepEvery    = time.Hour
)

// New checks that a pipeline can run on a cluster.
func New(plan *pipeline.Pipeline, options Options) (*Member, error) {
	names, err := namesOf(options.Name)
	if err == nil {
		_, err = Check(plan)
	}
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // it is only for people to read
	m := &Member{
		Options: options, plan: plan, names: names, dir: filepath.Join(options.StateDir, "cluster-"+options.Name), trimEvery: 5 * time.Second,
		label: host + "-" + strings.ToLower(rand.Text()[:6]), joined: make(chan struct{}), tasks: map[int32]*task{}, cores: runtime.GOMAXPROCS(0),
	}
	for _, input := range plan.Inputs {
		m.inputs = append(m.inputs, input.Shared.(*kafka.SharedInput))
	}
	ownRejects := &pipeline.Output{Name: "rejects", Kind: "kafka", Output: component.Output{Shared: m.inputs[0].PlainOutput(names.rejects)}}
	m.outputs = append(slices.Clone(plan.Outputs), *cmp.Or(plan.Rejects, ownRejects))
	for _, output := range m.outputs {
		if shared, ok := output.Shared.(*kafka.SharedOutput); ok {
			m.topicOutputs = append(m.topicOutputs, shared)
		}
	}
	return m, nil
}

// Joined is closed once the member has found its topics.
func (m *Member) Joined() <-chan struct{} { return m.joined }

// RejectsTopic returns where rejects go.
func (m *Member) RejectsTopic() string { return m.topicOutputs[len(m.topicOutputs)-1].Topic() }

// Run takes part until ctx ends, and then hands its partitions over. whole is
// the plan's engine, which lends its options to each partition's run and gathers their figures.
func (m *Member) Run(ctx context.Context, whole *engine.Engine) (err error) {
	if state.Exists(m.StateDir) {
		return component.Usagef("%s holds the state of a run without --cluster, which a cluster cannot take over; give --state another folder", m.StateDir)
	}
	if err := disk.MakeDir(disk.OS, m.dir, 0o700); err != nil {
		return err
	}
	lock, err := disk.OS.Lock(filepath.Join(m.dir, "LOCK"))
	if err != nil {
		return fmt.Errorf("%s is in use by another member; give each its own --state", m.dir)
	}
	defer lock.Close()
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	m.engine, m.fail = whole, fail
	err = m.takePart(running)
	if cause := context.Cause(running); cause != nil && !errors.Is(cause, context.Canceled) {
		return cause
	} else if ctx.Err() != nil {
		return nil
	}
	return err
}

func (m *Member) takePart(ctx context.Context) (err error) {
	if m.options, err = m.inputs[0].Options(); err != nil {
		return err
	}
	m.options = append(m.options, kgo.ClientID(clientPrefix+m.label))
	if m.client, err = kgo.NewClient(append(slices.Clone(m.options), kgo.WithContext(ctx), kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytesFn(m.maxBatch))...); err != nil {
		return err
	}
	defer m.client.Close()
	m.admin = kadm.NewClient(m.client)
	link, server := m.engine.NewLink("cluster", m.Name), "cluster "+m.Name
	env := &component.Env{Durable: true, Log: m.Log, Link: link, Warn: func(format string, args ...any) { m.Log.Warn(fmt.Sprintf(format, args...)) }}
	for _, output := range m.topicOutputs {
		if err := output.OpenFormat(ctx, env); err != nil {
			return err
		}
	}
	err = remote.Retry(ctx, env, server, func() error {
		err := m.prepare(ctx)
		if err != nil && kafka.NeedsPerson(err) {
			return remote.Permanentf("%w", err)
		}
		return err
	})
	if err != nil {
		return err
	}
	close(m.joined)
	var listening sync.WaitGroup
	defer listening.Wait()
	listening.Go(func() { m.listen(ctx) })
	defer m.fail(nil)

	leave, err := m.join()
	if err != nil {
		return err
	}
	defer leave()
	m.Log.Info("joining the cluster", "cluster", m.Name, "member", m.label, "partitions", m.topics.partitions)
	for swept := (time.Time{}); component.Sleep(ctx, watchEvery); {
		switch err := m.topics.verify(ctx, m.client); {
		case err == nil:
			link.Set(component.Connected)
		case kafka.NeedsPerson(err):
			return err
		default:
			link.Fail(server, err)
		}
		if time.Since(swept) > sweepEvery {
			m.sweepCaches()
			swept = time.Now()
		}
	}
	return nil
}

func (m *Member) prepare(ctx context.Context) (err error) {
	if err := m.checkOneKafka(ctx); err != nil {
		return err
	}
	if m.topics, err = m.prepareTopics(ctx); err != nil {
		return err
	}
	if m.layout, err = exchange.NewLayout(m.plan, m.topics.partitions); err != nil {
		return err
	}
	m.encoders = map[*kafka.SharedOutput]*kafka.Encoder{}
	for _, output := range m.topicOutputs {
		m.encoders[output] = output.Encoder(ctx, m.admin, m.topicOutputs[0])
		delete(m.topics.maxBatch, output.Topic())
	}
	return m.openControl(ctx)
}

func (m *Member) maxBatch(topic string) int32 {
	if m.topics == nil || m.topics.maxBatch[topic] == 0 {
		return maxMessage // the client asks for the greatest as it starts, and outputs keep to their own limits
	}
	return m.topics.maxBatch[topic]
}

func (m *Member) inputTopics() (topics []string) {
	for _, input := range m.inputs {
		topics = append(topics, input.Topics()...)
	}
	return topics
}

// An end is an input or an output.
type end interface{ Options() ([]kgo.Opt, error) }

func (m *Member) ends() (all []end) {
	for _, input := range m.inputs {
		all = append(all, input)
	}
	for _, output := range m.topicOutputs {
		all = append(all, output)
	}
	return all
}
