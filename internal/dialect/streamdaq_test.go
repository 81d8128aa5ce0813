package dialect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/dialect/streamdaq"
	"github.com/weir-stream/weir/internal/pipeline"
)

func taskOf(rest string) string {
	return `{"name": "t", "include_streamdaq_metadata": false, "output": {"type": "jsonlines", "params": {"filename": "out.jsonl"}},
"input": {"type": "jsonlines", "params": {"path": "in.jsonl", "mode": "static"}},
` + rest + "}"
}

func windowsOf(window, checks string) string {
	return taskOf(`"window_checks_config": {"windowby_column": "at", ` + window + `, "checks": [` + checks + `]}`)
}

func checkOf(measure, params, mustBe string) string {
	return fmt.Sprintf(`{"name": "the result", "measure": {"type": %q, "params": {"column": "v"%s}}, "must_be": %s}`, measure, params, mustBe)
}

const tumbling = `"window": {"type": "tumbling", "params": {"duration": 60}}`

// The times are seconds, which a task does not have to say.
var readings = files{"in.jsonl": `{"at":1700000042,"v":4,"w":8}
{"at":1700000040,"v":1,"w":2}
{"at":1700000041,"v":4,"w":8}
{"at":1700000043,"v":null}
`}

func windowResult(t *testing.T, check string) []any {
	t.Helper()
	written, err := run(t, windowsOf(tumbling, check), readings)
	if err != nil {
		t.Fatal(err)
	}
	return column(values(t, written["out_window.jsonl"]), "the result")
}

func TestEveryMeasure(t *testing.T) {
	params := map[string]string{
		"InSet": `, "allowed_values": [4]`, "InRange": `, "low": 1, "high": 4`, "Regex": `, "regex": "4"`, "Missing": `, "disguised": [1]`,
		"DistinctPlaceholder": `, "placeholders": [4, 9]`, "Correlation": `, "other_column": "w", "method": "spearman"`,
		"Percentiles": `, "percentiles": [25]`, "Variance": `, "precision": 1`, "StandardDeviation": `, "precision": 2`,
		"UniqueOverDistinct": `, "precision": 2`, "AboveMeanFraction": `, "precision": 2`, "FirstDigitFreqs": `, "precision": 1`,
		"Monotonic": `, "time_column": "at", "strict": false`, "Availability": `, "min_samples": 4`, "FrozenNumbers": `, "epsilon": 3`,
	}
	want := map[string]string{}
	for pair := range strings.FieldsSeq(`Count=4 Min=1 Max=4 Median=4 WindowDuration=60 Sum=9 Mean=3 Variance=2 StandardDeviation=1.41
		Constancy=2 UniqueOverDistinct=0.67 Correlation=1 BestLineFitSlope=1.5 Availability=true Monotonic=false FrozenNumbers=true
		Tuple=[1,4,4,null] Ndarray=[1,4,4,null] SortedTupleTime=[1,4,4,null] SortedTupleValue=[null,1,4,4] MostFrequent=[4] MostFrequentApprox=[4]
		DeltasTuple=[3,0] Percentiles={"25":2.5} DistinctCount=3 DistinctFraction=0.75 DistinctCountApprox=3 DistinctFractionApprox=0.75
		UniqueCount=2 UniqueFraction=0.5 MissingCount=2 MissingFraction=0.5 DistinctPlaceholderCount=1 DistinctPlaceholderFraction=0.25
		InSetCount=2 InSetFraction=0.5 InRangeCount=1 InRangeFraction=0.25 AboveMeanCount=2 AboveMeanFraction=0.67 RegexCount=2 RegexFraction=0.5
		MinDelta=0 MaxDelta=3 MeanDelta=1.5 MedianDelta=1.5 MinLength=1 MaxLength=1 MeanLength=1 MedianLength=1
		MinIntegerPartLength=1 MaxIntegerPartLength=1 MeanIntegerPartLength=1 MedianIntegerPartLength=1
		MinFractionalPartLength=0 MaxFractionalPartLength=0 MeanFractionalPartLength=0 MedianFractionalPartLength=0
		FirstDigitFreqs={"0":[0,0],"1":[1,0.3],"2":[0,0],"3":[0,0],"4":[2,0.7],"5":[0,0],"6":[0,0],"7":[0,0],"8":[0,0],"9":[0,0]}`) {
		name, value, _ := strings.Cut(pair, "=")
		want[name] = value
	}
	names := streamdaq.Known(nil).Measures
	if len(names) != 59 || len(want) != 59 {
		t.Errorf("%d measures are known and %d tested", len(names), len(want))
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			given := ""
			for prefix, text := range params {
				if strings.HasPrefix(name, prefix) {
					given = text
				}
			}
			expect(t, windowResult(t, checkOf(name, given, "null")), values(t, want[name]))
		})
	}
}

func TestMustBe(t *testing.T) {
	for mustBe, want := range map[string]bool{
		">= 9": true, ">9": false, " ==9.0 ": true, "<= 8.": false, "< 1e1": true, "> -.5": true, "< 1_0": true, "< inf": true, "> +Infinity": false,
		">-inf": true, "[9, 10)": true, "(9,10]": false, "[-1 , +9]": true, "[.5, 09)": false, "10 <": true,
	} {
		expect(t, windowResult(t, checkOf("Sum", "", `"`+mustBe+`"`)), []any{want})
	}
	expect(t, windowResult(t, checkOf("Availability", "", `">= 1"`)), []any{true})
	expect(t, windowResult(t, checkOf("Availability", `, "min_samples": 9`, `"== 0"`)), []any{true})
}

