package codec_test

import (
	"strings"
	"testing"
	"testing/iotest"
)

func TestJSONLines(t *testing.T) {
	check(t, "in.jsonl", map[string]reading{
		"bad lines cost no others": {text: "{\"a\":1\n{\"a\":2}\n[1]\n\n {\"a\": 3} \r\n{}{}\n{\"a\":4}", want: `1:malformed 2:{"a":2} 3:malformed 5:{"a": 3} 6:malformed 7:{"a":4}`},
		"bare NaN": {text: "{\"a\":NaN,\"b\":[nan,-Infinity],\"c\":\"NaN \\\" inf\"}\n{NaN:1}\n{\"a\":NaNa}\n{\"a\":NaN,}\n",
			want: `1:{"a":"NaN","b":["nan","-Infinity"],"c":"NaN \" inf"} 2:malformed 3:malformed 4:malformed`, detail: "column 2"},
		"an array first":      {text: "[1,2]\n{\"a\":2}\n", want: `1:malformed 2:{"a":2}`},
		"really an array":     {text: `[{"a":1},{"a":2}]`, want: `1:{"a":1} 1:{"a":2}`},
		"held to lines":       {settings: "format: jsonl", text: "{\n}\n", want: `1:malformed 2:malformed`},
		"UTF-16 with no mark": {text: "{\x00}\x00", want: "error: `encoding`"},
		"envelopes":           {settings: "envelope: true", text: "{\"key\":1,\"payload\":{\"a\":1}}\n{\"a\":1}\n", want: `1:{"a":1} 2:malformed`},
	})
}

var documents = map[string]reading{
	"array":                {text: "[\n {\"a\": 1},\n {\n  \"a\": [1, {\"b\": \"} \\\" ]\"}]\n },\n]\n", want: `2:{"a": 1} 3:{"a":[1,{"b":"} \" ]"}]}`},
	"bare NaN":             {text: "[{\"a\": NaN},\n {\n \"a\": Infinity\n }]", want: `1:{"a":"NaN"} 2:{"a":"Infinity"}`},
	"empty array":          {text: "[]"},
	"pretty objects":       {text: "{\r\n  \"a\": 1\r\n}\r\n{\n  \"a\": 2\n}", want: `1:{"a":1} 4:{"a":2}`},
	"a wrapped object":     {text: "{\"a\": 1,\n \"b\": 2}", want: `1:{"a":1,"b":2}`},
	"run together":         {text: `{"a":1}{"a":2} {"a":3}`, want: `1:{"a":1} 1:{"a":2} 1:{"a":3}`},
	"a text sequence":      {text: "\x1e{\"a\":1}\n\x1e{\"a\":2}\n", want: `1:{"a":1} 2:{"a":2}`},
	"items of other kinds": {text: `[{"a":1},5,"x,]",[1,{}],null,{"a":tru},{"a":1 2},{"a":2}]`, want: `1:{"a":1} 1:malformed 1:malformed 1:malformed 1:malformed 1:malformed 1:malformed 1:{"a":2}`},
	"a lost brace":         {text: "[\n {\"a\":{\"b\":1},\n {\"a\":2}\n]", want: `2:malformed 3:{"a":2}`},
	"a lost quote":         {text: "{\n \"a\": \"x\n}\n{\n \"a\": 2\n}\n", want: `1:malformed 4:{"a":2}`},
	"a broken text":        {text: "[{\"a\":\"x,\n y\"}]", want: `1:malformed`},
	"no indentation":       {text: "{\n\"a\":\n{\n\"b\":[\n{},\n{}\n]\n}\n}", want: `1:{"a":{"b":[{},{}]}}`},
	"a comment":            {text: "// made by hand\n[{\"a\":1}]", want: `1:malformed 2:{"a":1}`},
	"cut between records":  {text: `[{"a":1},`, want: "error: may have been cut short"},
	"cut in a record":      {text: "[{\"a\":1},\n{\"a\"", want: "error: line 2: the record that starts here never ends"},
	"path": {settings: "records: data.items", text: `{"items":[{"no":1}],"x":"\"data\":{","data":{"z":{"items":[{"no":2}]},"it\u0065ms":[{"a":1},{"a":2}],"next":[{"no":3}]}}`,
		want: `1:{"a":1} 1:{"a":2}`},
	"pages":           {settings: "records: d", text: "{\"d\":[{\"a\":1}]}\n{\"error\":1}\n{\"d\":null}\n[{\"d\":{\"a\":2}}]", want: `1:{"a":1} 2:malformed 4:{"a":2}`},
	"a dotted name":   {settings: "records: a.b", text: `{"a.b":[{"c":1}]}`, want: `1:{"c":1}`},
	"a wrong path":    {settings: "records: rows", text: `{"data":[{"a":1}]}`, want: `error: no array or object at "rows"`},
	"a deep document": {settings: "records: a", text: strings.Repeat("[", 300), want: "error: over 256 levels"},
}

