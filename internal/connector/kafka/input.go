package kafka

import (
	"cmp"
	"context"
	"slices"
	"strings"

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
		"A key or header that is not UTF-8 is `{\"base64\": ...}`. A message with no value is a tombstone, which by default is counted and skipped.",
	Example: `
inputs:
  - kafka: {brokers: "kafka-1:9092", topic: readings, group: billing}`,
	New: func() component.Builder[component.Input] { return new(inputConfig) },
}

type inputConfig struct {
	cluster
	codec.MessageReading
	named                   []component.Text
	group, lost, tombstones string
	start                   component.Text
	partitionedBy           *record.Field
	partitioner             string

	selection
	// startTime is set if start is one.
	startTime *record.Time
	// name is the input's, and file the pipeline's.
	name, file string
	// only is set where a cluster reads one partition of each topic.
	only *int32
}

func (c *inputConfig) Settings() []component.Setting {
	return slices.Concat([]component.Setting{
		{Name: "topic", Into: &c.named, Main: true, Required: true,
			Doc: "One topic, or several. `usage-*`, or a regular expression that starts with `^`, stands for every topic that matches, new ones included."},
		{Name: "group", Into: &c.group,
			Doc: "The consumer group to which positions are copied, for tools that show lag. Weir does not join it. The default is `weir-`, the pipeline's name and an id of the state folder's."},
		{Name: "start", Into: &c.start, Default: "earliest",
			Doc: "Where a new state folder starts: `earliest`, `latest`, or a time such as `2024-03-01T00:00:00Z`, which is compared with the messages' timestamps. " +
				"`group` takes over from the `group`, and starts at the earliest where that has no offset; `group_or_latest` starts at the latest there."},
		{Name: "tombstones", Into: &c.tombstones, Default: "skip", OneOf: []string{"skip", "keep"},
			Doc: "With `keep`, a tombstone is a record with no fields, whose `$meta.tombstone` is true."},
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
		if err := c.add(topic); err != nil {
			return component.Input{}, err
		}
	}
	c.name, c.file = b.Name, b.At.File
	if err := cmp.Or(c.settleStart(b), c.sasl.check(b)); err != nil {
		return component.Input{}, err
	}
	open := func(ctx context.Context, env *component.Env) ([]component.Source, error) {
		options, err := c.options(b)
		if err != nil {
			return nil, err
		}
		return openConsumer(ctx, env, c, options)
	}
	subscription := &component.Subscription{Includes: c.includes, Unpack: c.Unpack}
	return component.Input{Open: open, Live: true, Broker: true, Subscription: subscription, Partitioning: c.partitioning(), Shared: &SharedInput{c, b}}, c.Prepare(b, codec.Channel{})
}

var starts = []string{"earliest", "latest", "group", "group_or_latest"}

func (c *inputConfig) settleStart(b *component.Build) error {
	start := c.start.Value
	if strings.HasPrefix(start, "group") && slices.Contains(starts, start) && c.group == "" {
		return c.start.At.Errorf("`start: %s` needs the `group` to take over from", start)
	}
	if slices.Contains(starts, start) {
		return nil
	}
	at, err := record.TimeFormat{Zone: b.Timing.Format().Zone}.Parse(record.Text(start))
	if err != nil || at < 0 {
		return c.start.At.Errorf("`start` takes %s or a time such as 2024-03-01T00:00:00Z, not %q", strings.Join(starts, ", "), start)
	}
	c.startTime = &at
	return nil
}

// String names the brokers, as that of the selection would not.
func (c *inputConfig) String() string { return c.cluster.String() }
