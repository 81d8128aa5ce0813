package window_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

// These tests compare each kind of window with the plainest way to compute it.

type event struct {
	t, v int
	key  string
	// watermark is the stream's as the event arrives.
	watermark int
}

type row struct {
	Start    int    `json:"window_start"`
	End      int    `json:"window_end"`
	Key      string `json:"k"`
	N        int    `json:"n"`
	Total    int    `json:"total"`
	Values   []int  `json:"values"`
	Previous *row   `json:"previous"`
}

const modelMeasures = "key: k, measures: {n: count, total: {sum: v}, values: {sorted_tuple_value: v}}, "

func (r row) with(e event) row {
	r.N, r.Total, r.Values = r.N+1, r.Total+e.v, slices.Sorted(slices.Values(append(slices.Clone(r.Values), e.v)))
	return r
}

// disorderedStream returns events that are often late, their CSV, and the `lateness` setting, which is unset for one seed in three.
func disorderedStream(random *rand.Rand, seed uint64) (events []event, lines []string, timing string) {
	lateness, now, latest := random.IntN(12), -40, math.MinInt32
	timing = fmt.Sprintf(", lateness: %ds", lateness)
	if seed%3 == 0 {
		timing, lateness = "", 1e6
	}
	lines = []string{"t,k,v"}
	for i := range 150 {
		now += random.IntN(3) + random.IntN(12)/11*random.IntN(40)
		e := event{t: now - random.IntN(4)/3*random.IntN(40), key: string(rune('a' + random.IntN(3))), v: i, watermark: latest - lateness}
		if i < 2 { // the first record alone does not move the watermark
			e.t, e.watermark = -40, math.MinInt32
		}
		latest = max(latest, e.t)
		events, lines = append(events, e), append(lines, fmt.Sprintf("%d,%s,%d", e.t, e.key, e.v))
	}
	return events, lines, timing
}

// run puts some seeds through every way of running, and the rest through one.
func run(t *testing.T, j weirtest.Job, seed uint64) weirtest.Result {
	t.Helper()
	if seed < 5 && !testing.Short() || seed == 2 {
		return weirtest.SameEverywhere(t, j, seed)
	}
	return weirtest.Run(t, j)
}

func expectModel(t *testing.T, j weirtest.Job, got string, want []row) {
	t.Helper()
	rows := decodeLines[row](t, got)
	for i := range max(len(rows), len(want)) {
		if i >= len(rows) || i >= len(want) || !reflect.DeepEqual(rows[i], want[i]) {
			t.Fatalf("%s\nrow %d\n got %+v\nwant %+v", j.Pipeline, i, rows[i:min(i+1, len(rows))], want[i:min(i+1, len(want))])
		}
	}
}

func byEndAndKey(a, b row) int { return cmp.Or(a.End-b.End, cmp.Compare(a.Key, b.Key)) }

type reject struct {
	Reason string
	Record struct{ V int }
}

func TestFixedWindowsAgainstModel(t *testing.T) {
	type address struct {
		key string
		end int
	}
	for seed := range uint64(80) {
		random := rand.New(rand.NewPCG(seed, 1))
		events, lines, timing := disorderedStream(random, seed)
		size, hop, offset, corrections, empty := 1+random.IntN(20), 1+random.IntN(12), random.IntN(30)-15, random.IntN(2)*random.IntN(25), random.IntN(3)
		if seed%4 == 1 { // enough hops for panes to be merged in blocks
			size, hop = 16+random.IntN(300), 1+random.IntN(2)
		}
		settings := fmt.Sprintf("sliding: {size: %ds, hop: %ds}", size, hop)
		if seed%2 == 0 {
			hop, settings = size, fmt.Sprintf("tumbling: %ds", size)
		}
		settings += fmt.Sprintf(", offset: %ds, empty: %d", offset, empty)
		if corrections > 0 {
			settings += fmt.Sprintf(", corrections: %ds", corrections)
		}

		onTime, revised, latest := map[address]row{}, map[address]row{}, 0
		var corrected []row
		var late []reject
		for _, e := range events {
			covered, taken := false, false
			for start := e.t - size + 1; start <= e.t; start++ {
				at := address{e.key, start + size}
				if (start-offset)%hop != 0 {
					continue
				}
				covered = true
				if at.end+corrections <= e.watermark {
					continue
				}
				before := revised[at]
				after := before.with(e)
				after.Start, after.End, after.Key = start, at.end, e.key
				revised[at], taken = after, true
				if at.end > e.watermark {
					onTime[at] = after
				} else {
					after.Previous = &row{N: before.N, Total: before.Total, Values: before.Values}
					corrected = append(corrected, after)
				}
			}
			latest = max(latest, e.t)
			if covered && !taken {
				late = append(late, reject{"late", struct{ V int }{e.v}})
			}
		}
		for _, r := range slices.Collect(maps.Values(onTime)) {
			for i := 1; i <= empty && r.Start+i*hop <= latest; i++ {
				if at := (address{r.Key, r.End + i*hop}); onTime[at].N == 0 {
					onTime[at] = row{Start: at.end - size, End: at.end, Key: r.Key}
				}
			}
		}

		j := job(timing, modelMeasures+settings, lines...)
		result := run(t, j, seed)
		expectModel(t, j, result.Main(), slices.SortedFunc(maps.Values(onTime), byEndAndKey))
		expectModel(t, j, result.Files["corrections.jsonl"], corrected)
		if got := decodeLines[reject](t, result.Rejects()); !slices.Equal(got, late) {
			t.Fatalf("%s\nrejects are %v, want %v", j.Pipeline, got, late)
		}
	}
}

// Whatever the order of arrival, the rows are the sessions of the records that were not rejected.
func TestSessionsAgainstModel(t *testing.T) {
	for seed := range uint64(120) {
		random := rand.New(rand.NewPCG(seed, 2))
		events, lines, timing := disorderedStream(random, seed)
		gap, longest := 1+random.IntN(12), math.MaxInt
		settings := fmt.Sprintf("session: {gap: %ds}", gap)
		if seed%2 == 1 {
			longest = gap + random.IntN(25)
			settings = fmt.Sprintf("session: {gap: %ds, max: %ds}", gap, longest)
		}
		j := job(timing, modelMeasures+settings, lines...)
		result := run(t, j, seed)

		for _, r := range slices.Backward(decodeLines[reject](t, result.Rejects())) {
			if e := events[r.Record.V]; e.t >= e.watermark || r.Reason != "late" {
				t.Fatalf("%s\n%+v was rejected as %s", j.Pipeline, e, r.Reason)
			}
			events = slices.Delete(events, r.Record.V, r.Record.V+1)
		}
		slices.SortFunc(events, func(a, b event) int { return cmp.Or(cmp.Compare(a.key, b.key), a.t-b.t) })
		var want []row
		for _, e := range events {
			if n := len(want) - 1; n < 0 || want[n].Key != e.key || e.t-want[n].End >= gap || e.t-want[n].Start >= longest {
				want = append(want, row{Start: e.t, Key: e.key})
			}
			last := &want[len(want)-1]
			*last = last.with(e)
			last.End = e.t
		}
		slices.SortFunc(want, byEndAndKey)
		expectModel(t, j, result.Main(), want)
	}
}
