package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/connector/kafka"
	"github.com/weir-stream/weir/internal/remote"
	"github.com/weir-stream/weir/internal/state"
)

// A link is one partition's client. Its transactional id is the partition's, so
// opening it fences whoever had the partition before, whatever they go on to send.
// After any failure it is thrown away, with all that the partition had in memory.
type link struct {
	*kgo.Client
	names     names
	partition int32
	cut       context.CancelFunc

	// parts add the messages of the next transaction.
	parts []func() error
	// batch is reused once the client has done with it.
	batch []kgo.Record
	size  int
	// share is how much of a batch the outputs' messages in it may take.
	share   float64
	failure atomic.Pointer[error]
	// logged is the offset after the last message of the changelog that was sent,
	// and claimed that after the claim in the exchange.
	logged, claimed int64
}

const (
	// stallLimit is how long Kafka may take over one step before the partition starts again.
	stallLimit = 30 * time.Second
	// transactionLimit leaves time for all the windows that close at once.
	transactionLimit = 5 * time.Minute
	// A transaction is sent this much at a time.
	flushBytes, flushMessages = 4 << 20, 32 << 10
)

// An interruption is a failure that opening the partition again may cure.
type interruption struct{ error }

func (i interruption) Unwrap() error { return i.error }

func interrupted(err error) error {
	if err == nil || kafka.NeedsPerson(err) {
		return err
	}
	return interruption{err}
}

func (m *Member) newLink(ctx context.Context, partition int32) (*link, error) {
	connected, cut := context.WithCancel(ctx)
	client, err := kgo.NewClient(slices.Concat(m.options, []kgo.Opt{
		kgo.WithContext(connected), kgo.TransactionalID(fmt.Sprintf("%s.%d", m.names.group, partition)),
		kgo.TransactionTimeout(transactionLimit), kgo.ConcurrentTransactionsBackoff(3 * time.Millisecond),
		kgo.ManualFlushing(), kgo.MaxBufferedRecords(flushMessages), m.topicOutputs[0].Compression(),
		kgo.RecordPartitioner(partitioner{m.names}), kgo.ProducerBatchMaxBytesFn(m.maxBatch),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxPartitionBytes(256 << 10), kgo.MaxDecompressBatchBytes(4 * maxMessage),
	})...)
	if err != nil {
		cut()
		return nil, err
	}
	return &link{Client: client, names: m.names, partition: partition, cut: cut}, nil
}

// A partitioner leaves the cluster's own messages where they were put, and hashes the outputs' keys as Java does.
type partitioner struct{ names names }

func (p partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	if topic == p.names.changelog || topic == p.names.exchange {
		return kgo.ManualPartitioner().ForTopic(topic)
	}
	return kgo.StickyKeyPartitioner(nil).ForTopic(topic)
}

func (l *link) close() {
	l.cut()
	l.Close()
}

// limitStall ends the client, which would otherwise retry in silence, unless the result is called in time.
func (l *link) limitStall() func() bool { return time.AfterFunc(stallLimit, l.cut).Stop }

// claim takes the partition. Nobody else can commit to it after this, so its
// messages mark the end of what is to be read from the changelog and the exchange.
func (l *link) claim(member string) error {
	l.parts = append(l.parts, func() error {
		mark := &kgo.Record{Topic: l.names.exchange, Partition: l.partition}
		l.Produce(l.Context(), mark, func(m *kgo.Record, err error) {
			l.noteFailure(m, err)
			l.claimed = m.Offset + 1
		})
		return nil
	})
	return l.commit(func(yield func(key, value []byte) bool) { yield([]byte(claimKey), []byte(member)) })
}

// commit stores changes in the changelog, in one transaction with the messages of l.parts.
func (l *link) commit(changes state.Changes) error {
	parts := append(l.parts, func() error { return l.log(changes) })
	l.parts = nil
	if err := l.BeginTransaction(); err != nil {
		return interrupted(err)
	}
	stopLimit := l.limitStall()
	checkEpoch := kafka.WatchEpoch(l.Client)
	stopLimit()
	for _, add := range append(parts, l.flush, checkEpoch) {
		if err := add(); err != nil {
			return interrupted(err)
		}
	}
	defer l.limitStall()()
	return interrupted(l.EndTransaction(l.Context(), kgo.TryCommit))
}

func (l *link) log(changes state.Changes) error {
	now := time.Now()
	for key, value := range changes {
		m := l.next()
		m.Topic, m.Partition, m.Key, m.Value, m.Timestamp = l.names.changelog, l.partition, key, value, now
		if err := l.added(); err != nil {
			return err
		}
	}
	return nil
}

// makeRoom is called before next for an output's message. The client would measure
// that before it is compressed, so it has no limit for those topics, and this keeps to theirs.
func (l *link) makeRoom(share float64) (err error) {
	if l.share > 0 && l.share+share > 1 {
		err = l.flush()
	}
	l.share += share
	return err
}

// next returns a message to fill in, after which added must be called.
func (l *link) next() *kgo.Record {
	l.batch = append(l.batch, kgo.Record{})
	return &l.batch[len(l.batch)-1]
}

func (l *link) added() error {
	last := &l.batch[len(l.batch)-1]
	l.size += len(last.Key) + len(last.Value)
	if l.size < flushBytes && len(l.batch) < flushMessages {
		return nil
	}
	return l.flush()
}

func (l *link) flush() error {
	defer l.limitStall()()
	ctx, done := l.Context(), l.noteFailure
	for i := range l.batch {
		l.Produce(ctx, &l.batch[i], done)
	}
	if err := l.Flush(ctx); err != nil {
		return errors.New("the brokers did not answer in time")
	}
	if err := l.failure.Load(); err != nil {
		return *err
	}
	if n := len(l.batch); n > 0 && l.batch[n-1].Topic == l.names.changelog {
		l.logged = l.batch[n-1].Offset + 1
	}
	clear(l.batch)
	l.batch, l.size, l.share = l.batch[:0], 0, 0
	return nil
}

func (l *link) noteFailure(m *kgo.Record, err error) {
	if err != nil {
		l.failure.CompareAndSwap(nil, new(fmt.Errorf("topic %s: %w", m.Topic, err)))
	}
}

// read gives the messages of the partition of one of the cluster's topics, from an offset, until take reports false.
func (l *link) read(ctx context.Context, topic string, offset int64, take func(*kgo.FetchPartition) (more bool, err error)) (err error) {
	l.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: {l.partition: kgo.NoResetOffset().At(offset)}})
	defer l.RemoveConsumePartitions(map[string][]int32{topic: {l.partition}})
	for more := true; more && err == nil; {
		fetches := l.PollFetches(ctx)
		fetches.EachPartition(func(f kgo.FetchTopicPartition) {
			if more && err == nil && len(f.Records) > 0 {
				more, err = take(&f.FetchPartition)
			}
		})
		if failure := fetches.Err(); err == nil && kafka.IsLoss(failure) {
			return remote.Permanentf("partition %d of %s no longer has messages that the cluster needs (%w): they were deleted, or the brokers lost them, "+
				"or %s was made again. Start a cluster with another name", l.partition, topic, failure, l.names.changelog)
		} else if err == nil {
			err = interrupted(failure)
		}
	}
	return err
}
