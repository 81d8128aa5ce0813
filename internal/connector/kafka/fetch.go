package kafka

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// fetchOnce asks a partition's leader for committed messages. Unlike the client's own
// fetching, it says how far it got when compaction or aborted transactions have left none.
func fetchOnce(ctx context.Context, leader *kgo.Broker, p partitionID, topicID kadm.TopicID, offset int64, decompressor kgo.Decompressor) (_ []*kgo.Record, next int64, _ error) {
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.FetchOffset, wanted.PartitionMaxBytes = p.number, offset, usualFetch
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel, request.MaxBytes = 1, usualFetch
	request.Topics = []kmsg.FetchRequestTopic{{Topic: p.topic, TopicID: topicID, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
	response, err := request.RequestWith(ctx, leader)
	switch {
	case err != nil:
		return nil, 0, err
	case response.ErrorCode != 0:
		return nil, 0, kerr.ErrorForCode(response.ErrorCode)
	case len(response.Topics) == 0:
		return nil, offset, nil // the broker is throttling
	case len(response.Topics[0].Partitions) != 1:
		return nil, 0, errors.New("the broker's answer is not about the partition")
	}
	raw := &response.Topics[0].Partitions[0]
	options := kgo.ProcessFetchPartitionOpts{Offset: offset, IsolationLevel: kgo.ReadCommitted(), Topic: p.topic, Partition: p.number}
	fetched, next := kgo.ProcessFetchPartition(options, raw, decompressor, nil)
	if len(raw.RecordBatches) == 0 {
		next = raw.LastStableOffset
	}
	return fetched.Records, next, fetched.Err
}
