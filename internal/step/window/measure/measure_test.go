package measure_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/window/measure"
	"github.com/weir-stream/weir/internal/weirtest"
)

func job(window, measures, lines string) weirtest.Job {
	return weirtest.Job{
		Pipeline: fmt.Sprintf("time: {field: t, unit: s}\nsteps:\n  - window: {%s, measures: {%s}}", window, measures),
		Files:    map[string]string{"in.jsonl": lines},
	}
}

// column returns one field of each row, with spaces between.
func column(rows, name string) string {
	var values []string
	for line := range strings.Lines(rows) {
		values = append(values, string(record.JSON([]byte(strings.TrimSpace(line))).Member(name).AppendJSON(nil)))
	}
	return strings.Join(values, " ")
}

// stream makes a record of each word, VALUE or VALUE/OTHER, a second apart. A bar starts the next minute.
func stream(words string) string {
	var lines strings.Builder
	for minute, window := range strings.Split(words, "|") {
		for second, word := range strings.Fields(window) {
			v, y, paired := strings.Cut(word, "/")
			if !paired {
				y = "null"
			}
			fmt.Fprintf(&lines, `{"t":%d,"v":%s,"y":%s}`+"\n", 60*minute+second, v, y)
		}
	}
	return lines.String()
}

func TestMeasures(t *testing.T) {
	for _, c := range [][3]string{
		{"count: v", `1 null "" | null`, "2 0"},
		{"count: v, nulls: count", "1 null", "2"},
		{`count: "*", where: v > 1`, "1 2 3 null", "2"},
		{"availability: v, min_samples: 2", "1 2 | 1 null | null", "true false false"},
		{"window_duration: v", "null", "60"},
		{"sum: v", `0.1 "0.2" "NaN" | null | 9223372036854775807 9223372036854775807`, "0.3 0 18446744073709551614"},
		{"sum: v, where: y == 1", `1/1 "skipped"/2 3/1`, "4"},
		{"mean: v, precision: 2", "2.675 | 0.125 | null", "2.68 0.12 null"},
		{"variance: v, precision: 4", "1000000001 1000000002 1000000003", "0.6667"},
		{"stddev_sample: v", "1 3 5 | 1", "2 null"},
		{"frozen_numbers: v, epsilon: -1", "1 2 | 1 2.5", "true false"},
		{"median: v", "3 1.5 2 10 | 1e300 1e-300 7 | 9000000000000000000 1 0.5 | 0.5 1 9000000000000000000", "2.5 7 1 1"},
		{"percentiles: v, at: [0, 25, 99.9, 100]", "4 3 2 1", `{"0":1,"25":1.75,"99.9":3.997,"100":4}`},
		{"percentiles_approx: v, at: [0, 25, 50, 75, 100]", "-1234 0 0.00099951 12.345 99999", `{"0":-1230,"25":0,"50":0.001,"75":12.3,"100":100000}`},
		{"above_mean_fraction: v", "1 2 3 2 | 5 5", "0.25 0"},
		{"histogram: v, bounds: [0, 10]", "-1 0 9.9 10 11", "[1,2,2]"},
		{"first_digit_freqs: v", "0 -0.05 19 100", `{"0":[1,0.25],"1":[2,0.5],"2":[0,0],"3":[0,0],"4":[0,0],"5":[1,0.25],"6":[0,0],"7":[0,0],"8":[0,0],"9":[0,0]}`},
		{"correlation: v, other_column: y", "1/6 2/4 3/2 4 | 5/1 5/2", "-1 null"},
		{"correlation: v, other_column: y, method: spearman, precision: 4", "1/2 2/1 2/4 4/4 5/9", "0.7632"},
		{"correlation: v, other_column: y, method: kendall, precision: 4", "1/2 2/1 2/4 4/4 5/9", "0.6667"},
		{"correlation: v, other_column: y, method: cramer", `"a"/1 "b"/2 "c"/3 "a"/1 | 1/1 1/2 2/1 2/2 | 1/1 1/2`, "1 0 null"},
		{"max_length: v", `"né\u00e9" null 12`, "3"},
		{"median_integer_part_length: v", "0.5 -22 333 1e3", "2.5"},
		{"max_fractional_part_length: v", "5.00 | 1e-7", "0 7"},
		{"distinct_count: v", `1 1.0 "1" "01" null "null" | null`, "3 0"},
		{"distinct_count: v, nulls: count", `null "null" null`, "2"},
		{"unique_over_distinct: v", "1 1 2", "0.5"},
		{"constancy: v", "1 2 2 | null", "2 0"},
		{"most_frequent: v, nulls: count", `"b" 10 9 null 9 10 "b" null 3`, `[null,9,10,"b"]`},
		{"entropy: v", "1 2 3 4 | 1 1", "2 0"},
		{"missing_count: v, disguised: [-999, x]", `null "" -999.0 "x" "\t" 1`, "4"},
		{"in_set_fraction: v, allowed_values: [OK, 7]", `"OK" "7" "ok" "no" null`, "0.5"},
		{"in_set_count: v, allowed_values: [1, 3], only_most_frequent: true", "1 1 2 2 3", "2"},
		{"in_range_fraction: v, low: 1, high: 5, nulls: count", "1 5 null 2", "0.5"},
		{"in_range_fraction: v, high: 5, only_most_frequent: true", "1 1 2 9", "0.5"},
		{"regex_count: v, regex: a|b", `"ab" "ba" "cb"`, "2"},
		{"distinct_placeholder_count: v, placeholders: [x, y, z]", `"x" "x" "z" "w" | "x"`, "2 1"},
		{"first: v, time_column: y", `1/5 2.50/3 3/3`, "2.50"},
		{"last: v, time_column: y", `1/5 2/5 3/3 null/9`, "2"},
		{"sorted_tuple_time: v, time_column: y", `"c"/3 "a"/1 "b"/1`, `["a","b","c"]`},
		{"monotonic: v, direction: desc, strict: false", "3 3 null 1 | 1 2", "true false"},
		{"deltas_tuple: v", "1 4 3.5 | 1", "[3,-0.5] []"},
		{"median_delta: v", "1 4 9 4 | 1", "3 0"},
		{"best_line_fit_slope: v", "5 3 1 | 1", "-2 0"},
		{"time_weighted_mean: v", "70 null null 10", "13"},
		{"freshness: v", "1 1 null", "59"},
		{"longest_gap: v", "1 null null 1 1", "3"},
		{"longest_gap: v, edges: true", "1 1", "59"},
		{"examples: v, limit: 2, show: always", "1 2 3", "[1,2]"},
		{"javascript: v, function: '(v, w) => [v.join(), w]'", "| 2 null 1 | null", `["2,1",{"start":60,"end":120,"times":[60,62]}] null`},
		{`javascript: "*", function: 'rows => rows[0].v / rows[0].y', precision: 2`, "2/3", "0.67"},
		{"drift: v, history: 1", "1 2 3 4 | 4 3 2 1 | 3 4 5 6 | null | 9", "null 0 0.5 null 1"},
		{"category_drift: v", `"a" "b" | "a" "a" | "a" "a" "a" "b"`, "null 0.5 0"},
	} {
		result := weirtest.Run(t, job("tumbling: 1m", "m: {"+c[0]+"}", stream(c[1])))
		if got := column(result.Main(), "m"); got != c[2] || result.Rejects() != "" {
			t.Errorf("{%s} over %s\n got %s\nwant %s\n%s", c[0], c[1], got, c[2], result.Rejects())
		}
	}
}

