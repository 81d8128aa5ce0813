package window_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

// These tests work out each second's value from all the readings, and compare that with the
// last version of each row. They also require each revision to start from the row before.

type place struct {
	key, zone  string
	start, end int
}

type figures = map[string]any

// lastVersions applies the corrections to the rows.
func lastVersions(t *testing.T, j weirtest.Job, result weirtest.Result) map[place]figures {
	t.Helper()
	rows := map[place]figures{}
	for _, r := range decodeLines[figures](t, result.Main()+result.Files["corrections.jsonl"]) {
		zone, _ := r["tz"].(string)
		at := place{r["k"].(string), zone, int(r["window_start"].(float64)), int(r["window_end"].(float64))}
		previous, isRevision := r["previous"].(figures)
		if rows[at] != nil && !isRevision {
			t.Fatalf("%s\n%v has two rows", j.Pipeline, at)
		}
		for name, was := range previous {
			if sent := rows[at]; sent != nil && !reflect.DeepEqual(sent[name], was) || sent == nil && name == "area" && was != 0.0 {
				t.Fatalf("%s\n%v follows %v", j.Pipeline, r, sent)
			}
		}
		rows[at] = r
	}
	return rows
}

// accepted returns the events that were not rejected, in order of time. Each has its number as its field i.
func accepted(t *testing.T, events []event, result weirtest.Result) []event {
	t.Helper()
	events = slices.Clone(events)
	for _, r := range slices.Backward(decodeLines[struct{ Record struct{ I int } }](t, result.Rejects())) {
		if e := events[r.Record.I]; e.t >= e.watermark {
			t.Fatalf("%+v was rejected", e)
		}
		events = slices.Delete(events, r.Record.I, r.Record.I+1)
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.t - b.t })
	return events
}

// inForce returns a key's last reading at or before a time.
func inForce(events []event, key string, t int) (last *event) {
	for i := range events {
		if events[i].key == key && events[i].t <= t {
			last = &events[i]
		}
	}
	return last
}

// levelStream is a disorderedStream whose values are often 0, with random bounds and corrections.
func levelStream(seed uint64) (events []event, size, hop int, build func(measures string) weirtest.Job) {
	random := rand.New(rand.NewPCG(seed, 3))
	events, _, timing := disorderedStream(random, seed)
	lines := []string{"t,k,v,i"}
	for i := range events {
		e := &events[i]
		e.v = random.IntN(3) * random.IntN(9)
		lines = append(lines, fmt.Sprintf("%d,%s,%d,%d", e.t, e.key, e.v, i))
	}
	size = 2 + random.IntN(14)
	hop, settings := size, fmt.Sprintf("tumbling: %ds", size)
	if seed%2 == 1 {
		hop = 1 + random.IntN(size)
		settings = fmt.Sprintf("sliding: {size: %ds, hop: %ds}", size, hop)
	}
	settings += []string{"", ", corrections: 20s", ", corrections: 1h", ", corrections: {for: 1h, every: 15s}"}[random.IntN(4)]
	return events, size, hop, func(measures string) weirtest.Job {
		return job(timing, "key: k, measures: {n: count, "+measures+"}, "+settings, lines...)
	}
}

func TestIntegralAgainstModel(t *testing.T) {
	for seed := range uint64(80) {
		events, size, hop, build := levelStream(seed)
		j := build("area: {integral: v, per: 1s}")
		result := run(t, j, seed)
		rows, latest := lastVersions(t, j, result), slices.MaxFunc(events, func(a, b event) int { return a.t - b.t }).t
		events = accepted(t, events, result)
		for _, key := range []string{"a", "b", "c"} {
			for start := -120 / hop * hop; start <= latest+2*size; start += hop {
				area := 0.0
				for second := start; second < start+size && start <= latest; second++ {
					if e := inForce(events, key, second); e != nil {
						area += float64(e.v)
					}
				}
				got := rows[place{key, "", start, start + size}]
				if got == nil && area != 0 || got != nil && got["area"] != area || got != nil && area == 0 && got["n"] == 0.0 && got["previous"] == nil {
					t.Fatalf("seed %d: %s\n%s from %d is %v, want an area of %v", seed, j.Pipeline, key, start, got, area)
				}
			}
		}
	}
}

