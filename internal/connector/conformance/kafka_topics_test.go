//go:build linux

package conformance

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/servertest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

func TestKafkaFollowsAPattern(t *testing.T) {
	t.Parallel()
	k, stem := newKafka(t), newName()
	add := func(suffix string) {
		must.Succeed(t, servertest.CreateTopic(k.address, stem+suffix, 1))
		must.Succeed(t, k.produce(stem+suffix, 0, `{"from":"`+suffix+`"}`))
	}
	w := newWeir(t, "inputs: [%s]\noutputs: [{file: out.jsonl}]", k.entry(fmt.Sprintf(`["%s.*", "^%[1]s-[0-9]+$"]`, stem), "start: latest"))
	w.start()
	w.end(1, "no topic that Weir may see matches")

	add(".before")
	w.once()
	add(".stopped")
	add("-other")
	w.start()
	w.untilLines("out.jsonl", 1)
	must.Get(kadm.NewClient(k.client()).DeleteTopic(t.Context(), stem+".stopped"))(t)
	add("-7")
	w.untilLines("out.jsonl", 2)
	must.Succeed(t, k.produce(stem+".before", 0, `{"from":"after"}`))
	w.untilLines("out.jsonl", 3)
	w.stop()
	w.once()
	wantLines(t, w.read("out.jsonl"), `{"from":".stopped"}`, `{"from":"-7"}`, `{"from":"after"}`)
}

func TestKafkaStartsAtATime(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	topic, client := k.topic(2), k.client(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	noon := time.Now().Add(-48 * time.Hour).Truncate(time.Hour).UTC()
	for n, partition := range []int32{1, 0, 0, 0} {
		message := &kgo.Record{Topic: topic, Partition: partition, Timestamp: noon.Add(time.Duration(n-2) * time.Millisecond), Value: fmt.Appendf(nil, `{"t":%d}`, n)}
		must.Succeed(t, client.ProduceSync(t.Context(), message).FirstErr())
	}
	w := newWeir(t, "time: {field: t, unit: s, zone: '+02:00'}\ninputs: [%s]\noutputs: [{file: out.jsonl}]", k.entry(topic, "start: "+noon.Add(2*time.Hour).Format(time.DateTime)))
	w.once()
	must.Succeed(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Partition: 1, Timestamp: noon.Add(-time.Hour), Value: []byte(`{"t":4}`)}).FirstErr())
	w.once()
	wantLines(t, w.read("out.jsonl"), `{"t":2}`, `{"t":3}`, `{"t":4}`)
}

func TestKafkaPassesTombstonesOn(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	in, copied, chosen := k.topic(1), k.topic(1), k.topic(1)
	must.Succeed(t, k.client(kgo.DefaultProduceTopic(in)).ProduceSync(t.Context(),
		&kgo.Record{Key: []byte("a"), Value: []byte(`{"gone":true}`)}, &kgo.Record{Key: []byte("b")}, &kgo.Record{Value: []byte(`{"gone":true}`)}).FirstErr())
	w := newWeir(t, "inputs: [%s]\noutputs: [%s, %s]\nrejects: {file: rejects.jsonl}",
		k.entry(in, "tombstones: keep"), k.entry(copied, "timestamp: record"), k.entry(chosen, "tombstone: gone"))
	w.once()
	for topic, want := range map[string][]string{copied: {`a {"gone":true}`, "b none", ` {"gone":true}`}, chosen: {"a none", "b {}"}} {
		var got []string
		for _, r := range k.fetch(topic) {
			if r.Value == nil {
				r.Value = []byte("none")
			}
			got = append(got, fmt.Sprintf("%s %s", r.Key, r.Value))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	wantRejects(t, w, "missing_key", `{"gone":true}`)
}
