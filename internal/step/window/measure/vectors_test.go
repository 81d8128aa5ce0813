package measure_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

var (
	wordStart   = regexp.MustCompile(`([a-z])([A-Z])`)
	countsNulls = regexp.MustCompile(`^(count|availability|constancy|most_freq|distinct|unique|in_set|in_range|regex|monotonic|.*tuple$|sorted|ndarray)`)
)

// translate spells one of streamdaq's measures as Weir's.
func translate(name, field string, params map[string]any) string {
	kind := strings.ToLower(wordStart.ReplaceAllString(name, "${1}_${2}"))
	settings := map[string]any{kind: field}
	for name, value := range params {
		settings[strings.Replace(name, "percentiles", "at", 1)] = value
	}
	if countsNulls.MatchString(kind) && kind != "deltas_tuple" {
		settings["nulls"] = "count"
	}
	text, _ := json.Marshal(settings)
	return string(text)
}

// agree compares JSON values, allowing numbers a relative error.
func agree(got, want any, tolerance float64) bool {
	same := func(a, b any) bool { return agree(a, b, tolerance) }
	switch want := want.(type) {
	case float64:
		n, ok := got.(float64)
		return ok && math.Abs(n-want) <= max(tolerance*math.Abs(want), 1e-12)
	case []any:
		list, ok := got.([]any)
		return ok && slices.EqualFunc(list, want, same)
	case map[string]any:
		object, ok := got.(map[string]any)
		return ok && maps.EqualFunc(object, want, same)
	}
	return got == want
}

func TestStreamdaqVectors(t *testing.T) {
	text, err := os.ReadFile("../../../../../shared/reference/quality-vectors.json")
	if err != nil {
		t.Skip("needs the vectors in ../shared")
	}
	var vectors struct {
		Measures []struct {
			ID, Measure   string
			Params        map[string]any
			Values, Times []json.RawMessage
			Others        []json.RawMessage `json:"other_values"`
			Expected      any
			Error         string  `json:"expected_error"`
			Defect        bool    `json:"upstream_defect"`
			Tolerance     float64 `json:"rel_tol"`
		}
	}
	if err := json.Unmarshal(text, &vectors); err != nil {
		t.Fatal(err)
	}
	// What Weir gives in place of a defect, an error, NaN, binary rounding or Python's regular expressions.
	chosen := map[string]any{
		"m101": 2.0, "m104": 0.0, "m106": 2.0 / 3, "m110": map[string]any{"25": 1.5, "50": 2.0, "75": 2.5}, "m112": 2.68, "m115": 0.0,
		"m122": nil, "m124": 1.0, "m130": 0.0, "m134": nil, "m136": 1.0, "m137": 1.0,
	}
	for _, v := range vectors.Measures {
		var lines strings.Builder
		for i, value := range v.Values {
			if strings.Contains(string(value), "$float") {
				value = []byte(`"NaN"`)
			}
			other := json.RawMessage("null")
			if others := slices.Concat(v.Times, v.Others); others != nil {
				other = others[i]
			}
			fmt.Fprintf(&lines, `{"t":0,"v":%s,"y":%s}`+"\n", value, other)
		}
		if v.Params["time_column"] != nil {
			v.Params["time_column"] = "y"
		}
		want, differs := chosen[v.ID]
		if !differs {
			want = v.Expected
		}
		var got any
		result := column(weirtest.Run(t, job("tumbling: 1m", "m: "+translate(v.Measure, "v", v.Params), lines.String())).Main(), "m")
		if err := json.Unmarshal([]byte(result), &got); err != nil || !agree(got, want, max(v.Tolerance, 1e-9)) || !differs && (v.Defect || v.Error != "") {
			t.Errorf("%s: %s gives %s, want %v", v.ID, v.Measure, result, want)
		}
	}
}
