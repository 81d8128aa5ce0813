package spread_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest"
)

func spread(t weirtest.T, settings, in string) weirtest.Result {
	return weirtest.Run(t, weirtest.Job{
		Pipeline: "time: {field: t, unit: s}\nsteps: [spread: {counters: n, every: 1m, since: s" + settings + "}, drop: s]",
		Files:    map[string]string{"in.jsonl": in},
	})
}

func TestParts(t *testing.T) {
	for _, c := range []struct{ name, settings, in, want, reason string }{
		{name: "thirds", in: `{"s":0,"t":180,"n":1}`, want: `{"t":0,"n":0.333333} {"t":60,"n":0.333333} {"t":120,"n":0.333334}`},
		{name: "whole", settings: ", precision: 0", in: `{"s":0,"t":180,"n":-100}`, want: `{"t":0,"n":-33} {"t":60,"n":-33} {"t":120,"n":-34}`},
		{name: "tiny", in: `{"s":0,"t":120,"n":0.00000004}`, want: `{"t":0,"n":0.00000002} {"t":60,"n":0.00000002}`},
		{name: "huge", in: `{"s":0,"t":120,"n":18446744073709551617}`, want: `{"t":0,"n":9223372036854775808.5} {"t":60,"n":9223372036854775808.5}`},
		{name: "uncut", settings: ", estimated: e", in: `{"s":10,"t":60,"n":1.50}`, want: `{"t":10,"n":1.50,"e":false}`},
		{name: "offset", settings: ", offset: 15s, estimated: e", in: `{"s":0,"t":60,"n":4}`, want: `{"t":0,"n":1,"e":true} {"t":15,"n":3,"e":true}`},
		{name: "an instant", in: `{"s":60,"t":60,"n":2}`, want: `{"t":60,"n":2}`},
		{name: "no counter", in: `{"t":500}`, want: `{"t":500}`},
		{name: "backwards", in: `{"s":61,"t":60,"n":2}`, reason: "bad_time"},
		{name: "no start", in: `{"t":60,"n":2}`, reason: "bad_time"},
		{name: "not a number", in: `{"s":0,"t":60,"n":"x"}`, reason: "bad_value"},
		{name: "too long", in: `{"s":0,"t":1700000000,"n":2}`, reason: "; correct the time"},
		{name: "past max_span", settings: ", max_span: 2m", in: `{"s":0,"t":121,"n":2}`, reason: "raise `max_span`"},
	} {
		got := spread(t, c.settings, c.in)
		if parts := strings.Join(strings.Fields(got.Main()), " "); parts != c.want || !strings.Contains(got.Rejects(), c.reason) {
			t.Errorf("%s: got %s %s, want %s%s", c.name, parts, got.Rejects(), c.want, c.reason)
		}
	}
}

func TestPartsAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		total := record.Scaled(rapid.Int64().Draw(t, "digits"), rapid.Int32Range(-12, 12).Draw(t, "exponent"))
		start := rapid.IntRange(0, 100).Draw(t, "start")
		settings := rapid.SampledFrom([]string{"", ", precision: 0", ", precision: 20"}).Draw(t, "settings")
		got := spread(t, settings, fmt.Sprintf(`{"s":%d,"t":%d,"n":%s}`, start, start+rapid.IntRange(0, 900).Draw(t, "span"), total))
		sum := record.Int(0)
		for _, line := range strings.Fields(got.Main()) {
			n, _, _ := record.JSON([]byte(line)).Member("n").Number()
			sum = sum.Add(n)
			if n.Sign()*total.Sign() < 0 {
				t.Fatalf("the part %s has the wrong sign", line)
			}
		}
		if sum.Cmp(total) != 0 {
			t.Fatalf("the parts add up to %s, not %s", sum, total)
		}
	})
}

func TestPartsAreNotLate(t *testing.T) {
	got := weirtest.SameEverywhere(t, weirtest.Job{
		Pipeline: `
time: {field: t, layout: "%d/%m/%Y %H:%M", lateness: 0s}
steps:
  - diff: {counters: n}
  - spread: {counters: n, every: 15m, max_span: 1h}
  - window: {tumbling: 30m, measures: {n: {sum: n}}}
  - keep: n`,
		Files: map[string]string{"in.csv": "t,n\n01/02/2024 00:00,0\n01/02/2024 00:45,45\n01/02/2024 01:30,135\n"},
	}, 1)
	if want := "{\"n\":30}\n{\"n\":45}\n{\"n\":60}\n"; got.Main() != want {
		t.Errorf("got %s%s, want %s", got.Main(), got.Rejects(), want)
	}
}

