package codec_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

func TestReadersResumeAnywhere(t *testing.T) {
	var mixed, document, want strings.Builder
	for i := range 300 {
		if i%40 == 0 {
			fmt.Fprintf(&mixed, "H,\"s\n%d\"\n", i/40)
		}
		fmt.Fprintf(&mixed, "D,%d\n", i)
		fmt.Fprintf(&document, "{\"type\": \"D\",\n \"caller\": %d, \"switch\": \"s\\n%d\"},\n", i, i/40)
		fmt.Fprintf(&want, "{\"type\":\"D\",\"caller\":%d,\"switch\":\"s\\n%d\"}\n", i, i/40)
	}
	for settings, text := range map[string]string{callTypes: mixed.String(), "records: d": `{"d":[` + document.String() + "]}\n",
		"records: d, carry: {type: t}": `{"t":"D","d":[` + strings.ReplaceAll(document.String(), `"type": "D",`, "") + "]}\n"} {
		job := weirtest.Job{Pipeline: "inputs: [file: {path: in, " + settings + "}]", Files: map[string]string{"in": text}}
		if got := weirtest.SameEverywhere(t, job, 1); got.Main() != want.String() {
			t.Errorf("%s: got %.300s%.300s", settings, got.Main(), got.Rejects())
		}
	}
}

func writeCSV(t *testing.T, settings, in string) weirtest.Result {
	return weirtest.SameEverywhere(t, weirtest.Job{
		Pipeline: "outputs: [file: {path: out/o.csv" + settings + "}]",
		Files:    map[string]string{"in.jsonl": in},
	}, 1)
}

