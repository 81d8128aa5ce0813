package codec_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// Google's own runtime, whose encoder and decoder Weir does not use, writes these tests' messages and reads its outputs.

const everyProtoType = `syntax = "proto3"; package billing;
import "google/protobuf/timestamp.proto"; import "google/protobuf/duration.proto";
import "google/protobuf/wrappers.proto"; import "google/protobuf/struct.proto";
message Use {
  enum Kind { DATA = 0; VOICE = 1; }
  string text = 1; int32 small = 2; uint64 large = 3; sint64 signed = 4; sfixed32 fixed = 5; float single = 6; double double = 7; bool flag = 8; bytes raw = 9;
  Kind kind = 10; optional int32 cell = 11; repeated sint32 legs = 12; repeated Site sites = 13; map<int32, Site> by_id = 14;
  oneof party { string name = 15; Site site = 16; }
  google.protobuf.Timestamp at = 17; google.protobuf.Duration took = 18; google.protobuf.Int64Value boxed = 19; google.protobuf.Struct free = 3000;
  message Site { string code = 1; double height = 2; }
}`

const (
	everyProtoValue = `text: "Å \"q\"" small: -7 large: 18446744073709551615 signed: -9223372036854775808 fixed: -1 single: 0.1 double: -inf flag: true raw: "\xff\x00"
		kind: VOICE cell: 0 legs: [-1, 300] sites: [{code: "A"}, {}] by_id: {key: -4 value: {height: 1.5}} site: {}
		at: {seconds: 1772359200 nanos: 5} took: {seconds: -1 nanos: -500000000} boxed: {}
		free: {fields: {key: "a" value: {list_value: {values: [{null_value: NULL_VALUE}, {number_value: 0}, {string_value: "x"}]}}}}`
	everyProtoJSON = `{"text":"Å \"q\"","small":-7,"large":18446744073709551615,"signed":-9223372036854775808,"fixed":-1,"single":0.1,"double":"-Inf","flag":true,"raw":"/wA=",` +
		`"kind":"VOICE","cell":0,"legs":[-1,300],"sites":[{"code":"A","height":0},{"code":"","height":0}],"by_id":{"-4":{"code":"","height":1.5}},"name":null,"site":{"code":"","height":0},` +
		`"at":"2026-03-01T10:00:00.000000005Z","took":-1.5,"boxed":0,"free":{"a":[null,0,"x"]}}`
)

func protoMessage(t testing.TB, schema, text string) *dynamicpb.Message {
	t.Helper()
	resolver := &protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(map[string]string{"a.proto": schema})}
	files := must.Get((&protocompile.Compiler{Resolver: protocompile.WithStandardImports(resolver)}).Compile(context.Background(), "a.proto"))(t)
	m := dynamicpb.NewMessage(files[0].Messages().Get(0))
	must.Succeed(t, prototext.Unmarshal([]byte(text), m))
	return m
}

func protoBytes(t testing.TB, schema, text string) string {
	return string(must.Get(proto.Marshal(protoMessage(t, schema, text)))(t))
}

func delimited(messages ...string) (file string) {
	for _, m := range messages {
		file += string(protowire.AppendString(nil, m))
	}
	return file
}

