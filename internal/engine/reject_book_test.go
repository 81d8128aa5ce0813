package engine_test

import (
	"context"
	"fmt"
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

func TestAMendedRejectCountsOnce(t *testing.T) {
	const steps = "steps: [dedup: id, set: {v: v * 2}]"
	project := weirtest.NewProject(t, weirtest.Job{Pipeline: steps, Files: map[string]string{"in.jsonl": `{"id":1,"v":"x"}` + "\n" + `{"id":1,"v":"x"` + "\n"}})
	options := engine.Options{StateDir: project.Path("state"), ChunkSize: 100}
	rows := slices.Collect(strings.Lines(project.Run(context.Background(), options).Rejects()))
	mend := func(row, v string) string { return strings.Replace(row, `"v":"x"`, `"v":`+v, 1) }
	runs := 0
	feed := func(text, want string) (rejects []string) {
		t.Helper()
		runs++
		project.Write(fmt.Sprint("mended", runs), text)
		project.Pipeline = "inputs: [file: {path: mended*, format: rejects, copies: read}]\n" + steps
		got := project.Run(context.Background(), options)
		if got.Err != nil || got.Main() != want {
			t.Fatalf("run %d: got %q and %v, want %q", runs, got.Main(), got.Err, want)
		}
		return slices.Collect(strings.Lines(got.Rejects()))
	}

	// A mend that is refused again leaves the reject open, with two rows that stand for it.
	again := feed(rows[0]+rows[1], "")
	if len(again) != 4 || distinctIDs(strings.Join(again, "")) != 4 {
		t.Fatalf("the rejects are %q", again)
	}
	const first = `{"id":1,"v":6}` + "\n"
	feed(mend(rows[0], "3")+mend(again[2], "4")+mend(rows[0], "5"), first)
	feed(mend(again[2], "4"), first)

	whole := strings.Replace(again[3], `"{\"id\":1,\"v\":\"x\""`, `{"id":2,"v":7}`, 1)
	feed(whole+whole, first+`{"id":2,"v":14}`+"\n")
	feed(rejectID.ReplaceAllString(mend(rows[0], "8"), "}"), first+`{"id":2,"v":14}`+"\n"+`{"id":1,"v":16}`+"\n")
}
