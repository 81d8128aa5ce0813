//go:build linux

package conformance

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weir-stream/weir/internal/servertest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// task returns a streamdaq task that checks whether n is 1. Its input and output begin with their type's value.
func task(input, output string) string {
	return fmt.Sprintf(`{"name": "t", "include_streamdaq_metadata": false, "input": {"type": %s}, "output": {"type": %s},
		"instant_checks": [{"name": "ok", "check_class": "InSet", "params": {"column": "n", "allowed_values": [1]}}]}`, input, output)
}

func TestAStreamdaqTaskTakesOverItsKafkaGroup(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	in, out, group := k.topic(2), k.topic(1), newName()
	must.Succeed(t, k.produce(in, 0, `{"n":0}`, `{"n":1}`))
	must.Succeed(t, k.produce(in, 1, `{"n":2}`))
	var read kadm.Offsets
	read.AddOffset(in, 0, 1, -1)
	must.Eventually(t, "the group has an offset", func() bool { return kadm.NewClient(k.client()).CommitAllOffsets(t.Context(), group, read) == nil })
	w := newWeir(t, "%s", task(
		fmt.Sprintf(`"kafka", "params": {"topic": %q, "rdkafka_settings": {"bootstrap.servers": %q, "group.id": %q, "auto.offset.reset": "latest"}}`, in, k.address, group),
		fmt.Sprintf(`"kafka", "params": {"topic_name": %q, "format": "json", "rdkafka_settings": {"bootstrap.servers": %q}}`, out, k.address)))
	w.once()
	wantLines(t, k.values(out), `{"n":1,"ok":true}`)
}

func TestAStreamdaqTaskWritesToPostgres(t *testing.T) {
	t.Parallel()
	p, table := newPostgres(t), newName()
	p.query(`CREATE TABLE %[1]s (at bigint, n int, ok boolean, _streamdaq_metadata jsonb, time bigint NOT NULL, diff smallint NOT NULL);
		CREATE TABLE %[1]s_window (window_start bigint, window_end bigint, total int, _streamdaq_metadata jsonb, time bigint NOT NULL, diff smallint NOT NULL)`, table)
	w := newWeir(t, `{"name": "t", "input": {"type": "jsonlines", "params": {"path": "in.jsonl", "mode": "static"}},
		"output": {"type": "postgres", "params": {"table_name": %q, "postgres_settings":
			{"host": "127.0.0.1", "port": %s, "dbname": "postgres", "user": "weir", "password": %q, "application_name": "o'k & more"}}},
		"instant_checks": [{"name": "ok", "check_class": "InSet", "params": {"column": "n", "allowed_values": [1]}}],
		"window_checks_config": {"windowby_column": "at", "time_unit": "s", "window": {"type": "tumbling", "params": {"duration": 10}},
			"checks": [{"name": "total", "measure": {"type": "Sum", "params": {"column": "n"}}}]}}`, table, p.Port(), servertest.PostgresPassword)
	w.write("in.jsonl", `{"at":1,"n":1}`+"\n"+`{"at":2,"n":5}`)
	w.start()
	w.end(0)
	wantLines(t, p.query("SELECT at, n, ok, _streamdaq_metadata->>'task_name', time > 0, diff FROM %s ORDER BY at", table), "1|1|t|t|t|1", "2|5|f|t|t|1")
	wantLines(t, p.query("SELECT window_start, window_end, total, time, diff FROM %s_window", table), "0|10|6|9999|1")
}

func TestANormalizerPlanRunsOnKafka(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	in, between, out := k.topic(1), k.topic(1), k.topic(1)
	must.Succeed(t, k.client().ProduceSync(t.Context(), &kgo.Record{Topic: in, Key: []byte("old"), Value: []byte(`{"site":"north","n":1}`)}).FirstErr())
	w := newWeir(t, `{"inputs": {%[1]q: ["first"], %[2]q: ["second"]}, "streams": {
		"first": {"sinks": [{"topic": %[2]q, "partitionBy": "site"}]}, "second": {"sinks": [{"topic": %[3]q}]}}}`, in, between, out)
	w.start("--brokers", k.address)
	w.until("the record has been through both streams", func() bool { return len(k.fetch(out)) > 0 })
	w.stop()
	if got := k.fetch(out); len(got) != 1 || string(got[0].Key) != "north" || string(got[0].Value) != `{"site":"north","n":1}` {
		t.Errorf("got %+v", got)
	}
}
