package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

const (
	hour = 3600
	day  = 24 * hour
)

// rounds returns a record from each source at each of some times, a quarter of an hour apart.
func rounds(sources []string, start, count int) string {
	var text strings.Builder
	for i := range count {
		for _, source := range sources {
			fmt.Fprintf(&text, "%s,%d\n", source, start+900*i)
		}
	}
	return text.String()
}

func numbered(prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

// inTurn returns a record every half minute from one of 20 meters after another. The clock of one is 62 minutes ahead.
func inTurn(start, count int) string {
	var text strings.Builder
	for i := range count {
		at := start + 30*i
		if i%20 == 3 {
			at += hour + 120
		}
		fmt.Fprintf(&text, "m%d,%d\n", i%20, at)
	}
	return text.String()
}

func TestWhoIsLateAfterAJump(t *testing.T) {
	three, fleet := []string{"a", "b", "z"}, numbered("m", 2000)
	const straggler = "a,0\n"
	for _, c := range []struct {
		name, time, key, records string
		late                     int
	}{
		{name: "one wrong clock, for a long time", key: "k", records: rounds(three, 0, 4) + rounds(three[2:], 200*day, 500) + rounds(three, hour, 4)},
		{name: "a new source with a wrong clock", key: "k", records: rounds(three[:2], 0, 4) + rounds(three[2:], 200*day, 9) + rounds(three[:2], hour, 4)},
		{name: "a tenth of a fleet, all in a row", key: "k", records: rounds(fleet, 0, 2) + rounds(fleet[:200], 9*day, 3) + rounds(fleet, 1800, 1)},
		{name: "a source that no step has as its key", time: ", source: k", records: rounds(three, 0, 4) + rounds(three[2:], 9*day, 9) + rounds(three, hour, 1)},
		{name: "no source", records: rounds(three, 0, 4) + rounds(three[2:], 9*day, 2) + rounds(three, hour, 1), late: 3},
		{name: "most come back after a pause", key: "k", records: rounds(three, 0, 4) + rounds(three[1:], 3*day, 1) + straggler, late: 1},
		{name: "a fleet comes back", key: "k", records: rounds(fleet, 0, 1) + rounds(fleet[:1400], 3*day, 1) + straggler, late: 1},
		{name: "one wrong clock comes back with the rest", key: "k", records: inTurn(0, 200) + inTurn(2*day, 400)},
		{name: "the last one left is not yet believed", key: "k", records: rounds(three, 0, 1) + rounds(three[2:], 2*hour, 70) + straggler},
		{name: "the last one left is believed", key: "k", records: rounds(three, 0, 1) + rounds(three[2:], 2*hour, 90) + straggler, late: 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := weirtest.SameEverywhere(t, weirtest.Job{
				Pipeline: fmt.Sprintf("time: {field: t, unit: s, lateness: 10m%s}\nsteps: [window: {key: [%s], tumbling: 1h, measures: {n: count}}]", c.time, c.key),
				Files:    map[string]string{"in.csv": "k,t\n" + c.records},
			}, 1)
			if late := strings.Count(got.Rejects(), `"late"`); late != c.late {
				t.Errorf("%d were late, want %d", late, c.late)
			}
		})
	}
}

func TestTheSlowestInputHoldsTheWatermark(t *testing.T) {
	const timing, window = "{field: t, unit: s, lateness: 0s}", "window: {tumbling: 1m, measures: {n: count}}, keep: n]"
	const inputs = "inputs: [{name: fast, file: fast*}, {name: slow, file: slow*}]\n"
	for _, pipeline := range []string{inputs + "time: " + timing + "\nsteps: [" + window, inputs + "steps: [time: " + timing + ", " + window} {
		project := weirtest.NewProject(t, weirtest.Job{Pipeline: pipeline, Files: map[string]string{"fast.csv": "t\n10\n70\n130\n190\n", "slow1.csv": "t\n"}})
		for _, run := range []struct{ more, want, heldBy string }{
			{"", "", "slow"},
			{"20\n80\n", `{"n":2}`, "slow"},
			{"90\n200\n", `{"n":2} {"n":3} {"n":1}`, "fast"},
		} {
			project.Write(fmt.Sprint("slow", len(run.more), ".csv"), "t\n"+run.more)
			got := project.Run(t.Context(), engine.Options{StateDir: project.Path("state")})
			if rows := strings.Join(strings.Fields(got.Main()), " "); got.Err != nil || rows != run.want || got.Summary.HeldBy != run.heldBy || got.Rejects() != "" {
				t.Fatalf("%s\nafter %q: got %s%s, held by %q (%v); want %s, held by %q", pipeline, run.more, rows, got.Rejects(), got.Summary.HeldBy, got.Err, run.want, run.heldBy)
			}
		}
	}
}

func TestAnInputThatHasEndedLetsGoInARunThatFinishes(t *testing.T) {
	got := weirtest.SameEverywhere(t, weirtest.Job{
		Pipeline: "inputs: [{name: a, file: a.csv}, {name: b, file: b.csv}]\ntime: {field: t, unit: s, lateness: 0s}\nsteps: [window: {tumbling: 1m, measures: {n: count}}]",
		Files:    map[string]string{"a.csv": "t\n10\n70\n15\n130\n200\n75\n", "b.csv": "t\n20\n30\n140\n"},
	}, 1)
	if rejects := got.Rejects(); strings.Count(rejects, "\n") != 1 || !strings.Contains(rejects, `{"t":75}`) {
		t.Errorf("only the record that came after b's end should be late:\n%s", rejects)
	}
}
