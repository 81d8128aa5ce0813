package window_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

// job returns a window step over lines of CSV or JSON, with every side stream that its settings fill.
// timing continues `time: {field: t, unit: s`.
func job(timing, settings string, lines ...string) weirtest.Job {
	pipeline := fmt.Sprintf("time: {field: t, unit: s%s}\nsteps:\n  - window: {%s}\noutputs:\n  - file: out/main.jsonl\n", timing, settings)
	for _, side := range [][2]string{{"failed", "checks:"}, {"warned", "checks:"}, {"alarms", "alarms:"}, {"corrections", "corrections:"}} {
		if strings.Contains(settings, side[1]) {
			pipeline += fmt.Sprintf("  - {from: window.%s, file: out/%[1]s.jsonl}\n", side[0])
		}
	}
	return weirtest.Job{Pipeline: pipeline, Files: map[string]string{"in": strings.Join(lines, "\n") + "\n"}}
}

const promptly = ", lateness: 0s"

// expectRows compares JSON Lines with rows in which quotes and the names of the bounds are left out.
func expectRows(t *testing.T, got string, want ...string) {
	t.Helper()
	got = strings.NewReplacer(`{"window_start":`, "", `,"window_end":`, "-", `"`, "", "}\n", "\n").Replace(got)
	if wanted := strings.Join(append(want, ""), "\n"); got != wanted {
		t.Errorf("got\n%swant\n%s", got, wanted)
	}
}

func decodeLines[T any](t weirtest.T, text string) (rows []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		var row T
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		rows = append(rows, row)
	}
	return rows
}
