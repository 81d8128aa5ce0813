//go:build linux

package conformance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weir-stream/weir/internal/weirtest/must"
)

func (k *kafka) configure(topic, name, value string) {
	admin := kadm.NewClient(k.client())
	must.Get(admin.AlterTopicConfigs(k.t.Context(), []kadm.AlterConfig{{Name: name, Value: &value}}, topic))(k.t)
	must.Eventually(k.t, "the topic has changed", func() bool {
		for _, setting := range must.Get(admin.DescribeTopicConfigs(k.t.Context(), topic))(k.t)[0].Configs {
			if setting.Key == name {
				return setting.MaybeValue() == value
			}
		}
		return false
	})
}

func TestKafkaRejectsKeylessRecordsForACompactedTopic(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	topic := k.topic(1)
	k.configure(topic, "cleanup.policy", "compact")
	w := newWeir(t, "inputs: [{file: in.jsonl}]\noutputs: [%s]\nrejects: {file: rejects.jsonl}", k.entry(topic, "key: k"))
	w.write("in.jsonl", `{"k":"a"}`+"\n"+`{"n":1}`+"\n"+`{"k":"b"}`+"\n")
	w.start("--state", "state")
	w.end(0, "missing_key")
	wantLines(t, k.values(topic), `{"k":"a"}`, `{"k":"b"}`)
}

// Nothing warns Weir of these refusals: the broker judges timestamps by its own clock.
func TestKafkaRefusalsLetTheRestThrough(t *testing.T) {
	t.Parallel()
	needRealServers(t)
	k := newKafka(t)
	for name, job := range map[string]struct {
		records, every int
		flags          []string
	}{
		"one-shot": {30_000, 7001, nil},
		"durable":  {30_000, 7001, []string{"--state", "state"}},
		"all":      {5, 1, []string{"--state", "state"}},
	} {
		t.Run(name, func(t *testing.T) {
			topic := k.topic(1)
			k.configure(topic, "message.timestamp.before.max.ms", "3600000")
			var input, taken, refused []string
			for n := range job.records {
				list, at := &taken, time.Now().Unix()
				if n%job.every == 0 {
					list, at = &refused, 1000
				}
				line := fmt.Sprintf(`{"t":%d,"n":%d,"filler":%q}`, at, n, strings.Repeat("x", 200))
				input, *list = append(input, line), append(*list, line)
			}
			w := newWeir(t, "time: {field: t, unit: s}\ninputs: [{file: in.jsonl}]\noutputs: [%s]\nrejects: {file: rejects.jsonl}", k.entry(topic, "timestamp: record, key: n"))
			w.write("in.jsonl", strings.Join(input, "\n")+"\n")
			w.start(job.flags...)
			w.end(0, fmt.Sprintf("rejected %d in", len(refused)))
			if job.flags != nil {
				w.start(job.flags...)
				w.end(0, "read 0, wrote 0, rejected 0")
			}
			wantLines(t, k.values(topic), taken...)
			wantRejects(t, w, "bad_time", refused...)
		})
	}
}

func TestKafkaNoticesLostOutput(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	in, out := k.topic(1), k.topic(1)
	const pipeline = "inputs: [%s]\noutputs: [%s]"
	w := newWeir(t, pipeline, k.entry(in, ""), k.entry(out, "transaction_prefix: "+out+"-"))
	must.Succeed(t, k.produce(in, 0, `{"n":0}`, `{"n":1}`, `{"n":2}`))
	w.once()
	k.settle(out)
	admin, group := kadm.NewClient(k.client()), ""
	for _, name := range must.Get(admin.ListGroups(t.Context()))(t).Groups() {
		if strings.HasPrefix(name, out+"-") {
			group = name
		}
	}

	var restored kadm.Offsets
	restored.AddOffset(out, 0, 1, -1)
	must.Succeed(t, admin.CommitAllOffsets(t.Context(), group, restored))
	must.Succeed(t, k.produce(in, 0, `{"n":3}`))
	w.start("--once")
	w.end(1, "had committed 3 records from this state folder, and now has only 1", "lost: skip")
	w.write("pipeline.yaml", fmt.Sprintf(pipeline, k.entry(in, ""), k.entry(out, "lost: skip, transaction_prefix: "+out+"-")))
	w.once("went on without the rest")
	wantLines(t, k.values(out), `{"n":0}`, `{"n":1}`, `{"n":2}`, `{"n":3}`)

	// A group that has expired is no loss, unless the topic is too short as well.
	w.write("pipeline.yaml", fmt.Sprintf(pipeline, k.entry(in, ""), k.entry(out, "transaction_prefix: "+out+"-")))
	must.Succeed(t, must.Get(admin.DeleteGroups(t.Context(), group))(t).Error())
	w.once("no longer has the group")
	w.write("pipeline.yaml", fmt.Sprintf(pipeline, k.entry(in, ""), k.entry(k.topic(1), "transaction_prefix: "+out+"-")))
	w.start("--once")
	w.end(1, "now has only 0")
}
