package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/remote"
)

// A producer is a live.Destination. Each transaction also commits, as the offset
// of a group of its own, the number of messages that the stream has delivered.
// With `transactions: false` only the producer itself knows that number.
type producer struct {
	config  *outputConfig
	options []kgo.Opt
	env     *component.Env
	rules   atomic.Pointer[rules]

	stream string
	// id is the transactional id, and group has the position.
	id, group string
	timeout   time.Duration
	// unmark is set once a one-shot run has its file among the leftovers.
	unmark    func(ended bool)
	delivered uint64

	client     *kgo.Client
	disconnect context.CancelFunc
	// knowsTopic says that the client has sent to the topic, and hasMessages that the transaction holds some.
	knowsTopic, inTransaction, hasMessages bool
	// leftOpen says that the last transaction to be given up could not be aborted.
	leftOpen   bool
	checkEpoch func() error
	// records is reused once the client has done with it.
	records []kgo.Record
}

// stallLimit is how long a step of a transaction may take before all of it is tried again.
const stallLimit = 30 * time.Second

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(), "gzip": kgo.GzipCompression(),
}

func newProducer(config *outputConfig, options []kgo.Opt, env *component.Env) *producer {
	// A one-shot run is one transaction. This is the longest that brokers allow by default.
	p := &producer{config: config, env: env, timeout: 15 * time.Minute}
	if env.Durable {
		p.timeout = time.Minute
	}
	p.rules.Store(&defaultRules)
	// Up to version 4, a group joins a transaction in the same way on every broker.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(int16(kmsg.TxnOffsetCommit), 4)
	p.options = append(options,
		kgo.MaxVersions(versions), kgo.ConcurrentTransactionsBackoff(3*time.Millisecond),
		kgo.DefaultProduceTopic(config.topic.Value), kgo.AllowAutoTopicCreation(), kgo.ProducerBatchCompression(codecs[config.compression]),
		// The client would measure a message before it is compressed, so Send keeps batches to the topic's limit.
		kgo.ProducerBatchMaxBytes(LargestBatch),
		// The outbox bounds what is sent between flushes.
		kgo.MaxBufferedRecords(1<<30),
		// A refusal fails all that waits for its partition. Nothing later may join the queue meanwhile, and overtake.
		kgo.ManualFlushing(),
	)
	return p
}

func (p *producer) Append(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	return p.config.appendChecked(dst, r, p.rules.Load())
}

func (p *producer) newClient(ctx context.Context, option kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(p.options, []kgo.Opt{kgo.WithContext(ctx), kgo.TransactionTimeout(p.timeout), option})...)
}

func (p *producer) Connect(ctx context.Context, stream live.Stream) (uint64, error) {
	const shortestTimeout = 10 * time.Second
	delivered, err := p.connect(ctx, stream)
	// Brokers do not say how long they allow.
	for errors.Is(err, kerr.InvalidTransactionTimeout) && p.timeout > shortestTimeout {
		p.timeout = p.timeout * 2 / 3
		delivered, err = p.connect(ctx, stream)
	}
	return delivered, p.explain(err)
}

// explain is classify, with what an output's user can do.
func (p *producer) explain(err error) error {
	isAny := func(causes ...error) bool {
		return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
	}
	if p.config.transactions && isAny(kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed) {
		return remote.Permanentf("%w The output needs Write and Read on its topic, Write on the transactional id %s and Read on the group %s*. "+
			"With `transactions: false`, which writes at least once, Write on the topic is enough", err, cmp.Or(p.config.transactionalID, p.config.prefix+"*"), p.config.prefix)
	}
	return classify(err)
}

func (p *producer) connect(ctx context.Context, stream live.Stream) (delivered uint64, err error) {
	p.hangUp()
	p.stream, p.group = stream.ID, p.config.prefix+stream.ID
	p.id = cmp.Or(p.config.transactionalID, p.group)
	option := kgo.TransactionalID(p.id)
	if !p.config.transactions {
		// Brokers that lack transactions may lack this too. The client then has one request in flight, which keeps the order.
		option = kgo.DisableIdempotentWrite()
	}
	connected, disconnect := context.WithCancel(ctx)
	p.disconnect = disconnect
	if p.client, err = p.newClient(connected, option); err != nil {
		return 0, remote.Permanentf("%w", err)
	}
	defer p.limitStall()()
	if err := p.client.Ping(connected); err != nil {
		return 0, err
	}
	p.rules.Store(learnRules(connected, kadm.NewClient(p.client), p.config.topic.Value, p.config.compression))
	if !p.config.transactions {
		return max(p.delivered, stream.Settled), nil
	}
	if !p.offersTransactions(connected) {
		return 0, remote.Permanentf("the brokers have no transactions; to write at least once without them, set `transactions: false`")
	}
	// This fences any earlier producer of the stream, and settles its transaction.
	if _, _, err := p.client.ProducerID(connected); err != nil {
		return 0, fmt.Errorf("cannot begin transactions: %w", err)
	}
	p.abortLeftovers(connected)
	if !p.env.Durable && p.unmark == nil && p.config.transactionalID == "" {
		p.mark(stream.ID)
	}
	offsets, err := kadm.NewClient(p.client).FetchOffsets(kadm.RequireStable(connected), p.group)
	if err = cmp.Or(err, offsets.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return 0, err
	}
	offsets.Each(func(o kadm.OffsetResponse) { delivered = max(delivered, uint64(max(o.At, 0))) })
	if delivered == 0 && stream.Settled > 0 {
		return p.estimateDelivered(connected, stream.Settled)
	}
	return delivered, nil
}

