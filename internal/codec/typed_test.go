package codec_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/linkedin/goavro/v2"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// A file's records take a short way, and a message does not. The two must agree, whatever the bytes and whichever fields are named.
type twoWays struct {
	files    codec.Reading
	messages codec.MessageReading
	schema   *record.Schema
	named    []*record.Field
}

func newTwoWays(t *testing.T, settings string, names string) *twoWays {
	w := &twoWays{schema: record.NewSchema()}
	for _, name := range names {
		w.named = append(w.named, w.schema.Literal(string(name)))
	}
	decode(t, settings, &w.files, w.schema)
	decode(t, settings, &w.messages, w.schema)
	must.Succeed(t, w.files.Prepare(&component.Build{Schema: w.schema}))
	must.Succeed(t, w.messages.Prepare(&component.Build{Schema: w.schema}, codec.Channel{}))
	return w
}

func (w *twoWays) spell(r *record.Record) string {
	if r.Fault != nil {
		return string(r.Fault.Reason)
	}
	text := r.AppendPayload(nil)
	for _, f := range w.named {
		text = f.Get(r).AppendJSON(append(text, ' '))
	}
	return string(text)
}

// compare returns how many of the records were sound.
func (w *twoWays) compare(t *testing.T, file string, encoded []string) (sound int) {
	t.Helper()
	err := w.files.NewReader(strings.NewReader(file), new(record.Origin), 1<<12).Each(func(r *record.Record) error {
		into := &component.Decoded{Arena: record.NewArena(w.schema)}
		w.messages.Decoder().DecodeMessage(codec.Message{Body: []byte(encoded[r.Line-1])}, into)
		if got, want := w.spell(r), w.spell(into.Records[0]); got != want {
			t.Fatalf("%q\n got %s\nwant %s", encoded[r.Line-1], got, want)
		}
		if r.Fault == nil {
			sound++
		}
		return nil
	})
	if err != nil && !strings.Contains(err.Error(), "do not fit the schema") {
		t.Fatal(err)
	}
	return sound
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func someText(random *rand.Rand) string {
	return strings.Repeat("a", pick(random, 0, 1, 7, 8, 9, 15, 16, 17, 200)) + pick(random, "", "", "", "é", `"`, "\n")
}

func someLong(random *rand.Rand) int64 {
	return pick(random, 0, 1, -1, math.MinInt64, math.MinInt64+1, math.MaxInt64, random.Int64()>>random.IntN(64), -random.Int64()>>random.IntN(64))
}

func someDouble(random *rand.Rand) float64 {
	return pick(random, 0, 21.37, 21.37, 21.37, -0.000125, 1e300, math.Pi, math.Copysign(0, -1), -math.SmallestNonzeroFloat64)
}

func spoil(random *rand.Rand, encoded []byte) string {
	if len(encoded) > 0 && random.IntN(4) == 0 {
		encoded[random.IntN(len(encoded))] = byte(random.Uint32())
	}
	return string(encoded)
}

func TestAvrosShortWayAgrees(t *testing.T) {
	schema := avroRecord(`{"name": "a", "type": "string"}, {"name": "b", "type": "long"}, {"name": "c", "type": ["null", "string"]}, {"name": "d", "type": ["double", "null"]},
		{"name": "e", "type": "int"}, {"name": "f", "type": {"type": "array", "items": "string"}}, {"name": "g", "type": "float"}, {"name": "h", "type": "double"}, {"name": "i", "type": ["null", "long"]}`)
	oracle, random := must.Get(goavro.NewCodec(schema))(t), rand.New(rand.NewPCG(1, 1))
	for _, names := range []string{"", "abcdefghi", "cdh"} {
		w, sound := newTwoWays(t, "format: avro, schema: "+schemaFile(t, "a.avsc", schema), names), 0
		for range 400 {
			var encoded []string
			for range 3 {
				encoded = append(encoded, string(must.Get(oracle.BinaryFromNative(nil, native{
					"a": someText(random), "b": someLong(random), "c": pick[any](random, nil, native{"string": someText(random)}), "d": pick[any](random, nil, native{"double": someDouble(random)}),
					"e": int32(someLong(random)), "f": []any{someText(random)}, "g": float32(0.1), "h": someDouble(random), "i": pick[any](random, nil, native{"long": someLong(random)}),
				}))(t)))
			}
			encoded[2] = spoil(random, []byte(encoded[2]))
			sound += w.compare(t, rawAvroFile(schema, "null", 3, strings.Join(encoded, "")), encoded)
		}
		if sound < 1000 {
			t.Errorf("only %d records were sound", sound)
		}
	}
}

func TestProtobufsShortWayAgrees(t *testing.T) {
	const schema = `syntax = "proto3"; message M { string a = 1; int64 b = 2; optional string c = 3; double d = 4; int32 e = 5; repeated sint64 f = 6; P g = 7; uint64 h = 16;
		optional int64 i = 17; bool j = 18; K k = 19; sint64 l = 5000; oneof o { string m = 5001; } oneof q { int32 n = 20; string r = 21; P s = 22; }
		message P { string a = 1; } enum K { A = 0; B = 1; } }`
	random, message := rand.New(rand.NewPCG(1, 1)), protoMessage(t, schema, "")
	var encoded []string
	for range 1500 {
		var data []byte
		for _, text := range []string{
			fmt.Sprintf("a: %q", someText(random)), fmt.Sprint("b: ", someLong(random)), fmt.Sprintf("c: %q", someText(random)), fmt.Sprint("d: ", someDouble(random)),
			fmt.Sprint("e: ", int32(someLong(random))), "f: [-1, 2]", "f: 3", `g: {a: "x"}`, fmt.Sprint("h: ", uint64(someLong(random))), fmt.Sprint("i: ", someLong(random)),
			"j: true", "k: B", "n: 0", `r: "x"`, pick(random, "", "", "s: {}"), "l: -1", pick(random, "", "", "", `m: "y"`, "b: 7"),
		} {
			must.Succeed(t, prototext.Unmarshal([]byte(text), message))
			if random.IntN(2) == 0 {
				data = must.Get(proto.MarshalOptions{}.MarshalAppend(data, message))(t)
			}
		}
		encoded = append(encoded, spoil(random, data))
	}
	for _, names := range []string{"", "abcdefghijklmnrs", "bd"} {
		w := newTwoWays(t, "format: protobuf, schema: "+schemaFile(t, "a.proto", schema), names)
		if sound := w.compare(t, delimited(encoded...), encoded); sound < 1000 {
			t.Errorf("only %d records were sound", sound)
		}
	}
}

func TestADoubleIsItsShortestDecimal(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 50_000 {
		f := float64(random.Int64()>>random.IntN(64)) / math.Pow10(random.IntN(9))
		if got, want := typed.Double(-f).String(), strconv.FormatFloat(-f, 'f', -1, 64); got != want && f >= 1e-6 {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
