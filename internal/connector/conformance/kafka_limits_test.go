//go:build linux

package conformance

import (
	"bytes"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/weir-stream/weir/internal/servertest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// noise returns a record that does not compress to under half its size.
func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return `{"a":"` + text.String() + `"}`
}

func TestKafkaMeasuresAMessageOnceCompressed(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	topic, repeated := k.topic(1), `{"a":"`+strings.Repeat("reading,", 200_000)+`"}`
	w := newWeir(t, fileToOutput, "", k.entry(topic, "compression: zstd"))
	w.feed(`{"n":0}`, repeated, noise(2<<20), `{"n":1}`)
	if got := k.values(topic); !slices.Equal(got, []string{`{"n":0}`, repeated, `{"n":1}`}) {
		t.Errorf("the topic has %.20q", got)
	}
	if rejects := w.read("rejects.jsonl"); len(rejects) != 1 || !strings.Contains(rejects[0], "raise its max.message.bytes") {
		t.Errorf("the rejects are %.200q", rejects)
	}
}

func TestKafkaAbortsWhatAKilledOneShotRunLeftOpen(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	for _, c := range []struct {
		settings    string
		sameMachine bool
	}{{"", true}, {"transactional_id: " + newName(), false}} {
		topic, temporary := k.topic(1), t.TempDir()
		writerTo := func(entry string) *weir {
			w := newWeir(t, fileToOutput, "", entry)
			w.setenv("TMPDIR", temporary)
			return w
		}
		// It reads a pipe, so that it cannot end.
		killed := newWeir(t, "outputs: [%s]", k.entry(topic, c.settings))
		reader, writer, err := os.Pipe()
		must.Succeed(t, err)
		killed.stdin = reader
		killed.setenv("TMPDIR", temporary)
		killed.start()
		must.Get(writer.Write(bytes.Repeat([]byte(`{"a":"`+strings.Repeat("x", 1000)+`"}`+"\n"), 12_000)))(t)
		admin := kadm.NewClient(k.client())
		killed.until("its transaction is open", func() bool {
			ends, _ := admin.ListEndOffsets(t.Context(), topic)
			return ends[topic][0].Offset > 0
		})
		if c.sameMachine {
			writerTo(k.entry(k.topic(1), "")).feed(`{"n":0}`)
			if stable := must.Get(admin.ListCommittedOffsets(t.Context(), topic))(t); stable[topic][0].Offset != 0 {
				t.Fatal("another run ended the transaction of one that is alive")
			}
		} else {
			temporary = t.TempDir()
		}
		killed.kill()
		_, _ = reader.Close(), writer.Close()

		writerTo(k.entry(topic, c.settings)).feed(`{"rerun":1}`)
		wantLines(t, k.values(topic), `{"rerun":1}`)
		wantLines(t, must.Get(filepath.Glob(temporary+"/weir-transaction-*"))(t))
	}
}

func TestKafkaWithoutTransactions(t *testing.T) {
	t.Parallel()
	offered := kversion.Stable()
	for _, key := range []kmsg.Key{kmsg.InitProducerID, kmsg.AddPartitionsToTxn, kmsg.AddOffsetsToTxn, kmsg.EndTxn, kmsg.TxnOffsetCommit} {
		offered.SetMaxKeyVersion(int16(key), -1)
	}
	cluster := must.Get(kfake.NewCluster(kfake.NumBrokers(1), kfake.MaxVersions(offered), kfake.SeedTopics(1, "t")))(t)
	defer cluster.Close()
	k := &kafka{t: t, address: cluster.ListenAddrs()[0]}
	w := newWeir(t, fileToOutput, "", k.entry("t", ""))
	w.write("in.jsonl", `{"n":0}`+"\n")
	w.start()
	w.end(1, "set `transactions: false`")
	newWeir(t, fileToOutput, "", k.entry("t", "transactions: false")).feed(`{"n":0}`)
	if got := k.fetch("t"); len(got) != 1 {
		t.Errorf("the topic has %d messages", len(got))
	}
}

func plainKafkaOutput(t *testing.T) endpoint {
	k := stoppableKafka(t)
	topic := k.topic(1)
	return endpoint{entry: k.entry(topic, "transactions: false"), ordered: true, down: k.down, up: k.up, received: func() (list []delivered) {
		for _, r := range k.fetch(topic) {
			list = append(list, delivered{string(r.Headers[0].Value), string(r.Value)})
		}
		return list
	}}
}

func TestKafkaPipelinesHaveGroupsOfTheirOwn(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	topic, admin := k.topic(1), kadm.NewClient(k.client())
	const pipeline = "inputs: [%s]\noutputs: [{file: out.jsonl}]"
	first, second := newWeir(t, pipeline, k.entry(topic, "")), newWeir(t, pipeline, k.entry(topic, ""))
	readUpTo := func(w *weir, offset int64) (group string) {
		must.Succeed(t, k.produce(topic, 0, `{}`))
		w.start()
		w.until("its group has the position", func() bool {
			_, said, _ := strings.Cut(w.said(), "group=")
			group, _, _ = strings.Cut(said, "\n")
			offsets, _ := admin.FetchOffsets(t.Context(), group)
			return offsets[topic][0].At == offset
		})
		w.stop()
		return group
	}
	group := readUpTo(first, 1)
	readUpTo(second, 2)
	if offsets := must.Get(admin.FetchOffsets(t.Context(), group))(t); offsets[topic][0].At != 1 || !strings.HasPrefix(group, "weir-pipeline-") {
		t.Errorf("the group %s has %v", group, offsets)
	}
	readUpTo(first, 3)
}

func TestKafkaKeepsAQuietPartitionsOffsetSlowly(t *testing.T) {
	t.Parallel()
	if servertest.OtherBrokers() == "" {
		t.Skip("takes over a minute; run make test-brokers")
	}
	s := must.Get(servertest.StartKafka(servertest.KafkaOptions{Java: servertest.QuickStart, Settings: "offsets.retention.minutes=1\noffsets.retention.check.interval.ms=1000"}))(t)
	defer s.Close()
	k := &kafka{t: t, address: s.Address}
	topic := k.topic(1)
	must.Succeed(t, k.produce(topic, 0, `{}`))
	w := newWeir(t, "inputs: [%s]\noutputs: [{file: out.jsonl}]", k.entry(topic, "group: lag"))
	w.start()
	w.untilLines("out.jsonl", 1)
	time.Sleep(75 * time.Second)
	if offsets := must.Get(kadm.NewClient(k.client()).FetchOffsets(t.Context(), "lag"))(t); offsets[topic][0].At != 1 {
		t.Errorf("the group has %v", offsets)
	}
}