func TestEachCounterIsSharedOverItsOwnSpan(t *testing.T) {
	got := weirtest.SameEverywhere(t, weirtest.Job{
		Pipeline: `
time: {field: t, unit: s}
steps:
  - diff: {counters: [up, out]}
  - set: {cost: out * 2}
  - spread: {counters: [up, out, cost], every: 1m, estimated: e}
  - drop: last_t`,
		Files: map[string]string{"in.csv": "t,up,out\n30,10,50\n60,11,\n120,13,\n150,14,62\n"},
	}, 1)
	want := `{"t":30,"up":1,"out":null,"cost":null,"e":false} {"t":60,"up":2,"out":null,"cost":null,"e":false} ` +
		`{"t":30,"out":3,"cost":6,"e":true} {"t":60,"out":6,"cost":12,"e":true} {"t":120,"up":1,"out":3,"cost":6,"e":true}`
	if parts := strings.Join(strings.Fields(got.Main()), " "); parts != want {
		t.Errorf("got  %s%s\nwant %s", parts, got.Rejects(), want)
	}
}

func TestPartsFollowTheZoneAndTheWindowsAfterThem(t *testing.T) {
	const twoDays, measures = "2024-01-31T00:00:00=0 2024-02-02T00:00:00=96", ", measures: {n: {sum: n}}}"
	for _, c := range []struct{ name, zone, readings, every, then, want string }{
		{"local days", "America/Los_Angeles", twoDays, "1d", "window: {calendar: day" + measures, "48 48"},
		{"hours in a half-hour zone", "Asia/Kolkata", twoDays, "1h", "window: {calendar: month" + measures, "48 48"},
		{"no window", "Asia/Kolkata", twoDays, "1d", "drop: last_at", "48 48"},
		{"a short day", "Europe/Paris", "2024-03-30T00:00:00=0 2024-04-02T00:00:00=71", "1d", "drop: last_at", "24 23 24"},
		{"a long day", "Europe/Paris", "2024-10-26T00:00:00=0 2024-10-29T00:00:00=73", "1d", "drop: last_at", "24 25 24"},
		{"a day without a midnight", "America/Santiago", "2024-09-07T00:00:00=0 2024-09-10T00:00:00=71", "1d", "drop: last_at", "24 23 24"},
		{"the end of a leap year", "Europe/Paris", "2020-12-30T00:00:00=0 2021-01-02T00:00:00=72", "1d", "drop: last_at", "24 24 24"},
		{"an offset", "Asia/Kolkata", twoDays, "1d, offset: 0s", "drop: last_at", "11 48 37"},
		{"the calendar's own zone", "UTC", twoDays, "1d", "set: {m: n}, window: {calendar: {every: day, zone: Asia/Tokyo}" + measures, "30 48 18"},
		{"the calendar's offset", "Europe/Paris", twoDays, "1d", "window: {calendar: day, offset: 6h" + measures, "12 48 36"},
		{"weeks and months", "UTC", twoDays, "7d, offset: 1d", "window: {calendar: month" + measures, "48 48"},
		{"an anchor", "UTC", "2024-01-14T00:00:00=0 2024-01-16T00:00:00=96", "7d", "set: {a: 15}, window: {calendar: {every: month, anchor_field: a}" + measures, "48 48"},
		{"tumbling windows", "Asia/Kolkata", twoDays, "1d", "window: {tumbling: 1d" + measures, "11 48 37"},
		{"shorter windows", "UTC", twoDays, "1d", "window: {tumbling: 12h" + measures, "24 24 24 24"},
		{"a zone for each record", "UTC", twoDays, "15m", `set: {z: '"Asia/Kathmandu"'}, window: {calendar: {every: month, zone_field: z}` + measures, "36.5 59.5"},
	} {
		got := weirtest.Run(t, weirtest.Job{
			Pipeline: "time: {field: at, zone: " + c.zone + "}\nsteps: [diff: n, spread: {counters: n, every: " + c.every + "}, " + c.then + ", keep: n]",
			Files:    map[string]string{"in.csv": "at,n\n" + strings.NewReplacer(" ", "\n", "=", ",").Replace(c.readings) + "\n"},
		})
		totals := strings.NewReplacer(`{"n":`, "", "}\n", " ").Replace(got.Main())
		if strings.TrimSpace(totals) != c.want {
			t.Errorf("%s: got %s%s, want %s", c.name, totals, got.Rejects(), c.want)
		}
	}
}

func TestIntervalsThatSomeZoneWouldCutAreRefused(t *testing.T) {
	_, err := weirtest.NewProject(t, weirtest.Job{
		Pipeline: "time: at\nsteps: [diff: n, spread: {counters: n, every: 1h}, window: {calendar: {every: day, zone_field: z}, measures: {n: {sum: n}}}]",
		Files:    map[string]string{"in.csv": "at,n,z\n"},
	}).Build()
	if err == nil || !strings.Contains(err.Error(), "set `every: 15m") {
		t.Errorf("got %v", err)
	}
}
