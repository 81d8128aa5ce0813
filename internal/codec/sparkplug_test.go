package codec_test

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// sparkplugSchema has the fields of Sparkplug B that these tests send.
const sparkplugSchema = `syntax = "proto2";
message Payload { optional uint64 timestamp = 1; repeated Metric metrics = 2; optional uint64 seq = 3; optional string uuid = 4; optional bytes body = 5; }
message Metric {
  optional string name = 1; optional uint64 alias = 2; optional uint64 timestamp = 3; optional uint32 datatype = 4; optional bool is_null = 7;
  oneof value { uint32 int_value = 10; uint64 long_value = 11; float float_value = 12; double double_value = 13; bool boolean_value = 14;
    string string_value = 15; bytes bytes_value = 16; DataSet dataset_value = 17; Template template_value = 18; }
}
message Template { repeated Metric metrics = 2; optional bool is_definition = 5; }
message DataSet { repeated string columns = 2; repeated uint32 types = 3; repeated Row rows = 4; }
message Row { repeated Cell elements = 1; }
message Cell { optional uint32 int_value = 1; optional string string_value = 6; }`

// storedNotes is a state folder's notes.
type storedNotes map[string][]byte

func (s storedNotes) Get(key string) ([]byte, error) { return s[key], nil }

func (s storedNotes) List(prefix string) (notes []component.Note, _ error) {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if strings.HasPrefix(key, prefix) && s[key] != nil {
			notes = append(notes, component.Note{Key: key, Value: s[key]})
		}
	}
	return notes, nil
}

// readChunk is a run of an input that takes one chunk of messages, and commits it.
func readChunk(t testing.TB, settings string, notes storedNotes, messages ...codec.Message) ([]row, error) {
	t.Helper()
	reading, schema := new(codec.MessageReading), record.NewSchema()
	decode(t, settings, reading, schema)
	if err := reading.Prepare(&component.Build{Schema: schema}, codec.Channel{IsMQTT: true}); err != nil {
		return nil, err
	}
	session := must.Get(reading.NewSession(t.Context(), &component.Env{Notes: notes, Log: slog.New(slog.DiscardHandler)}, "id"))(t)
	var chunk component.Chunk
	decoder, err := session.Follow(&chunk, slices.Values(messages))
	if err != nil {
		return nil, err
	}
	for _, note := range chunk.Notes {
		notes[note.Key] = note.Value
	}
	into := &component.Decoded{Arena: record.NewArena(schema)}
	for _, m := range messages {
		decoder.DecodeMessage(m, into)
	}
	var rows []row
	for _, r := range into.Records {
		rows = append(rows, row{r.Line, string(r.AppendPayload(nil)), r.Fault})
	}
	return rows, nil
}

func published(topic, body string) codec.Message {
	return codec.Message{Body: []byte(body), Origin: &record.Origin{Meta: fmt.Appendf(nil, `{"topic":%q}`, topic)}}
}

func sparkplugMessage(t testing.TB, topic, text string) codec.Message {
	return published("spBv1.0/plant/"+topic, protoBytes(t, sparkplugSchema, "timestamp: 1000 "+text))
}

// metricsOf spells each record as DEVICE:METRIC=VALUE, and each reject as its reason.
func metricsOf(rows []row, err error) string {
	var parts []string
	for _, r := range rows {
		if r.fault != nil {
			parts = append(parts, string(r.fault.Reason))
			continue
		}
		v := record.JSON([]byte(r.text))
		parts = append(parts, fmt.Sprintf("%s:%s=%s", v.Member("device"), v.Member("metric"), v.Member("value").AppendJSON(nil)))
	}
	if err != nil {
		return err.Error()
	}
	return strings.Join(parts, " ")
}

