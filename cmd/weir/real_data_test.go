package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// These public data sets are not part of the repository, so the test runs only where they lie beside it.
func TestRealData(t *testing.T) {
	for _, c := range []struct{ file, pipeline, want string }{
		{"cisco-counters/generic-counters.csv.gz", `
time: column1
steps:
  - diff: {key: interface-name, counters: bytes-received}
  - window: {tumbling: 365d, measures: {rows: count, total: {sum: bytes-received}}}
  - keep: [rows, total]`, `{"rows":33696,"total":115883118812510}`},
		{"focus-billing/focus_sample.csv", `
time: ChargePeriodStart
steps:
  - window: {tumbling: 365d, measures: {rows: count, total: {sum: BilledCost}}}
  - keep: [rows, total]`, `{"rows":1000,"total":20.52022672899}`},
	} {
		data, _ := filepath.Abs(filepath.Join("..", "..", "..", "shared", "data", c.file))
		if _, err := os.Stat(data); err != nil {
			t.Skip("needs the public data sets in ../shared/data")
		}
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "p.yaml"), []byte(c.pipeline), 0o666); err != nil {
			t.Fatal(err)
		}
		if got := strings.TrimSpace(mustRun(t, dir, "run", "-q", "p.yaml", data)); got != c.want {
			t.Errorf("%s gives %s, want %s", c.file, got, c.want)
		}
	}
}
