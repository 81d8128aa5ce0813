package window_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/weirtest"
)

// Gathered corrections are those of single records, joined by window and by stretch of the watermark.
func TestGatheredCorrectionsAgainstModel(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(3*seed+1, 6))
		events, lines, timing := disorderedStream(random, 3*seed+1)
		size, every := 2+random.IntN(9), 1+random.IntN(40)
		hop, settings := size, fmt.Sprintf("tumbling: %ds", size)
		if seed%2 == 1 {
			hop = 1 + random.IntN(size)
			settings = fmt.Sprintf("sliding: {size: %ds, hop: %ds}", size, hop)
		}
		type round struct {
			key         string
			end, number int
		}
		rounds, totals := map[round]bool{}, map[place]float64{}
		for _, e := range events {
			for start := e.t - size + 1; start <= e.t; start++ {
				if start%hop != 0 {
					continue
				}
				totals[place{e.key, "", start, start + size}] += float64(e.v)
				if start+size <= e.watermark {
					rounds[round{e.key, start + size, (e.watermark + 1000*every) / every}] = true
				}
			}
		}
		j := job(timing, modelMeasures+settings+fmt.Sprintf(", corrections: {for: 1h, every: %ds}", every), lines...)
		result := run(t, j, seed)
		if got := strings.Count(result.Files["corrections.jsonl"], "\n"); got != len(rounds) {
			t.Fatalf("%s\n%d corrections, want %d", j.Pipeline, got, len(rounds))
		}
		rows := lastVersions(t, j, result)
		for at, want := range totals {
			if rows[at]["total"] != want {
				t.Fatalf("%s\n%v is %v, want a total of %v", j.Pipeline, at, rows[at], want)
			}
		}
	}
}

func TestAWindowOfManyValuesGathersItsCorrections(t *testing.T) {
	lines := []string{"t,k,v"}
	for i := range 5000 {
		lines = append(lines, fmt.Sprintf("1,a,%d", i))
	}
	for i := range 600 {
		lines = append(lines, fmt.Sprintf("%d,b,0", 100+i/2), fmt.Sprintf("2,a,%d", 5000+i))
	}
	for _, measure := range []string{"distinct_count", "median", "max_delta"} {
		j := job(promptly, "key: k, tumbling: 10s, corrections: 1d, measures: {n: count, m: {"+measure+": v}}", lines...)
		result := weirtest.Run(t, j)
		corrections := decodeLines[row](t, result.Files["corrections.jsonl"])
		if len(corrections) > 8 || corrections[0].N != 5001 || lastVersions(t, j, result)[place{"a", "", 0, 10}]["n"] != 5600.0 {
			t.Errorf("%s: the corrections are %+v", measure, corrections)
		}
	}
}

func TestCorrectionsMustBeReadRightly(t *testing.T) {
	const hourly = "time: {field: t, unit: s, lateness: 0s}\nsteps:\n- {name: first, window: {tumbling: 10s, corrections: 1h, measures: {n: {sum: v}}}}\n"
	const both, change = "- {from: [first, first.corrections], filter: true}\n", "- set: {change: \"n - (previous.n ?? 0)\"}\n"
	second := func(measure string) string {
		return "- window: {tumbling: 40s, measures: {total: {" + measure + "}}}\n"
	}
	for steps, want := range map[string]string{
		"": "nothing reads first.corrections",
		"- {from: first.corrections, filter: true}\n- {from: first, keep: n}":       "nothing reads first.corrections",
		both + "- set: {change: \"has(previous) ? n - (previous.count ?? 0) : n\"}": "no field previous.count",
		both + second("sum: n"):                                               "then `time: {field: window_start, unit: s}`",
		both + change + second("sum: change"):                                 "in the wrong period",
		both + "- time: {field: window_start, unit: s}\n" + second("sum: n"):  "total would count a window again",
		both + "- time: {field: window_start, unit: s}\n" + second("mean: n"): "total would count a window again",
		"- {from: first.corrections, keep: n}\n" + second("sum: n"):           "total would count a window again",
	} {
		if _, err := weirtest.NewProject(t, weirtest.Job{Pipeline: hourly + steps}).Build(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", steps, err, want)
		}
	}
	advised := hourly + both + change + "- time: {field: window_start, unit: s}\n" + second("sum: change")
	result := weirtest.SameEverywhere(t, weirtest.Job{Pipeline: advised, Files: map[string]string{"in.csv": "t,v\n1,100\n12,10\n55,1\n2,5\n25,2\n"}}, 1)
	expectRows(t, result.Main(), "0-40,total:117", "40-80,total:1")
}