func TestProtobufIn(t *testing.T) {
	with := func(schema string) string { return "format: protobuf, schema: " + schemaFile(t, "a.proto", schema) }
	const small = `syntax = "proto3"; message M { int32 n = 1; repeated int32 list = 2; oneof o { string s = 3; P p = 4; } enum E { A = 0; } E e = 5; message P { int32 a = 1; int32 b = 2; } }`
	row := func(line int, members string) string {
		return fmt.Sprintf("%d:{%s}", line, members)
	}
	const unset = `"n":0,"list":[],"s":null,"p":null,"e":"A"`
	const old = `syntax = "proto2"; message M { optional int32 n = 1 [default = 9]; optional int32 m = 2; repeated group G = 3 { required string s = 4; } }`
	const chain = `syntax = "proto3"; message M { M m = 1; }`
	deep, wide := "", `syntax = "proto3"; message M { repeated P list = 1; message P {`
	for i := range 300 {
		deep, wide = "\x0a"+delimited(deep), wide+fmt.Sprintf("int32 field_%d = %[1]d;", i+1)
	}
	check(t, "in.bin", map[string]reading{
		"every type":     {settings: with(everyProtoType), fields: "text large at sites", text: delimited(protoBytes(t, everyProtoType, everyProtoValue)), want: "1:" + everyProtoJSON},
		"unknown fields": {settings: with(small), text: delimited("", "\x7a\x02hi\x83\x01\x08\x01\x84\x01"), want: row(1, unset) + " " + row(2, unset)},
		"repeats":        {settings: with(small), text: delimited("\x08\x01\x10\x05\x12\x02\x06\x07\x08\x02\x10\x08\x28\x07"), want: row(1, `"n":2,"list":[5,6,7,8],"s":null,"p":null,"e":7`)},
		"parts":          {settings: with(small), text: delimited("\x22\x02\x08\x01\x22\x02\x10\x02"), want: row(1, `"n":0,"list":[],"s":null,"p":{"a":1,"b":2},"e":"A"`)},
		"rivals":         {settings: with(small), text: delimited("\x22\x02\x08\x01\x1a\x01x\x22\x02\x10\x02"), want: row(1, `"n":0,"list":[],"s":null,"p":{"a":0,"b":2},"e":"A"`)},
		"proto2":         {settings: with(old), text: delimited(protoBytes(t, old, `G: {s: "a"}`)), want: `1:{"n":9,"m":null,"g":[{"s":"a"}]}`},
		"another type":   {settings: with(small), text: delimited("\x0d\x00\x00\x80\x3f", ""), want: "1:malformed " + row(2, unset), detail: "n: it was not written as int32"},
		"a wider number": {settings: with(small), text: delimited("\x08\x80\x80\x80\x80\x10"), want: "1:malformed", detail: "too large"},
		"bad bytes":      {settings: with(small), text: delimited("\x1a\x01\xff", "\x1a\x05a", "\x00", "\x12\x01\x80", "\x22\x01\x08"), want: "1:malformed 2:malformed 3:malformed 4:malformed 5:malformed"},
		"too deep":       {settings: with(chain), text: delimited(deep, ""), want: `1:too_large 2:{"m":null}`},
		"too much text":  {settings: with(wide + "}}"), text: delimited(strings.Repeat("\x0a\x00", 1000), ""), want: `1:too_large 2:{"list":[]}`},
		"cut short":      {settings: with(small), text: "\x00\x05\x08", want: "error: ends inside record 2"},
		"no length":      {settings: with(small), text: strings.Repeat("\xff", 12), want: "error: does not begin a record's length"},
		"no schema":      {settings: "format: protobuf", want: "error: needs a `schema`"},
		"which message":  {settings: with(`syntax = "proto3"; package p; message A {} message B {}`), want: "error: name one in `message`: p.A, p.B"},
		"a short name":   {settings: with(everyProtoType) + ", message: Use", want: "error: such as: billing.Use"},
		"a bad schema":   {settings: with("syntax = \"proto3\";\nmessage M { int n = 1; }"), want: "error: a.proto:2:13"},
		"a stray import": {settings: with(`syntax = "proto3"; import "../b.proto";`), want: "error: there is no file ../b.proto"},
	})
}

