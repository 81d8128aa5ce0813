package codec_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func decodeObject(text string) (object map[string]any, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return object, utf8.ValidString(text) && json.Valid([]byte(text)) && decoder.Decode(&object) == nil && object != nil
}

// Weir departs from encoding/csv on purpose for a lone CR and a DOS end-of-file mark.
var departs = regexp.MustCompile("\r[^\n]|\r$|\x1a")

func FuzzCSV(f *testing.F) {
	for _, seed := range []string{
		"1,2,3\n", "a,\"b,c\",\"d\"\"e\"\r\n", "\"a\nb\",,\n\n,,\nx", "a\"b,c\n", "\"a\"b,c\n1,2\n", "\"open\n1,2\n", "1,2,3,4\n", " a ,\tb, \"c\"\n",
		"a\",\"b\na\",\"b\na\",\"b\"\n", "é,\\,\x01\n", "\xff,1\n", strings.Repeat("0123456789", 9) + ",1e5,-\n", "\"a\r\nb\",\"\",NULL\r\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		text := "a,b,c\n" + body
		// With and without types, since each has its own path.
		untyped, err := input{"in.csv", "header: 1", []string{"a", "c"}}.readAnyhow(t, text)
		if err != nil {
			t.Fatal(err)
		}
		rows, _ := input{"in.csv", "header: 1, types: {a: text, b: text, c: text}, nulls: []", nil}.readAnyhow(t, text)
		var got []string
		for i, r := range rows {
			object, ok := decodeObject(r.text)
			got = append(got, fmt.Sprintf("%d:malformed", r.line))
			if r.fault != nil {
				continue
			}
			plain, plainOK := decodeObject(untyped[i].text)
			if !ok || !plainOK {
				t.Fatalf("%s or %s is not a JSON object", r.text, untyped[i].text)
			}
			var cells []string
			for _, name := range []string{"a", "b", "c"} {
				if v := plain[name]; v != nil && fmt.Sprint(v) != object[name] {
					t.Fatalf("%s is %v without types and %v as text", name, v, object[name])
				}
				cell, _ := object[name].(string)
				cells = append(cells, strings.ReplaceAll(strings.Trim(cell, " \t"), "\r\n", "\n"))
			}
			got[i] = fmt.Sprintf("%d:%q", r.line, cells)
		}
		if want, ok := standardRows(text); ok && !reflect.DeepEqual(got, want) {
			t.Fatalf("\n got %q\nwant %q", got, want)
		}
	})
}

func standardRows(text string) (rows []string, isComparable bool) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.FieldsPerRecord = -1
	if _, err := csv.NewReader(strings.NewReader(text)).Read(); err != nil || !utf8.ValidString(text) || departs.MatchString(text) {
		return nil, false
	}
	for first := true; reader.InputOffset() < int64(len(strings.TrimRight(text, "\r\n"))); first = false {
		cells, err := reader.Read()
		if err != nil {
			return nil, false
		}
		line, _ := reader.FieldPos(0)
		for i := range cells {
			cells[i] = strings.Trim(cells[i], " \t")
		}
		switch {
		case first || strings.Join(cells, "") == "":
		case len(cells) == 4 && cells[3] == "":
			return nil, false // whether it is a row depends on the others
		case len(cells) > 3, len(cells) < 3 && text[reader.InputOffset()-1] != '\n':
			rows = append(rows, fmt.Sprintf("%d:malformed", line))
		default:
			rows = append(rows, fmt.Sprintf("%d:%q", line, append(cells, "", "")[:3]))
		}
	}
	return rows, true
}

var nonNumber = regexp.MustCompile(`(?i)nan|inf`)

var jsonSeeds = []string{
	`{"a":1,"b":"x"}`, "{\"a\":1}\r\n\n{\"a\":2.5e-3,\"a\":[{}]}", `{"a":"\ud83d\ude00\n","c":null}`, `{"a":01}`, `{"a":1,}`, `[{"a":1}]`, ` { "a" : true } `,
	"{\"a\":\"\xff\"}", `{"a":"\x"}`, `{"a":1}x`, "{\"a\":\n1}", `{"\u0061":-0.0,"b":{"a":"}"}}`, "{\"a\":\"\x00\"}", `null`,
}