func TestMeasuresOfMeasures(t *testing.T) {
	rows := weirtest.SameEverywhere(t, job("tumbling: 1m", "top: {max: v}, before: {previous: top}, z: {anomaly_score: top, history: 3, warm_up: 3}",
		stream("8 | 10 | 12 | 30 | null | 5 | 5 | 5 | 5 | 6")), 1).Main()
	if got := column(rows, "before"); got != "null 8 10 12 30 null 5 5 5 5" {
		t.Errorf("previous gives %s", got)
	}
	if got := column(rows, "z"); !strings.HasPrefix(got, "null null null 10 null 1.1196") || !strings.HasSuffix(got, " 0 1000000") {
		t.Errorf("anomaly_score gives %s", got)
	}
}

func TestWrongTypeCostsOneRecord(t *testing.T) {
	result := weirtest.Run(t, job("tumbling: 1m", "n: count, kinds: {distinct_count: y}, total: {sum: v}", stream(`1/1 "x"/2 [1]/3 2/1`)))
	if !strings.Contains(result.Main(), `"n":2,"kinds":1,"total":3`) || strings.Count(result.Rejects(), "bad_value") != 2 {
		t.Errorf("got %s%s", result.Main(), result.Rejects())
	}
}

func TestThrowCostsOneFigure(t *testing.T) {
	result := weirtest.Run(t, job("tumbling: 1m", "n: count, m: {javascript: v, function: 'v => 1 / v[0]'}", stream("0 | 2")))
	if got := column(result.Main(), "n") + " " + column(result.Main(), "m"); got != "1 1 null 0.5" {
		t.Errorf("got %s", got)
	}
	if s := result.Summary; s.Steps[0].Counts["errors in m"] != 1 || len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], "Infinity") {
		t.Errorf("the summary is %+v", s)
	}
}

