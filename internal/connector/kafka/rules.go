package kafka

import (
	"bytes"
	"context"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/record"
)

// rules are a topic's settings that decide which messages it takes.
type rules struct {
	// maxBatch is in bytes.
	maxBatch int32
	// known says that the settings could be read. Otherwise these are the usual ones, and the broker is left to judge unless mustHold.
	known, mustHold bool
	// compression is how the broker stores a batch, and measures it.
	compression string
	compacted   bool
	// A timestamp may be so many milliseconds before or after the broker's clock. 0 is any number.
	maxBefore, maxAfter int64
}

var defaultRules = rules{maxBatch: 1_000_000}

// batchOverhead is room for the headers of a batch and of its one message.
const batchOverhead = 256

// room is how many bytes of messages are sure to fit in one batch.
func (r *rules) room() int { return int(r.maxBatch) - batchOverhead }

// batchedSize is at least what a stored message takes in a batch, before compression.
func batchedSize(stored []byte) int {
	const overhead = 24
	return len(stored) + overhead
}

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
func learnRules(ctx context.Context, admin *kadm.Client, topic, compression string) *rules {
	learnt := defaultRules
	learnt.compression = compression
	topics, _ := admin.DescribeTopicConfigs(ctx, topic)
	for _, topic := range topics {
		learnt.maxBatch, learnt.known = BatchLimit(topic), topic.Err == nil && len(topic.Configs) > 0
		for _, setting := range topic.Configs {
			switch number, err := strconv.ParseInt(setting.MaybeValue(), 10, 64); {
			case setting.Key == "cleanup.policy":
				learnt.compacted = strings.Contains(setting.MaybeValue(), "compact")
			case setting.Key == "compression.type" && setting.MaybeValue() != "producer":
				learnt.compression = setting.MaybeValue()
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
	if fault := rules.checkSize(message[len(dst):], c.topic.Value); fault != nil {
		return nil, fault
	}
	if rules.compacted && !hasKey(message[len(dst):]) {
		return nil, record.Faultf(record.MissingKey, "topic %s is compacted, so each message needs a key; check the output's `key`", c.topic.Value)
	}
	return message, nil
}

// checkSize measures a message as brokers do: compressed, in a batch of its own.
func (r *rules) checkSize(message []byte, topic string) *record.Fault {
	size := len(message)
	switch {
	case size <= r.room():
		return nil
	case size > LargestBatch-batchOverhead:
		return record.Faultf(record.TooLarge, "the message has %d bytes, and Weir sends up to %d", size, LargestBatch-batchOverhead)
	case !r.known && !r.mustHold:
		return nil
	}
	if compressor, _ := kgo.DefaultCompressor(codecs[r.compression]); compressor != nil {
		if compressed, _ := compressor.Compress(new(bytes.Buffer), message); compressed != nil {
			size = min(size, len(compressed))
		}
	}
	switch {
	case size <= r.room():
		return nil
	case r.known:
		return record.Faultf(record.TooLarge, "the message has %d bytes as it would be stored, and topic %s takes %d; raise its max.message.bytes", size, topic, r.room())
	}
	return record.Faultf(record.TooLarge, "the message has %d bytes as it would be stored, and Weir may not read whether topic %s takes over the usual %d; allow it DescribeConfigs",
		size, topic, r.room())
}
