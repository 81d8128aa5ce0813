package cluster

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/kafka"
	"github.com/weir-stream/weir/internal/remote"
)

// topics is what a member found when it started, and holds Kafka to while it runs.
type topics struct {
	// partitions is the most that any input has.
	partitions int
	// found has the inputs, the changelog and the exchange.
	found map[string]topic
	// maxBatch holds the limit of each of the cluster's own topics.
	maxBatch map[string]int32
	// tombstonesKept is how long the changelog is sure to remember a deletion.
	tombstonesKept time.Duration
}

type topic struct {
	ID         string `json:"id"`
	Partitions int    `json:"partitions"`
}

func topicOf(detail kadm.TopicDetail) topic {
	return topic{hex.EncodeToString(detail.ID[:]), len(detail.Partitions)}
}

// An ownTopic is one that Weir creates. Its required settings are checked even if someone else has.
type ownTopic struct {
	name               string
	partitions         int
	required, settings map[string]string
}

const (
	// A record or a value of state may be far larger than the usual limit on a message.
	maxMessage = kafka.LargestBatch
	week       = 7 * 24 * time.Hour
	// anyNumber stands for a count of partitions that does not matter.
	anyNumber = 0
)

func (m *Member) ownTopics(partitions int) []ownTopic {
	millis := func(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
	// Only closed segments are compacted or deleted, so they are kept small.
	segments := func(age time.Duration, more ...string) map[string]string {
		settings := map[string]string{"max.message.bytes": strconv.Itoa(maxMessage), "segment.bytes": strconv.Itoa(2 * maxMessage), "segment.ms": millis(age)}
		for pair := range slices.Chunk(more, 2) {
			settings[pair[0]] = pair[1]
		}
		return settings
	}
	keptForEver := map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
	list := []ownTopic{
		{m.names.changelog, partitions, map[string]string{"cleanup.policy": "compact"}, segments(time.Hour, "delete.retention.ms", millis(week))},
		{m.names.exchange, partitions, keptForEver, segments(time.Hour)},
		{m.names.control, 1, map[string]string{"cleanup.policy": "delete"}, segments(time.Minute, "retention.ms", millis(time.Minute))},
	}
	if m.plan.Rejects == nil {
		list = append(list, ownTopic{m.names.rejects, anyNumber, nil, segments(week, "retention.ms", "-1", "retention.bytes", "-1")})
	}
	return list
}

// prepareTopics looks at the inputs and outputs, and creates what is missing of the cluster's own topics.
func (m *Member) prepareTopics(ctx context.Context) (*topics, error) {
	t := &topics{found: map[string]topic{}, maxBatch: map[string]int32{}}
	inputs, err := m.admin.ListTopics(ctx, m.inputTopics()...)
	if err != nil {
		return nil, err
	}
	replicas := 1
	for _, input := range inputs.Sorted() {
		if errors.Is(input.Err, kerr.UnknownTopicOrPartition) {
			return nil, remote.Permanentf("there is no topic %s; create it, or check its name", input.Topic)
		} else if input.Err != nil {
			return nil, fmt.Errorf("topic %s: %w", input.Topic, input.Err)
		}
		t.found[input.Topic] = topicOf(input)
		t.partitions, replicas = max(t.partitions, len(input.Partitions)), max(replicas, input.Partitions.NumReplicas())
	}
	for i, input := range m.inputs {
		for _, name := range input.Topics() {
			if m.plan.Inputs[i].Partitioning != nil && t.found[name].Partitions != t.partitions {
				return nil, remote.Permanentf("%s has %d partitions and another input has %d, so their keys are not together; leave out `partitioned_by`",
					name, t.found[name].Partitions, t.partitions)
			}
		}
	}
	if err := m.findOutputs(ctx); err != nil {
		return nil, err
	}
	for _, own := range m.ownTopics(t.partitions) {
		if err := t.prepare(ctx, m.admin, own, replicas); err != nil {
			return nil, err
		}
	}
	delete(t.found, m.names.control)
	delete(t.found, m.names.rejects)
	return t, nil
}

// findOutputs lets brokers that create topics on demand do so, as a lone output does.
func (m *Member) findOutputs(ctx context.Context) error {
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation = true
	for _, output := range m.topicOutputs {
		if name := output.Topic(); name != m.names.rejects {
			request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
		}
	}
	if len(request.Topics) == 0 {
		return nil
	}
	// A topic that is being created is unknown for a moment.
	for tries := 10; ; tries-- {
		response, err := request.RequestWith(ctx, m.client)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(response.Topics, func(t kmsg.MetadataResponseTopic) bool { return t.ErrorCode != 0 })
		if i < 0 {
			return nil
		}
		name, err := *response.Topics[i].Topic, kerr.ErrorForCode(response.Topics[i].ErrorCode)
		if !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return fmt.Errorf("topic %s: %w", name, err)
		} else if tries == 0 || !component.Sleep(ctx, 200*time.Millisecond) {
			return remote.Permanentf("there is no topic %s; create it, or check its name", name)
		}
	}
}