func TestSketchErrors(t *testing.T) {
	for _, size := range []int{256, 300, 5000, 12_000, 60_000} {
		var lines strings.Builder
		for i := range size {
			fmt.Fprintf(&lines, `{"t":%d,"v":%d,"y":%d}`+"\n", i%3, i, []int{i, i, i, -7}[i%4])
		}
		rows := weirtest.Run(t, job("sliding: {size: 3s, hop: 1s}",
			"d: {distinct_count_approx: v}, m: {median_approx: v}, f: {most_frequent_approx: y}", lines.String())).Main()
		whole := strings.Split(rows, "\n")[2]
		distinct, _ := strconv.ParseFloat(column(whole, "d"), 64)
		median, _ := strconv.ParseFloat(column(whole, "m"), 64)
		if math.Abs(distinct/float64(size)-1) > 0.05 || size == 256 && distinct != 256 || math.Abs(2*median/float64(size-1)-1) > 0.005 || column(whole, "f") != "[-7]" {
			t.Errorf("%d values give %s", size, whole)
		}
	}
}

// everyMeasure returns one of each kind, with the settings that it needs.
func everyMeasure() (measures []string) {
	settings := map[string]string{
		"in_set": "allowed_values: [1, 2.5]", "in_range": "low: 10, high: 300", "regex": "regex: '1'", "histogram": "bounds: [10, 100]",
		"distinct_placeholder": "placeholders: [1, 2]", "correlation": "other_column: y", "examples": "show: always",
		"javascript": "function: 'values => values.length'",
	}
	for _, kind := range measure.Kinds() {
		subject := "v"
		if kind == "previous" || kind == "anomaly_score" {
			subject = "above_mean_count"
		}
		if kind == "integral" { // it takes no sessions, and has a model of its own
			continue
		}
		stem := strings.TrimSuffix(strings.TrimSuffix(kind, "_count"), "_fraction")
		measures = append(measures, fmt.Sprintf("%s: {%[1]s: %s, %s}", kind, subject, settings[stem]))
	}
	for _, method := range []string{"spearman", "kendall", "cramer"} {
		measures = append(measures, fmt.Sprintf("%s: {correlation: v, other_column: y, method: %[1]s}", method))
	}
	return measures
}

// The windows are large enough for values to move to lists, and for sketches to fill.
func TestEveryMeasureMergesAndSurvivesRestarts(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	var lines strings.Builder
	for i := range 4000 {
		v := strconv.Itoa(random.IntN(4000)) + ".5"
		if random.IntN(20) == 0 {
			v = "null"
		}
		fmt.Fprintf(&lines, `{"t":%d,"v":%s,"y":%d}`+"\n", i/70, v, random.IntN(9))
	}
	all := strings.Join(everyMeasure(), ", ")
	tumbling := weirtest.Run(t, job("tumbling: 1m", all, lines.String())).Main()
	for i, window := range []string{"sliding: {size: 1m, hop: 30s}", "session: 25s", "session: {gap: 7s, max: 1m}"} {
		if testing.Short() && i > 0 {
			break
		}
		rows := strings.Split(weirtest.SameEverywhere(t, job(window, all, lines.String()), uint64(i)).Main(), "\n")
		merged := rows[max(0, 1-i)]
		for name, want := range record.JSON([]byte(strings.TrimSpace(tumbling))).Members() {
			switch name.String() {
			case "window_end", "window_duration", "freshness", "time_weighted_mean", "most_frequent_approx", "previous", "drift", "category_drift":
			default:
				if got := column(merged, name.String()); got != string(want.AppendJSON(nil)) {
					t.Errorf("%s: %s is %.80s, and in one pane %.80s", window, name, got, want)
				}
			}
		}
	}
}
