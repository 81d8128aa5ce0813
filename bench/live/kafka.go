//go:build linux

package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/servertest"
)

//go:embed *.java
var javaSources embed.FS

const lonePartitions = 4

type broker struct {
	*servertest.Server
	client *kgo.Client
}

func withBroker(options servertest.KafkaOptions, partitions int32, topics []string, job func(broker) error) error {
	server, err := servertest.StartKafka(options)
	if err != nil {
		return err
	}
	defer server.Close()
	for _, topic := range topics {
		if err := servertest.CreateTopic(server.Address, topic, partitions); err != nil {
			return err
		}
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(server.Address), kgo.ProducerLinger(0))
	if err != nil {
		return err
	}
	defer client.Close()
	return job(broker{server, client})
}

func (k broker) entry(topic string) string {
	return fmt.Sprintf("{kafka: {brokers: %q, topic: %s}}", k.Address, topic)
}

// produce leaves failures to be found in the output, which is checked.
func (k broker) produce(n int, timestamp int64) {
	k.client.Produce(context.Background(), &kgo.Record{Topic: "in", Key: appendUser(nil, n), Value: appendReading(nil, n, timestamp)}, nil)
}

// committed counts a topic's readable messages, and its few transaction markers.
func (k broker) committed(topic string) (n int) {
	ends, _ := kadm.NewClient(k.client).ListCommittedOffsets(context.Background(), topic)
	ends.Each(func(end kadm.ListedOffset) { n += int(max(end.Offset, 0)) })
	return n
}

// consume visits a topic's first n committed messages.
func (k broker) consume(topic string, n int, visit func(value []byte)) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(k.Address), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	for n > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("%d messages of %s are missing: %w", n, topic, err)
		}
		fetches.EachRecord(func(r *kgo.Record) { visit(r.Value) })
		n -= fetches.NumRecords()
	}
	return nil
}

type outcome struct {
	rate, peak float64
	digest     uint64
}

// follow times a contender from when a fifth of its output is committed, which leaves out starting and warming up.
func (k broker) follow(name string, c *contender, records int) (o outcome, err error) {
	defer c.stop()
	expected, atStart := records-counters, 0
	if err := c.until(func() bool { atStart = k.committed(name); return atStart > expected/5 }); err != nil {
		return o, err
	}
	if atStart > expected/2 {
		return o, errors.New("most of the output came in one commit, which leaves too little to time; raise -records")
	}
	start := time.Now()
	if err := c.until(func() bool { return k.committed(name) >= expected }); err != nil {
		return o, err
	}
	o.rate, o.peak = perSecond(expected-atStart, start), c.peakMiB()
	fmt.Printf("kafka    %-14s %9.0f records/s once warm, %9.0f with start-up, %4.0f MiB\n", name, o.rate, perSecond(records, c.started), o.peak)
	return o, k.consume(name, expected, func(value []byte) { o.digest += xxh3.Hash(value) })
}

func (b *bench) kafka() error {
	return withBroker(servertest.KafkaOptions{}, lonePartitions, []string{"in", "warm-up", "weir", "streams"}, func(k broker) error {
		for n := range b.records {
			k.produce(n, firstTimestamp+int64(n))
		}
		if err := k.client.Flush(context.Background()); err != nil {
			return err
		}
		// Whoever goes first shares the machine with the broker's JIT compiler, so the first run does not count.
		var weir outcome
		for _, name := range []string{"warm-up", "weir"} {
			c, err := b.startWeir(name, k.entry("in"), diff, k.entry(name))
			if err == nil {
				weir, err = k.follow(name, c, b.records)
			}
			if err != nil {
				return err
			}
		}
		if !b.peers {
			return nil
		}
		c, err := b.startStreams(k, "Diff")
		if err != nil {
			return err
		}
		streams, err := k.follow("streams", c, b.records)
		if err != nil {
			return err
		}
		if weir.digest != streams.digest {
			return errors.New("the outputs differ")
		}
		fmt.Printf("kafka    same output; Weir has %.2f times the rate in %.2f of the memory\n", weir.rate/streams.rate, weir.peak/streams.peak)
		return nil
	})
}

func (b *bench) startStreams(k broker, class string) (*contender, error) {
	source, libraries := filepath.Join(b.dir, class+".java"), filepath.Join(servertest.KafkaJars(), "*")
	if err := os.CopyFS(b.dir, javaSources); err != nil {
		return nil, err
	}
	if _, err := servertest.Run("", "javac", "-proc:none", "-cp", libraries, "-sourcepath", b.dir, source); err != nil {
		return nil, err
	}
	return start("java", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp", b.dir+":"+libraries, class, k.Address, "in", "streams", filepath.Join(b.dir, "streams-"+class))
}

// latency is from a producer's call to a read-committed consumer's receipt.
func (b *bench) latency() error {
	const rate, warmUp, measured = 10_000, 10, 20
	return withBroker(servertest.KafkaOptions{}, lonePartitions, []string{"in", "out"}, func(k broker) error {
		c, err := b.startWeir("latency", k.entry("in"), diff, k.entry("out"))
		if err != nil {
			return err
		}
		defer c.stop()
		start, total := time.Now(), rate*(warmUp+measured)
		go func() {
			for n := 0; n < total; time.Sleep(time.Millisecond) {
				// Each is stamped with when it was due, so that a stalled producer counts too.
				for ; n < min(total, int(time.Since(start).Seconds()*rate)); n++ {
					k.produce(n, start.UnixMilli()+int64(n*1000/rate))
				}
			}
		}()
		var delays []int64
		err = k.consume("out", total-counters, func(value []byte) {
			stamp, _, _ := record.JSON(value).Member("timestamp").Number()
			if sent, _ := stamp.Int64(); sent >= start.UnixMilli()+warmUp*1000 {
				delays = append(delays, time.Now().UnixMilli()-sent)
			}
		})
		if err != nil {
			return err
		}
		slices.Sort(delays)
		fmt.Printf("latency  Kafka to Kafka at %d records/s: median %d ms, p99 %d ms, worst %d ms\n", rate, delays[len(delays)/2], delays[len(delays)*99/100], delays[len(delays)-1])
		return nil
	})
}
