package window_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

// A series is durable runs on one state, each with a pipeline and a file of its own.
type series struct {
	*weirtest.Project
	t    *testing.T
	runs int
}

func newSeries(t *testing.T) *series {
	return &series{Project: weirtest.NewProject(t, weirtest.Job{}), t: t}
}

func (s *series) next(j weirtest.Job, finish bool) weirtest.Result {
	s.t.Helper()
	s.runs++
	s.Pipeline = j.Pipeline
	s.Write(fmt.Sprintf("in%03d", s.runs), j.Files["in"])
	result := s.Run(context.Background(), engine.Options{StateDir: s.Path("state"), Finish: finish, Workers: 1 + s.runs%3})
	if result.Err != nil {
		s.t.Fatalf("run %d of %s: %v", s.runs, j.Pipeline, result.Err)
	}
	return result
}

// stored returns the counts of what the state holds, after reading all of it.
func (s *series) stored() string {
	s.t.Helper()
	inspector, err := engine.Inspect(s.Path("state"), builtin.Registry())
	if err != nil {
		s.t.Fatal(err)
	}
	defer inspector.Close()
	page, err := inspector.Page(context.Background(), engine.Query{Step: "window", Limit: 1 << 20})
	if err != nil {
		s.t.Fatal(err)
	}
	return fmt.Sprintf("%s", page.Rows)
}

func TestEditedMeasuresAreWholeOrNull(t *testing.T) {
	pool := []string{
		"sum: v", "mean: v", "variance: v", "min: v", "median: v", "sum: w", "max: w", "median: w", "percentiles: w", "count: w, where: v > 500",
		"distinct_count: v", "distinct_count_approx: v", "distinct_count: w", "first: v", "last: v", "tuple: v", "median_approx: v",
		`count: w, where: 'k != "a; b]"'`,
	}
	named := func(picked []int) (measures string) {
		for _, i := range picked {
			measures += fmt.Sprintf(", m%d: {%s}", i, pool[i])
		}
		return ", key: k, measures: {n: count" + measures + "}"
	}
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 5))
		kind := []string{"tumbling: 100s", "sliding: {size: 100s, hop: 5s}", "session: 30s", "session: {gap: 30s, max: 100s}"}[seed%4]
		s, all, now := newSeries(t), []string{"t,k,v,w"}, 0
		var result weirtest.Result
		var edits []int
		var picks [][]int
		for run := range 5 {
			lines := all[:1:1]
			for i := range 3000 {
				now += i % 50 / 49
				lines = append(lines, fmt.Sprintf("%d,%c,%d.25,%d", now, 'a'+random.IntN(2), random.IntN(1000), random.IntN(1e6)))
			}
			now += random.IntN(2) * 45
			all, edits, picks = append(all, lines[1:]...), append(edits, now), append(picks, random.Perm(len(pool))[:12])
			result = s.next(job(promptly, kind+named(picks[run]), lines...), run == 4)
			if stored := s.stored(); run == 4 && strings.Contains(stored, "held_values") {
				t.Errorf("seed %d: values are left behind: %s", seed, stored)
			}
		}
		truth := decodeLines[figures](t, weirtest.Run(t, job(promptly, kind+named(random.Perm(len(pool))), all...)).Main())
		rows, nulls := decodeLines[figures](t, result.Main()), 0
		if len(rows) != len(truth) {
			t.Fatalf("seed %d: %d rows, want %d", seed, len(rows), len(truth))
		}
		for i, r := range rows {
			for m := range pool {
				name := fmt.Sprint("m", m)
				got, shown := r[name]
				// A session closes 30 s after its end.
				first, _ := slices.BinarySearch(edits, int(r["window_start"].(float64)))
				last, _ := slices.BinarySearch(edits, int(r["window_end"].(float64))+30+45+1)
				wasAbsent := slices.ContainsFunc(picks[first:min(last+1, len(picks))], func(picked []int) bool { return !slices.Contains(picked, m) })
				if shown && got == nil && wasAbsent {
					nulls++
				} else if shown && !reflect.DeepEqual(got, truth[i][name]) {
					t.Fatalf("seed %d: %s of row %d is %.80v, want %.80v", seed, pool[m], i, got, truth[i][name])
				}
			}
		}
		if nulls == 0 {
			t.Errorf("seed %d: no measure was added to an open window", seed)
		}
	}
}

func TestAnAddedIntegralWaitsForAKnownLevel(t *testing.T) {
	const before, after = "key: k, tumbling: 10s, measures: {n: count}", "key: k, tumbling: 10s, measures: {n: count, area: {integral: v, per: 1s}}"
	s := newSeries(t)
	s.next(job(promptly, before, "t,k,v", "1,a,5", "2,b,5"), false)
	result := s.next(job(promptly, after, "t,k,v", "3,b,1", "4,c,1", "15,a,2", "16,d,1", "20,c,0"), true)
	expectRows(t, result.Main(), "0-10,k:a,n:1,area:null", "0-10,k:b,n:2,area:null", "0-10,k:c,n:1,area:null",
		"10-20,k:a,n:1,area:null", "10-20,k:b,n:0,area:10", "10-20,k:c,n:0,area:10", "10-20,k:d,n:1,area:4",
		"20-30,k:a,n:0,area:20", "20-30,k:b,n:0,area:10", "20-30,k:c,n:1,area:0", "20-30,k:d,n:0,area:10")
}