func TestCarriedValuesAgainstModel(t *testing.T) {
	for seed := range uint64(80) {
		events, _, _, build := levelStream(seed)
		j := build("mean: {time_weighted_mean: v}, rise: {max_delta: v, edges: true}, gap: {longest_gap: v, edges: true}")
		result := run(t, j, seed)
		if result.Summary.Steps[0].Counts["records that missed some of their windows"] > 0 {
			continue
		}
		events = accepted(t, events, result)
		for at, got := range lastVersions(t, j, result) {
			area, seconds, rise, gap, since := 0, 0, math.MinInt, 0, at.start
			for second := at.start; second < at.end; second++ {
				if e := inForce(events, at.key, second); e != nil {
					area, seconds = area+e.v, seconds+1
				}
			}
			before := inForce(events, at.key, at.start-1)
			if before != nil {
				since = before.t
			}
			for i, e := range events {
				if e.key != at.key || e.t < at.start || e.t >= at.end {
					continue
				} else if before != nil {
					rise = max(rise, e.v-before.v)
				}
				gap, since, before = max(gap, e.t-since), e.t, &events[i]
			}
			if rise == math.MinInt {
				rise = 0
			}
			want := []float64{float64(area) / float64(seconds), float64(rise), float64(max(gap, at.end-since))}
			for i, name := range []string{"mean", "rise", "gap"} {
				if math.Abs(got[name].(float64)-want[i]) > 1e-9 {
					t.Fatalf("seed %d: %s\n%v, want %v", seed, j.Pipeline, got, want)
				}
			}
		}
	}
}

// Times are in hours here. A key moves between zones, and its readings are many enough to fill pages.
func TestIntegralFollowsTheKeyAcrossZones(t *testing.T) {
	const hour = 3600
	zones := []string{"+09:00", "-05:00", ""}
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 4))
		lines, events := []string{"t,k,tz,v,i"}, []event(nil)
		zoneOf := map[int]string{}
		for i, now := 0, 100; i < 400; i++ {
			now += random.IntN(3) + random.IntN(40)/39*60
			e := event{t: now - random.IntN(4)/3*random.IntN(80), key: "a", v: i * random.IntN(2), watermark: math.MaxInt}
			zoneOf[e.t] = zones[(now/50+random.IntN(9)/8)%len(zones)]
			events, lines = append(events, e), append(lines, fmt.Sprintf(`%d,a,%s,%d,%d`, e.t*hour, zoneOf[e.t], e.v, i))
		}
		timing := []string{"", ", lateness: 2h, max_jump: 100d"}[min(seed%4, 1)]
		corrections := []string{", corrections: 30d", "", ", corrections: 1d"}[seed%3]
		j := job(timing, "key: k, calendar: {every: day, zone_field: tz}, measures: {area: {integral: v, per: 1h}}"+corrections, lines...)
		result := run(t, j, seed)
		latest := slices.MaxFunc(events, func(a, b event) int { return a.t - b.t }).t
		rows, rejected := lastVersions(t, j, result), result.Rejects()
		for i, e := range events {
			if !strings.Contains(rejected, fmt.Sprintf(`"i":%d}`, i)) {
				zoneOf[e.t] = strings.Split(lines[i+1], ",")[2]
			}
		}
		events = accepted(t, events, result)
		want := map[place]float64{}
		for at := events[0].t; at < latest+24; at++ {
			e := inForce(events, "a", at)
			offset := map[string]int{"+09:00": 9, "-05:00": -5}[zoneOf[e.t]]
			if start := at - (at+offset+24)%24; start <= latest {
				want[place{"a", zoneOf[e.t], start * hour, (start + 24) * hour}] += float64(e.v)
			}
		}
		for at, got := range rows {
			if got["area"] != want[at] {
				t.Fatalf("seed %d: %s\n%v, want %v", seed, j.Pipeline, got, want[at])
			}
			delete(want, at)
		}
		for at, area := range want {
			if area != 0 {
				t.Fatalf("seed %d: %s\n%v has no row for its %v", seed, j.Pipeline, at, area)
			}
		}
	}
}

func TestCarriedValues(t *testing.T) {
	const measures = "measures: {mean: {time_weighted_mean: v}, gap: {longest_gap: v, edges: true}, rises: {deltas_tuple: v, edges: true}}, "
	for settings, want := range map[string][]string{
		"tumbling: 10s, empty: 1":    {"0-10,mean:4,gap:5,rises:[]", "10-20,mean:4,gap:15,rises:null", "30-40,mean:5,gap:30,rises:[2]"},
		"tumbling: 10s, expire: 15s": {"0-10,mean:4,gap:5,rises:[]", "30-40,mean:6,gap:5,rises:[]"},
		"session: 10s":               {"5-5,mean:4,gap:0,rises:[]", "35-35,mean:6,gap:30,rises:[2]"},
	} {
		expectRows(t, weirtest.SameEverywhere(t, job(promptly, measures+settings, "t,v", "5,4", "35,6"), 1).Main(), want...)
	}
}