func (t *topics) prepare(ctx context.Context, admin *kadm.Client, own ownTopic, replicas int) error {
	details, err := admin.ListTopics(ctx, own.name)
	if err == nil && errors.Is(details[own.name].Err, kerr.UnknownTopicOrPartition) {
		details, err = create(ctx, admin, own, replicas)
	}
	if err = cmp.Or(err, details.Error()); err != nil {
		return fmt.Errorf("topic %s: %w", own.name, err)
	}
	t.found[own.name] = topicOf(details[own.name])
	if has := t.found[own.name].Partitions; own.partitions != anyNumber && has != own.partitions {
		return remote.Permanentf("%s has %d partitions and needs %d. %s", own.name, has, own.partitions, fixedPartitions)
	}
	described, err := admin.DescribeTopicConfigs(ctx, own.name)
	if err != nil {
		return err
	}
	config, err := described.On(own.name, func(c *kadm.ResourceConfig) error { return c.Err })
	for _, setting := range config.Configs {
		if wanted, ok := own.required[setting.Key]; ok && setting.MaybeValue() != wanted {
			return remote.Permanentf("%s has %s=%s, and would lose data unless that is %s; change it", own.name, setting.Key, setting.MaybeValue(), wanted)
		}
		if setting.Key == "delete.retention.ms" && own.settings[setting.Key] != "" {
			kept, _ := strconv.ParseInt(setting.MaybeValue(), 10, 64) // 0 trusts no cache
			t.tombstonesKept = time.Duration(min(kept, (52*week).Milliseconds())) * time.Millisecond
		}
	}
	t.maxBatch[own.name] = kafka.BatchLimit(config)
	return err
}

const fixedPartitions = "A cluster's keys are spread over as many partitions as its input had when it began. " +
	"To use another number, start a cluster with another name"

func create(ctx context.Context, admin *kadm.Client, own ownTopic, replicas int) (kadm.TopicDetails, error) {
	settings := map[string]*string{}
	for _, some := range []map[string]string{own.settings, own.required} {
		for name, value := range some {
			settings[name] = &value
		}
	}
	_, err := admin.CreateTopic(ctx, int32(max(own.partitions, 1)), int16(replicas), settings, own.name)
	if refusal, ok := errors.AsType[*kerr.Error](err); ok && !refusal.Retriable && refusal != kerr.TopicAlreadyExists {
		return nil, remote.Permanentf("it cannot be created (%w); create it yourself, as docs/cluster.md describes", err)
	}
	// It takes a moment to be known to every broker.
	for range 50 {
		if details, err := admin.ListTopics(ctx, own.name); err != nil || details.Error() == nil || !component.Sleep(ctx, 100*time.Millisecond) {
			return details, err
		}
	}
	return nil, errors.New("it was created, but the brokers do not have it yet")
}

// verify returns a permanent error if a topic is no longer the one that the member started with.
func (t *topics) verify(ctx context.Context, client *kgo.Client) error {
	request := kmsg.NewPtrMetadataRequest()
	for name := range t.found {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := request.RequestWith(ctx, client) // not the admin client, which remembers answers
	if err != nil {
		return err
	}
	for _, now := range response.Topics {
		// A broker that has just started may not know a topic yet.
		if err := kerr.ErrorForCode(now.ErrorCode); err != nil {
			return fmt.Errorf("topic %s: %w", *now.Topic, err)
		}
		if err := t.found[*now.Topic].check(*now.Topic, topic{hex.EncodeToString(now.TopicID[:]), len(now.Partitions)}); err != nil {
			return err
		}
	}
	return nil
}

func (was topic) check(name string, is topic) error {
	switch {
	case was.ID != is.ID:
		return remote.Permanentf("topic %s was deleted and made again, so what the cluster has stored no longer matches it; start a cluster with another name", name)
	case was.Partitions != is.Partitions:
		return remote.Permanentf("topic %s had %d partitions and now has %d. %s", name, was.Partitions, is.Partitions, fixedPartitions)
	}
	return nil
}

// checkOneKafka refuses inputs and outputs that one transaction could not cover.
func (m *Member) checkOneKafka(ctx context.Context) error {
	var first string
	for i, ends := range m.ends() {
		options, err := ends.Options()
		if err != nil {
			return remote.Permanentf("%w", err)
		}
		client, err := kgo.NewClient(options...)
		if err != nil {
			return remote.Permanentf("%w", err)
		}
		brokers, err := kadm.NewClient(client).BrokerMetadata(ctx)
		client.Close()
		if err != nil {
			return err
		}
		if i == 0 {
			first = brokers.Cluster
		} else if brokers.Cluster != first {
			return remote.Permanentf("the inputs and outputs are on different Kafka clusters (%s and %s), and a transaction covers only one", first, brokers.Cluster)
		}
	}
	return nil
}
