package tester_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/tester"
)

const hourly = `
time: {field: t, unit: s, lateness: 0s}
steps:
  - window: {tumbling: 1h, measures: {total: {sum: n}}}
  - keep: total
`

const tests = `tests:
  - name: right
    do:
      - give: [{t: 1, n: 2}]
      - restart
      - give: [{t: 2, n: 3}, {t: 3600, n: 9}]
      - expect: [{total: 5}]
  - name: wrong
    do:
      - give: [{t: 1, n: 2}]
      - finish
      # This comment stays.
      - expect: [{total: 7}]
`

func load(path string, options pipeline.Options) (*pipeline.Pipeline, error) {
	root, err := pipeline.ParseYAML(path, []byte(hourly))
	if err != nil {
		return nil, err
	}
	options.Dir = filepath.Dir(path)
	if options.Log == nil {
		options.Log = slog.Default()
	}
	return pipeline.Build(root, options)
}

func write(t *testing.T, text string) string {
	dir := t.TempDir()
	for name, content := range map[string]string{"p.yaml": hourly, "p.test.yaml": text} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "p.test.yaml")
}

// run returns the counts of tests that passed, failed and were updated, and the report.
func run(path string, with tester.Tester) (counts, report string, err error) {
	var out strings.Builder
	with.Registry, with.Load, with.Out = builtin.Registry(), load, &out
	err = with.Run(context.Background(), path)
	return fmt.Sprint(with.Passed, with.Failed, with.Updated), out.String(), err
}

func TestAFailureNamesItsLineAndField(t *testing.T) {
	path := write(t, tests)
	counts, report, err := run(path, tester.Tester{})
	if counts != "1 1 0" || err != nil || !strings.Contains(report, "p.test.yaml:13:") || !strings.Contains(report, "total") {
		t.Errorf("got %s, %v\n%s", counts, err, report)
	}
	if counts, _, _ := run(path, tester.Tester{Only: regexp.MustCompile("^r")}); counts != "1 0 0" {
		t.Errorf("with a pattern, got %s", counts)
	}
}

func TestAnUpdateChangesOnlyWhatWasNotMet(t *testing.T) {
	path := write(t, tests)
	if counts, report, err := run(path, tester.Tester{Update: true}); counts != "1 0 1" || err != nil {
		t.Fatalf("got %s, %v\n%s", counts, err, report)
	}
	updated, _ := os.ReadFile(path)
	unchanged, _, _ := strings.Cut(tests, " [{total: 7}]")
	if counts, _, _ := run(path, tester.Tester{}); counts != "2 0 0" || !strings.HasPrefix(string(updated), unchanged) {
		t.Errorf("got %s from\n%s", counts, updated)
	}
}

func TestAMistakeInTheFileIsNoFailedTest(t *testing.T) {
	counts, _, err := run(write(t, strings.Replace(tests, "restart", "restrat", 1)), tester.Tester{})
	if counts != "0 0 0" || err == nil || !strings.Contains(err.Error(), `p.test.yaml:5:9: `) {
		t.Errorf("got %s, %v", counts, err)
	}
}
