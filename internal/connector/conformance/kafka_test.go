//go:build linux

package conformance

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weir-stream/weir/internal/weirtest/must"
)

// example returns a pipeline from examples/, pointed at a test's server.
func example(t *testing.T, name string, oldAndNew ...string) string {
	return strings.NewReplacer(oldAndNew...).Replace(string(must.Get(os.ReadFile("../../../examples/" + name + "/pipeline.yaml"))(t)))
}

func TestKafkaDiffFromTopicToTopic(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	in, out := k.topic(1), k.topic(1)
	w := newWeir(t, "%s", example(t, "kafka-diff", "localhost:9092", k.address, "topic: readings", "topic: "+in, "topic: usage", "topic: "+out))
	reading := func(at int, user, sensor string, value int) string {
		return fmt.Sprintf(`{"timestamp":%d,"user_id":%q,"sensor_id":%q,"value":%d}`, at, user, sensor, value)
	}
	must.Succeed(t, k.produce(in, 0, reading(1000, "A", "s1", 10000), reading(1555, "A", "s1", 22000), reading(1666, "A", "s2", 22000)))
	w.once()
	must.Succeed(t, k.produce(in, 0, reading(1777, "A", "s2", 25000), reading(1666, "B", "s2", 30000), reading(1777, "B", "s2", 40000)))
	w.once()
	wantLines(t, k.values(out),
		`{"timestamp":1555,"user_id":"A","sensor_id":"s1","value":12000,"last_timestamp":1000}`,
		`{"timestamp":1777,"user_id":"A","sensor_id":"s2","value":3000,"last_timestamp":1666}`,
		`{"timestamp":1777,"user_id":"B","sensor_id":"s2","value":10000,"last_timestamp":1666}`)
}

func TestKafkaKeepsKeysAndHeaders(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	in, out := k.topic(1), k.topic(7)
	headers := []kgo.RecordHeader{{Key: "trace", Value: []byte("a\"b")}, {Key: "raw", Value: []byte{0xff}}, {Key: "none"}}
	must.Succeed(t, k.client(kgo.DefaultProduceTopic(in)).ProduceSync(t.Context(),
		&kgo.Record{Key: []byte{0, 0xfe}, Value: []byte(`{"n":0}`), Headers: headers, Timestamp: time.UnixMilli(1700000000123)},
		&kgo.Record{Key: []byte("gone")},
		&kgo.Record{Key: []byte("foobar"), Value: []byte(`{"n":1}`)},
	).FirstErr())
	w := newWeir(t, "inputs: [%s]\noutputs: [%s, {file: out.jsonl, envelope: true}]", k.entry(in, "group: lag"), k.entry(out, ""))
	w.start()
	admin := kadm.NewClient(k.client())
	w.until("the group has the position", func() bool {
		offsets, _ := admin.FetchOffsets(t.Context(), "lag")
		return offsets[in][0].At == 3
	})
	w.stop("1 tombstone")

	want := fmt.Sprintf(`{"key":{"base64":"AP4="},"meta":{"topic":%q,"partition":0,"offset":0,"timestamp":1700000000123,`+
		`"headers":{"trace":"a\"b","raw":{"base64":"/w=="},"none":null}},"payload":{"n":0}}`, in)
	wantLines(t, w.read("out.jsonl")[:1], want)
	written := map[string]*kgo.Record{}
	for _, r := range k.fetch(out) {
		written[string(r.Key)] = r
	}
	if r := written["\x00\xfe"]; r == nil || fmt.Sprintf("%#v", r.Headers) != fmt.Sprintf("%#v", headers) {
		t.Errorf("the binary key and its headers came out as %+v", r)
	}
	// Kafka's own tests give murmur2("foobar") as -790332482.
	if r, want := written["foobar"], int32(-790332482&0x7fffffff)%7; r == nil || r.Partition != want {
		t.Errorf("foobar came out as %+v, want partition %d", r, want)
	}
}

func TestKafkaReadsOnlyWhatIsCommitted(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	topic := k.topic(1)
	producer := k.client(kgo.TransactionalID(topic), kgo.DefaultProduceTopic(topic))
	for n, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		must.Succeed(t, producer.BeginTransaction())
		must.Succeed(t, producer.ProduceSync(t.Context(), kgo.StringRecord(fmt.Sprintf(`{"n":%d}`, n))).FirstErr())
		must.Succeed(t, producer.EndTransaction(t.Context(), end))
	}
	w := newWeir(t, "inputs: [%s]\noutputs: [{file: out.jsonl}]", k.entry(topic, ""))
	w.once()
	wantLines(t, w.read("out.jsonl"), `{"n":1}`)
}

