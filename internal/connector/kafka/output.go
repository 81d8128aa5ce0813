package kafka

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/record"
)

// Output declares the `kafka` output.
var Output = component.Spec[component.Output]{
	Kind:    "kafka",
	Summary: "Writes a Kafka topic, exactly once.",
	Doc: "Messages are written in transactions, so readers need `isolation.level=read_committed`. " +
		"A key goes to the partition that the Java client would choose. A record that is over the topic's `max.message.bytes` once compressed is rejected as `too_large`, " +
		"one with no key for a compacted topic as `missing_key`, and any other that the brokers refuse as `bad_time` or `bad_value`.",
	Example: `
outputs:
  - kafka: {brokers: "kafka-1:9092", topic: usage, key: user_id}`,
	New: func() component.Builder[component.Output] { return new(outputConfig) },
}

type outputConfig struct {
	cluster
	codec.MessageWriting
	live.Loss
	topic                          component.Text
	key, headers, tombstone        *record.Field
	transactions                   bool
	transactionalID                string
	timestamp, compression, prefix string
}

func (c *outputConfig) Settings() []component.Setting {
	return slices.Concat([]component.Setting{
		{Name: "topic", Into: &c.topic, Main: true, Required: true, Doc: "The topic."},
		{Name: "key", Into: &c.key, Doc: "The field that gives each message's key. The default is `$key`."},
		{Name: "headers", Into: &c.headers, Doc: "The field whose object gives each message's headers. The default is `$meta.headers`."},
		{Name: "tombstone", Into: &c.tombstone, Doc: "The field that, when true, has the message sent with no value, to delete its key. The default is `$meta.tombstone`."},
		{Name: "timestamp", Into: &c.timestamp, Default: "now", OneOf: []string{"now", "record"},
			Doc: "Each message's timestamp. Brokers expire messages by it, so with `record` old data may be deleted as soon as it is written."},
		{Name: "compression", Into: &c.compression, Default: "snappy", OneOf: []string{"none", "snappy", "lz4", "zstd", "gzip"}, Doc: "How batches are compressed."},
		{Name: "transactions", Into: &c.transactions, Default: "true",
			Doc: "`false` is for brokers that lack them. Messages are then written at least once, and a repeat has the same header `weir-id`."},
		{Name: "transactional_id", Into: &c.transactionalID,
			Doc: "An id that no other output has, in place of a random one, so that a run on any machine ends the transaction of one that was killed."},
		{Name: "transaction_prefix", Into: &c.prefix, Default: "weir-",
			Doc: "The start of the transactional id, and of the group that records how far the output has got. Access rules must allow both."},
	}, c.cluster.Settings(), c.MessageWriting.Settings(), c.Loss.Settings())
}

func (c *outputConfig) Build(b *component.Build) (component.Output, error) {
	if err := cmp.Or(c.prepareFormat(b), c.sasl.check(b)); err != nil {
		return component.Output{}, err
	}
	if c.transactionalID != "" && (!c.transactions || !b.Claim("kafka transactions "+c.transactionalID)) {
		return component.Output{}, b.At.Errorf("a `transactional_id` is for one output, with `transactions`")
	}
	open := func(ctx context.Context, env *component.Env) (component.Sink, error) {
		options, err := c.options(b)
		if err != nil {
			return nil, err
		}
		if err := c.OpenFormat(ctx, env); err != nil {
			return nil, err
		}
		return live.OpenOutbox(ctx, env, live.Route{
			Destination: newProducer(c, options, env), Loss: c.Loss, Name: b.Name, Target: c.topic.Value, Server: c.String() + ", topic " + c.topic.Value,
			Forget: func(stream string) string { return "delete the consumer group " + c.prefix + stream },
		})
	}
	publication := &component.Publication{Topic: c.topic.Value, Key: c.key}
	return component.Output{Open: open, Publication: publication, Shared: &SharedOutput{c, b}}, checkTopic(c.topic)
}

func (c *outputConfig) prepareFormat(b *component.Build) error {
	return c.Prepare(b, codec.Channel{KafkaTopic: c.topic.Value})
}

// appendMessage appends a message as the outbox stores it: the timestamp in
// milliseconds plus one (0 for the time of sending), the key, the number of
// headers, their names and values, and then the value. A tombstone has none, and the complement of that timestamp.
func (c *outputConfig) appendMessage(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	var timestamp int64
	if c.timestamp == "record" {
		timestamp = max(r.Time.UTC().UnixMilli(), 0) + 1
	}
	key, headers := r.Key(), record.Value{}
	if c.key != nil {
		key = c.key.Get(r)
	}
	if c.headers != nil {
		headers = c.headers.Get(r)
	} else if r.Extra != nil {
		headers = record.JSON(r.Extra.Meta).Member("headers")
	}
	isTombstone := c.isTombstone(r)
	if isTombstone && key.IsNil() {
		return nil, record.Faultf(record.MissingKey, "a tombstone needs a key; check the output's `key`")
	} else if isTombstone {
		timestamp = ^timestamp
	}
	dst = appendNullable(binary.AppendVarint(dst, timestamp), bytesOf(key))
	if headers.Kind() != record.KindObject {
		dst = append(dst, 0)
	} else {
		dst = binary.AppendUvarint(dst, uint64(headers.Len()))
		for name, v := range headers.Members() {
			dst = appendNullable(record.AppendBytes(dst, name.Bytes()), bytesOf(v))
		}
	}
	if isTombstone {
		return dst, nil
	}
	return c.AppendBody(dst, r)
}

func (c *outputConfig) isTombstone(r *record.Record) bool {
	if c.tombstone != nil {
		return c.tombstone.Peek(r).IsTrue()
	}
	return r.Extra != nil && bytes.Contains(r.Extra.Meta, []byte(`"tombstone"`)) && record.JSON(r.Extra.Meta).Member("tombstone").IsTrue()
}

func readMessage(stored []byte, now time.Time, into *kgo.Record) {
	r := record.NewReader(stored)
	into.Timestamp = now
	timestamp := r.Int()
	isTombstone := timestamp < 0
	if isTombstone {
		timestamp = ^timestamp
	}
	if timestamp != 0 {
		into.Timestamp = time.UnixMilli(timestamp - 1)
	}
	into.Key = readNullable(r)
	for range r.Uint() {
		into.Headers = append(into.Headers, kgo.RecordHeader{Key: string(r.Bytes()), Value: readNullable(r)})
	}
	if !isTombstone {
		into.Value = r.Rest()
	}
}

func hasKey(stored []byte) bool {
	r := record.NewReader(stored)
	r.Int()
	return r.Bool()
}

// refusal turns a stored message back into a record.
func (c *outputConfig) refusal(number uint64, stored []byte, fault *record.Fault) live.Refusal {
	var message kgo.Record
	readMessage(stored, time.Time{}, &message)
	refusal, meta := live.Refusal{Number: number, Fault: fault, Payload: []byte("{}")}, `{"tombstone":true`
	if message.Value != nil {
		refusal, meta = live.RefusalOf(&c.MessageWriting, number, message.Value, fault), "{"
	}
	if refusal.Key == nil {
		refusal.Key, refusal.Meta = appendAsJSON(nil, message.Key), append(appendHeaders([]byte(meta), message.Headers), '}')
	}
	return refusal
}

func appendNullable(dst, b []byte) []byte {
	dst = record.AppendBool(dst, b != nil)
	if b == nil {
		return dst
	}
	return record.AppendBytes(dst, b)
}

func readNullable(r *record.Reader) []byte {
	if !r.Bool() {
		return nil
	}
	return r.Bytes()
}