// The model walks from the anchor's day in one month to that in the next.
func TestAnchorsAgainstModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 8))
	lines, want := []string{"t,k,tz,anchor"}, map[string][2]int64{}
	for i := range 1500 {
		name := []string{"Europe/Paris", "America/Los_Angeles", "Pacific/Auckland"}[i%3]
		zone, _ := time.LoadLocation(name)
		day := 1 + random.IntN(31)
		if i%2 == 0 {
			day = 28 + random.IntN(4)
		}
		anchor := []string{fmt.Sprint(day), fmt.Sprintf("%02d", day), fmt.Sprintf("2020-01-%02d", day), time.Date(2020, 7, day, 0, 30, 0, 0, zone).UTC().Format(time.RFC3339)}[random.IntN(4)]
		var starts []int64
		for date := time.Date(2023, 12, 1, 0, 0, 0, 0, zone); date.Year() < 2026; date = date.AddDate(0, 0, 1) {
			if date.Day() == day || date.Day() < day && date.AddDate(0, 0, 1).Day() == 1 {
				starts = append(starts, date.Unix())
			}
		}
		n := random.IntN(len(starts) - 1)
		at := []int64{starts[n], starts[n+1] - 1, starts[n] + random.Int64N(starts[n+1]-starts[n])}[random.IntN(3)]
		lines, want[fmt.Sprint("k", i)] = append(lines, fmt.Sprintf("%d,k%d,%s,%s", at, i, name, anchor)), [2]int64{starts[n], starts[n+1]}
	}
	rows := decodeLines[row](t, weirtest.Run(t, job("", "key: k, calendar: {every: month, zone_field: tz, anchor_field: anchor}, measures: {n: count}", lines...)).Main())
	for _, r := range rows {
		if want[r.Key] != [2]int64{int64(r.Start), int64(r.End)} {
			t.Fatalf("got %+v, want %v", r, want[r.Key])
		}
	}
	if len(rows) != len(want) {
		t.Errorf("%d rows, want %d", len(rows), len(want))
	}
}

func TestAnchors(t *testing.T) {
	const at = "2025-03-01T00:00:00Z,"
	for _, c := range []struct{ every, anchor, want string }{
		{"year", "2024-02-29", "2025-02-28T00:00:00Z-2026-02-28T00:00:00Z"},
		{"month", "", "2025-03-01T00:00:00Z-2025-04-01T00:00:00Z"},
		{"month", "32", "32\\\" is not a day from 1 to 31"}, {"month", "0", "is not a day"}, {"month", "1.5", "is not a day"},
		{"month", "03/04/2024", "is not a day"}, {"year", "15", "is not a date"},
	} {
		j := job("", "calendar: {every: "+c.every+", anchor_field: a}, measures: {n: count}", "t,a", at+c.anchor)
		j.Pipeline = strings.Replace(j.Pipeline, ", unit: s", "", 1)
		result := weirtest.Run(t, j)
		if got := strings.Replace(result.Main(), `","window_end":"`, "-", 1) + result.Rejects(); !strings.Contains(got, c.want) {
			t.Errorf("%+v gives %s", c, got)
		}
	}
}
