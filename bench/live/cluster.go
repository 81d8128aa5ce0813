//go:build linux

package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/servertest"
)

//go:embed chain.yaml
var chainPipeline []byte

const clusterPartitions = 12

// scatter writes a reading each millisecond, every hundredth a repeat, to partitions that have nothing to do with their keys.
func (k broker) scatter(records int) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(k.Address), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(256<<10))
	if err != nil {
		return err
	}
	defer client.Close()
	random := rand.New(rand.NewPCG(1, 2))
	for i := range records {
		n, stamp := i, firstTimestamp+int64(i)
		if i%100 == 99 {
			n -= 50
		}
		reading := appendReading(nil, n, stamp)
		reading = fmt.Appendf(reading[:len(reading)-1], `,"region":"region_%d","id":"%016x"}`, n%users%50, xxh3.HashString(strconv.Itoa(n)))
		client.Produce(context.Background(), &kgo.Record{Topic: "in", Partition: random.Int32N(clusterPartitions), Value: reading, Timestamp: time.UnixMilli(stamp)}, nil)
	}
	return client.Flush(context.Background())
}

// A rig is a broker whose topic `in` has been filled, and a pipeline that reads it.
type rig struct {
	*bench
	broker
	pipeline string
	records  int
}

func (b *bench) withRig(pipeline []byte, records int, job func(rig) error) error {
	// The readings are stamped long ago, and must outlast the run.
	return withBroker(servertest.KafkaOptions{Settings: "log.retention.ms=-1"}, clusterPartitions, []string{"in"}, func(k broker) error {
		r := rig{b, k, filepath.Join(b.dir, "cluster.yaml"), records}
		if err := errors.Join(os.WriteFile(r.pipeline, pipeline, 0o666), k.scatter(records)); err != nil {
			return err
		}
		return job(r)
	})
}

// A memberLog is what some members have said.
type memberLog struct{ *os.File }

const takingPartitions = "taking partitions"

func (r rig) newLog(name string) (memberLog, error) {
	file, err := os.Create(filepath.Join(r.dir, name+".log"))
	return memberLog{file}, err
}

func (l memberLog) count(message string) int {
	text, _ := os.ReadFile(l.Name())
	return strings.Count(string(text), message)
}

// weirCommand runs the pipeline with a state folder, writing to the topic out.
func (r rig) weirCommand(out, state string, flags ...string) []string {
	return append([]string{"env", "BROKERS=" + r.Address, "OUT=" + out, r.weir, "run", r.pipeline, "--quiet", "--state", filepath.Join(r.dir, state), "--cpu-profile", r.profile}, flags...)
}

// alone runs the pipeline in one process, and returns its rows' count and digest.
func (r rig) alone() (rows int, digest uint64, err error) {
	summary := filepath.Join(r.dir, "summary.json")
	if err := servertest.CreateTopic(r.Address, "alone", clusterPartitions); err != nil {
		return 0, 0, err
	}
	c, err := start(r.weirCommand("alone", "alone", "--once", "--summary", summary)...)
	if err != nil {
		return 0, 0, err
	}
	<-c.exited
	if !c.ProcessState.Success() {
		return 0, 0, errors.New("the lone process failed")
	}
	cpu := c.ProcessState.UserTime() + c.ProcessState.SystemTime()
	fmt.Printf("cluster  %-14s %9.0f records/s with start-up, %5.2f µs of CPU each\n", "no cluster", perSecond(r.records, c.started), cpu.Seconds()*1e6/float64(r.records))
	text, err := os.ReadFile(summary)
	if err != nil {
		return 0, 0, err
	}
	rows, _ = strconv.Atoi(record.JSON(bytes.TrimSpace(text)).Member("written").String())
	err = r.consume("alone", rows, func(value []byte) { digest += xxh3.Hash(value) })
	return rows, digest, err
}

// race times contenders from when they have begun, which leaves out starting, until finish returns.
func (r rig) race(name string, contenders []*contender, begun func() bool, finish func() error) (rate float64, err error) {
	defer func() {
		for _, c := range contenders {
			c.stop()
		}
	}()
	if err := contenders[0].until(begun); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := finish(); err != nil {
		return 0, err
	}
	rate = perSecond(r.records, start)
	var peak, cpu float64
	for _, c := range contenders {
		peak += c.peakMiB()
		c.stop()
		cpu += (c.ProcessState.UserTime() + c.ProcessState.SystemTime()).Seconds()
	}
	fmt.Printf("cluster  %-14s %9.0f records/s, %5.2f µs of CPU each, %4.0f MiB\n", name, rate, cpu*1e6/float64(r.records), peak)
	return rate, nil
}

