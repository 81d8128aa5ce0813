package kafka

import (
	"context"
	"slices"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Input declares the `kafka` input.
var Input = component.Spec[component.Input]{
	Kind:    "kafka",
	Summary: "Reads Kafka topics, exactly once.",
	Doc: "Every partition is read, new ones included, and they are merged by time. Only committed messages are seen. " +
		"Positions are kept with the state.\n\n" +
		"A record has `$key`, and in `$meta` its `topic`, `partition`, `offset`, `timestamp` (milliseconds) and `headers`. " +
		"A key or header that is not UTF-8 is `{\"base64\": ...}`. A message with no value is counted as a tombstone and skipped.",
	Example: `
inputs:
  - kafka: {brokers: "kafka-1:9092", topic: readings, group: billing}`,
	New: func() component.Builder[component.Input] { return new(inputConfig) },
}

type inputConfig struct {
	cluster
	codec.MessageReading
	named              []component.Text
	topics             []string
	group, start, lost string
	partitionedBy      *record.Field
	partitioner        string
	// only is set where a cluster reads one partition of each topic.
	only *int32
}

func (c *inputConfig) Settings() []component.Setting {
	return slices.Concat([]component.Setting{
		{Name: "topic", Into: &c.named, Main: true, Required: true, Doc: "One topic, or several."},
		{Name: "group", Into: &c.group, Default: "weir", Doc: "The consumer group to which positions are copied, for tools that show lag. Weir does not join it."},
		{Name: "start", Into: &c.start, Default: "earliest", OneOf: []string{"earliest", "latest", "group", "group_or_latest"},
			Doc: "Where a new state folder starts. `group` takes over from another consumer, and starts at the earliest where that has no offset; `group_or_latest` starts at the latest there."},
		{Name: "lost", Into: &c.lost, Default: "stop", OneOf: []string{"stop", "skip"},
			Doc: "What to do at start-up when a stored position is no longer in the topic: stop, or go on from the nearest one that is."},
		{Name: "partitioned_by", Into: &c.partitionedBy,
			Doc: "The field whose text producers hash to choose a partition. On a [cluster](../cluster.md), steps whose key has this field then need no exchange. It is checked for every record."},
		{Name: "partitioner", Into: &c.partitioner, Default: "murmur2", OneOf: partitionerNames(),
			Doc: "That hash: `murmur2` is the default of Java's client and of Weir, and `crc32` that of librdkafka."},
	}, c.cluster.Settings(), c.MessageReading.Settings())
}

func (c *inputConfig) Build(b *component.Build) (component.Input, error) {
	for _, topic := range c.named {
		if err := checkTopic(topic); err != nil {
			return component.Input{}, err
		}
		if !slices.Contains(c.topics, topic.Value) {
			c.topics = append(c.topics, topic.Value)
		}
	}
	open := func(ctx context.Context, env *component.Env) ([]component.Source, error) {
		options, err := c.options(b)
		if err != nil {
			return nil, err
		}
		return openConsumer(ctx, env, c, options)
	}
	subscription := &component.Subscription{Includes: func(topic string) bool { return slices.Contains(c.topics, topic) }, Unpack: c.Unpack}
	return component.Input{Open: open, Live: true, Broker: true, Subscription: subscription, Partitioning: c.partitioning(), Shared: &SharedInput{c, b}}, c.Prepare(b)
}
