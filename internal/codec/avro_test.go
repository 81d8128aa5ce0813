package codec_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/linkedin/goavro/v2"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// goavro, which Weir does not use, writes these tests' files and reads its outputs.

type native = map[string]any

func avroRecord(fields string) string {
	return `{"type": "record", "name": "Use", "namespace": "billing", "fields": [` + fields + `]}`
}

func avroFile(t testing.TB, schema, compression string, blocks ...[]any) string {
	t.Helper()
	var file bytes.Buffer
	writer := must.Get(goavro.NewOCFWriter(goavro.OCFConfig{W: &file, Schema: schema, CompressionName: compression}))(t)
	for _, block := range blocks {
		must.Succeed(t, writer.Append(block))
	}
	return file.String()
}

func avroLong(n int) string { return string(binary.AppendVarint(nil, int64(n))) }

// rawAvroFile has one block, whose bytes need not be sound.
func rawAvroFile(schema, compression string, count int, block string) string {
	const mark = "0123456789abcdef"
	sized := func(text string) string { return avroLong(len(text)) + text }
	return "Obj\x01\x04" + sized("avro.schema") + sized(schema) + sized("avro.codec") + sized(compression) + "\x00" + mark + avroLong(count) + sized(block) + mark
}

func schemaFile(t testing.TB, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	must.Succeed(t, os.WriteFile(path, []byte(text), 0o666))
	return fmt.Sprintf("%q", path)
}

var everyAvroType = avroRecord(`
	{"name": "text", "type": "string"}, {"name": "small", "type": "int"}, {"name": "large", "type": "long"}, {"name": "flag", "type": "boolean"},
	{"name": "single", "type": "float"}, {"name": "double", "type": "double"}, {"name": "raw", "type": "bytes"},
	{"name": "pair", "type": {"type": "fixed", "name": "Pair", "size": 2}}, {"name": "again", "type": "Pair"},
	{"name": "kind", "type": {"type": "enum", "name": "other.Kind", "symbols": ["DATA", "VOICE"]}},
	{"name": "cost", "type": {"type": "bytes", "logicalType": "decimal", "precision": 30, "scale": 2}},
	{"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}}, {"name": "day", "type": {"type": "int", "logicalType": "date"}},
	{"name": "clock", "type": {"type": "int", "logicalType": "time-millis"}},
	{"name": "either", "type": ["null", "string", "long"], "default": null}, {"name": "legs", "type": {"type": "array", "items": "other.Kind"}},
	{"name": "labels", "type": {"type": "map", "values": "double"}}, {"name": "next", "type": ["null", {"type": "record", "name": "Link", "fields": [{"name": "next", "type": ["null", "Link"]}]}]}`)

func everyAvroValue() native {
	cost, _ := new(big.Rat).SetString("-1234567890123456789012.05")
	return native{
		"text": "Å \"q\"", "small": int32(-7), "large": int64(math.MinInt64), "flag": true, "single": float32(0.1), "double": 1e-7, "raw": []byte{0xff, 0},
		"pair": []byte("ab"), "again": []byte("cd"), "kind": "VOICE", "cost": cost,
		"at": time.Date(2026, 3, 1, 10, 0, 0, 123456000, time.UTC), "day": time.Date(1969, 12, 31, 0, 0, 0, 0, time.UTC), "clock": 90500 * time.Millisecond,
		"either": native{"long": int64(7)}, "legs": []any{"DATA", "VOICE"}, "labels": native{"a": 21.37},
		"next": native{"billing.Link": native{"next": native{"billing.Link": native{"next": nil}}}},
	}
}

const everyAvroJSON = `{"text":"Å \"q\"","small":-7,"large":-9223372036854775808,"flag":true,"single":0.1,"double":1e-07,"raw":"/wA=","pair":"YWI=","again":"Y2Q=",` +
	`"kind":"VOICE","cost":-1234567890123456789012.05,"at":"2026-03-01T10:00:00.123456Z","day":"1969-12-31","clock":"00:01:30.5",` +
	`"either":7,"legs":["DATA","VOICE"],"labels":{"a":21.37},"next":{"next":{"next":null}}}`

