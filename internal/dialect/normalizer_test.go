package dialect_test

import (
	"fmt"
	"strings"
	"testing"
)

func planOf(class, properties string) string {
	return fmt.Sprintf(`{"inputs": {"in": ["s"]}, "streams": {"s": {"sinks": [{"topic": "out"}], "funcs": [
{"className": "io.wizzie.normalizer.funcs.impl.%s", "properties": {%s}}]}}}`, class, properties)
}

// topicOf takes payloads with no spaces in them, each of which may follow KEY=.
func topicOf(payloads string) files {
	var lines string
	for payload := range strings.FieldsSeq(payloads) {
		key := "null"
		if payload[0] != '{' {
			key, payload, _ = strings.Cut(payload, "=")
			key = `"` + key + `"`
		}
		lines += `{"key":` + key + `,"payload":` + payload + "}\n"
	}
	return files{"in.jsonl": lines}
}

var functionCases = []struct{ class, properties, in, out, rejects string }{
	{"DiffCounterStoreMapper", `"counters": ["n"]`,
		`a={"timestamp":1700000060000,"n":100} b={"timestamp":1,"n":1} a={"timestamp":1700000000000,"n":30.5}`,
		`{"timestamp":1700000060000} {"timestamp":1} {"timestamp":1700000000000,"n":-69.5,"last_timestamp":1700000060000}`, ``},
	{"DiffCounterStoreMapper", `"counters": ["n", "m"], "keys": ["x", "y"], "timestamp": "t", "firsttimeview": false, "sendIfZero": false`,
		`{"x":1,"y":23,"t":"a","n":1,"m":1} {"x":12,"y":3,"t":"b","n":9} {"x":1,"y":23,"t":"c","n":1,"m":1} {"x":1,"y":23,"t":"d","n":1,"m":3}
		{"x":null,"y":3,"t":1,"n":1} {"y":3,"t":2,"n":2} {"t":1,"n":1} {"x":1,"t":1,"n":"many"}`,
		`{"x":1,"y":23,"t":"d","m":2,"last_timestamp":"c"} {"y":3,"t":2,"n":1,"last_timestamp":1}`, `"missing_key" "bad_value"`},
	{"SplitterFlatMapper", `"dimensions": ["n"]`,
		`{"last_timestamp":0,"timestamp":130,"n":-100} {"last_timestamp":9,"timestamp":5,"n":7} {"last_timestamp":1,"n":7}
		{"last_timestamp":1700000000000,"timestamp":1700000060000,"n":1}`,
		`{"timestamp":0,"n":-46} {"timestamp":60,"n":-46} {"timestamp":120,"n":-8} {"timestamp":9,"n":7} {"last_timestamp":1,"n":7}`, `"bad_time"`},
	{"SimpleMapper", `"maps": [{"dimPath": ["a", "b"], "as": "c"}, {"dimPath": ["c"], "as": "a.b"}, {"dimPath": ["f"]}]`,
		`{"a":{"b":1},"c":2,"f":false,"z":0} {"a":"text","c":null}`, `{"c":1,"a.b":2,"f":false} {}`, ``},
	{"SimpleMapper", `"maps": [{"dimPath": ["a", "b", "c"]}, {"dimPath": ["x.y"]}], "deleteMode": true`,
		`{"a":{"b":{"c":1}},"x":{"y":1}} {"a":{"b":{"c":1},"d":{}},"x.y":1} {"a":7} {"a":{}}`, `{"x":{"y":1}} {"a":{"d":{}}} {"a":7} {"a":{}}`, ``},
	{"SimpleMapper", `"maps": [{"dimPath": ["a", "b"]}], "deleteMode": true, "deleteEmpty": false`, `{"a":{"b":1}}`, `{"a":{}}`, ``},
	{"RenameMapper", `"maps": [{"dimPath": ["a", "b"], "as": "x"}, {"dimPath": ["same"]}, {"dimPath": ["p"], "as": "q.r"}]`,
		`{"a":{"b":1,"c":2},"same":1,"p":3} {"a":{"b":1},"p":null}`, `{"a":{"c":2},"x":1,"same":1,"q.r":3} {"x":1,"p":null}`, ``},
	{"RenameMapper", `"maps": [{"dimPath": ["a", "b"]}, {"dimPath": ["p"], "as": "q"}], "deleteOldField": false`,
		`{"a":{"b":1},"p":2}`, `{"a":{"b":1},"b":1,"p":2,"q":2}`, ``},
	{"FieldMapper", `"dimensions": [{"dimension": "$key", "value": "${env:HOME} $${env:X} '\"\\ #\n: é\u0001"}, {"dimension": "in", "value": {"a": [1, null]}, "overwrite": true}, {"dimension": "${env:X}", "value": -1.5}]`,
		`{"in":1}`, `{"$key":"${env:HOME} $${env:X} '\"\\ #\n: é\u0001","in":{"a":[1,null]},"${env:X}":-1.5}`, ``},
	{"ReplaceMapper", `"replacements": [{"dimension": "v", "replacements": [{"from": 1, "to": 2}, {"from": 2, "to": 3}, {"from": null, "to": "none"}]}]`,
		`{"v":1} {"v":"1"} {"v":1.0} {}`, `{"v":2} {"v":"1"} {"v":1.0} {"v":"none"}`, ``},
	{"JoinMapper", `"dimensionName": "a", "values": [{"fromDimension": "a", "delete": true}, {"fromDimension": "b"}, {"fromDimension": "c", "orDefault": "?", "delete": true}]`,
		`{"a":"x"} {"a":"x","b":"y","c":"z"}`, `{"a":"x-?"} {"a":"x-y-z","b":"y"}`, ``},
	{"MaxValueMapper", `"dimension": "v"`, `{"v":[1,2.5]} {"v":[]} {}`, `{"v":[1,2.5],"maxValue":2.5} {"v":[],"maxValue":null} {}`, ``},
	{"MinValueMapper", `"dimension": "v", "min_dimension_name": "m"`, `{"v":[3,-2]}`, `{"v":[3,-2],"m":-2}`, ``},
	{"ClassificationMapper", `"dimension": "v", "new_dimension": "c", "intervals": [-5, 5], "classification": ["a", "b", "c"], "unknown_value": 0`,
		`{"v":-5} {"v":5} {"v":6} {"v":0} {"v":null} {}`, `{"v":-5,"c":"a"} {"v":5,"c":"b"} {"v":6,"c":"c"} {"v":0,"c":"unknown"} {"v":null,"c":"unknown"} {}`, ``},
	{"StringSplitterMapper", `"dimension": "v", "delimiter": "[>;]+", "fields": ["a", "b"], "deleteDimension": true`,
		`{"v":"é\t>>y;z"} {"v":"x"} {}`, `{"a":"é","b":"y;z"} {"a":"x"} {}`, ``},
	{"StringReplaceMapper", `"dimension": "v", "targetString": "(\\d)(?<l>[a-z])", "replacementString": "${l}$1x$10\\$"`, `{"v":"1a-2b"}`, `{"v":"a1x10$-b2x20$"}`, ``},
	{"UpperCaseStringMapper", `"dimension": "a.b"`, `{"a.b":"x"} {"a":{"b":"x"}}`, `{"a.b":"X"} {"a":{"b":"x"}}`, ``},
	{"RegexMapper", `"parseDimension": "v", "regexPattern": "(?<k>[a-z]):(?<n>\\d)", "generateDimensions": ["n"]`, `{"v":"a:1,b:2"} {"v":"-"}`, `{"v":"a:1,b:2","n":"2"} {"v":"-"}`, ``},
	{"TimeMapper", `"dimension": "t", "fromFormat": "pattern: d/M/yyyy'T'HH:mm:ss.SSSZZ", "toFormat": "ISO", "forceTimestamp": "false"`,
		`{"t":"2/3/2020T04:05:06.070+01:00"} {} {"t":"soon"}`, `{"t":"2020-03-02T03:05:06.070Z"} {}`, `"bad_time"`},
	{"TimeMapper", `"dimension": "t", "fromFormat": "millis", "toFormat": "pattern:EEE d MMM yy h:mm a ss.SS'%''s'"`, `{"t":1583121906789}`, `{"t":"Mon 2 Mar 20 4:05 AM 06.78%'s"}`, ``},
	{"TimeMapper", `"dimension": "t", "fromFormat": "secs", "toFormat": "secs", "forceStringOutput": true`, `{"t":12}`, `{"t":"12"}`, ``},
	{"FieldTypeConverterMapper", `"conversions": [{"dimension": "v", "from": "STRING", "to": "Number"}, {"dimension": "n", "from": "number", "to": "boolean"}]`,
		`{"v":"-1,234.5kg","n":0.9} {"v":"007"} {"v":".5"} {"v":"x","n":1} {"v":3}`, `{"v":-1234.5,"n":false} {"v":7} {"v":0.5} {"v":null,"n":true} {"v":null}`, ``},
	{"ArithmeticMapper", `"equations": [{"dimensions": ["a"], "equation": "-a^2 + |1 - a| * a^0.5", "as": "b"}, {"dimensions": ["b"], "equation": "if(b >= 22 && b != 0, log(100) + round(-2.5) + b % 5, cos(pi))", "as": "c"}]`,
		`{"a":4} {"a":1} {"a":"4"}`, `{"a":4,"b":22,"c":2} {"a":1,"b":1,"c":-1} {"a":"4"}`, ``},
	{"DecimalPrecisionMapper", `"scales": [{"dimensions": ["a", "b"]}]`, `{"a":-2.675,"b":"1.234"}`, `{"a":-2.68,"b":"1.234"}`, ``},
	{"SimpleArrayMapper", `"dimension": "v", "dimensionToIndex": {"a": 1, "b": 5}`, `{"v":[1,2]}`, `{"a":2}`, ``},
	{"ArrayDecompositionMapper", `"dimension": "v", "dimensionToBuild": ["v", "b", "c"], "delete_dimension": true`, `{"v":[1,2]}`, `{"v":1,"b":2}`, ``},
	{"MapFlattenMapper", `"flatDimension": "v", "keyDimension": "k", "outputDimension": "o"`, `{"v":{"a":{"n":1},"b":{}}}`, `{"o":[{"n":1,"k":"a"},{"k":"b"}]}`, ``},
	{"ArrayFlattenMapper", `"flat_dimension": "v"`, `{"a":1,"v":[{"a":2},3]} {"v":[]} {"v":null} {"b":1}`, `{"a":2} {"a":1,"v":3} {} {"b":1}`, ``},
	{"JqFlatMapper", `"jqQuery": ".v[] | {n: .}"`, `{"v":[1,2]} {"v":3}`, `{"n":1} {"n":2}`, `"script_error"`},
	{"FormatterFlatMapper", `"commonFields": ["id"], "passIfNotApply": true,
"filters": [{"name": "f", "className": "IsListFilter", "properties": {"dimension": "v"}}],
"generators": [{"filter": "f", "definitions": [{"apply": [{"field": "a", "content": {"type": "FIELDVALUE", "value": "w"}}]}]},
{"filter": "f", "definitions": [{"apply": [{"field": "b", "content": {"type": "constant", "value": false}}]}]}]`,
		`{"id":1,"v":[],"w":5} {"id":2} {"v":[]}`, `{"id":1,"a":5} {"id":1,"b":false} {"id":2} {"b":false}`, ``},
	{"ClassificationMapper", `"dimension": "v", "newDimension": "v", "intervals": [5], "classification": ["a", "b"]`,
		`{"v":""} {"v":"N/A"} {"v":"NaN"} {"v":"6"}`, `{"v":"unknown"} {"v":"unknown"} {"v":"unknown"} {"v":"b"}`, ``},
	{"ArithmeticMapper", `"equations": [{"dimensions": ["a"], "equation": "floor(a/3*3) + (a/3*3 = a) + 2^-2", "as": "a"}]`,
		`{"a":1234567} {"a":1700000000002}`, `{"a":1234568.25} {"a":1700000000003.25}`, ``},
	{"SimpleArrayMapper", `"dimension": "v", "dimensionToIndex": {"a": 1}`, `{"v":"text"}`, ``, `"script_error"`},
	{"ArrayFlattenMapper", `"flatDimension": "v"`, `{"v":{"a":1}}`, ``, `"script_error"`},
	{"MapFlattenMapper", `"flatDimension": "v", "keyDimension": "k", "outputDimension": "o"`, `{"v":[{}]}`, ``, `"script_error"`},
	{"debug.LogMapper", ``, `{"a":1}`, `{"a":1}`, ``},
	{"FieldFilter", `"dimension": "v", "value": 1.0`, `{"v":1} {"v":1.00} {"v":"1.0"}`, `{"v":1.0}`, ``},
	{"FieldFilter", `"value": "7", "__MATCH": false`, `7={"a":1} 8={"a":2}`, `{"a":2}`, ``},
	{"MultiValueFieldFilter", `"dimension": "v", "values": ["a", true, "2", null]`, `{"v":"a"} {"v":"true"} {"v":true} {"v":2} {"v":"2"} {}`, `{"v":"a"} {"v":true} {"v":"2"}`, ``},
	{"ContainsDimensionFilter", `"dimensions": ["a", "b"]`, `{"a":null,"b":1} {"a":1}`, `{"a":null,"b":1}`, ``},
	{"ContainsDimensionFilter", `"dimensions": []`, `{"a":1}`, ``, ``},
	{"StartWithFilter", `"dimension": "v", "start_with": "12"`, `{"v":123} {"v":"21"} {}`, `{"v":123}`, ``},
	{"NumberComparingFilter", `"firstComparableDimension": "a", "secondComparable": "b"`, `{"a":2,"b":1} {"a":"2","b":1} {"a":1,"b":1}`, `{"a":2,"b":1}`, ``},
	{"AndFilter", `"filters": [{"className": "IsStringFilter", "properties": {"dimension": "s"}}, {"className": "OrFilter", "properties": {"filters": [
{"className": "FieldFilter", "properties": {"dimension": "a", "value": 1}}, {"className": "FieldFilter", "properties": {"dimension": "b", "value": 1}}]}}]`,
		`{"b":1} {"s":"","b":1} {"s":""}`, `{"s":"","b":1}`, ``},
}