func TestSparkplugKeepsBirthsAcrossRuns(t *testing.T) {
	notes := storedNotes{}
	run := func(want string, messages ...codec.Message) []row {
		t.Helper()
		rows, err := readChunk(t, "format: sparkplug", notes, messages...)
		if got := metricsOf(rows, err); got != want {
			t.Fatalf("\n got %s\nwant %s", got, want)
		}
		return rows
	}
	data := func(topic string) codec.Message {
		return sparkplugMessage(t, topic, "metrics: {alias: 1 int_value: 4294967295 timestamp: 2000}")
	}
	birth := func(topic, name string, datatype int) codec.Message {
		return sparkplugMessage(t, topic, fmt.Sprintf("metrics: {name: %q alias: 1 datatype: %d int_value: 0}", name, datatype))
	}
	rows := run("malformed null:temp=0 pump:flow=0", data("NDATA/edge"), birth("NBIRTH/edge", "temp", 3), birth("DBIRTH/edge/pump", "flow", 7))
	sameAsJSON(t, []string{rows[0].text, rows[2].text}, []string{
		`{"group":"plant","node":"edge","device":null,"metric":null,"alias":1,"value":4294967295,"time":2000}`,
		`{"group":"plant","node":"edge","device":"pump","metric":"flow","value":0,"time":1000}`,
	})
	run("null:temp=-1 pump:flow=4294967295 malformed", data("NDEATH/edge"), data("NCMD/edge"), published("spBv1.0/STATE/host", `{"online":true}`),
		data("NDATA/edge"), data("DDATA/edge/pump"), data("NDATA/other"))
	// Each message of a chunk is read by the birth before it, and a node's birth ends its devices'.
	run("null:temp=-1 null:level=0 null:level=-1", data("NDATA/edge"), birth("NBIRTH/edge", "level", 1), data("NDATA/edge"))
	run("malformed null:level=-1 malformed", data("DDATA/edge/pump"), data("NDATA/edge"), published("spBv1.0/plant/NBIRTH/edge", "\xff"))
	run("malformed", data("NDATA/edge"))
}