func TestJSONDocuments(t *testing.T) { check(t, "in.json", documents) }

func TestDocumentsMayArriveAByteAtATime(t *testing.T) {
	// The first 64 KiB are read as one.
	padding := strings.Repeat(" ", 64<<10)
	for title, c := range documents {
		in := input{name: "in", settings: strings.TrimSuffix("format: json, "+c.settings, ", ")}
		text := "\n" + padding[:len(padding)-8] + "[]\n    \n" + c.text
		if c.settings != "" {
			text = strings.Replace(text, "[]", "//", 1)
		}
		got, want := spell(in.read(iotest.OneByteReader(strings.NewReader(text)), 64)), spell(in.read(strings.NewReader(text), 1<<20))
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", title, got, want)
		}
	}
}

func TestCarry(t *testing.T) {
	const pages, sites = "records: d.items, carry: {id: id, site: d.site.name}", "records: s.r, carry: {site: s.name, day: day}"
	check(t, "in.json", map[string]reading{
		"afresh for each document": {settings: pages,
			text: "{\"id\" : \"007\",\"x\":\"id\",\"d\":{\"site\":{\"name\":[1,\n 2]},\"items\":[{\"n\":1},{ }]},\"next\":2}\n{\"d\":{\"items\":[{\"n\":3}]}}\n{\"id\":NaN,\"d\":{\"items\":{\"n\":4}}}",
			want: `2:{"id":"007","site":[1,2],"n":1} 2:{"id":"007","site":[1,2]} 3:{"n":3} 4:{"id":"NaN","n":4}`},
		"through an array": {settings: sites, text: `{"day":1,"s":[{"name":"a}\"","r":[{"n":1}]},{"r":[{"n":2}]},{"name":null,"r":[{"n":3}]}]}`,
			want: `1:{"site":"a}\"","day":1,"n":1} 1:{"day":1,"n":2} 1:{"site":null,"day":1,"n":3}`},
		"one inside another": {settings: "records: r, carry: {a: s, b: s.b}", text: `{"s":{"b":1},"r":[{}]}`, want: `1:{"a":{"b":1},"b":1}`},
		"a name in use":      {settings: pages, text: `{"id":1,"d":{"items":[{"id":1},{"id":2}]}}`, want: `1:{"id":1} 1:bad_value`, detail: "another name"},
		"a forged mark":      {settings: pages, text: "{\"d\":{\"items\":[\x00carry{\"a\":},{}]}}", want: `1:malformed 1:{}`},
		"after the list":     {settings: pages, text: `{"d":{"items":[{"n":1}]},"id":1}`, want: "error: id comes after the records"},
		"not JSON":           {settings: pages, text: `{"id":tru,"d":{"items":[]}}`, want: "error: invalid JSON in id"},
		"too long":           {settings: pages, text: `{"id":"` + strings.Repeat("x", 2<<20), want: "error: too much to carry"},
		"without a list":     {settings: "carry: {a: b}", want: "error: `records` must name"},
		"inside the list":    {settings: "records: d, carry: {a: d.x}", want: "error: stand before that list"},
	})
}