func TestNormalizerFunctions(t *testing.T) {
	for _, c := range functionCases {
		t.Run(c.class, func(t *testing.T) {
			written, err := run(t, planOf(c.class, c.properties), topicOf(c.in))
			if err != nil {
				t.Fatal(err)
			}
			expect(t, column(values(t, written["out.jsonl"]), "payload"), values(t, c.out))
			expect(t, column(values(t, written["rejects.jsonl"]), "reason"), values(t, c.rejects))
		})
	}
}

func TestNormalizerStreams(t *testing.T) {
	written, err := run(t, `{"inputs": {"in": ["b", "a.1"]}, "streams": {
"b": {"timestamper": {"dimension": "t", "format": "ms"}, "sinks": [{"topic": "out"}, {"topic": "out"}]},
"a.1": {"sinks": [{"topic": "b", "type": "stream", "partitionBy": "id", "filter": {"className": "FieldFilter", "properties": {"value": "7"}}}]}}}`,
		topicOf(`k={"id":7,"t":2500} k={"t":1000}`))
	if err != nil {
		t.Fatal(err)
	}
	got := values(t, written["out.jsonl"])
	expect(t, column(got, "key"), values(t, `"k" "7" "k" "7" "k" "k"`))
	expect(t, column(column(got, "payload"), "t"), values(t, `2 2 2 2 1 1`))
}

