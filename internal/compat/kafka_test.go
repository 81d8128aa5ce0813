//go:build linux

package compat_test

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/weirtest/must"
)

// startKafka starts kfake at $KAFKA. Its data is in the folder kafka, so a fixture keeps the topics, their ids and the groups.
func startKafka(ts *testscript.TestScript) (stop func()) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DataDir(ts.MkAbs("kafka")))
	ts.Check(err)
	ts.Setenv("KAFKA", cluster.ListenAddrs()[0])
	return cluster.Close
}

// kafka is a client of $KAFKA:
//
//	kafka create TOPIC PARTITIONS [SETTING=VALUE...]
//	kafka produce TOPIC PARTITION FILE    a message for each line
//	kafka consume TOPIC COUNT             waits for that many committed messages, and prints all that there are
func kafka(ts *testscript.TestScript, _ bool, args []string) {
	ctx, cancel := context.WithTimeout(context.Background(), must.Patience)
	defer cancel()
	client, err := kgo.NewClient(kgo.SeedBrokers(ts.Getenv("KAFKA")), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(50*time.Millisecond))
	ts.Check(err)
	defer client.Close()
	topic := args[1]
	number, err := strconv.Atoi(args[2])
	ts.Check(err)
	switch args[0] {
	case "create":
		settings := map[string]*string{}
		for _, setting := range args[3:] {
			name, value, _ := strings.Cut(setting, "=")
			settings[name] = &value
		}
		_, err = kadm.NewClient(client).CreateTopic(ctx, int32(number), 1, settings, topic)
		ts.Check(err)
	case "produce":
		for line := range strings.Lines(ts.ReadFile(args[3])) {
			ts.Check(client.ProduceSync(ctx, &kgo.Record{Topic: topic, Partition: int32(number), Value: []byte(line)}).FirstErr())
		}
	case "consume":
		values, err := consume(ctx, client, topic, number)
		fmt.Fprintln(ts.Stdout(), strings.Join(values, "\n"))
		ts.Check(err)
	default:
		ts.Fatalf("kafka cannot %s", args[0])
	}
}

// consume reads at least count messages, and then on to the topic's end, so that a surplus shows.
func consume(ctx context.Context, client *kgo.Client, topic string, count int) (values []string, _ error) {
	client.AddConsumeTopics(topic)
	next := map[int32]int64{}
	for {
		ends, err := kadm.NewClient(client).ListCommittedOffsets(ctx, topic)
		if err := cmp.Or(err, ends.Error()); err != nil {
			return values, err
		}
		done := len(values) >= count
		ends.Each(func(end kadm.ListedOffset) { done = done && next[end.Partition] >= end.Offset })
		if done {
			return values, nil
		}
		fetches := client.PollFetches(ctx)
		for _, message := range fetches.Records() {
			next[message.Partition] = message.Offset + 1
			if !message.Attrs.IsControl() {
				values = append(values, string(message.Value))
			}
		}
		if err := fetches.Err(); err != nil {
			return values, err
		}
	}
}
