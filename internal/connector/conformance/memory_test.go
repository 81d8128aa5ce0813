//go:build linux

package conformance

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/weirtest/must"
)

// peakMemory returns the most that the process has taken, in MB.
func (w *weir) peakMemory() (megabytes int) {
	_, peak, _ := strings.Cut(string(must.Get(os.ReadFile(fmt.Sprintf("/proc/%d/status", w.process.Process.Pid)))(w.t)), "VmHWM:")
	must.Get(fmt.Sscan(peak, &megabytes))(w.t)
	return megabytes * 1024 / 1e6
}

func (w *weir) staysWithinItsMemory() {
	w.t.Helper()
	const most = 360
	if peak := w.peakMemory(); peak > most {
		w.t.Errorf("with --memory 256MB it took %d MB", peak)
	} else {
		w.t.Logf("it took %d MB", peak)
	}
}

func skipUnlessMemoryIsReal(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector multiplies memory")
	}
}

func TestKafkaBoundsWhatCompressedBatchesTake(t *testing.T) {
	t.Parallel()
	skipUnlessMemoryIsReal(t)
	k := newKafka(t)
	const partitions, batches, each = 4, 100, 64
	topic := k.topic(partitions)
	client := k.client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(100<<20), kgo.ManualFlushing())
	send := func(partition int32, count int) {
		value := []byte(`{"a":1}` + strings.Repeat(" ", 100_000))
		for range count {
			client.Produce(t.Context(), &kgo.Record{Topic: topic, Partition: partition, Value: value}, func(_ *kgo.Record, err error) {
				if err != nil {
					t.Error(err)
				}
			})
		}
		must.Succeed(t, client.Flush(t.Context()))
	}
	for n := range int32(batches) {
		send(n%partitions, each)
	}
	w := newWeir(t, "inputs: [%s]\noutputs: [{file: out.jsonl}]", k.entry(topic, ""))
	w.start("--memory", "256MB")
	w.untilLines("out.jsonl", batches*each)
	w.staysWithinItsMemory()

	send(0, 900)
	w.end(1, "raise --memory")
	w.start("--once", "--memory", "1GB")
	w.end(0)
	if got := len(w.read("out.jsonl")); got != batches*each+900 {
		t.Errorf("it wrote %d records", got)
	}
}

// crowd returns a message of many short records, as lines or as a list.
func crowd(count int, asList bool) string {
	if asList {
		return "[" + strings.Repeat(`{"a":1},`, count-1) + `{"a":1}]`
	}
	return strings.Repeat(`{"a":1}`+"\n", count)
}

func (w *weir) untilSize(name string, size int64) {
	w.t.Helper()
	w.until(fmt.Sprintf("%s has %d bytes", name, size), func() bool {
		info, err := os.Stat(w.dir + "/" + name)
		return err == nil && info.Size() >= size
	})
}

func TestLongMessagesTakeLittleMemory(t *testing.T) {
	t.Parallel()
	skipUnlessMemoryIsReal(t)
	const messages, each = 4, 999_000
	for name, open := range map[string]func(*testing.T) (entry string, send func(message string)){
		"http": func(t *testing.T) (string, func(string)) {
			from := newSender(t)
			from.timeout = must.Patience
			return from.entry(), func(message string) {
				var packed bytes.Buffer
				packer := gzip.NewWriter(&packed)
				_, _ = io.WriteString(packer, message)
				_ = packer.Close()
				for from.status(packed.String(), "Content-Encoding", "gzip") != http.StatusOK && t.Context().Err() == nil {
					time.Sleep(50 * time.Millisecond)
				}
			}
		},
		"kafka": func(t *testing.T) (string, func(string)) {
			k := newKafka(t)
			topic := k.topic(messages)
			client := k.client(kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(20<<20), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
			return k.entry(topic, ""), func(message string) {
				if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte(message)}).FirstErr(); err != nil {
					t.Error(err)
				}
			}
		},
		"mqtt": func(t *testing.T) (string, func(string)) {
			m, topic := newMosquitto(t), newName()
			return m.entry(topic, ""), func(message string) { m.publishOne(topic, message) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			entry, send := open(t)
			w := newWeir(t, "inputs: [%s]\noutputs: [{file: out.jsonl}]", entry)
			w.once()
			w.start("--memory", "256MB")
			var senders sync.WaitGroup
			for n := range messages {
				senders.Go(func() { send(crowd(each, n%2 == 0)) })
			}
			w.untilSize("out.jsonl", int64(messages*len(crowd(each, false))))
			senders.Wait()
			w.staysWithinItsMemory()
			w.stop("read 3,996,000")
		})
	}
}

// The output holds the run up part way through the message, where it is stopped.
func TestARunGoesOnFromTheMiddleOfALongMessage(t *testing.T) {
	t.Parallel()
	skipUnlessMemoryIsReal(t)
	const total = 400_000
	records := make([]string, total)
	for n := range records {
		records[n] = fmt.Sprintf(`{"n":%d}`, n)
	}
	message := "[" + strings.Join(records, ",") + "]"
	run := func(t *testing.T, entry string, send func() int) {
		const pipeline = "inputs: [%s]\nsteps: [{set: {filler: '\"%s\"'}}]\noutputs: [{file: {path: out.csv, columns: [n]}}, {http: {url: %q}}]"
		var open sync.WaitGroup
		open.Add(1)
		slow := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			open.Wait()
		}))
		defer slow.Close()
		release := sync.OnceFunc(open.Done)
		defer release()
		w := newWeir(t, pipeline, entry, strings.Repeat("x", 150), slow.URL)
		w.start()
		answered := make(chan int, 1)
		go func() { answered <- send() }()
		w.untilLines("out.csv", 2)
		w.stop()
		if status, part := <-answered, len(w.read("out.csv")); status == http.StatusOK || part > total {
			t.Fatalf("it was not stopped part way: it answered %d, with %d rows", status, part)
		}
		release()
		w.start()
		send()
		w.untilLines("out.csv", total+1)
		w.stop()
		for n, row := range w.read("out.csv")[1:] {
			if row != fmt.Sprint(n) {
				t.Fatalf("row %d is %s", n, row)
			}
		}
	}
	t.Run("http", func(t *testing.T) {
		from := newSender(t)
		from.timeout = must.Patience
		run(t, from.entry(), func() int {
			must.Eventually(t, "it listens", func() bool { return from.status("") == http.StatusOK })
			return from.status(message, "Idempotency-Key", "k")
		})
	})
	t.Run("kafka", func(t *testing.T) {
		k := newKafka(t)
		topic := k.topic(1)
		k.configure(topic, "max.message.bytes", "20000000")
		must.Succeed(t, k.client(kgo.ProducerBatchMaxBytes(20<<20)).ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte(message)}).FirstErr())
		run(t, k.entry(topic, ""), func() int { return 0 })
	})
}