// offersTransactions is true unless a broker says otherwise.
func (p *producer) offersTransactions(ctx context.Context) bool {
	offered, err := kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, p.client)
	return err != nil || offered.ErrorCode != 0 ||
		slices.ContainsFunc(offered.ApiKeys, func(key kmsg.ApiVersionsResponseApiKey) bool { return key.ApiKey == int16(kmsg.EndTxn) })
}

// estimateDelivered stands in for a position that is gone. That need not mean a loss,
// because brokers forget an idle group, but a topic with too few offsets does.
func (p *producer) estimateDelivered(ctx context.Context, settled uint64) (uint64, error) {
	ends, err := kadm.NewClient(p.client).ListEndOffsets(ctx, p.config.topic.Value)
	if err = cmp.Or(err, ends.Error()); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return 0, err
	}
	var offsets uint64
	ends.Each(func(end kadm.ListedOffset) { offsets += uint64(max(end.Offset, 0)) })
	if offsets >= settled {
		p.env.Warn("Kafka no longer has the group %s, as happens after `offsets.retention.minutes` without a write, so Weir could not check that topic %s has all that it was sent",
			p.group, p.config.topic.Value)
	}
	return min(offsets, settled), nil
}

// limitStall ends the client, which would otherwise retry in silence, unless the result is called in time.
func (p *producer) limitStall() func() {
	const longSilence = 5 * time.Second
	limit := time.AfterFunc(stallLimit, p.disconnect)
	report := time.AfterFunc(longSilence, func() { p.env.Link.Fail(p.config.String(), fmt.Errorf("no answer for over %s", longSilence)) })
	return func() {
		limit.Stop()
		report.Stop()
	}
}

func (p *producer) Ping(context.Context) error {
	defer p.limitStall()()
	return p.client.Ping(p.client.Context())
}

func (p *producer) Commit(_ context.Context, delivered uint64) error {
	if !p.config.transactions {
		return nil
	}
	defer p.limitStall()()
	ctx := p.client.Context()
	if !p.hasMessages {
		return p.explain(p.commitPositionAlone(ctx, delivered))
	}
	if err := p.addPosition(ctx, delivered); err != nil {
		return p.explain(err)
	}
	p.inTransaction, p.hasMessages = false, false
	return p.explain(p.client.EndTransaction(ctx, kgo.TryCommit))
}

// commitPositionAlone uses no transaction, because the client will not commit one that has no messages.
func (p *producer) commitPositionAlone(ctx context.Context, delivered uint64) error {
	if err := p.client.EndTransaction(ctx, kgo.TryAbort); err != nil {
		return err
	}
	p.inTransaction = false
	var position kadm.Offsets
	position.AddOffset(p.config.topic.Value, 0, int64(delivered), -1)
	return kadm.NewClient(p.client).CommitAllOffsets(ctx, p.group, position)
}

// addPosition is what the client does for a group that it has joined.
func (p *producer) addPosition(ctx context.Context, delivered uint64) error {
	producerID, epoch, err := p.client.ProducerID(ctx)
	if err != nil {
		return err
	}
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.Group, add.ProducerID, add.ProducerEpoch = p.id, p.group, producerID, epoch
	added, err := add.RequestWith(ctx, p.client)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(added.ErrorCode); err != nil {
		return err
	}
	position := kmsg.NewTxnOffsetCommitRequestTopicPartition()
	position.Offset = int64(delivered)
	commit := kmsg.NewPtrTxnOffsetCommitRequest()
	commit.TransactionalID, commit.Group, commit.ProducerID, commit.ProducerEpoch = p.id, p.group, producerID, epoch
	commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: p.config.topic.Value, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{position}}}
	committed, err := commit.RequestWith(ctx, p.client)
	if err != nil {
		return err
	}
	for _, topic := range committed.Topics {
		for _, partition := range topic.Partitions {
			err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
		}
	}
	return err
}

func (p *producer) Close() error {
	p.hangUp()
	if p.unmark != nil {
		p.unmark(!p.leftOpen)
	}
	return nil
}

// hangUp aborts an open transaction if it can, because readers of the topic wait for one to end.
func (p *producer) hangUp() {
	if p.disconnect != nil {
		p.disconnect()
	}
	if p.client != nil {
		p.client.Close()
	}
	if p.inTransaction {
		ctx, cancel := context.WithTimeout(context.Background(), 300*time.Millisecond)
		defer cancel()
		p.leftOpen = p.abort(ctx, p.id) != nil
	}
	p.client, p.knowsTopic, p.inTransaction, p.hasMessages = nil, false, false, false
}