func TestAvroIn(t *testing.T) {
	numbered := avroRecord(`{"name": "n", "type": "long"}`)
	named := avroRecord(`{"name": "s", "type": "string"}`)
	sound := avroFile(t, numbered, "null", []any{native{"n": 1}, native{"n": 2}}, []any{native{"n": 3}})
	chain := `{"type": "record", "name": "A", "fields": [{"name": "a", "type": ["null", "A"]}]}`
	newer := avroRecord(`{"name": "count", "aliases": ["n"], "type": "double"}, {"name": "unit", "type": "string", "default": "kWh"}`)
	cases := map[string]reading{
		"blocks":                  {text: sound, want: `1:{"n":1} 2:{"n":2} 3:{"n":3}`},
		"no records":              {text: avroFile(t, numbered, "null")},
		"not a record":            {text: avroFile(t, `"string"`, "null", []any{"a"}), want: `1:{"value":"a"}`},
		"a later schema":          {settings: "schema: " + schemaFile(t, "a.avsc", "\ufeff"+newer), text: sound, want: `1:{"count":1,"unit":"kWh"} 2:{"count":2,"unit":"kWh"} 3:{"count":3,"unit":"kWh"}`},
		"an unrelated schema":     {settings: "schema: " + schemaFile(t, "a.avsc", named), text: sound, want: "error: cannot be read as `schema` says"},
		"another's schema":        {settings: "schema: a.proto", want: "error: with `format`"},
		"bad text":                {text: rawAvroFile(named, "null", 3, "\x02a\x02\xff\x02c"), want: `1:{"s":"a"} 2:malformed 3:{"s":"c"}`, detail: "s: the text is not UTF-8"},
		"too deep":                {text: rawAvroFile(chain, "null", 2, strings.Repeat("\x02", 300)+"\x00\x00"), want: `1:too_large 2:{"a":null}`},
		"endlessly deep":          {text: rawAvroFile(chain, "null", 1, strings.Repeat("\x02", 20_000)+"\x00"), want: "error: block 1"},
		"a vast list of nulls":    {text: rawAvroFile(`{"type": "array", "items": "null"}`, "null", 1, avroLong(1<<60)+"\x00"), want: "1:too_large"},
		"a vast count of records": {text: rawAvroFile(`"null"`, "null", 1<<60, ""), want: "error: count of records"},
		"too few records":         {text: rawAvroFile(numbered, "null", 3, "\x02\x04"), want: "error: do not fit the schema"},
		"too many records":        {text: rawAvroFile(numbered, "null", 1, "\x02\x04"), want: "error: do not fit the schema"},
		"a wrong mark":            {text: sound[:len(sound)-2] + "??", want: "error: block 2"},
		"a vast block":            {text: sound + "\x02" + avroLong(1<<40) + strings.Repeat(" ", 20), want: "error: over 64 MiB"},
		"a snappy bomb":           {text: rawAvroFile(numbered, "snappy", 1, "\xff\xff\xff\xff\x07crc!"), want: "error: over 64 MiB"},
		"bad deflate":             {text: rawAvroFile(numbered, "deflate", 1, "\xff\xff"), want: "error: block 1"},
		"xz":                      {text: rawAvroFile(numbered, "xz", 1, "?"), want: `error: compressed with "xz"`},
		"text":                    {text: "a,b\n1,2\n", want: "error: does not begin as an Avro"},
	}
	for _, compression := range []string{"null", "deflate", "snappy"} {
		cases[compression] = reading{fields: "text cost at legs either", text: avroFile(t, everyAvroType, compression, []any{everyAvroValue()}), want: "1:" + everyAvroJSON}
	}
	check(t, "in.avro", cases)

	isWhole := func(size int) bool { return strings.HasSuffix(sound[:size], sound[len(sound)-16:]) }
	for size := 1; size < len(sound); size++ {
		if _, err := (input{name: "in.avro"}).read(strings.NewReader(sound[:size]), 64); (err == nil) != isWhole(size) {
			t.Errorf("cut to %d of %d bytes: %v", size, len(sound), err)
		}
	}
}

