package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/remote"
)

// A consumer fetches for all of an input's partitions. It never waits for room:
// the merge may need any partition next, so those that are ahead are paused.
type consumer struct {
	config   *inputConfig
	env      *component.Env
	formats  codec.Session
	client   *kgo.Client
	admin    *kadm.Client
	inflater *inflater
	mirror   *mirror
	// matched are the topics that fitted a pattern at matchedAt.
	matched   []string
	matchedAt time.Time
	// notePrefixes says, by topic, where positions are kept.
	notePrefixes map[string]string
	maxQueued    int
	stop         context.CancelFunc
	background   sync.WaitGroup
	closing      sync.Once

	// mu guards what follows, and every partition.
	mu         sync.Mutex
	partitions map[partitionID]*partition
	err        error
}

type partitionID struct {
	topic  string
	number int32
}

const (
	// queuedBytes is shared among the partitions.
	queuedBytes = 6 << 20
	watchEvery  = time.Second
)

func openConsumer(ctx context.Context, env *component.Env, config *inputConfig, options []kgo.Opt) ([]component.Source, error) {
	// A partition that is resumed waits for the fetch in progress, if there are others.
	fetchWait, queued := 50*time.Millisecond, queuedBytes
	if config.only != nil {
		queued /= 4
		if len(config.names) == 1 {
			fetchWait = time.Second
		}
	}
	inflater, err := newInflater(env.Memory, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", config, err)
	}
	running, stop := context.WithCancel(context.Background())
	client, err := kgo.NewClient(append(options,
		kgo.WithContext(running), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		// Transaction markers have offsets, so a partition's end is reached only by reading them.
		kgo.KeepControlRecords(),
		kgo.FetchMaxWait(fetchWait),
		// These count compressed bytes, and a small message takes many times that in memory.
		kgo.FetchMaxBytes(usualFetch), kgo.FetchMaxPartitionBytes(usualPartitionFetch), kgo.WithDecompressor(inflater),
	)...)
	if err != nil {
		stop()
		return nil, fmt.Errorf("%s: %w", config, err)
	}
	c := &consumer{config: config, env: env, client: client, admin: kadm.NewClient(client), stop: stop, maxQueued: queued,
		inflater: inflater, mirror: newMirror(env, config), partitions: map[partitionID]*partition{}, notePrefixes: map[string]string{}}
	if c.formats, err = config.NewSession(ctx, env, c.notePrefix(config.written[0])); err != nil {
		c.close()
		return nil, err
	}
	var sources []component.Source
	// The client's own context also ends a dial or handshake that ctx would not.
	defer context.AfterFunc(ctx, stop)()
	err = remote.Retry(ctx, env, config.String(), func() (err error) {
		sources, err = c.discover(ctx, config.start.Value)
		return classify(err)
	})
	if err != nil {
		c.close()
		return nil, err
	}
	c.background.Go(func() { c.fetch(running) })
	c.background.Go(func() { c.watch(running) })
	return sources, nil
}

func (c *consumer) notePrefix(topic string) string {
	if c.notePrefixes[topic] == "" {
		c.notePrefixes[topic] = live.ClaimKey(c.env, positionPrefix+topic)
	}
	return c.notePrefixes[topic]
}

func (c *consumer) fetch(ctx context.Context) {
	for {
		fetches := c.client.PollFetches(ctx)
		if ctx.Err() != nil {
			return
		}
		var failure error
		c.mu.Lock()
		limit := max(c.maxQueued/len(c.partitions), c.env.ChunkSize)
		fetches.EachPartition(func(f kgo.FetchTopicPartition) {
			if p := c.partitions[partitionID{f.Topic, f.Partition}]; p != nil {
				p.receive(&f.FetchPartition, limit)
			}
			if f.Err != nil && !errors.Is(f.Err, errEnoughInflated) {
				failure = f.Err
				c.failIfFinal(f.Topic, f.Partition, f.Err)
			}
		})
		queued := 0
		for _, p := range c.partitions {
			queued += p.queued
		}
		c.mu.Unlock()
		size := c.inflater.renew(queued, limit)
		c.client.UpdateFetchMaxBytes(size, min(size, usualPartitionFetch))
		c.env.Wake()
		if failure != nil && fetches.NumRecords() == 0 {
			c.env.Log.Warn("a fetch failed", "server", c.config.String(), "error", failure)
			component.Sleep(ctx, time.Second)
		}
	}
}

// IsLoss reports whether a fetch failed because the next message to read is gone.
func IsLoss(err error) bool {
	_, truncated := errors.AsType[*kgo.ErrDataLoss](err)
	return truncated || errors.Is(err, kerr.OffsetOutOfRange)
}

func (c *consumer) failIfFinal(topic string, number int32, err error) {
	batch, oversized := errors.AsType[*kgo.ErrDecompressTooLarge](err)
	if oversized {
		err = c.inflater.tooLarge(batch)
	}
	switch {
	case IsLoss(err):
		c.err = fmt.Errorf("%s: partition %d of %s no longer has the next message to read (%w); %s", c.config, number, topic, err, lostAdvice)
	case NeedsPerson(err) || oversized:
		c.err = fmt.Errorf("%s: partition %d of %s: %w", c.config, number, topic, err)
	}
}

// watch finds new partitions, learns where each ends, and keeps the group informed.
func (c *consumer) watch(ctx context.Context) {
	for component.Sleep(ctx, watchEvery) {
		err := remote.Retry(ctx, c.env, c.config.String(), func() error {
			sources, err := c.discover(ctx, "earliest")
			for _, source := range sources {
				c.env.AddSource(source)
			}
			if err != nil {
				c.doubtEnds()
			}
			return classify(err)
		})
		if err != nil && ctx.Err() == nil {
			c.mu.Lock()
			c.err = err
			c.mu.Unlock()
			c.env.Wake()
			return
		}
		c.reportLag()
		c.crossGaps(ctx)
		c.mirror.copy(ctx, c.admin)
		c.env.Wake()
	}
}

func (c *consumer) reportLag() {
	c.mu.Lock()
	defer c.mu.Unlock()
	var lag int64
	for _, p := range c.partitions {
		lag += p.lag()
	}
	c.env.Link.SetLag(lag)
}

// doubtEnds keeps the time for which the cluster is away from counting as idleness.
func (c *consumer) doubtEnds() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.partitions {
		p.inDoubt = true
	}
	c.env.Wake()
}

func (c *consumer) close() {
	c.closing.Do(func() {
		// Ending the client's context cuts short whatever waits on a broker.
		defer time.AfterFunc(300*time.Millisecond, c.stop).Stop()
		c.mirror.copy(c.client.Context(), c.admin)
		c.stop()
		c.background.Wait()
		c.client.Close()
	})
}