func TestKafkaCatchesUpWithACompactedTopic(t *testing.T) {
	t.Parallel()
	cluster := must.Get(kfake.NewCluster(kfake.NumBrokers(1)))(t)
	defer cluster.Close()
	must.Succeed(t, cluster.CreateTopic("compacted", 1, nil))
	k := &kafka{t: t, address: cluster.ListenAddrs()[0]}
	must.Succeed(t, k.client().ProduceSync(t.Context(), &kgo.Record{Topic: "compacted", Key: []byte("k"), Value: []byte(`{"n":0}`)}).FirstErr())
	// The broker claims more offsets than it has messages, as it does once compaction has taken the last ones.
	cluster.ControlKey(int16(kmsg.ListOffsets), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		list := request.(*kmsg.ListOffsetsRequest)
		response := list.ResponseKind().(*kmsg.ListOffsetsResponse)
		response.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: "compacted", Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Offset: 5}}}}
		return response, nil, list.Topics[0].Partitions[0].Timestamp == -1
	})
	cluster.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		fetch := request.(*kmsg.FetchRequest)
		if fetch.MaxWaitMillis > 0 {
			return nil, nil, false
		}
		response := fetch.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{Partitions: []kmsg.FetchResponseTopicPartition{{HighWatermark: 5, LastStableOffset: 5}}}}
		return response, nil, true
	})
	w := newWeir(t, "inputs: [%s]\noutputs: [{file: out.jsonl}]", k.entry("compacted", ""))
	w.once()
	wantLines(t, w.read("out.jsonl"), `{"n":0}`)
}

func TestKafkaMergesPartitionsByTime(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	topic := k.topic(3)
	// The first partition is far longer than what is fetched ahead, and the last is empty.
	const long, filler = 9000, 1000
	var first []string
	for n := range long {
		first = append(first, fmt.Sprintf(`{"t":%d,"filler":%q}`, 2*n, strings.Repeat("x", filler)))
	}
	must.Succeed(t, k.produce(topic, 0, first...))
	must.Succeed(t, k.produce(topic, 1, `{"t":1}`, `{"t":5001}`, `{"t":17001}`))
	w := newWeir(t, `
time: {field: t, unit: s, lateness: 0s, max_jump: 1d, idle: 10ms}
inputs: [%s]
steps: [{window: {tumbling: 17999s, measures: {n: count}}}]
outputs: [{file: out.jsonl}]`, k.entry(topic, ""))
	w.start()
	w.untilLines("out.jsonl", 1)
	wantLines(t, w.read("out.jsonl"), `{"window_start":0,"window_end":17999,"n":9003}`)
}

func TestKafkaFindsNewPartitions(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	topic := k.topic(1)
	must.Succeed(t, k.produce(topic, 0, `{"n":"before the start"}`))
	w := newWeir(t, "inputs: [%s]\noutputs: [{file: out.jsonl}]", k.entry(topic, "start: latest"))
	w.once()
	must.Succeed(t, k.produce(topic, 0, `{"n":0}`))
	w.start()
	w.untilLines("out.jsonl", 1)
	admin := kadm.NewClient(k.client())
	must.Succeed(t, must.Get(admin.UpdatePartitions(t.Context(), 2, topic))(t).Error())
	w.until("the partition exists", func() bool {
		ends, err := admin.ListEndOffsets(t.Context(), topic)
		return err == nil && ends.Error() == nil && len(ends[topic]) == 2
	})
	must.Succeed(t, k.produce(topic, 1, `{"n":1}`))
	w.untilLines("out.jsonl", 2)
	w.stop()
	w.once()
	wantLines(t, w.read("out.jsonl"), `{"n":0}`, `{"n":1}`)
}

func TestKafkaStopsWhenItsOffsetIsGone(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	topic := k.topic(1)
	const pipeline = "inputs: [%s]\noutputs: [{file: out.jsonl}]"
	w := newWeir(t, pipeline, k.entry(topic, ""))
	must.Succeed(t, k.produce(topic, 0, `{"n":0}`))
	w.once()
	must.Succeed(t, k.produce(topic, 0, `{"n":1}`, `{"n":2}`))
	var gone kadm.Offsets
	gone.AddOffset(topic, 0, 2, -1)
	must.Succeed(t, must.Get(kadm.NewClient(k.client()).DeleteRecords(t.Context(), gone))(t).Error())
	w.start()
	w.end(1, "was to be read from offset 1, but now runs from 2 to 3", "lost: skip")

	w.write("pipeline.yaml", fmt.Sprintf(pipeline, k.entry(topic, "lost: skip")))
	w.once("went on from 2")
	wantLines(t, w.read("out.jsonl"), `{"n":0}`, `{"n":2}`)

	w.write("pipeline.yaml", fmt.Sprintf(pipeline, k.entry("misspelt", "")))
	w.start()
	w.end(1, "there is no topic misspelt")
}

func TestKafkaNoticesRestoredState(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	in, out := k.topic(1), k.topic(1)
	w := newWeir(t, "inputs: [%s]\noutputs: [%s]", k.entry(in, ""), k.entry(out, ""))
	w.once()
	must.Succeed(t, os.CopyFS(w.dir+"/copy", os.DirFS(w.dir+"/pipeline.state")))
	must.Succeed(t, k.produce(in, 0, `{"n":0}`))
	w.once()
	w.start("--state", "copy")
	w.end(1, "restored from a copy", "delete the consumer group weir-")
	wantLines(t, k.values(out), `{"n":0}`)
}