func TestProtobufOut(t *testing.T) {
	lines := []string{everyProtoJSON, `{"small": "007", "text": 12, "kind": "DATA", "flag": "FALSE", "legs": [], "extra": 1}`}
	for _, bad := range []string{`"small": 2147483648`, `"large": -1`, `"small": 0.5`, `"kind": "FAX"`, `"name": "a", "site": {}`, `"legs": [null]`, `"text": {}`, `"at": "soon"`, `"by_id": {"x": {}}`} {
		lines = append(lines, "{"+bad+"}")
	}
	project := weirtest.NewProject(t, weirtest.Job{
		Pipeline: "outputs: [{file: {path: out/use.bin, format: protobuf, schema: use.proto}}]",
		Files:    map[string]string{"use.proto": everyProtoType, "in.jsonl": strings.Join(lines, "\n")},
	})
	result := project.Run(t.Context(), engine.Options{})
	must.Succeed(t, result.Err)
	file := bufio.NewReader(bytes.NewReader(must.Get(os.ReadFile(project.Path("out/use.bin")))(t)))
	for _, text := range []string{everyProtoValue, `small: 7 text: "12"`} {
		want := protoMessage(t, everyProtoType, text)
		got := dynamicpb.NewMessage(want.Descriptor())
		must.Succeed(t, protodelim.UnmarshalFrom(file, got))
		if !proto.Equal(got, want) {
			t.Errorf("\n got %v\nwant %v", got, want)
		}
	}
	if file.Buffered() > 0 || strings.Count(result.Rejects(), `"reason":"bad_value"`) != len(lines)-2 || !strings.Contains(fmt.Sprint(result.Summary.Warnings), "extra") {
		t.Errorf("%d more bytes; the rejects are %s, and the warnings %q", file.Buffered(), result.Rejects(), result.Summary.Warnings)
	}
}

func TestProtobufResumes(t *testing.T) {
	var messages []string
	for i := range 200 {
		messages = append(messages, fmt.Sprintf("\x0a\x04\x0a\x02m%d\x10%c", i%3, i%100), "\xff")
	}
	result := weirtest.SameEverywhere(t, weirtest.Job{
		Pipeline: `
inputs: [{file: {path: in.bin, format: protobuf, schema: protos/billing/use.proto}}]
steps: [{dedup: {key: [site.code, kwh]}}, {set: {twice: kwh * 2}}]
outputs: [{file: out/main.jsonl}, {file: {path: out/copy.bin, format: protobuf, schema: protos/billing/use.proto}}]`,
		Files: map[string]string{
			"in.bin":                   delimited(messages...),
			"protos/common/site.proto": `syntax = "proto3"; message Site { string code = 1; }`,
			"protos/billing/use.proto": `syntax = "proto3"; import "common/site.proto"; message Use { Site site = 1; int32 kwh = 2; }`,
		},
	}, 1)
	if !strings.HasSuffix(result.Main(), `{"site":{"code":"m1"},"kwh":99,"twice":198}`+"\n") || strings.Count(result.Rejects(), `"base64":"/w=="`) != 200 {
		t.Errorf("got %v", result.Files)
	}
}

// FuzzProtobuf holds Weir to what Google's decoder makes of the same bytes.
func FuzzProtobuf(f *testing.F) {
	settings, descriptor := "format: protobuf, schema: "+schemaFile(f, "a.proto", everyProtoType), protoMessage(f, everyProtoType, "").Descriptor()
	reading := must.Get(input{"in", settings, []string{"text", "sites", "at", "free"}}.prepare())(f)
	f.Add([]byte(protoBytes(f, everyProtoType, everyProtoValue)))
	f.Fuzz(func(t *testing.T, data []byte) {
		read := func(data []byte) (object map[string]any) {
			_ = reading.NewReader(strings.NewReader(delimited(string(data))), new(record.Origin), 1<<10).Each(func(r *record.Record) error {
				var ok bool
				object, ok = decodeObject(string(r.AppendPayload(nil)))
				if r.Fault != nil {
					object = nil
				} else if !ok {
					t.Fatalf("%s is not a JSON object", r.AppendPayload(nil))
				}
				return nil
			})
			return object
		}
		got, theirs := read(data), dynamicpb.NewMessage(descriptor)
		if got == nil {
			return
		}
		must.Succeed(t, proto.Unmarshal(data, theirs))
		if want := read(must.Get(proto.Marshal(theirs))(t)); want != nil && fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("\n got %v\nwant %v", got, want)
		}
	})
}
