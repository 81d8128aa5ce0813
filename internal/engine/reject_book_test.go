package engine_test

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

var rejectID = regexp.MustCompile(`(?m),"id":"[a-z2-7.]{16,}"}$`)

func distinctIDs(rejects string) int {
	ids := rejectID.FindAllString(rejects, -1)
	slices.Sort(ids)
	return len(slices.Compact(ids))
}

func TestEqualRejectsHaveIDsOfTheirOwn(t *testing.T) {
	text := strings.Repeat(`{"v":["x","x",1]}`+"\n{\n", 40)
	job := weirtest.Job{Pipeline: "steps: [explode: v, set: {v: v * 2}]", Files: map[string]string{"in1.jsonl": text, "in2.jsonl": "{}\n" + text}}
	if got := weirtest.SameEverywhere(t, job, 1); distinctIDs(got.Rejects()) != 240 {
		t.Errorf("%d different ids in\n%s", distinctIDs(got.Rejects()), got.Rejects())
	}
}

func TestIDsDifferAcrossRunsAndStates(t *testing.T) {
	rejects := ""
	for _, line := range []string{"{a\n", "{b\n"} {
		project := weirtest.NewProject(t, weirtest.Job{Pipeline: "inputs: [stdin]"})
		options := engine.Options{StateDir: project.Path("state"), Stdin: strings.NewReader(line)}
		project.Run(context.Background(), options)
		options.Stdin = strings.NewReader(line)
		rejects += project.Run(context.Background(), options).Rejects()
	}
	if distinctIDs(rejects) != 4 {
		t.Errorf("the rejects are\n%s", rejects)
	}
}
