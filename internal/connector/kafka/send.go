package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/record"
)

func (p *producer) Send(_ context.Context, first uint64, messages [][]byte, refuse func(live.Refusal)) error {
	if p.config.transactions && !p.inTransaction {
		if err := p.client.BeginTransaction(); err != nil {
			return classify(err)
		}
		stopLimit := p.limitStall()
		p.inTransaction, p.checkEpoch = true, WatchEpoch(p.client)
		stopLimit()
	}
	for len(messages) > 0 {
		group := messages[:p.groupSize(messages)]
		places := make([]int, len(group))
		for i := range places {
			places[i] = i
		}
		p.delivered, p.knowsTopic = first, true
		err := p.sift(group, func(place int, fault *record.Fault) {
			refuse(p.config.refusal(first+uint64(place), group[place], fault))
		}, places)
		if err != nil {
			return p.explain(err)
		}
		first, messages = first+uint64(len(group)), messages[len(group):]
	}
	p.delivered = first
	return nil
}

// groupSize returns how many of the messages to send at once: as many as would fit in one batch, or a larger one alone.
func (p *producer) groupSize(messages [][]byte) int {
	// The client takes several times a message's size to send it.
	const mostAtOnce = 16 << 10
	// Until the client knows the topic's partitions, it queues messages for them while it sends.
	if !p.knowsTopic {
		return 1
	}
	room := p.rules.Load().room()
	for n, message := range messages {
		room -= batchedSize(message)
		if !p.config.transactions {
			room -= idSize
		}
		if room < 0 || n == mostAtOnce {
			return max(n, 1)
		}
	}
	return len(messages)
}

// Without transactions, each message has this header, which takes up to idSize bytes.
const idHeader, idSize = "weir-id", 48

// label gives a message its id, in place of any that it came with.
func (p *producer) label(message *kgo.Record, number uint64) {
	message.Headers = slices.DeleteFunc(message.Headers, func(h kgo.RecordHeader) bool { return h.Key == idHeader })
	message.Headers = append(message.Headers, kgo.RecordHeader{Key: idHeader, Value: strconv.AppendUint([]byte(p.stream+"-"), number, 10)})
}

// sift sends groups of the messages in turn. A broker refuses a whole batch for
// one bad message, which is then found by halving, within the same transaction.
func (p *producer) sift(messages [][]byte, refuse func(place int, fault *record.Fault), groups ...[]int) error {
	for _, places := range groups {
		failed, fault, err := p.flush(messages, places)
		switch {
		case err != nil || len(failed) == 0:
		case len(places) == 1:
			refuse(places[0], fault)
		default:
			err = p.sift(messages, refuse, failed[:len(failed)/2], failed[len(failed)/2:])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// flush sends some of the messages, and returns the places of those in batches that were refused.
func (p *producer) flush(messages [][]byte, places []int) (failed []int, fault *record.Fault, err error) {
	defer p.limitStall()()
	ctx, now, records := p.client.Context(), time.Now(), slices.Grow(p.records, len(places))[:len(places)]
	p.records = nil
	var failures sync.Map
	done := func(r *kgo.Record, err error) {
		if err != nil {
			failures.Store(r, err)
		}
	}
	for i, place := range places {
		readMessage(messages[place], now, &records[i])
		if !p.config.transactions {
			p.label(&records[i], p.delivered+uint64(place))
		}
		p.client.Produce(ctx, &records[i], done)
	}
	if err := p.client.Flush(ctx); err != nil {
		return nil, nil, fmt.Errorf("no answer within %s", stallLimit)
	}
	for _, failure := range failures.Range {
		if fault = p.faultOf(failure.(error)); fault == nil {
			return nil, nil, failure.(error)
		}
	}
	if p.inTransaction {
		if err := p.checkEpoch(); err != nil {
			return nil, nil, err
		}
	}
	if fault != nil {
		for i, place := range places {
			if _, ok := failures.Load(&records[i]); ok {
				failed = append(failed, place)
			}
		}
	}
	clear(records)
	p.records, p.hasMessages = records[:0], p.hasMessages || len(failed) < len(places)
	return failed, fault, nil
}

// faultOf returns nil unless err blames a message.
func (p *producer) faultOf(err error) *record.Fault {
	var reason record.Reason
	switch {
	case errors.Is(err, kerr.MessageTooLarge), errors.Is(err, kerr.RecordListTooLarge):
		reason = record.TooLarge
	// A time of sending that is refused means that a clock is wrong.
	case errors.Is(err, kerr.InvalidTimestamp) && p.config.timestamp == "record":
		reason = record.BadTime
	case errors.Is(err, kerr.InvalidRecord):
		reason = record.BadValue
	default:
		return nil
	}
	return record.Faultf(reason, "topic %s refused the message: %v", p.config.topic.Value, err)
}