func TestWindows(t *testing.T) {
	rows := files{"in.jsonl": "{\"at\":1,\"a\":1}\n{\"at\":12,\"a\":1,\"b\":\"x\"}\n{\"at\":7,\"a\":1}\n"}
	for window, want := range map[string]string{
		`"window": {"type": "tumbling", "params": {"duration": 10, "origin": 15}}`:  `{"window_start":-5,"window_end":5,"n":1} {"window_start":5,"window_end":15,"n":2}`,
		`"window": {"type": "sliding", "params": {"hop": 10, "ratio": 2}}`:          `{"window_start":-10,"window_end":10,"n":2} {"window_start":0,"window_end":20,"n":3} {"window_start":10,"window_end":30,"n":1}`,
		`"window": {"type": "session", "params": {"max_gap": 6}}`:                   `{"window_start":1,"window_end":1,"n":1} {"window_start":7,"window_end":12,"n":2}`,
		tumbling + `, "groupby_column": ["a", "b"], "include_window_bounds": false`: `{"a":1,"b":null,"n":2} {"a":1,"b":"x","n":1}`,
	} {
		written, err := run(t, windowsOf(window, `{"name": "n", "measure": {"type": "Count", "params": {"column": "at"}}}`), rows)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, values(t, written["out_window.jsonl"]), values(t, want))
	}
}

func TestInstantChecks(t *testing.T) {
	rows := files{"in.jsonl": "{\"v\":1,\"w\":2}\n{\"v\":25,\"w\":2}\n{\"v\":\"x25\"}\n{\"v\":true}\n{}\n"}
	for check, want := range map[string]string{
		`"InRange", "params": {"column": "v", "low": 1, "high": 25}`:             `true false false false false`,
		`"InSet", "params": {"column": "v", "allowed_values": ["x25", 25]}`:      `false true true false false`,
		`"Regex", "params": {"column": "v", "regex": "1|2"}`:                     `true true false false false`,
		`"Length", "params": {"column": "v", "must_be": "[2, 3]"}`:               `false true true false false`,
		`"Value", "params": {"column": "v", "must_be": "== 1"}`:                  `true false false true false`,
		`"InRowComparison", "params": {"columns": ["v", "w"], "operator": "lt"}`: `true false false false false`,
		`"InRowComparison", "params": {"columns": ["v", "v"], "operator": "le"}`: `true true true true false`,
	} {
		written, err := run(t, taskOf(`"instant_checks": [{"name": "v.ok", "check_class": `+check+`}]`), rows)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, column(values(t, written["out.jsonl"]), "v.ok"), values(t, want))
	}
}

func TestTaskMistakes(t *testing.T) {
	for _, c := range []struct {
		task, want string
		malformed  bool
	}{
		{windowsOf(tumbling, checkOf("Meen", "", "null")), `3:165: unknown measure "Meen"; did you mean "Mean"?`, false},
		{windowsOf(tumbling, checkOf("Mean", `, "precison": 1`, "null")), `unknown parameter "precison"; did you mean "precision"?`, false},
		{windowsOf(tumbling, checkOf("InRangeCount", `, "low": 1`, "null")), `the parameter "high" is missing`, false},
		{windowsOf(tumbling, checkOf("Mean", "", `"!= 1"`)), `must_be takes a comparison`, false},
		{windowsOf(tumbling, checkOf("Mean", "", `"[3,3]"`)), `the first bound must be below`, false},
		{windowsOf(tumbling, checkOf("Tuple", "", `"> 1"`)), `has to name an assessment`, false},
		{windowsOf(`"window": {"type": "hopping"}`, checkOf("Mean", "", "null")), `unknown window type "hopping"`, false},
		{windowsOf(`"groupby_column": "a"`, checkOf("Mean", "", "null")), `the field "window" is missing`, true},
		{windowsOf(tumbling, `{"name": "a"}`), `the field "measure" is missing`, true},
		{windowsOf(tumbling+`, "groupby_column": ["w", "w"]`, checkOf("Mean", "", "null")), `lists "w" twice`, false},
		{windowsOf(`"windwo": {}`, ""), `did you mean "window"?`, true},
		{taskOf(`"instant_checks": []`), `has no checks`, true},
		{taskOf(`"instant_check": []`), `did you mean "instant_checks"?`, true},
		{`{"name": "t", "instant_checks": [{}]}`, `the field "input" is missing`, true},
		{`[7]`, `expected an object`, true},
	} {
		root, err := pipeline.ParseYAML("task.json", []byte(c.task))
		if err != nil {
			t.Fatal(err)
		}
		_, err = streamdaq.Translate(root, streamdaq.Options{})
		expectError(t, err, c.want)
		if streamdaq.IsMalformed(err) != c.malformed {
			t.Errorf("%v: malformed is not %t", err, c.malformed)
		}
	}
}