func TestAnAvroFileMayArriveAByteAtATime(t *testing.T) {
	file := avroFile(t, everyAvroType, "deflate", []any{everyAvroValue()}, []any{everyAvroValue()})
	got, err := input{name: "in"}.readInPieces(file, 1)
	if err != nil || got != strings.Repeat(everyAvroJSON+"\n", 2) {
		t.Errorf("got %s and %v", got, err)
	}
}

func TestAvroFieldsAreTheSameNamedOrNot(t *testing.T) {
	object, _ := decodeObject(everyAvroJSON)
	var copies []string
	for name := range object {
		copies = append(copies, fmt.Sprintf("copy_%s: '$env[%[1]q]'", name))
	}
	result := weirtest.Run(t, weirtest.Job{
		Pipeline: "steps: [{set: {" + strings.Join(copies, ", ") + "}}]",
		Files:    map[string]string{"in.avro": avroFile(t, everyAvroType, "null", []any{everyAvroValue()})},
	})
	got, _ := decodeObject(result.Main())
	for name, want := range object {
		if fmt.Sprint(got["copy_"+name]) != fmt.Sprint(want) {
			t.Errorf("%s is %v, want %v", name, got["copy_"+name], want)
		}
	}
}

func TestAvroResumes(t *testing.T) {
	blocks := make([][]any, 7)
	for i := range 300 {
		blocks[i/45] = append(blocks[i/45], native{"at": time.UnixMilli(1772359200000 + int64(i)*700), "meter": fmt.Sprint("m", i%4), "kwh": float64(i) / 4})
	}
	schema := avroRecord(`{"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}}, {"name": "meter", "type": "string"}, {"name": "kwh", "type": "double"}`)
	result := weirtest.SameEverywhere(t, weirtest.Job{
		Pipeline: "time: {field: at, lateness: 0s}\nsteps: [{window: {key: meter, tumbling: 1m, measures: {kwh: {sum: kwh}}}}]\noutputs: [{file: 'out/{date}.jsonl'}]",
		Files:    map[string]string{"in.avro": avroFile(t, schema, "deflate", blocks...)},
	}, 1)
	if first := result.Files["2026-03-01.jsonl"]; !strings.Contains(first, `"meter":"m0"`) || !strings.Contains(first, `"kwh":231}`) {
		t.Errorf("got %v", result.Files)
	}
}

// writeAvro runs a job, and returns the schema and the records of out/use.avro.
func writeAvro(t *testing.T, job weirtest.Job) (result weirtest.Result, schema string, records []any) {
	t.Helper()
	project := weirtest.NewProject(t, job)
	result = project.Run(t.Context(), engine.Options{Workers: 2})
	must.Succeed(t, result.Err)
	reader := must.Get(goavro.NewOCFReader(bytes.NewReader(must.Get(os.ReadFile(project.Path("out/use.avro")))(t))))(t)
	for reader.Scan() {
		records = append(records, must.Get(reader.Read())(t))
	}
	must.Succeed(t, reader.Err())
	return result, string(reader.MetaData()["avro.schema"]), records
}

func sameAsJSON(t *testing.T, got, want any) {
	t.Helper()
	if g, w := must.Get(json.Marshal(got))(t), must.Get(json.Marshal(want))(t); !bytes.Equal(g, w) {
		t.Errorf("\n got %s\nwant %s", g, w)
	}
}

func TestAvroOutWithASchema(t *testing.T) {
	lines := []string{everyAvroJSON, strings.Replace(everyAvroJSON, `"either":7`, `"extra":1`, 1)}
	for _, change := range [][2]string{{"-7", "2147483648"}, {"-7", "1.5"}, {".05", ".051"}, {"-123", "-1231231231"}, {"VOICE", "FAX"}, {"YWI=", "YQ=="}, {"true", "null"}, {"21.37", `"x"`}} {
		lines = append(lines, strings.Replace(everyAvroJSON, change[0], change[1], 1))
	}
	result, _, got := writeAvro(t, weirtest.Job{
		Pipeline: "outputs: [{file: {path: out/use.avro, schema: use.avsc}}]",
		Files:    map[string]string{"use.avsc": everyAvroType, "in.jsonl": strings.Join(lines, "\n")},
	})
	defaulted := everyAvroValue()
	defaulted["either"] = nil
	sameAsJSON(t, got, []any{everyAvroValue(), defaulted})
	if strings.Count(result.Rejects(), `"reason":"bad_value"`) != len(lines)-2 || !strings.Contains(fmt.Sprint(result.Summary.Warnings), "extra") {
		t.Errorf("the rejects are %s, and the warnings %q", result.Rejects(), result.Summary.Warnings)
	}
}

