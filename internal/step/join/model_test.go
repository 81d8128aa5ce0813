package join_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

const epoch = 1_700_000_000

type event struct {
	key, time int
	text      string
}

// A traffic describes two made-up streams. Times rise by one for every density records, and stray by up to jitter.
type traffic struct{ count, keys, density, jitter, padding int }

func (tr traffic) stream(random *rand.Rand, side string) []event {
	events := make([]event, tr.count)
	for i := range events {
		key, at := random.IntN(tr.keys), epoch+i/tr.density+random.IntN(tr.jitter+1)
		pad := strings.Repeat("x", random.IntN(tr.padding+1))
		events[i] = event{key, at, fmt.Sprintf(`{"k":%d,"t":%d,"id":"%s%d%s"}`, key, at, side, i, pad)}
	}
	return events
}

func lines(events []event) string {
	var text strings.Builder
	for _, e := range events {
		text.WriteString(e.text + "\n")
	}
	return text.String()
}

// bruteForce gives the three streams of a join, straight from the manual's rules.
func bruteForce(kind string, reach int, lefts, rights []event) map[string]string {
	byTime := func(a, b event) int { return cmp.Compare(a.time, b.time) }
	lefts, rights = slices.SortedStableFunc(slices.Values(lefts), byTime), slices.SortedStableFunc(slices.Values(rights), byTime)
	var pairs, loneLefts, loneRights []event
	used := make([]bool, len(rights))
	for _, l := range lefts {
		var partners []int
		for i, r := range rights {
			switch {
			case r.key != l.key || r.time < l.time-reach || r.time > l.time+reach:
			case kind == "many", kind == "within" && !used[i] && partners == nil:
				partners = append(partners, i)
			case kind == "asof" && r.time <= l.time:
				partners = []int{i}
			}
		}
		for _, i := range partners {
			used[i] = true
			pairs = append(pairs, event{text: strings.TrimSuffix(l.text, "}") + `,"r":` + rights[i].text + "}"})
		}
		if partners == nil {
			loneLefts = append(loneLefts, l)
		}
	}
	for i, r := range rights {
		if !used[i] {
			loneRights = append(loneRights, r)
		}
	}
	want := map[string]string{"main.jsonl": lines(pairs), "left.jsonl": lines(loneLefts)}
	if kind != "asof" {
		want["right.jsonl"] = lines(loneRights)
	}
	return want
}

func pipelineOf(kind string, reach int, lateness string, swapped bool) string {
	inputs := []string{"{name: l, file: l*.jsonl}", "{name: r, file: r*.jsonl}"}
	if swapped {
		slices.Reverse(inputs)
	}
	setting := map[string]string{"within": "within: %ds", "many": "many: true, within: %ds", "asof": "asof: %ds"}[kind]
	text := fmt.Sprintf("time: {field: t, unit: s%s}\ninputs: [%s]\nsteps: [join: {left: l, right: r, key: k, %s}]\n",
		lateness, strings.Join(inputs, ", "), fmt.Sprintf(setting, reach))
	text += "outputs:\n- {file: out/main.jsonl}\n- {name: left, from: join.left_only, file: out/left.jsonl}\n"
	if kind != "asof" {
		text += "- {name: right, from: join.right_only, file: out/right.jsonl}\n"
	}
	return text
}

func compare(t *testing.T, how string, want map[string]string, got weirtest.Result) {
	t.Helper()
	if got.Rejects() != "" {
		t.Fatalf("%s: rejects: %.400s", how, got.Rejects())
	}
	files := map[string]string{}
	for name := range want {
		files[name] = got.Files[name]
	}
	weirtest.Compare(t, how, weirtest.Result{Files: want}, weirtest.Result{Files: files, Err: got.Err})
}

var kinds = []string{"within", "many", "asof"}

func TestAgreesWithBruteForceEverywhere(t *testing.T) {
	for seed, c := range []struct {
		name string
		traffic
		reach int
		waits bool
	}{
		{"ties", traffic{count: 200, keys: 12, density: 6, jitter: 3}, 1, false},
		{"pages", traffic{count: 150, keys: 2, density: 2, jitter: 30, padding: 1500}, 4, false},
		{"pages at the finish", traffic{count: 150, keys: 2, density: 9, jitter: 90, padding: 1500}, 3, true},
	} {
		for _, kind := range kinds {
			t.Run(kind+" with "+c.name, func(t *testing.T) {
				t.Parallel()
				random := rand.New(rand.NewPCG(uint64(seed), 1))
				lefts, rights := c.stream(random, "l"), c.stream(random, "r")
				lateness := fmt.Sprintf(", lateness: %ds", c.jitter)
				if c.waits {
					lateness = ""
				}
				job := weirtest.Job{Pipeline: pipelineOf(kind, c.reach, lateness, false), Files: map[string]string{"l.jsonl": lines(lefts), "r.jsonl": lines(rights)}}
				compare(t, "one worker", bruteForce(kind, c.reach, lefts, rights), weirtest.SameEverywhere(t, job, uint64(seed)))
			})
		}
	}
}

// Each run is given some more of each side, and the inputs are listed in either order.
func TestAgreesWithBruteForceOverRestarts(t *testing.T) {
	for seed := range 18 {
		random, kind := rand.New(rand.NewPCG(uint64(seed), 2)), kinds[seed%3]
		tr := traffic{count: 120, keys: 1 + random.IntN(20), density: 1 + random.IntN(8), jitter: random.IntN(12), padding: random.IntN(2) * 900}
		reach, lefts, rights := random.IntN(8), tr.stream(random, "l"), tr.stream(random, "r")
		project := weirtest.NewProject(t, weirtest.Job{})
		const runs = 3
		var got weirtest.Result
		for run := range runs {
			project.Pipeline = pipelineOf(kind, reach, fmt.Sprintf(", lateness: %ds", tr.jitter), random.IntN(2) == 0)
			share := func(events []event, cut int) string {
				bounds := []int{0, cut, cut + tr.count/3, tr.count}
				return lines(events[bounds[run]:bounds[run+1]])
			}
			project.Write(fmt.Sprintf("l%d.jsonl", run), share(lefts, 10+seed))
			project.Write(fmt.Sprintf("r%d.jsonl", run), share(rights, 60-2*seed))
			got = project.Run(context.Background(), engine.Options{Workers: 1 + random.IntN(3), ChunkSize: 700, StateDir: project.Path("state"), Finish: run == runs-1})
		}
		compare(t, fmt.Sprintf("seed %d, %s", seed, kind), bruteForce(kind, reach, lefts, rights), got)
	}
}

// One timer has more to do than it does at once.
func TestACrowdOfPartners(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	lefts := traffic{count: 5, keys: 2, density: 2}.stream(random, "l")
	rights := traffic{count: 5000, keys: 2, density: 5000, jitter: 1}.stream(random, "r")
	for _, kind := range kinds {
		job := weirtest.Job{Pipeline: pipelineOf(kind, 1, "", false), Files: map[string]string{"l.jsonl": lines(lefts), "r.jsonl": lines(rights)}}
		got := weirtest.NewProject(t, job).Run(context.Background(), engine.Options{Workers: 3, SpillEvery: 1})
		compare(t, kind, bruteForce(kind, 1, lefts, rights), got)
	}
}
