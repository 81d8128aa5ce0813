package check_test

import (
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

func TestKindsOfCheck(t *testing.T) {
	const records = "value,measurement,note,status\n5,1.5,aa,OK\n25,30,hello world,WARN\n-1,5.0,123,ERROR\n,1,,\n"
	for expression, want := range map[string]string{
		"value >= 0 && value < 25":     "true false false false",
		`status in ["OK", "WARN"]`:     "true true false false",
		`string(note) matches "^\\d+"`: "false false true false",
		"len(string(note)) <= 4":       "true false true false",
		"abs(value) <= 5":              "true false true false",
		"value < measurement":          "false true true false",
	} {
		var got []string
		job := weirtest.Job{Pipeline: "steps:\n  - check:\n      ok: " + expression + "\n  - keep: ok", Files: map[string]string{"in.csv": records}}
		for line := range strings.Lines(weirtest.Run(t, job).Main()) {
			got = append(got, strings.Trim(strings.TrimPrefix(line, `{"ok":`), "}\n"))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", expression, got, want)
		}
	}
}

func TestStreams(t *testing.T) {
	result := weirtest.SameEverywhere(t, weirtest.Job{Files: map[string]string{"in.csv": "v\n1\n5\n50\nmany\n"}, Pipeline: `
steps:
  - check: {v: v + 0 < 10, small: {warn: v < 3}}
outputs:
  - file: out/main.csv
  - {from: check.passed, file: out/passed.csv}
  - {from: check.failed, file: out/failed.csv}
  - {from: check.warned, file: out/warned.csv}`}, 1)
	for name, want := range map[string]string{
		"main": "true,true true,false false,false", "passed": "true,true true,false", "warned": "true,false", "failed": "false,false",
	} {
		if got := strings.Join(strings.Fields(result.Files[name+".csv"]), " "); got != "v,small "+want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
	if step := result.Summary.Steps[0]; step.Counts["failed v"] != 1 || step.Counts["warned small"] != 2 || step.Rejected["bad_value"] != 1 {
		t.Errorf("the summary is %+v", step)
	}
}