func TestAvroOutFindsItsSchema(t *testing.T) {
	result, _, got := writeAvro(t, weirtest.Job{
		Pipeline: "steps: [{dedup: {key: code}}]\noutputs: [{file: out/use.avro}]",
		Files: map[string]string{"in.jsonl": `{"code": 17.1, "cost": 5, "mixed": "7", "kwh used": 1, "at": "2026-03-01T10:00:00.000Z", "site": {"legs": []}}
			{"code": 17.10, "cost": -0.125, "mixed": 7, "kwh_used": true, "at": "2026-03-01T10:00:01Z", "site": {"legs": [1, null]}}`},
	})
	at := time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)
	sameAsJSON(t, got, []any{
		native{"code": "17.1", "cost": big.NewRat(5, 1), "mixed": native{"string": "7"}, "kwh_used_2": native{"long": 1}, "kwh_used": nil, "at": at, "site": native{"legs": []any{}}},
		native{"code": "17.10", "cost": big.NewRat(-1, 8), "mixed": native{"long": 7}, "kwh_used_2": nil, "kwh_used": native{"boolean": true}, "at": at.Add(time.Second),
			"site": native{"legs": []any{native{"long": 1}, nil}}},
	})
	if !strings.Contains(fmt.Sprint(result.Summary.Warnings), "kwh_used_2") {
		t.Errorf("the warnings are %q", result.Summary.Warnings)
	}
}

func TestAvroOutHasAMapForEndlessNames(t *testing.T) {
	var lines strings.Builder
	for i := range 2100 {
		fmt.Fprintf(&lines, `{"by_id":{"k%d":{"n":%[1]d}}}`+"\n", i)
	}
	result, schema, got := writeAvro(t, weirtest.Job{Pipeline: "outputs: [{file: out/use.avro}]", Files: map[string]string{"in.jsonl": lines.String()}})
	if len(schema) > 500 || len(got) != 2100 || result.Files["use.avro"] != lines.String() {
		t.Errorf("%d records, in %s", len(got), schema)
	}
}

func TestAnOutputsAvroFilesAgreeAcrossRuns(t *testing.T) {
	var lines strings.Builder
	for i := range 60 {
		fmt.Fprintf(&lines, `{"n":%d,"cost":%d.25}`+"\n", i, i)
	}
	project := weirtest.NewProject(t, weirtest.Job{Pipeline: "outputs: [{file: {path: 'out/{seq}.avro', compression: zstd}}]"})
	for _, name := range []string{"in1.jsonl", "in2.jsonl"} {
		project.Write(name, lines.String()+fmt.Sprintf(`{"n":1,"cost":%s}`+"\n", name[2:3]))
		result := project.Run(t.Context(), engine.Options{StateDir: project.Path("state")})
		must.Succeed(t, result.Err)
	}
	var schemas []string
	for _, path := range must.Get(filepath.Glob(project.Path("out/*.avro")))(t) {
		file := string(must.Get(os.ReadFile(path))(t))
		schemas = append(schemas, file[strings.Index(file, `{"`):strings.Index(file, `"record"}`)])
	}
	if len(schemas) != 2 || schemas[0] != schemas[1] || !strings.Contains(schemas[0], `"scale":12`) {
		t.Errorf("the schemas are %q", schemas)
	}
}

func FuzzAvro(f *testing.F) {
	oracle := must.Get(goavro.NewCodec(everyAvroType))(f)
	f.Add(must.Get(oracle.BinaryFromNative(nil, everyAvroValue()))(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, _ := input{"in.avro", "", []string{"text", "cost", "legs", "next"}}.read(strings.NewReader(rawAvroFile(everyAvroType, "null", 1, string(data))), 1<<10)
		for _, r := range rows {
			if _, ok := decodeObject(r.text); !ok && r.fault == nil {
				t.Errorf("%s is not a JSON object", r.text)
			}
		}
	})
}
