package pipeline_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/weirtest"
)

func build(t *testing.T, text string) (*pipeline.Pipeline, error) {
	return weirtest.NewProject(t, weirtest.Job{Pipeline: text, Files: map[string]string{"in.jsonl": "{}\n"}}).Build()
}

func TestEachStepReadsTheOneBeforeUnlessItSaysOtherwise(t *testing.T) {
	plan, err := build(t, `
inputs: [{name: a, file: a.csv}, {name: b, file: b.csv}]
steps:
  - set: {x: 1}
  - set: {y: 2}
  - {name: split, from: b, filter: y > 1}
  - {from: [split, a], drop: x}
outputs: [file: out.csv]`)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, step := range plan.Steps {
		got = append(got, fmt.Sprint(step.Name, step.From.Inputs, step.From.Streams))
	}
	if want := []string{"set[0 1] []", "set#2[] [{0 0}]", "split[1] []", "drop[0] [{2 0}]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnInputIsNeededWholeOnlyIfItsRecordsCanReachAnOutput(t *testing.T) {
	const total = "window: {tumbling: 1h, measures: {n: {sum: x}}}"
	for steps, want := range map[string]bool{
		"filter: x > 1":                       true,
		"filter: x > 1, keep: x":              false,
		"dedup: id, set: {x: y}, " + total:    false,
		"jq: '.', " + total:                   true,
		"{when: x > 1, keep: x}":              true,
		"set: {all: toJSON($env)}, keep: all": true,
	} {
		plan, err := build(t, "time: t\nsteps: ["+steps+"]")
		if err != nil || plan.Inputs[0].Needs.Whole != want {
			t.Errorf("%s: want %t (%v)", steps, want, err)
		}
	}
}

func TestMistakesInTheFileHaveTheirPosition(t *testing.T) {
	for text, want := range map[string]string{
		"steps:\n  - fliter: x":                                       `:2:5: unknown step "fliter"; did you mean "filter"?`,
		"steps:\n  - {name: a, drop: x}\n  - {name: a, drop: y}":      ":3:15: \"a\" is already the name",
		"steps:\n  - {name: a, drop: x}\n  - {from: b, drop: y}":      ":3:12: ",
		"steps:\n  - {name: a, drop: x}\n  - {from: [a, a], drop: y}": `:3:16: "a" is listed twice`,
		"steps:\n\t- drop: x":                                         "use spaces",
		"steps:\n  - set: {cost: kwh * 0,31}":                         ":2:25: the comma before 31 ends the value",
		"steps:\n  - filter: !closed":                                 "must be in quotes",
		"steps:\n  - set: {open: !closed}":                            "must be in quotes",
		"steps: []\n---\nsteps: []":                                   "a file holds one pipeline",
	} {
		if _, err := build(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestAliasesCannotMakeAFileHuge(t *testing.T) {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 9; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	if _, err := pipeline.ParseYAML("p.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), "over 200000 values") {
		t.Errorf("got %v", err)
	}
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	const text = "a: &base {x: é, y: '007'}\nb: {<<: *base, x: 2}\n"
	utf16 := "\xff\xfe"
	for _, c := range text {
		utf16 += string([]byte{byte(c), byte(c >> 8)})
	}
	for _, saved := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), utf16} {
		root, err := pipeline.ParseYAML("p.yaml", []byte(saved))
		if err != nil {
			t.Fatal(err)
		}
		if got, want := string(root.AppendJSON(nil)), `{"a":{"x":"é","y":"007"},"b":{"x":2,"y":"007"}}`; got != want {
			t.Errorf("%q: got %s, want %s", saved, got, want)
		}
	}
}