func FuzzJSONLines(f *testing.F) {
	for _, seed := range jsonSeeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		if strings.Contains(body, "\ufeff") || nonNumber.MatchString(body) || strings.Count(body, "[")+strings.Count(body, "{") > 256 {
			t.Skip("Weir skips byte-order marks, reads NaN and limits depth")
		}
		text := "{}\n" + body
		rows, err := input{"in", "format: jsonl", []string{"a", "c"}}.readAnyhow(t, text)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(text, "\n") {
			if strings.Trim(line, " \t\r\x1a") == "" {
				continue
			}
			want, valid := decodeObject(line)
			if len(rows) == 0 || rows[0].line != int64(i+1) || valid != (rows[0].fault == nil) {
				t.Fatalf("line %d, %q, is valid: %v; got %v", i+1, line, valid, rows)
			}
			if got, _ := decodeObject(rows[0].text); valid && !reflect.DeepEqual(got, want) {
				t.Fatalf("%q was read as %s", line, rows[0].text)
			}
			rows = rows[1:]
		}
		if len(rows) > 0 {
			t.Fatalf("more records than lines: %v", rows)
		}
	})
}

func isBroken(r row) bool {
	_, ok := decodeObject(r.text)
	return r.fault == nil && !ok
}

func FuzzJSONDocuments(f *testing.F) {
	f.Add(`{"a":[1,"x"],"d":[{"b":{"c":2},"e":[{"z":2},{}]},{"e":{}}]}`)
	for _, seed := range jsonSeeds {
		f.Add(seed + "," + seed)
	}
	for _, c := range documents {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, items string) {
		var want []json.RawMessage
		valid := json.Unmarshal([]byte("["+items+"]"), &want) == nil && strings.Count(items, "[")+strings.Count(items, "{") < 256
		texts := map[string]string{"format: json": "[" + items + "\n]", "records: d": `{"x":[` + items + "],\n\"d\":[" + items + "]}"}
		if rows, _ := (input{"in", "records: d.e, carry: {a: a, z: d.b.c}", nil}).readAnyhow(t, items); slices.ContainsFunc(rows, isBroken) {
			t.Fatalf("with `carry`: %v", rows)
		}
		if indented := new(bytes.Buffer); valid && json.Indent(indented, []byte(`{"d":[`+items+"]}"), "", "") == nil {
			texts["records: d, format: json"] = indented.String()
		}
		for settings, text := range texts {
			rows, err := input{"in", settings, []string{"a"}}.readAnyhow(t, text)
			if valid && (err != nil || len(rows) != len(want)) {
				t.Fatalf("%q: got %s", text, spell(rows, err))
			}
			for i, r := range rows {
				got, ok := decodeObject(r.text)
				if r.fault == nil && !ok {
					t.Fatalf("%q is not a JSON object", r.text)
				}
				if !valid {
					continue
				}
				if object, isObject := decodeObject(string(want[i])); isObject != (r.fault == nil) || isObject && !reflect.DeepEqual(got, object) {
					t.Fatalf("%s was read as %s", want[i], r)
				}
			}
		}
	})
}

// FuzzAnyTable holds header finding, fixed width and record types to giving valid records in any chunks.
func FuzzAnyTable(f *testing.F) {
	for _, seed := range []string{"Title\n\na;b\n1,5;1.234\n", "sep=;\nH;x\nD;\"1\n2\"\n", "H é\nD12345678\n", "\"\n\n,\r", "a|b\n1 234,5|(1)\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, settings := range []string{
			"format: csv", `format: csv, decimal: ",", types: {b: number}`, "columns: [a, b]", "columns: {a: 2, b: 3}, header: 1", callTypes,
			"type_at: 2, record_types: {H: {columns: {t: 2, c: 2}, carry: c}, D: {columns: {a: 2, b: 4-9}}}",
		} {
			rows, _ := input{"in", settings, []string{"a"}}.readAnyhow(t, text)
			for _, r := range rows {
				if _, ok := decodeObject(r.text); r.fault == nil && !ok {
					t.Fatalf("%s: %q is not a JSON object", settings, r.text)
				}
			}
		}
	})
}