func (r rig) members(name string, count, rows int, want uint64) (rate float64, err error) {
	if err := servertest.CreateTopic(r.Address, name, clusterPartitions); err != nil {
		return 0, err
	}
	log, err := r.newLog(name)
	if err != nil {
		return 0, err
	}
	defer log.Close()
	var members []*contender
	for i := range count {
		c, err := startLogging(log.File, r.weirCommand(name, name+strconv.Itoa(i), "--cluster", name)...)
		if err != nil {
			return 0, err
		}
		members = append(members, c)
	}
	var digest uint64
	// No record is read before this, whereas many are before a commit shows.
	begun := func() bool { return log.count(takingPartitions) > 0 }
	rate, err = r.race(name, members, begun, func() error {
		return r.consume(name, rows, func(value []byte) { digest += xxh3.Hash(value) })
	})
	if err == nil && digest != want {
		err = errors.New("the rows are not those of one process")
	}
	return rate, err
}

// streams has finished when its group has committed the end of every topic that it reads, but for a transaction's marker.
func (r rig) streams() (rate float64, err error) {
	if err := servertest.CreateTopic(r.Address, "streams", clusterPartitions); err != nil {
		return 0, err
	}
	c, err := r.startStreams(r.broker, "Chain")
	if err != nil {
		return 0, err
	}
	// What it does before its first commit is not timed, which is in its favour.
	begun := func() bool { return r.committed("streams-dedup-repartition") > 0 }
	return r.race("Kafka Streams", []*contender{c}, begun, func() error {
		return c.until(func() bool {
			time.Sleep(200 * time.Millisecond)
			lags, err := kadm.NewClient(r.client).Lag(context.Background(), "streams")
			const topics, markers = 5, 10
			lag := lags["streams"].Lag
			return err == nil && len(lag) == topics && lag.Total() <= topics*clusterPartitions*markers
		})
	})
}

func (b *bench) cluster() error {
	return b.withRig(chainPipeline, b.records, func(r rig) error {
		rows, digest, err := r.alone()
		if err != nil {
			return err
		}
		// The first run shares the machine with the broker's JIT compiler, so it does not count.
		rates := map[string]float64{}
		for i, name := range []string{"warm-up", "1-member", "2-members", "3-members"} {
			if i > b.members {
				break
			}
			if rates[name], err = r.members(name, max(i, 1), rows, digest); err != nil {
				return err
			}
		}
		if !b.peers {
			return nil
		}
		streams, err := r.streams()
		if err == nil {
			fmt.Printf("cluster  one member has %.2f times the rate of Kafka Streams\n", rates["1-member"]/streams)
		}
		return err
	})
}

// restore times a member with no cache, from being given its partitions to having every key of a diff.
func (b *bench) restore() error {
	pipeline := regexp.MustCompile(`(?s)steps:.*outputs:`).ReplaceAll(chainPipeline, []byte("steps: [{diff: {key: id, counters: value, first: keep}}]\noutputs:"))
	return b.withRig(pipeline, b.records, func(r rig) error {
		rows, digest, err := r.alone()
		if err == nil {
			_, err = r.members("filling", 1, rows, digest)
		}
		if err != nil {
			return err
		}
		log, err := r.newLog("restore")
		if err != nil {
			return err
		}
		defer log.Close()
		c, err := startLogging(log.File, r.weirCommand("filling", "empty", "--cluster", "filling")...)
		if err != nil {
			return err
		}
		defer c.stop()
		logged := func(message string, times int) error {
			return c.until(func() bool { return log.count(message) >= times })
		}
		if err := logged(takingPartitions, 1); err != nil {
			return err
		}
		start, keys := time.Now(), r.records-r.records/100
		if err = logged("msg=restored", clusterPartitions); err == nil {
			fmt.Printf("restore  %d keys in %.1f s: %.0f keys/s, %.0f MiB\n", keys, time.Since(start).Seconds(), perSecond(keys, start), c.peakMiB())
		}
		return err
	})
}