func TestALevelThatComesToZeroLeavesTheState(t *testing.T) {
	s, lines := newSeries(t), []string{"t,k,v"}
	for i := range 300 {
		lines = append(lines, fmt.Sprintf("%d,gone,%d", i/2, 299-i), fmt.Sprintf("%d,stays,1", i/2))
	}
	s.next(job(promptly, "key: k, tumbling: 200s, measures: {area: {integral: v, per: 1s}}", append(lines, "1000,stays,2")...), false)
	if stored := s.stored(); strings.Contains(stored, "gone") || strings.Contains(stored, "earlier_readings") || !strings.Contains(stored, `"value":2`) {
		t.Errorf("the state is %s", stored)
	}
}

func TestOpenWindowsKeepTheirZone(t *testing.T) {
	monthly := func(zone string, lines ...string) weirtest.Job {
		j := job(promptly+", max_jump: 100d, zone: "+zone, "calendar: month, measures: {n: count}", append([]string{"t"}, lines...)...)
		j.Pipeline = strings.Replace(j.Pipeline, ", unit: s", "", 1)
		return j
	}
	const june = "2024-06-01T00:00:00Z-2024-07-01T00:00:00Z,n:3"
	for zone, want := range map[string][]string{
		"Europe/Berlin":   {june, "2024-07-01T00:00:00Z-2024-07-31T22:00:00Z,n:1", "2024-07-31T22:00:00Z-2024-08-31T22:00:00Z,n:2"},
		"America/Chicago": {june, "2024-07-01T00:00:00Z-2024-08-01T05:00:00Z,n:2", "2024-08-01T05:00:00Z-2024-09-01T05:00:00Z,n:1"},
	} {
		s := newSeries(t)
		s.next(monthly("UTC", "2024-06-10T00:00:00Z"), false)
		s.next(monthly("Asia/Tokyo", "2024-06-11T00:00:00Z"), false)
		s.next(monthly(zone, "2024-06-30T23:00:00Z"), false)
		if stored := s.stored(); !strings.Contains(stored, `"window_start":"2024-06-01T00:00:00Z"`) {
			t.Errorf("the state is %s", stored)
		}
		expectRows(t, s.next(monthly(zone, "2024-07-01T01:00:00Z", "2024-07-31T23:00:00Z", "2024-08-02T00:00:00Z"), true).Main(), want...)
	}
}

func TestCorrectionsChangeWithoutAReset(t *testing.T) {
	for _, kind := range []string{"tumbling: 10s", "sliding: {size: 10s, hop: 10s}"} {
		s, settings := newSeries(t), kind+", measures: {total: {sum: v}, top: {max: v}}"
		s.next(job(promptly, settings, "t,v", "1,100", "11,200"), false)
		s.next(job(promptly, settings+", corrections: 5s", "t,v", "21,300"), false)
		result := s.next(job(promptly, settings+", corrections: 1h", "t,v", "90,0", "2,1", "3,2", "12,4"), false)
		expectRows(t, result.Files["corrections.jsonl"],
			"0-10,total:1,top:null,previous:{total:0,top:null},partial:true",
			"0-10,total:3,top:null,previous:{total:1,top:null},partial:true",
			"10-20,total:204,top:200,previous:{total:200,top:200}")
		if result = s.next(job(promptly, settings, "t,v", "13,8"), true); !strings.Contains(result.Rejects(), `"late"`) {
			t.Errorf("%s: without corrections, the rejects are %s", kind, result.Rejects())
		}
	}
}

func TestAWaitingRevisionOutlivesEdits(t *testing.T) {
	const gathered = "tumbling: 10s, corrections: {for: 1h, every: 1m}, "
	s := newSeries(t)
	result := s.next(job(promptly, gathered+"measures: {total: {sum: v}}", "t,v", "1,100", "11,200", "2,1"), false)
	if open := result.Summary.Steps[0].Open; open["revisions"] != 1 {
		t.Errorf("open: %v", open)
	}
	result = s.next(job(promptly, gathered+"measures: {used: {sum: v}, top: {max: v}}", "t,v", "3,2", "61,0"), false)
	expectRows(t, result.Files["corrections.jsonl"], "0-10,used:103,top:null,previous:{used:100,top:null}")

	s.next(job(promptly, gathered+"measures: {used: {sum: v}}", "t,v", "4,4"), false)
	if rejects := s.next(job(promptly, "tumbling: 10s, measures: {used: {sum: v}}", "t,v"), true).Rejects(); !strings.Contains(rejects, `\"used\":107`) {
		t.Errorf("a revision that nothing reads should be rejected: %s", rejects)
	}
}

func TestSessionsCountAsOpen(t *testing.T) {
	for _, settings := range []string{"session: 30s", "session: {gap: 30s, max: 1h}"} {
		open := newSeries(t).next(job(promptly, "key: k, measures: {n: count}, "+settings, "t,k", "1,a", "2,b", "3,a"), false).Summary.Steps[0].Open
		if open["parts of sessions"]+open["sessions"] != 2 {
			t.Errorf("%s: %v are open", settings, open)
		}
	}
}
