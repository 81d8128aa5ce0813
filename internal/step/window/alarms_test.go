package window_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

// alarmsOf runs a window a second over some values, of which - is no record and ? a null, and lists the alarms.
func alarmsOf(t *testing.T, settings, values string) (alarms string) {
	t.Helper()
	lines := []string{"t,v"}
	for i, v := range strings.Fields(values) {
		if v != "-" {
			lines = append(lines, fmt.Sprintf("%d,%s", i, strings.Trim(v, "?")))
		}
	}
	result := weirtest.SameEverywhere(t, job(promptly, "tumbling: 1s, "+settings, lines...), 1)
	for _, r := range decodeLines[map[string]any](t, result.Files["alarms.jsonl"]) {
		alarms += fmt.Sprint(r["window_start"], " ", r["alarm"], ",")
	}
	return alarms
}

func TestSilenceClearsOnlyChecksOfCounts(t *testing.T) {
	const measures = "alarms: {}, measures: {top: {max: v}, total: {sum: v}, n: count, high: {count: v, where: v > 5}, worst: {max: v, where: v > 5}}, "
	for check, want := range map[string]string{
		`"(top ?? 0) < 5"`:           "0 raised,3 cleared,",
		"total < 5":                  "0 raised,3 cleared,",
		`"n == 0 || (top ?? 0) < 5"`: "0 raised,3 cleared,",
		"high == 0":                  "0 raised,1 cleared,",
		"worst == nil":               "0 raised,2 cleared,",
	} {
		if got := alarmsOf(t, measures+"checks: {ok: "+check+"}", "9 - ? 1"); got != want {
			t.Errorf("%s: got %s, want %s", check, got, want)
		}
	}
}

func TestClearCondition(t *testing.T) {
	const values = "7 9 7 4 7 4 4 7 9"
	for settings, want := range map[string]string{
		"checks: {ok: {pass: top < 8, clear: top < 5}}, alarms: {}":               "1 raised,3 cleared,8 raised,",
		"checks: {ok: {warn: top < 8, clear: top < 5}}, alarms: {clear_after: 2}": "1 raised,6 cleared,8 raised,",
		"checks: {ok: {pass: top < 8}}, alarms: {}":                               "1 raised,2 cleared,8 raised,",
	} {
		if got := alarmsOf(t, "measures: {top: {max: v}}, "+settings, values); got != want {
			t.Errorf("%s: got %s, want %s", settings, got, want)
		}
	}
}

func TestHistoryDoesNotLearnAFault(t *testing.T) {
	values := strings.Repeat("20 21 ", 6) + strings.Repeat("90 ", 20) + "20"
	for _, c := range [][3]string{
		{"anomaly_score: top", `"(z ?? 0) < 3"`, "12 raised,32 cleared,"},
		{"anomaly_score: top", "z < 3", "0 raised,5 cleared,12 raised,32 cleared,"},
		{"anomaly_score: top, learn: always", `"(z ?? 0) < 3"`, "12 raised,14 cleared,"},
		{"drift: v, warm_up: 4", `"(z ?? 0) < 0.8"`, "12 raised,32 cleared,"},
		{"category_drift: v, warm_up: 4", `{warn: "(z ?? 0) < 0.8"}`, "12 raised,32 cleared,"},
		{"category_drift: v, warm_up: 4, learn: always", `"(z ?? 0) < 0.8"`, "12 raised,16 cleared,32 raised,"},
	} {
		if got := alarmsOf(t, "alarms: {}, measures: {top: {max: v}, z: {"+c[0]+"}}, checks: {ok: "+c[1]+"}", values); got != c[2] {
			t.Errorf("%s with %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}
