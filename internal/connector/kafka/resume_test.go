package kafka_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest"
)

// A stopper ends a run once so many records have passed.
type stopper struct {
	left int
	stop func()
}

func (*stopper) Wanted() bool { return true }

func (s *stopper) Take(records []*record.Record) {
	s.left -= len(records)
	if s.left <= 0 {
		s.stop()
	}
}

func TestARunGoesOnFromTheMiddleOfAMergeAndOfAMessage(t *testing.T) {
	const partitions, each, messages = 3, 4, 200
	fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitions, "t"))
	if err != nil {
		t.Fatal(err)
	}
	defer fake.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(fake.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	// Record n is in partition n mod 3, so the merge takes a message's records one at a time.
	var want strings.Builder
	sent := make([]*kgo.Record, partitions*messages)
	for n := range partitions * each * messages {
		line, i := fmt.Sprintf("{\"at\":%d}\n", 1_700_000_000+n), n/(partitions*each)*partitions+n%partitions
		want.WriteString(line)
		if sent[i] == nil {
			sent[i] = &kgo.Record{Topic: "t", Partition: int32(n % partitions)}
		}
		sent[i].Value = append(sent[i].Value, line...)
	}
	if err := client.ProduceSync(context.Background(), sent...).FirstErr(); err != nil {
		t.Fatal(err)
	}

	project := weirtest.NewProject(t, weirtest.Job{Pipeline: fmt.Sprintf(
		"time: {field: at, unit: s}\ninputs: [{kafka: {brokers: %q, topic: t}}]\noutputs: [{file: out/main.jsonl}]", fake.ListenAddrs()[0])})
	var result weirtest.Result
	for _, after := range []int{1, 7, 100, 30, 500, 1, 1 << 30, 1 << 30} {
		ctx, stop := context.WithCancel(context.Background())
		result = project.Run(ctx, engine.Options{
			StateDir: project.Path("state"), Once: true, Workers: 1, ChunkSize: 2000, CommitEvery: 2, Taps: map[string]engine.Tap{"kafka": &stopper{after, stop}},
		})
		stop()
		if result.Err != nil {
			t.Fatal(result.Err)
		}
	}
	if result.Main() != want.String() {
		t.Errorf("got %d lines, want %d in order", strings.Count(result.Main(), "\n"), partitions*each*messages)
	}
}
