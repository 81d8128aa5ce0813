package codec_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/linkedin/goavro/v2"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

func newRegistry(t *testing.T, options ...srfake.Option) *srfake.Registry {
	registry := srfake.New(options...)
	t.Cleanup(registry.Close)
	return registry
}

func withFrame(t *testing.T, id int, path []int, data string) codec.Message {
	frame := must.Get(new(sr.ConfluentHeader).AppendEncode(nil, id, path))(t)
	return published("usage", string(frame)+data)
}

func TestMessagesAreReadByTheSchemasThatTheyName(t *testing.T) {
	registry := newRegistry(t)
	site := []sr.SchemaReference{{Name: "billing.Site", Subject: "site", Version: 1}}
	registry.SeedSchema("site", 1, 1, sr.Schema{Schema: `{"type": "record", "name": "billing.Site", "fields": [{"name": "code", "type": "string"}]}`})
	registry.SeedSchema("use", 1, 2, sr.Schema{Schema: avroRecord(`{"name": "n", "type": "int"}`)})
	registry.SeedSchema("use", 2, 3, sr.Schema{Schema: avroRecord(`{"name": "n", "type": "long"}, {"name": "site", "type": "Site"}`), References: site})
	registry.SeedSchema("site.proto", 1, 4, sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; message Site { string code = 1; }`})
	registry.SeedSchema("call", 1, 5, sr.Schema{Type: sr.TypeProtobuf, References: []sr.SchemaReference{{Name: "a/site.proto", Subject: "site.proto", Version: 1}},
		Schema: `syntax = "proto3"; import "a/site.proto"; import "confluent/meta.proto"; import "confluent/type/decimal.proto";
			message A { Site site = 1; } message B { message C { confluent.type.Decimal cost = 1 [(confluent.field_meta) = {params: [{key: "scale", value: "2"}]}]; } }`})
	avro := []codec.Message{withFrame(t, 2, nil, "\x02"), withFrame(t, 3, nil, "\x04\x02A"), withFrame(t, 2, nil, "\x02\x02"), withFrame(t, 99, nil, "\x02"), withFrame(t, 4, nil, ""), published("usage", "{}")}
	protobuf := []codec.Message{withFrame(t, 5, []int{0}, "\x0a\x03\x0a\x01A"), withFrame(t, 5, []int{1, 0}, "\x0a\x05\x0a\x01\xfb\x18\x02"), withFrame(t, 5, []int{2}, "")}
	own := schemaFile(t, "a.avsc", avroRecord(`{"name": "n", "type": "long"}, {"name": "unit", "type": ["null", "string"], "default": null}`))
	const refused = " 0:malformed 0:malformed 0:malformed 0:malformed"
	for _, c := range []struct {
		settings string
		messages []codec.Message
		want     string
	}{
		{"format: avro", avro, `0:{"n":1} 0:{"n":2,"site":{"code":"A"}}` + refused},
		{"format: avro, schema: " + own, avro, `0:{"n":1,"unit":null} 0:{"n":2,"unit":null}` + refused},
		{"format: protobuf", protobuf, `0:{"site":{"code":"A"}} 0:{"cost":-0.05} 0:malformed`},
		{"format: protobuf, message: B.C", protobuf, `0:malformed 0:{"cost":-0.05} 0:malformed`},
		{"format: json", []codec.Message{withFrame(t, 10, nil, `{"n":1}`), published("usage", `{"n":2}`)}, `0:{"n":1} 0:{"n":2}`},
	} {
		if got := spell(readChunk(t, c.settings+", registry: "+registry.URL(), nil, c.messages...)); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.settings, got, c.want)
		}
	}
}

func TestMessagesWithASchemaFile(t *testing.T) {
	schema := avroRecord(`{"name": "n", "type": "int"}`)
	single := must.Get(must.Get(goavro.NewCodec(schema))(t).SingleFromNative(nil, native{"n": 2}))(t)
	rows, err := readChunk(t, "format: avro, schema: "+schemaFile(t, "a.avsc", schema), nil, published("a", "\x02"), published("a", string(single)), withFrame(t, 1, nil, "\x02"))
	if got := spell(rows, err); got != `0:{"n":1} 0:{"n":2} 0:malformed` || !strings.Contains(rows[2].fault.Detail, "set `registry`") {
		t.Errorf("got %s", got)
	}
}

func TestARegistrysTroublesAreNotBlamedOnRecords(t *testing.T) {
	registry := newRegistry(t, srfake.WithAuth("Basic a2V5OnNlY3JldA=="))
	registry.SeedSchema("use", 1, 1, sr.Schema{Schema: `"long"`})
	var failures atomic.Int32
	registry.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case strings.HasPrefix(r.URL.Path, "/wrong/"):
			http.NotFound(w, r)
		case failures.Add(-1) >= 0:
			http.Error(w, "restarting", http.StatusServiceUnavailable)
		default:
			return false
		}
		return true
	})
	withUser := strings.Replace(registry.URL(), "//", "//key:secret@", 1)
	for setting, want := range map[string]string{
		withUser: `0:{"value":1}`,
		"{url: " + registry.URL() + ", username: key, password: secret}": `0:{"value":1}`,
		strings.Replace(withUser, "secret", "secret2", 1):                "check the `username`",
		withUser + "/wrong": "check the address",
	} {
		failures.Store(2)
		if got := spell(readChunk(t, "format: avro, registry: "+setting, nil, withFrame(t, 1, nil, "\x02"))); !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("with %s: got %s", setting, got)
		}
	}
}

func TestKafkaWithARegistry(t *testing.T) {
	registry, cluster := newRegistry(t), must.Get(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "avro", "protobuf", "json")))(t)
	defer cluster.Close()
	const line = `{"n":7,"site":{"code":"A"}}` + "\n"
	files := map[string]string{
		"in.jsonl":   line,
		"site.avsc":  `{"type": "record", "name": "billing.Site", "fields": [{"name": "code", "type": "string"}]}`,
		"use.avsc":   avroRecord(`{"name": "n", "type": "long"}, {"name": "site", "type": "Site"}`),
		"site.proto": `syntax = "proto3"; message Site { string code = 1; }`,
		"use.proto":  `syntax = "proto3"; import "site.proto"; message Other {} message Use { int64 n = 1; Site site = 2; }`,
		"use.json":   `{"type": "object"}`,
	}
	for name, c := range map[string]struct{ schema, others, data string }{
		"avro":     {"[site.avsc, use.avsc]", "", "\x0e\x02A"},
		"protobuf": {"use.proto", ", message: Use", "\x02\x02\x08\x07\x12\x03\x0a\x01A"},
		"json":     {"use.json", "", line[:len(line)-1]},
	} {
		run := func(side, more string) weirtest.Result {
			pipeline := fmt.Sprintf("%s: [{kafka: {brokers: %q, topic: %s, format: %[3]s, registry: %q%s}}]", side, cluster.ListenAddrs()[0], name, registry.URL(), c.others+more)
			project := weirtest.NewProject(t, weirtest.Job{Pipeline: pipeline, Files: files})
			return project.Run(t.Context(), engine.Options{StateDir: project.Path("state"), Once: true})
		}
		if err := run("outputs", "").Err; err == nil || !strings.Contains(err.Error(), "has no subject "+name+"-value") {
			t.Errorf("%s with no schema: %v", name, err)
		}
		must.Succeed(t, run("outputs", ", schema: "+c.schema).Err)
		must.Succeed(t, run("outputs", "").Err) // which now takes the subject's
		if result := run("inputs", ", start: earliest"); result.Err != nil || result.Main() != line+line {
			t.Errorf("%s: read back %q, %s and %v", name, result.Main(), result.Rejects(), result.Err)
		}
		client := must.Get(kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ConsumeTopics(name)))(t)
		stored, _ := registry.GetSchema(name+"-value", 1)
		if got := client.PollRecords(t.Context(), 1).Records()[0].Value; string(got) != string(withFrame(t, stored.ID, nil, c.data).Body) {
			t.Errorf("%s: the message is %q", name, got)
		}
		client.Close()
	}
}
