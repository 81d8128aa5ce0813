package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/remote"
)

// Table declares a topic as a `lookup` table.
var Table = component.Spec[component.RowSource]{
	Kind:    "kafka",
	Summary: "A compacted topic. The last message of each key counts, and a tombstone removes it.",
	New:     func() component.Builder[component.RowSource] { return new(tableConfig) },
}

type tableConfig struct {
	cluster
	codec.MessageReading
	topic component.Text
}

func (c *tableConfig) Settings() []component.Setting {
	own := []component.Setting{{Name: "topic", Into: &c.topic, Main: true, Required: true, Doc: "The topic."}}
	return slices.Concat(own, c.cluster.Settings(), c.MessageReading.Settings())
}

func (c *tableConfig) Build(b *component.Build) (component.RowSource, error) {
	ofRows := *b
	ofRows.Schema = record.NewSchema()
	newFetcher := func(env *component.Env, keys []string) (component.Fetcher, error) {
		t := &topicTable{config: c, build: b, env: env, schema: ofRows.Schema}
		for _, name := range keys {
			field, err := t.schema.Field(name)
			if err != nil {
				return nil, err
			}
			t.keys = append(t.keys, keyColumn{name, field})
		}
		return t, nil
	}
	source := component.RowSource{Name: "in the topic " + c.topic.Value, Every: 500 * time.Millisecond, NewFetcher: newFetcher}
	return source, cmp.Or(checkTopic(c.topic), c.sasl.check(b), c.Prepare(&ofRows, codec.Channel{}))
}

// A topicTable holds the last message of each key.
type topicTable struct {
	config *tableConfig
	build  *component.Build
	env    *component.Env
	schema *record.Schema
	keys   []keyColumn

	client  *kgo.Client
	formats codec.Session
	// cut ends whatever the client or the format is waiting for.
	cut context.CancelFunc
	// latest is nil if the topic must be read from its start. next has, by partition, the offset to read on from.
	latest  map[messageID]entry
	next    map[int32]int64
	topicID kadm.TopicID
	changed bool
}

// A keyColumn is one by which rows are found.
type keyColumn struct {
	name  string
	field *record.Field
}

// A messageID is a message's key. One that has none stands alone, by its place.
type messageID struct {
	key       string
	partition int32
	offset    int64
}

// An entry has no rows if it is a tombstone.
type entry struct {
	rows      []byte
	flaw      error
	partition int32
	timestamp int64
}

func (t *topicTable) Fetch(ctx context.Context) ([]byte, error) {
	if err := t.connect(); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, t.cut)()
	err := remote.Retry(ctx, t.env, t.config.String(), func() error {
		err := t.catchUp(ctx)
		if err != nil {
			t.latest = nil // compaction may remove a tombstone before the topic can be read again
		}
		return classify(err)
	})
	if err != nil || !t.changed {
		return nil, err
	}
	return t.rows()
}

func (t *topicTable) connect() error {
	if t.client != nil {
		return nil
	}
	options, err := t.config.options(t.build)
	if err != nil {
		return err
	}
	var connected context.Context
	connected, t.cut = context.WithCancel(context.Background())
	if t.formats, err = t.config.NewSession(connected, t.env, t.config.topic.Value); err != nil {
		return err
	}
	t.client, err = kgo.NewClient(append(options, kgo.WithContext(connected))...)
	return err
}

func (t *topicTable) Disconnect() {
	if t.client != nil {
		t.cut()
		t.client.Close()
	}
	t.client = nil
}

// catchUp reads all that was committed when it began.
func (t *topicTable) catchUp(ctx context.Context) error {
	admin, name := kadm.NewClient(t.client), t.config.topic.Value
	metadata, err := admin.Metadata(ctx, name)
	topic := metadata.Topics[name]
	switch err := cmp.Or(err, topic.Err); {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return remote.Permanentf("there is no such topic; create it with cleanup.policy=compact")
	case err != nil:
		return err
	}
	ends, err := admin.ListCommittedOffsets(ctx, name)
	if err := cmp.Or(err, ends.Error()); err != nil {
		return err
	}
	if t.latest == nil || topic.ID != t.topicID || len(topic.Partitions) != len(t.next) {
		if err := t.startAfresh(ctx, admin, topic); err != nil {
			return err
		}
	}
	for _, p := range topic.Partitions.Sorted() {
		end, isKnown := ends.Lookup(name, p.Partition)
		if !isKnown {
			return fmt.Errorf("the end of partition %d is not known", p.Partition)
		}
		if err := t.read(ctx, p, end.Offset); err != nil {
			return fmt.Errorf("partition %d: %w", p.Partition, err)
		}
	}
	return nil
}

