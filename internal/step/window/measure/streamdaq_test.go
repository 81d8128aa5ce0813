package measure_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

type peerMeasure struct {
	Name, Field string
	Params      map[string]any
}

func peerMeasures(t *testing.T) (all []peerMeasure) {
	for _, group := range [][3]string{
		{"Count Min Max Sum Mean Median Variance StandardDeviation Percentiles AboveMeanCount AboveMeanFraction FirstDigitFreqs " +
			"Tuple Ndarray SortedTupleValue WindowDuration MinIntegerPartLength MaxIntegerPartLength MeanIntegerPartLength MedianIntegerPartLength " +
			"MinFractionalPartLength MaxFractionalPartLength MeanFractionalPartLength MedianFractionalPartLength", "v", "{}"},
		{"SortedTupleTime Monotonic BestLineFitSlope DeltasTuple MinDelta MaxDelta MeanDelta MedianDelta", "v", `{"time_column": "t"}`},
		{"Monotonic", "y", `{"time_column": "t", "strict": false, "direction": "desc"}`},
		{"Availability", "v", `{"min_samples": 12}`},
		{"FrozenNumbers", "y", `{"epsilon": 6, "min_samples": 3}`},
		{"InRangeCount InRangeFraction", "v", `{"low": -20, "high": 50}`},
		{"InRangeCount InRangeFraction", "y", `{"low": 2, "high": 5, "inclusive_high": true}`},
		{"Correlation", "v", `{"other_column": "y"}`},
		{"Correlation", "v", `{"other_column": "y", "method": "spearman"}`},
		{"Correlation", "v", `{"other_column": "y", "method": "kendall"}`},
		{"MinLength MaxLength MeanLength MedianLength MostFrequent MostFrequentApprox DistinctCountApprox DistinctFractionApprox", "text", "{}"},
		{"RegexCount RegexFraction", "text", `{"regex": "[a-c]+"}`},
		{"Count Constancy DistinctCount DistinctFraction UniqueCount UniqueFraction UniqueOverDistinct MissingCount MissingFraction", "sparse", "{}"},
		{"MissingCount", "sparse", `{"disguised": ["?"]}`},
		{"DistinctPlaceholderCount DistinctPlaceholderFraction", "sparse", `{"placeholders": ["?", "n/a", "never"]}`},
		{"InSetCount InSetFraction", "sparse", `{"allowed_values": ["ok", "warn"]}`},
	} {
		var params map[string]any
		if err := json.Unmarshal([]byte(group[2]), &params); err != nil {
			t.Fatal(err)
		}
		for name := range strings.FieldsSeq(group[0]) {
			all = append(all, peerMeasure{name, group[1], params})
		}
	}
	return all
}

func rowsByStart(t *testing.T, text string) map[any]map[string]any {
	rows := map[any]map[string]any{}
	for line := range strings.Lines(text) {
		var row map[string]any
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		rows[row["window_start"]] = row
	}
	return rows
}

// unordered spells a list's items in a fixed order. streamdaq writes an Ndarray as an object.
func unordered(v any) (items []any) {
	if array, ok := v.(map[string]any); ok {
		v = array["elements"]
	}
	items, _ = v.([]any)
	slices.SortFunc(items, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return items
}

// TestAgreesWithStreamdaq needs STREAMDAQ_PYTHON to name an interpreter that has streamdaq.
func TestAgreesWithStreamdaq(t *testing.T) {
	python := os.Getenv("STREAMDAQ_PYTHON")
	if python == "" {
		t.Skip("STREAMDAQ_PYTHON is not set")
	}
	random, now := rand.New(rand.NewPCG(3, 3)), 1000
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var lines strings.Builder
	for range 600 {
		now += 1 + random.IntN(8) + random.IntN(25)/24*40
		fmt.Fprintf(&lines, `{"t":%d,"v":%.2f,"y":%d,"text":%q,"sparse":%s}`+"\n", now, 80*random.NormFloat64(), random.IntN(9),
			pick("a", "abc", "déjà", "xab", "cabbage"), pick("null", `""`, `"ok"`, `"warn"`, `"?"`, `"n/a"`, `"down"`))
	}
	peers := peerMeasures(t)
	var measures []string
	for i, m := range peers {
		measures = append(measures, fmt.Sprintf("m%d: %s", i, translate(m.Name, m.Field, m.Params)))
	}
	described, _ := json.Marshal(peers)
	for _, w := range [][3]string{
		{"tumbling", `{"duration": 100}`, "tumbling: 100s"},
		{"sliding", `{"duration": 100, "hop": 30}`, "sliding: {size: 100s, hop: 30s}"},
		{"session", `{"max_gap": 20}`, "session: 20s"},
	} {
		t.Run(w[0], func(t *testing.T) {
			j := job(w[2], strings.Join(measures, ", "), lines.String())
			project := weirtest.NewProject(t, j)
			task := fmt.Sprintf(`{"window": %q, "params": %s, "measures": %s}`, w[0], w[1], described)
			if text, err := exec.Command(python, "testdata/run_streamdaq.py", task, project.Path("in.jsonl"), project.Path("peer.jsonl")).CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, text)
			}
			text, err := os.ReadFile(project.Path("peer_window.jsonl"))
			if err != nil {
				t.Fatal(err)
			}
			compareRows(t, peers, rowsByStart(t, weirtest.Run(t, j).Main()), rowsByStart(t, string(text)))
		})
	}
}

func compareRows(t *testing.T, measures []peerMeasure, ours, theirs map[any]map[string]any) {
	if len(ours) != len(theirs) || len(ours) < 10 {
		t.Fatalf("%d rows, and streamdaq has %d", len(ours), len(theirs))
	}
	for start, row := range ours {
		if row["window_end"] != theirs[start]["window_end"] {
			t.Fatalf("the window from %v ends at %v, and in streamdaq at %v", start, row["window_end"], theirs[start]["window_end"])
		}
		for i, m := range measures {
			got, want, tolerance := row[fmt.Sprint("m", i)], theirs[start][fmt.Sprint("m", i)], 1e-9
			switch m.Name {
			case "Tuple", "Ndarray", "MostFrequent", "MostFrequentApprox":
				got, want = unordered(got), unordered(want)
			case "DistinctFractionApprox":
				tolerance = 0.02
			}
			if !agree(got, want, tolerance) {
				t.Errorf("%+v from %v is %v, and in streamdaq %v", m, start, got, want)
			}
		}
	}
	t.Logf("%d measures in each of %d windows", len(measures), len(ours))
}
