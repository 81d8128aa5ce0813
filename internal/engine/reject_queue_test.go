package engine_test

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest"
)

// runErrands gives errands to a run before it begins.
func runErrands(t *testing.T, project *weirtest.Project, errands ...engine.Errand) (outcomes []engine.Outcome) {
	t.Helper()
	plan, err := project.Build()
	if err != nil {
		t.Fatal(err)
	}
	read, err := codec.RejectsReader(nil, plan.Schema)
	if err != nil {
		t.Fatal(err)
	}
	run := engine.New(plan, engine.Options{StateDir: project.Path("state"), QueueRejects: true, ChunkSize: 4000, Workers: 3, CommitEvery: 5})
	var trips []*engine.Trip
	for _, errand := range errands {
		trip, err := run.Submit(errand, func(_ int, rows []byte, into *component.Decoded) error { return read(rows, into) })
		if err != nil {
			t.Fatal(err)
		}
		trips = append(trips, trip)
	}
	if err := run.Run(context.Background()); err != nil {
		t.Fatal(err)
	}
	for _, trip := range trips {
		outcome, err := trip.Wait(context.Background())
		if err != nil {
			t.Fatal(err)
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes
}

func openRejects(t *testing.T, project *weirtest.Project, q engine.RejectQuery) (rows []string, last engine.RejectPage) {
	t.Helper()
	inspect(t, project, func(in *engine.Inspector) (err error) {
		for q.Limit = 700; err == nil; q.Cursor = last.Next {
			last, err = in.Rejects(context.Background(), q)
			for _, row := range last.Rows {
				rows = append(rows, string(row))
			}
			if last.Next == 0 {
				break
			}
		}
		return err
	})
	return rows, last
}

func TestTheQueueHoldsEachRejectUntilItIsCountedOnceOrDismissed(t *testing.T) {
	var text strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&text, `{"id":%d,"k":"%c","v":1}`+"\n", i, 'a'+i%3)
	}
	text.WriteString(`{"id":"x","k":"a","v":"lots"}` + "\n{oops\n" + "{\"k\":\"\xff\"\n")
	project := weirtest.NewProject(t, weirtest.Job{
		Pipeline: "steps: [dedup: id, lookup: {table: table.csv, key: k}, set: {v: v * price}]",
		Files:    map[string]string{"in.jsonl": text.String(), "table.csv": "k,price\na,1\n"},
	})
	runErrands(t, project)
	all, page := openRejects(t, project, engine.RejectQuery{OldestFirst: true})
	written := project.Run(context.Background(), engine.Options{StateDir: project.Path("state")}).Rejects()
	queued := strings.ReplaceAll(strings.Join(all, "\n")+"\n", project.Dir+string(filepath.Separator), "")
	if queued != written || page.Reasons["no_match"].Open != 2000 || page.Reasons["malformed"].Open != 2 {
		t.Fatalf("the queue has %d rows, of %v", len(all), page.Reasons)
	}
	newest, _ := openRejects(t, project, engine.RejectQuery{})
	slices.Reverse(newest)
	if ofSet, _ := openRejects(t, project, engine.RejectQuery{RejectFilter: engine.RejectFilter{Step: "set"}}); !slices.Equal(newest, all) || !slices.Equal(ofSet, all[2000:2001]) {
		t.Fatalf("%d rows newest first, and %q of set", len(newest), ofSet)
	}

	project.Write("table.csv", "k,price\na,1\nb,10\n")
	idOf := func(row string) string { return record.JSON([]byte(row)).Member("id").String() }
	mend := func(v string) []byte {
		return bytes.Replace([]byte(all[2000]), []byte(`"v":"lots"`), []byte(`"v":`+v), 1)
	}
	unmatched := engine.RejectFilter{Reason: "no_match"}
	got := runErrands(t, project,
		engine.Errand{RejectFilter: unmatched},
		engine.Errand{IDs: []string{idOf(all[0]), idOf(all[1]), idOf(all[1]), idOf(all[2002])}},
		engine.Errand{Rows: [][]byte{mend(`"more"`)}},
		engine.Errand{Rows: [][]byte{mend("500"), mend("600")}},
		engine.Errand{Rows: [][]byte{mend("700")}},
		engine.Errand{Dismiss: true, RejectFilter: engine.RejectFilter{Reason: "no_match", Through: page.Through}},
		engine.Errand{Dismiss: true, IDs: []string{idOf(all[2001])}},
	)
	want := []engine.Outcome{
		{Resubmitted: 2000, RejectedAgain: 1000}, {Resubmitted: 1, RejectedAgain: 1, NotOpen: 2, Incomplete: 1},
		{Resubmitted: 1, RejectedAgain: 1}, {Resubmitted: 1, NotOpen: 1}, {NotOpen: 1}, {}, {Dismissed: 1},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	left, page := openRejects(t, project, engine.RejectQuery{RejectFilter: unmatched})
	if len(left) != 1000 || len(page.Reasons) != 2 || !strings.Contains(left[0], `in.jsonl","line":3,`) {
		t.Errorf("%d are left, of %v; the newest is %s", len(left), page.Reasons, left[0])
	}

	inspect(t, project, func(in *engine.Inspector) error {
		outcome, err := in.Dismiss(engine.Errand{})
		totals, _ := in.Totals()
		if outcome.Dismissed != 1001 || totals.Read != 3003 || totals.Written != 2001 {
			t.Errorf("%+v, with the totals %+v", outcome, totals)
		}
		return err
	})
	main := project.Run(context.Background(), engine.Options{StateDir: project.Path("state")}).Main()
	left, _ = openRejects(t, project, engine.RejectQuery{})
	if len(left) > 0 || strings.Count(main, `"v":10,`) != 1000 || strings.Count(main, `"id":"x"`) != 1 || !strings.Contains(main, `"v":500`) {
		t.Errorf("%d are left, and the output has %d lines", len(left), strings.Count(main, "\n"))
	}
}