func (t *topicTable) startAfresh(ctx context.Context, admin *kadm.Client, topic kadm.TopicDetail) error {
	starts, err := admin.ListStartOffsets(ctx, topic.Topic)
	t.latest, t.next, t.topicID, t.changed = map[messageID]entry{}, map[int32]int64{}, topic.ID, true
	starts.Each(func(start kadm.ListedOffset) { t.next[start.Partition] = start.Offset })
	return cmp.Or(err, starts.Error())
}

func (t *topicTable) read(ctx context.Context, p kadm.PartitionDetail, end int64) error {
	// After a loss of messages the end may be behind, which a fetch then reports.
	for t.next[p.Partition] != end {
		from := t.next[p.Partition]
		messages, next, err := fetchOnce(ctx, t.client.Broker(int(p.Leader)), partitionID{p.Topic, p.Partition}, t.topicID, from, kgo.DefaultDecompressor())
		if err != nil {
			return err
		}
		if err := t.take(messages); err != nil {
			return err
		}
		t.next[p.Partition] = max(from, next)
		if t.next[p.Partition] >= end {
			return nil
		}
		// A broker that throttles gives nothing.
		if next <= from && !component.Sleep(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
	}
	return nil
}

func (t *topicTable) take(messages []*kgo.Record) error {
	origin := &record.Origin{Source: t.config.topic.Value}
	decoder, err := t.formats.Follow(new(component.Chunk), func(yield func(codec.Message) bool) {
		for _, message := range messages {
			if message.Value != nil && !yield(codec.Message{Body: message.Value, Origin: origin, Line: message.Offset}) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	decoded := &component.Decoded{Arena: record.NewArena(t.schema)}
	for _, message := range messages {
		id := messageID{key: string(message.Key), partition: -1}
		if message.Key == nil {
			id.partition, id.offset = message.Partition, message.Offset
		}
		e := entry{partition: message.Partition, timestamp: message.Timestamp.UnixMilli()}
		// A key is in two partitions once more have been added.
		if earlier, has := t.latest[id]; has && earlier.partition != e.partition && earlier.timestamp > e.timestamp {
			continue
		}
		if message.Value != nil {
			decoded.Arena.Reset()
			decoded.Records = decoded.Records[:0]
			decoder.DecodeMessage(codec.Message{Body: message.Value, Origin: origin, Line: message.Offset}, decoded)
			t.config.Unpack(decoded)
			e.rows, e.flaw = t.rowsOf(message, decoded.Records)
		}
		t.latest[id], t.changed = e, true
	}
	return nil
}

func (t *topicTable) rowsOf(message *kgo.Record, records []*record.Record) (rows []byte, _ error) {
	for _, r := range records {
		if r.Fault != nil {
			return nil, fmt.Errorf("the message at offset %d of partition %d cannot be read (%s); send a good one, or a tombstone, with its key %.100q",
				message.Offset, message.Partition, r.Fault.Detail, message.Key)
		}
		rows = append(t.appendRow(rows, r, message.Key), '\n')
	}
	return rows, nil
}

// appendRow fills the key columns that a record lacks from its message's key: with that itself, or with the members of an object.
func (t *topicTable) appendRow(dst []byte, r *record.Record, key []byte) []byte {
	dst = r.AppendPayload(dst)
	isObject := len(key) > 0 && key[0] == '{' && json.Valid(key)
	for _, column := range t.keys {
		var value []byte
		switch isWholeKey := column.name == "$key"; {
		case key == nil, !column.field.Peek(r).IsNil():
			continue
		case isWholeKey, !isObject && len(t.keys) == 1:
			value = appendAsJSON(nil, key)
		case isObject:
			value = record.JSON(key).Member(column.name).AppendJSON(nil)
		default:
			continue
		}
		dst = append(append(record.AppendName(dst[:len(dst)-1], column.name), value...), '}')
	}
	return dst
}

// rows puts them in order of key, so that the same table is always the same text.
func (t *topicTable) rows() ([]byte, error) {
	ids := slices.SortedFunc(maps.Keys(t.latest), func(a, b messageID) int {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.partition, b.partition), cmp.Compare(a.offset, b.offset))
	})
	rows := []byte{}
	for _, id := range ids {
		e := t.latest[id]
		if e.flaw != nil {
			return nil, e.flaw
		}
		rows = append(rows, e.rows...)
	}
	t.changed = false
	return rows, nil
}