func TestCSVOutput(t *testing.T) {
	for _, c := range []struct{ name, settings, in, want string }{
		{"new columns", "", "{\"a\":1}\n{\"b\":\"x\\ny\",\"a\":2}\n{\"c\":[1,2]}\n", "a,b,c\n1,,\n2,\"x\ny\",\n,,\"[1,2]\"\n"},
		{"no names", ", column_names: false", "{\"a\":1}\n{\"b\":2}\n", "1,\n,2\n"},
		{"listed columns", ", columns: [b, z], separator: ;", `{"a":1,"b":true}`, "b;z\ntrue;\n"},
		{"formulas", "", `{"=h":"=1+1","b":"@x","c":"+cmd|' /C'!A0","d":"-2+3","e":" =1","f":"\t1"}`,
			"'=h,b,c,d,e,f\n'=1+1,'@x,'+cmd|' /C'!A0,'-2+3,\"' =1\",\"'\t1\"\n"},
		{"a formula and its look-alike", "", `{"a":"=1","b":"'=1","c":"'x"}`, "a,b,c\n'=1,''=1,'x\n"},
		{"formulas left alone", ", escape_formulas: false", `{"a":"=1+1"}`, "a\n=1+1\n"},
		{"numbers and phone numbers", "", `{"a":-5,"b":"+4670123","c":"+1 (555) 010-99","d":"007"}`, "a,b,c,d\n-5,+4670123,+1 (555) 010-99,007\n"},
	} {
		if got := writeCSV(t, c.settings, c.in).Files["o.csv"]; got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestCSVRoundTrip(t *testing.T) {
	const records = `{"id":1,"a":"7","b":"","c":"NULL","d":null}
{"id":2,"a":" x ","b":"\"q\", \r\n;","c":1.50,"d":"1,5"}
{"id":3,"a":"007","b":"東京|\\","c":12345678901234567890123,"d":"+4670123"}
`
	for _, settings := range []string{"", ", separator: ;", ", separator: tab", ", separator: '|'"} {
		back := weirtest.Run(t, weirtest.Job{Pipeline: "{}", Files: map[string]string{"in.csv": writeCSV(t, settings, records).Files["o.csv"]}})
		if back.Main() != records {
			t.Errorf("%s: got\n%s%s", settings, back.Main(), back.Rejects())
		}
	}
}

func TestRowsOfNullsSurviveCSV(t *testing.T) {
	for in, want := range map[string]string{
		`{"a":1} {"a":null} {"a":""} {"a":2}`: `{"a":1} {"a":null} {"a":null} {"a":2}`,
		`{} {"a":null} {"a":1,"b":2} {}`:      `{"a":null,"b":null} {"a":null,"b":null} {"a":1,"b":2} {"a":null,"b":null}`,
	} {
		text := writeCSV(t, "", strings.ReplaceAll(in, " ", "\n")).Files["o.csv"]
		again := weirtest.Run(t, weirtest.Job{Pipeline: "outputs: [file: out/o.csv]", Files: map[string]string{"in.csv": text}}).Files["o.csv"]
		back := weirtest.Run(t, weirtest.Job{Pipeline: "{}", Files: map[string]string{"in.csv": again}})
		if got := strings.Join(strings.Fields(back.Main()), " "); got != want {
			t.Errorf("%q and then %q read back as %s, want %s", text, again, got, want)
		}
	}
}

func TestMendedRejectsEnterWhereTheyLeft(t *testing.T) {
	const steps = `
time: {field: at}
steps:
  - dedup: {key: id}
  - set: {$meta.batch: id * 10, $key: id}
  - drop: at
  - lookup: {table: plans.csv, key: plan, effective: since}
  - set: {file: $meta.file, batch: $meta.batch, key: $key}
`
	p := weirtest.NewProject(t, weirtest.Job{Pipeline: steps, Files: map[string]string{
		"plans.csv": "plan,since,price\na,,1\n",
		"in.jsonl": `{"id":1,"at":"2024-01-01","plan":"a"}
{"id":2,"at":"2024-01-02","plan":"b"}
{"id":3,"at":"soon","plan":"a"}
{"id":4,"at":"2024-01-04","plan":"a"
{"id":1,"at":"soon","plan":"a"}
`}})
	options := engine.Options{Workers: 2, StateDir: p.Path("state")}
	first := p.Run(context.Background(), options)
	p.Write("mended", strings.NewReplacer(`"at":"soon"`, `"at":"2024-01-03"`, `\"a\""`, `\"a\"}"`).Replace(first.Rejects())+
		`{"reason":"bad_value","step":"gone","record":{"id":5}}`+"\n"+`{"id":6}`)
	p.Write("plans.csv", "plan,since,price\na,,1\nb,2024-01-01,2\nb,2024-02-01,3\n")
	p.Pipeline += "inputs: [file: {path: mended, format: rejects}]"
	second := p.Run(context.Background(), options)
	const want = `{"id":1,"plan":"a","price":1,"file":"in.jsonl","batch":10,"key":1}
{"id":2,"plan":"b","price":2,"file":"in.jsonl","batch":20,"key":2}
{"id":3,"plan":"a","price":1,"file":"in.jsonl","batch":30,"key":3}
{"id":4,"plan":"a","price":1,"file":"in.jsonl","batch":40,"key":4}
`
	if second.Err != nil || second.Main() != want {
		t.Errorf("got %v\n%s%s", second.Err, second.Main(), second.Rejects())
	}
	again := strings.Split(strings.TrimPrefix(second.Rejects(), first.Rejects()), "\n")
	if len(again) != 3 || !strings.Contains(again[0], `"step":"gone","source":"mended","line":5`) || !strings.Contains(again[1], "no `record`") {
		t.Errorf("rejected again: %q", again)
	}
}

func TestAMendedRowIsReadByTheColumns(t *testing.T) {
	const text = `{"reason":"malformed","step":"file","record":"x;1,5"}`
	check(t, "rejects.jsonl", map[string]reading{
		"with":    {settings: "format: rejects, columns: [a, b]", text: text, want: `1:{"a":"x","b":1.5}`},
		"without": {settings: "format: rejects", text: text, want: `1:malformed`, detail: "`columns`"},
	})
}

func TestParquetFilesRollTheSameEverywhere(t *testing.T) {
	var lines []string
	for i := range 50 {
		lines = append(lines, fmt.Sprintf("{\"n\":%d,\"a\":\"x\"}\n", i))
	}
	got := weirtest.SameEverywhere(t, weirtest.Job{
		Pipeline: `outputs: [file: {path: "out/{seq}.parquet", roll: {count: 30}}]`,
		Files:    map[string]string{"in.jsonl": strings.Join(lines, "")},
	}, 1)
	if got.Files["000001.parquet"] != strings.Join(lines[:30], "") || got.Files["000002.parquet"] != strings.Join(lines[30:], "") {
		t.Errorf("got %v", got.Files)
	}
}

func TestAMissingYearCanBeAdded(t *testing.T) {
	got := weirtest.Run(t, weirtest.Job{Files: map[string]string{"in.csv": "at,n\nDec  1 09:30:00,1\n"}, Pipeline: `
steps:
  - set: {at: '"2024-" + at'}
  - time: {field: at, layout: "%Y-%b %d %H:%M:%S"}
  - set: {at: $time}`})
	if got.Main() != `{"at":"2024-12-01T09:30:00Z","n":1}`+"\n" {
		t.Errorf("got %s%s", got.Main(), got.Rejects())
	}
}

func TestAKeyKeepsItsSpellingInParquetUnderANewName(t *testing.T) {
	got := weirtest.Run(t, weirtest.Job{
		Pipeline: "{steps: [dedup: id, rename: {id: call}], outputs: [file: out/o.parquet]}",
		Files:    map[string]string{"in.csv": "id,cost\n17.1,1.5\n17.10,1.50\n"},
	})
	if want := `{"call":"17.1","cost":1.50}` + "\n" + `{"call":"17.10","cost":1.50}` + "\n"; got.Files["o.parquet"] != want {
		t.Errorf("got %v", got.Files)
	}
}

func TestParquetFilesOfOneOutputAgreeOrTheRunStops(t *testing.T) {
	const whole, fractions = "{\"cost\":2}\n{\"cost\":1}\n", "{\"cost\":0.4}\n"
	pipeline := func(settings string) string {
		return `outputs: [file: {path: "out/{seq}.parquet", roll: {count: 2}` + settings + `}]`
	}
	once := weirtest.Run(t, weirtest.Job{Pipeline: pipeline(""), Files: map[string]string{"in1.jsonl": whole + fractions}})
	if !strings.HasPrefix(once.Files["000001.parquet"], `{"cost":2.000000000000}`) || once.Files["000002.parquet"] != "{\"cost\":0.400000000000}\n" {
		t.Errorf("a one-shot run wrote %v", once.Files)
	}

	p := weirtest.NewProject(t, weirtest.Job{Pipeline: pipeline(""), Files: map[string]string{"in1.jsonl": whole}})
	run := func() weirtest.Result {
		return p.Run(context.Background(), engine.Options{Workers: 1, StateDir: p.Path("state")})
	}
	if first := run(); first.Err != nil || first.Files["000001.parquet"] != whole {
		t.Fatalf("got %v, %v", first.Files, first.Err)
	}
	p.Write("in2.jsonl", fractions)
	if second := run(); second.Err == nil || !strings.Contains(second.Err.Error(), "`types: {cost: decimal}`") || second.Files["000002.parquet"] != "" {
		t.Fatalf("got %v, %v", second.Files, second.Err)
	}
	if err := os.Rename(p.Path("out/000001.parquet"), p.Path("earlier.parquet")); err != nil {
		t.Fatal(err)
	}
	p.Pipeline = pipeline(", types: {cost: decimal}")
	if third := run(); third.Err != nil || third.Files["000002.parquet"] != "{\"cost\":0.400000000000}\n" {
		t.Errorf("as advised: got %v, %v", third.Files, third.Err)
	}
}

func TestFixedWidthOutput(t *testing.T) {
	got := weirtest.SameEverywhere(t, weirtest.Job{
		Pipeline: "outputs: [file: {path: out/o.dat, format: fixed, columns: {cost: 8-12, who.name: 1-4, ok: 5-6}}]",
		Files: map[string]string{"in.jsonl": `{"who":{"name":"Zoë"},"cost":1.50,"ok":"y"}
{"who":{"name":"Alice"},"cost":1}
{"cost":-1e3}
{"who":{"name":"a\nb"}}
{"cost":123456}
{"who":{"name":7},"cost":"007"}
`},
	}, 1)
	if want := "Zoë y   1.50\n       -1000\n   7   007  \n"; got.Files["o.dat"] != want || strings.Count(got.Rejects(), `"bad_value"`) != 3 {
		t.Errorf("got\n%s%s", got.Files["o.dat"], got.Rejects())
	}
}

func TestPerlReadsFixedWidthBack(t *testing.T) {
	if _, err := exec.LookPath("perl"); err != nil {
		t.Skip("perl is not installed")
	}
	got := weirtest.Run(t, weirtest.Job{
		Pipeline: "outputs: [file: {path: out/o.dat, format: fixed, columns: {name: 5, cost: 7, code: 4}}]",
		Files:    map[string]string{"in.jsonl": `{"name":"Zoë","cost":-1.50,"code":"007"}` + "\n" + `{"name":"Alice","cost":1234567}`},
	})
	perl := exec.Command("perl", "-CS", "-lne", `print join "|", map { s/^ +//r } unpack "A5 A7 A4"`)
	perl.Stdin = strings.NewReader(got.Files["o.dat"])
	if cells, err := perl.Output(); err != nil || string(cells) != "Zoë|-1.50|007\nAlice|1234567|\n" {
		t.Errorf("got %q and %v", cells, err)
	}
}

func TestHalfOfASurrogatePairIsReplacedInParquet(t *testing.T) {
	const (
		halves = `{"s":"\ud800","o":{"\udc00":["\uD800","\ud800\ud83d\ude00\ude00","\\ud800\n\u00e9","\\\ud800\u0041"]}}` + "\n"
		want   = `{"s":"` + "\ufffd" + `","o":{"\ufffd":["\ufffd","\ufffd\ud83d\ude00\ufffd","\\ud800\n\u00e9","\\\ufffd\u0041"]}}` + "\n"
	)
	got := weirtest.Run(t, weirtest.Job{Pipeline: "outputs: [file: out/main.parquet]", Files: map[string]string{"in.jsonl": halves}})
	if got.Files["main.parquet"] != want {
		t.Errorf("\n got %s\nwant %s", got.Files["main.parquet"], want)
	}
}