func TestNormalizerPassesOverAnUndefinedStream(t *testing.T) {
	written, err := run(t, `{"inputs": {"in": ["gone", "s"]}, "streams": {"s": {"sinks": [{"topic": "out"}]}}}`, topicOf(`k={"id":7}`))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, column(values(t, written["out.jsonl"]), "payload"), values(t, `{"id":7}`))
}

func TestNormalizerMistakes(t *testing.T) {
	for plan, want := range map[string]string{
		planOf("FeildFilter", `"dimension": "a"`):                                                                                 `source.json:2:15: unknown class "FeildFilter"; did you mean "FieldFilter"?`,
		planOf("DiffCounterStoreMapper", `"counter": ["a"]`):                                                                      `source.json:2:88: unknown property "counter"; did you mean "counters"?`,
		planOf("DiffCounterStoreMapper", `"counters": "a"`):                                                                       `"counters" takes a list`,
		planOf("JqFlatMapper", `"jqQuery": "{"`):                                                                                  `source.json:2:89: jq:`,
		planOf("StringSplitterMapper", `"dimension": "a", "delimiter": "(?=x)", "fields": ["b"]`):                                 `no look-around`,
		planOf("TimeMapper", `"dimension": "t", "fromFormat": "milis", "toFormat": "ISO"`):                                        `did you mean "millis"?`,
		planOf("TimeMapper", `"dimension": "t", "fromFormat": "pattern: G", "toFormat": "ISO"`):                                   `G is not supported`,
		planOf("ArithmeticMapper", `"equations": [{"dimensions": ["size"], "equation": "sise * 2", "as": "b"}]`):                  `did you mean "size"?`,
		planOf("ArithmeticMapper", `"equations": [{"dimensions": ["a"], "equation": "(a", "as": "b"}]`):                           `) is missing`,
		`{"inputs": {"in": ["s"]}, "streams": {"s": {"sinks": [{"topic": "s", "type": "stream"}]}}}`:                              `is in a loop`,
		planOf("TimeMapper", `"dimension": "t", "fromFormat": "pattern: HH z", "toFormat": "ISO"`):                                `the names of zones`,
		planOf("StringSplitterMapper", `"dimension": "a", "delimiter": "[a-z&&[^b]]", "fields": ["b"]`):                           `no && in a character class`,
		planOf("StringSplitterMapper", `"dimension": "a", "delimiter": "a{,2}", "fields": ["b"]`):                                 `write {0,2}`,
		`{"inputs": {"in": ["s"], "a": ["t"]}, "streams": {"s": {"sinks": [{"topic": "a"}]}, "t": {"sinks": [{"topic": "in"}]}}}`: `the topic "in" is in a loop`,
		`{"inputs": {"in": ["t"]}, "streams": {"s": {"sinks": [{"topic": "o"}]}}}`:                                                `unknown stream "t"`,
		`{"inputs": {}, "streams": {"s": {"sinks": [{"topic": "o"}]}}}`:                                                           `nothing feeds the stream "s"`,
		`{"inputs": {"in": ["s"]}, "streams": {"s": {"sink": []}}}`:                                                               `did you mean "sinks"?`,
		`{"inputs": {"in": ["s"]}, "streams": {"s": {"sinks": [{"topic": "o", "filter": {"className": "FieldFilter"}}]}}}`:        `a filter needs properties`,
	} {
		_, err := run(t, plan, nil)
		expectError(t, err, want)
	}
}

func TestConstantsKeepTheirSpelling(t *testing.T) {
	for class, properties := range map[string]string{
		"FieldMapper":   `"dimensions": [{"dimension": "v", "value": 2.0}]`,
		"ReplaceMapper": `"replacements": [{"dimension": "v", "replacements": [{"from": null, "to": 2.0}]}]`,
	} {
		written, err := run(t, planOf(class, properties), topicOf(`{}`))
		if err != nil || !strings.Contains(written["out.jsonl"], `{"v":2.0}`) {
			t.Errorf("%s: got %q, %v", class, written, err)
		}
	}
}
