package kafka

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/remote"
)

// A SharedInput is an input as the members of a Weir cluster use it, a partition at a time.
type SharedInput struct {
	config *inputConfig
	build  *component.Build
}

// Topics returns the topics that it reads.
func (in *SharedInput) Topics() []string { return in.config.names }

// HasPatterns reports whether it also reads topics that it does not name.
func (in *SharedInput) HasPatterns() bool { return len(in.config.patterns) > 0 }

// Options returns what a client of its brokers needs.
func (in *SharedInput) Options() ([]kgo.Opt, error) { return in.config.options(in.build) }

// Open is Input.Open for one partition of some of its topics. Positions are copied to group, unless the input names one.
func (in *SharedInput) Open(ctx context.Context, env *component.Env, topics []string, number int32, group string) ([]component.Source, error) {
	options, err := in.Options()
	if err != nil || len(topics) == 0 {
		return nil, err
	}
	config := *in.config
	config.selection, config.only, config.group = selection{names: topics, written: topics}, &number, cmp.Or(config.group, group)
	return openConsumer(ctx, env, &config, options)
}

// Lag returns how many offsets a source from Open has yet to read.
func Lag(source component.Source) int64 {
	p := source.(*partition)
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lag()
}

// Probe implements component.Prober.
func (p *partition) Probe() (reached func() bool) {
	var found atomic.Pointer[int64]
	go func() {
		// The watcher reports an absent broker, so this only tries again.
		for ctx := p.client.Context(); ; {
			if end, err := p.stableEnd(ctx); err == nil {
				found.Store(&end)
				p.env.Wake()
				return
			} else if !component.Sleep(ctx, watchEvery/4) {
				return
			}
		}
	}()
	return func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		end := found.Load()
		return end != nil && (p.next >= *end || len(p.queue) == 0 && p.fetched >= *end)
	}
}

func (p *partition) stableEnd(ctx context.Context) (int64, error) {
	wanted := kmsg.NewListOffsetsRequestTopicPartition()
	wanted.Partition, wanted.Timestamp = p.number, -1
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = 1
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: p.topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{wanted}}}
	response, err := request.RequestWith(ctx, p.client)
	if err != nil {
		return 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return 0, errors.New("the broker's answer lacks the partition")
	}
	answer := &response.Topics[0].Partitions[0]
	return answer.Offset, kerr.ErrorForCode(answer.ErrorCode)
}

var javaPartitioner = kgo.StickyKeyPartitioner(nil).ForTopic("")

// partitioners holds, by the name of the setting, how producers choose a key's partition.
var partitioners = map[string]func(key []byte, partitions int) int{
	// Given a key, this partitioner keeps no state.
	"murmur2": func(key []byte, n int) int { return javaPartitioner.Partition(&kgo.Record{Key: key}, n) },
	"crc32":   func(key []byte, n int) int { return int(crc32.ChecksumIEEE(key) % uint32(n)) },
}

// A SharedOutput is an output whose messages go in a cluster's own transactions.
type SharedOutput struct {
	config *outputConfig
	build  *component.Build
}

// PlainOutput returns an output to one of the cluster's own topics, on an input's brokers.
func (in *SharedInput) PlainOutput(topic string) *SharedOutput {
	config := &outputConfig{cluster: in.config.cluster, topic: component.Text{Value: topic}, compression: "snappy", transactions: true}
	_ = config.prepareFormat(in.build) // JSON with no settings cannot be refused
	return &SharedOutput{config, in.build}
}

// Topic returns the topic that it writes.
func (out *SharedOutput) Topic() string { return out.config.topic.Value }

// Options returns what a client of its brokers needs.
func (out *SharedOutput) Options() ([]kgo.Opt, error) { return out.config.options(out.build) }

// IsTransactional reports whether the user has left `transactions` on.
func (out *SharedOutput) IsTransactional() bool { return out.config.transactions }

// Compression returns the option for its `compression`.
func (out *SharedOutput) Compression() kgo.Opt {
	return kgo.ProducerBatchCompression(codecs[out.config.compression])
}

// OpenFormat must be called once, before any Encoder is used.
func (out *SharedOutput) OpenFormat(ctx context.Context, env *component.Env) error {
	return out.config.OpenFormat(ctx, env)
}

// An Encoder makes messages that an output's topic takes.
type Encoder struct {
	config *outputConfig
	rules  *rules
}

// Encoder reads the topic's settings. The messages will be compressed as those of first are.
func (out *SharedOutput) Encoder(ctx context.Context, admin *kadm.Client, first *SharedOutput) *Encoder {
	rules := learnRules(ctx, admin, out.Topic(), first.config.compression)
	rules.mustHold = true
	return &Encoder{out.config, rules}
}

// Share returns how much of a batch for the topic, from 0 to 1 or more, a message from Append may take.
func (e *Encoder) Share(encoded []byte) float64 {
	return float64(batchedSize(encoded)) / float64(e.rules.room())
}

// Append appends a record in the form that Fill reads. One refusal would abort a whole
// transaction, so it also foresees those that a lone output leaves to the broker.
func (e *Encoder) Append(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	if e.config.timestamp == "record" {
		const longestTransaction = 60_000
		age, rules := time.Now().UnixMilli()-max(r.Time.UTC().UnixMilli(), 0), e.rules
		if rules.maxBefore > 0 && age > rules.maxBefore-min(longestTransaction, rules.maxBefore/2) || rules.maxAfter > 0 && -age > rules.maxAfter {
			return nil, record.Faultf(record.BadTime, "topic %s takes no message stamped %s; see its message.timestamp settings", e.config.topic.Value, r.Time)
		}
	}
	return e.config.appendChecked(dst, r, e.rules)
}

// Fill turns what Append gave into a message, which borrows from it.
func (e *Encoder) Fill(into *kgo.Record, encoded []byte, now time.Time) {
	into.Topic = e.config.topic.Value
	readMessage(encoded, now, into)
}

// WatchEpoch is called as a transaction begins, and its result before it is committed. After some
// errors the client takes a new epoch without a word, which aborts what the transaction had so far.
func WatchEpoch(client *kgo.Client) (check func() error) {
	id, epoch, failure := client.ProducerID(client.Context())
	return func() error {
		if idNow, epochNow, err := client.ProducerID(client.Context()); failure != nil || err != nil || idNow != id || epochNow != epoch {
			return errors.Join(errors.New("the transaction was aborted"), failure, err)
		}
		return nil
	}
}

// NeedsPerson reports whether trying again will not cure a client's error.
func NeedsPerson(err error) bool {
	_, permanent := errors.AsType[remote.Permanent](classify(err))
	return permanent
}

// shares reports whether a partition is one that the input is to read.
func (c *inputConfig) shares(number int32) bool { return c.only == nil || *c.only == number }

func (c *inputConfig) partitioning() *component.Partitioning {
	if c.partitionedBy == nil {
		return nil
	}
	return &component.Partitioning{Field: c.partitionedBy.Label(), Partitioner: c.partitioner, Of: partitioners[c.partitioner]}
}

func partitionerNames() []string { return slices.Sorted(maps.Keys(partitioners)) }
