package kafka

import (
	"context"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weir-stream/weir/internal/record"
)

// rules are a topic's settings that decide which messages it takes.
type rules struct {
	// maxBatch is in bytes.
	maxBatch  int32
	compacted bool
	// A timestamp may be so many milliseconds before or after the broker's clock. 0 is any number.
	maxBefore, maxAfter int64
}

var defaultRules = rules{maxBatch: 1_000_000}

// batchOverhead is room for the headers of a batch and of its one message.
const batchOverhead = 256

// LargestBatch is the most that Weir sends at once, whatever a topic allows.
const LargestBatch = 4 * record.MaxSize

// BatchLimit returns the size of batch that a topic takes, or the usual one if its settings do not say.
func BatchLimit(topic kadm.ResourceConfig) int32 {
	const leastForClient = 512
	for _, setting := range topic.Configs {
		if limit, err := strconv.ParseInt(setting.MaybeValue(), 10, 64); err == nil && setting.Key == "max.message.bytes" {
			return int32(min(max(limit, leastForClient), LargestBatch))
		}
	}
	return defaultRules.maxBatch
}

// learnRules gives the defaults if the topic is yet to be made or its settings may not be read.
func learnRules(ctx context.Context, admin *kadm.Client, topic string) *rules {
	learnt := defaultRules
	topics, _ := admin.DescribeTopicConfigs(ctx, topic)
	for _, topic := range topics {
		learnt.maxBatch = BatchLimit(topic)
		for _, setting := range topic.Configs {
			switch number, err := strconv.ParseInt(setting.MaybeValue(), 10, 64); {
			case setting.Key == "cleanup.policy":
				learnt.compacted = strings.Contains(setting.MaybeValue(), "compact")
			case err != nil:
			case setting.Key == "message.timestamp.before.max.ms":
				learnt.maxBefore = number
			case setting.Key == "message.timestamp.after.max.ms":
				learnt.maxAfter = number
			}
		}
	}
	return &learnt
}

// appendChecked is appendMessage for a record that the topic's rules allow.
func (c *outputConfig) appendChecked(dst []byte, r *record.Record, rules *rules) ([]byte, *record.Fault) {
	message, fault := c.appendMessage(dst, r)
	if fault != nil {
		return nil, fault
	}
	if size, limit := len(message)-len(dst), int(rules.maxBatch)-batchOverhead; size > limit {
		return nil, record.Faultf(record.TooLarge, "the message has %d bytes and topic %s takes %d; raise its max.message.bytes", size, c.topic.Value, limit)
	}
	if rules.compacted && !hasKey(message[len(dst):]) {
		return nil, record.Faultf(record.MissingKey, "topic %s is compacted, so each message needs a key; check the output's `key`", c.topic.Value)
	}
	return message, nil
}