func TestSparkplugDoubtsAliasesAfterAMissedBirth(t *testing.T) {
	birth := func(topic string, seq int, name string) codec.Message {
		return sparkplugMessage(t, topic, fmt.Sprintf("seq: %d metrics: {name: %q alias: 1 int_value: 0}", seq, name))
	}
	data := func(topic string, seq int) codec.Message {
		return sparkplugMessage(t, topic, fmt.Sprintf("seq: %d metrics: {alias: 1 int_value: 5}", seq))
	}
	life := func(topic string, bdSeq int, more string) codec.Message {
		return sparkplugMessage(t, topic, fmt.Sprintf(`metrics: {name: "bdSeq" long_value: %d} %s`, bdSeq, more))
	}
	born, bornSeventh := birth("NBIRTH/e", 0, "a"), life("NBIRTH/e", 7, `seq: 0 metrics: {name: "a" alias: 1 int_value: 0}`)
	for name, c := range map[string]struct {
		settings string
		messages []codec.Message
		want     string
	}{
		"numbers go round": {"", []codec.Message{birth("NBIRTH/e", 254, "a"), data("NDATA/e", 255), data("DDEATH/e/d", 0), data("NCMD/e", 9), data("NDATA/other", 9), data("NDATA/e", 1)},
			"null:a=0 null:a=5 malformed null:a=5"},
		"a node's birth is missed": {"", []codec.Message{born, data("NDATA/e", 1), data("NDATA/e", 1), data("NDATA/e", 2), birth("NBIRTH/e", 0, "b"), data("NDATA/e", 1)},
			"null:a=0 null:a=5 malformed malformed null:b=0 null:b=5"},
		"a device's birth is missed": {"", []codec.Message{born, birth("DBIRTH/e/d", 1, "b"), data("DDATA/e/d", 3), birth("DBIRTH/e/d", 4, "c"), data("DDATA/e/d", 5), data("NDATA/e", 6)},
			"null:a=0 d:b=0 malformed d:c=0 d:c=5 malformed"},
		"names need no birth": {"", []codec.Message{born, birth("NDATA/e", 9, "a")}, "null:a=0 null:a=0"},
		"data after its own death": {"", []codec.Message{bornSeventh, life("NDEATH/e", 6, ""), data("NDATA/e", 1), life("NDEATH/e", 7, ""), data("NDATA/e", 2)},
			"null:bdSeq=7 null:a=0 null:a=5 malformed"},
		"gaps are ignored": {", gaps: ignore", []codec.Message{born, data("NDATA/e", 9)}, "null:a=0 null:a=5"},
	} {
		settings := "format: sparkplug" + c.settings
		if got := metricsOf(readChunk(t, settings, storedNotes{}, c.messages...)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
		var rows []row
		notes := storedNotes{}
		for _, m := range c.messages {
			rows = append(rows, must.Get(readChunk(t, settings, notes, m))(t)...)
		}
		if got := metricsOf(rows, nil); got != c.want {
			t.Errorf("%s, with a run for each message:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestSparkplugValues(t *testing.T) {
	compressed := func(body string) string {
		var packed bytes.Buffer
		z := zlib.NewWriter(&packed)
		_, err := z.Write([]byte(body))
		must.Succeed(t, errors.Join(err, z.Close()))
		return `uuid: "SPBV1.0_COMPRESSED" body: "` + strings.ReplaceAll(fmt.Sprintf(" % x", packed.Bytes()), " ", `\x`) + `"`
	}
	metric := func(text string) string { return `metrics: {name: "m" ` + text + "}" }
	for text, want := range map[string]string{
		metric("datatype: 2 int_value: 65535"):                     "-1",
		metric("datatype: 4 long_value: 18446744073709551615"):     "-1",
		metric("datatype: 8 long_value: 18446744073709551615"):     "18446744073709551615",
		metric("datatype: 9 float_value: 21.1"):                    "21.1",
		metric("double_value: nan"):                                `"NaN"`,
		metric("boolean_value: false"):                             "false",
		metric(`string_value: "007"`):                              `"007"`,
		metric("datatype: 3 is_null: true int_value: 0"):           "null",
		metric("int_value: 1000"):                                  "1000",
		metric("int_value: 65535"):                                 "malformed",
		metric(`datatype: 17 bytes_value: "\xff"`):                 `"/w=="`,
		metric(`datatype: 23 bytes_value: "\xff\xff\x02\x00"`):     "[-1,2]",
		metric(`datatype: 23 bytes_value: "\xff"`):                 "malformed",
		metric(`datatype: 32 bytes_value: "\x03\0\0\0\xa0"`):       "[true,false,true]",
		metric(`datatype: 33 bytes_value: "a\0\0b\0"`):             `["a","","b"]`,
		compressed(protoBytes(t, sparkplugSchema, metric(""))):     "null",
		compressed(strings.Repeat("\x18\x01", record.MaxSize/2+1)): "too_large",
		metric(`dataset_value: {columns: ["n", "s"] types: [3, 12] rows: {elements: [{int_value: 4294967295}, {string_value: "a"}]}}`): `[{"n":-1,"s":"a"}]`,
		metric(`template_value: {metrics: {name: "rpm" double_value: 1.5}}`):                                                           "null:m/rpm=1.5",
		metric(`template_value: {is_definition: true metrics: {name: "rpm" double_value: 0}}`):                                         "",
		strings.Repeat(`metrics: {name: "t" template_value: {`, 20) + strings.Repeat("}}", 20):                                         "too_large",
		`metrics: [{name: "a" alias: 1 is_null: true}, {name: "b" alias: 1 is_null: true}, {alias: 1}]`:                                "null:a=null null:b=null malformed",
	} {
		if got := metricsOf(readChunk(t, "format: sparkplug", storedNotes{}, sparkplugMessage(t, "NBIRTH/edge", text))); strings.TrimPrefix(got, "null:m=") != want {
			t.Errorf("%.200s: got %s, want %s", text, got, want)
		}
	}
	if got := metricsOf(readChunk(t, "format: sparkplug", storedNotes{}, published("usage", "\x08\x01"))); got != "malformed" {
		t.Errorf("on another topic: %s", got)
	}
}

func FuzzSparkplug(f *testing.F) {
	f.Add(sparkplugMessage(f, "", `metrics: [{name: "a" alias: 1 datatype: 32 bytes_value: "\x01\0\0\0\x80"}, {name: "t" template_value: {metrics: {name: "b" float_value: 1}}},
		{name: "d" dataset_value: {columns: "n" types: 3 rows: {elements: {int_value: 1}}}}]`).Body)
	f.Fuzz(func(t *testing.T, body []byte) {
		rows, _ := readChunk(t, "format: sparkplug", storedNotes{}, published("spBv1.0/g/NBIRTH/n", string(body)), published("spBv1.0/g/NDATA/n", string(body)))
		for _, r := range rows {
			if _, ok := decodeObject(r.text); !ok && r.fault == nil {
				t.Errorf("%s is not a JSON object", r.text)
			}
		}
	})
}
