package window_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

func TestSessionTakesOldRecordsWhileOpen(t *testing.T) {
	result := weirtest.Run(t, job(promptly, "session: 10s, measures: {n: count}", "t", "20", "28", "36", "44", "21", "12", "1", "60", "53"))
	expectRows(t, result.Main(), "12-44,n:6", "60-60,n:1")
	if rejects := result.Rejects(); strings.Count(rejects, `"late"`) != 2 {
		t.Errorf("1 is too early for the session and 53 too late, but the rejects are\n%s", rejects)
	}
}

func TestCalendars(t *testing.T) {
	for _, c := range []struct{ name, settings, at, want string }{
		{"short day", "{every: day, zone: Europe/Paris}", "2024-03-31T12:00:00Z", "2024-03-30T23:00:00Z-2024-03-31T22:00:00Z"},
		{"long day", "{every: day, zone: Europe/Paris}", "2024-10-27T22:59:59Z", "2024-10-26T22:00:00Z-2024-10-27T23:00:00Z"},
		{"no midnight", "{every: day, zone: America/Sao_Paulo}", "2018-11-04T03:00:00Z", "2018-11-04T03:00:00Z-2018-11-05T02:00:00Z"},
		{"two midnights", "{every: day, zone: America/Havana}", "2023-11-05T05:30:00Z", "2023-11-05T04:00:00Z-2023-11-06T05:00:00Z"},
		{"after a day that never was", "{every: day, zone: Pacific/Apia}", "2011-12-30T10:00:00Z", "2011-12-30T10:00:00Z-2011-12-31T10:00:00Z"},
		{"shift over a change", "{every: day, zone: Europe/Paris}, offset: 6h", "2024-03-31T03:59:00Z", "2024-03-30T05:00:00Z-2024-03-31T04:00:00Z"},
		{"week from Monday", "week", "2024-03-03T23:00:00Z", "2024-02-26T00:00:00Z-2024-03-04T00:00:00Z"},
		{"week from Sunday", "week, offset: -1d", "2024-03-03T23:00:00Z", "2024-03-03T00:00:00Z-2024-03-10T00:00:00Z"},
		{"month from the 15th", "month, offset: 14d", "2024-03-01T00:00:00Z", "2024-02-15T00:00:00Z-2024-03-15T00:00:00Z"},
		{"year", `{every: year, zone: "+05:30"}`, "2023-12-31T18:30:00Z", "2023-12-31T18:30:00Z-2024-12-31T18:30:00Z"},
	} {
		t.Run(c.name, func(t *testing.T) {
			j := job("", "measures: {n: count}, calendar: "+c.settings, "t", c.at)
			j.Pipeline = strings.Replace(j.Pipeline, ", unit: s", "", 1)
			expectRows(t, weirtest.Run(t, j).Main(), c.want+",n:1")
		})
	}
}

func TestZoneFromField(t *testing.T) {
	result := weirtest.SameEverywhere(t, job("", "key: k, calendar: {every: day, zone_field: tz}, empty: 1, measures: {n: count}",
		"t,k,tz", "80000,a,Asia/Tokyo", "80000,b,", "80000,c,Mars/Olympus", "90000,b,"), 1)
	expectRows(t, result.Main(), "0-86400,k:b,tz:null,n:1", "54000-140400,k:a,tz:Asia/Tokyo,n:1", "86400-172800,k:b,tz:null,n:1")
	if !strings.Contains(result.Rejects(), "is not a time zone") {
		t.Errorf("the rejects are %s", result.Rejects())
	}
}

func TestExpectedKeys(t *testing.T) {
	for _, timing := range []string{"", promptly} {
		result := weirtest.SameEverywhere(t, job(timing, "key: k, tumbling: 10s, expect: [a, 7], measures: {n: count}", "t,k", "11,x", "12,a", "35,x"), 1)
		expectRows(t, result.Main(), "10-20,k:7,n:0", "10-20,k:a,n:1", "10-20,k:x,n:1", "20-30,k:7,n:0", "20-30,k:a,n:0",
			"30-40,k:7,n:0", "30-40,k:a,n:0", "30-40,k:x,n:1")
		result = weirtest.Run(t, job(timing, "key: [k, j], sliding: {size: 20s, hop: 10s}, expect: [[a, b]], measures: {n: count}", "t,k,j", "11,x,y"))
		expectRows(t, result.Main(), "0-20,k:a,j:b,n:0", "0-20,k:x,j:y,n:1", "10-30,k:a,j:b,n:0", "10-30,k:x,j:y,n:1")
	}
}

// Tokyo's day ends at 54000, between two records of one day in UTC.
func TestExpectedKeysInOtherZones(t *testing.T) {
	for _, records := range [][]string{{"50000,x,", "60000,x,"}, {"60000,x,", "50000,x,"}} {
		result := weirtest.SameEverywhere(t, job("", "key: k, calendar: {every: day, zone_field: tz}, expect: [[a, Asia/Tokyo]], measures: {n: count}",
			"t,k,tz", records[0], records[1]), 1)
		expectRows(t, result.Main(), "-32400-54000,k:a,tz:Asia/Tokyo,n:0", "0-86400,k:x,tz:null,n:2", "54000-140400,k:a,tz:Asia/Tokyo,n:0")
	}
}

func TestManyKeysCloseTogetherInOrder(t *testing.T) {
	const keys = 300
	lines, want := []string{"t,k"}, []string(nil)
	for i := range 3 * keys {
		start := i / keys * 10
		lines = append(lines, fmt.Sprintf("%d,k%03d", start+i%keys*10/keys, i*7%keys))
		want = append(want, fmt.Sprintf("%d-%d,k:k%03d,n:1", start, start+10, i%keys))
	}
	result := weirtest.SameEverywhere(t, job(", lateness: 3s", "key: k, tumbling: 10s, measures: {n: count}", lines...), 1)
	expectRows(t, result.Main(), want...)
}

func TestWildTimeDoesNotFloodExpectedKeys(t *testing.T) {
	result := weirtest.Run(t, job("", "key: k, tumbling: 1s, expect: a, measures: {n: count}", "t,k", "0,x", "1700000000,x"))
	if rows := strings.Count(result.Main(), "\n"); rows != 10_004 || !strings.Contains(result.Main(), `1700000001,"k":"a"`) {
		t.Errorf("there are %d rows", rows)
	}
}

func TestChecks(t *testing.T) {
	result := weirtest.SameEverywhere(t, job(promptly, `tumbling: 10s,
      measures: {n: count, top: {max: v, show: never}, bad: {examples: "*", where: v > 9, limit: 1}},
      checks: {top: top <= 9, busy: {warn: 2 / (n - 1) > 0}}`,
		"t,v", "0,1", "1,2", "10,1", "20,1", "21,10", "22,11", "30,", "31,NA", "32,lots"), 1)
	expectRows(t, result.Main(), "0-10,n:2,top:true,busy:true", "10-20,n:1,top:true,busy:false", "20-30,n:3,top:false,busy:true",
		"30-40,n:2,top:false,busy:true")
	expectRows(t, result.Files["warned.jsonl"], "10-20,n:1,top:true,busy:false,bad:[]")
	expectRows(t, result.Files["failed.jsonl"], "20-30,n:3,top:false,busy:true,bad:[{t:21,v:10}]", "30-40,n:2,top:false,busy:true,bad:[]")
	if step := result.Summary.Steps[0]; step.Counts["failed top"] != 2 || step.Counts["warned busy"] != 1 || step.Rejected["bad_value"] != 1 {
		t.Errorf("the summary is %+v", step)
	}
}

func TestAlarms(t *testing.T) {
	lines := []string{"t,v"}
	for i, v := range "0101100100001" {
		lines = append(lines, fmt.Sprintf("%d,%c", i, v))
	}
	for rules, want := range map[string]string{
		"{}":               "1 raised,2 cleared,3 raised,5 cleared,7 raised,8 cleared,12 raised,",
		"{raise_after: 2}": "4 raised,5 cleared,",
		"{clear_after: 2}": "1 raised,6 cleared,7 raised,9 cleared,12 raised,",
		"{hold_off: 3s}":   "1 raised,10 cleared,12 raised,",
	} {
		result := weirtest.SameEverywhere(t, job(promptly, "tumbling: 1s, measures: {v: {max: v}}, checks: {low: v == 0}, alarms: "+rules, lines...), 1)
		got := ""
		for _, r := range decodeLines[map[string]any](t, result.Files["alarms.jsonl"]) {
			got += fmt.Sprint(r["window_start"], " ", r["alarm"], ",")
			if r["check"] != "low" || r["level"] != "fail" {
				t.Errorf("an alarm is %v", r)
			}
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", rules, got, want)
		}
	}
}

func TestAlarmsAndHistoryExpire(t *testing.T) {
	for _, kind := range []string{"tumbling: 10s", "sliding: {size: 10s, hop: 10s}", "session: 10s"} {
		result := weirtest.SameEverywhere(t, job(promptly,
			kind+", empty: 0, expire: 30s, measures: {v: {max: v}, was: {previous: v}}, checks: {low: v == 0}, alarms: {}", "t,v", "0,1", "30,2", "70,3"), 1)
		got := ""
		for _, r := range decodeLines[map[string]any](t, result.Main()) {
			got += fmt.Sprint(r["was"], ",")
		}
		if raised := strings.Count(result.Files["alarms.jsonl"], "raised"); got != "<nil>,1,<nil>," || raised != 2 {
			t.Errorf("%s: the previous values are %s, and %d alarms were raised", kind, got, raised)
		}
	}
}

func TestSilentKeyRaisesASlowAlarm(t *testing.T) {
	result := weirtest.Run(t, job(promptly, "key: k, tumbling: 10s, measures: {n: count}, checks: {alive: n > 0}, alarms: {raise_after: 3}",
		"t,k", "1,dead", "95,new"))
	expectRows(t, result.Files["alarms.jsonl"], "30-40,k:dead,n:0,alive:false,alarm:raised,check:alive,level:fail")
}

func TestCorrectionIsNotLateForTheNextStep(t *testing.T) {
	result := weirtest.Run(t, weirtest.Job{Files: map[string]string{"in.csv": "t,v\n1,5\n2,5\n50,1\n3,7\n"}, Pipeline: `
time: {field: t, unit: s, lateness: 0s}
steps:
  - window: {tumbling: 10s, corrections: 1h, measures: {total: {sum: v}}}
  - {from: window.corrections, set: {owed: total - previous.total}}
  - {name: adjustments, window: {tumbling: 10s, measures: {owed: {sum: owed}}}}`})
	expectRows(t, result.Main(), "50-60,owed:7")
}

func TestEditsBetweenDurableRuns(t *testing.T) {
	const settings = "tumbling: 10s, measures: {total: {sum: v}, top: {max: w}}, checks: {ok: total > 100}"
	p := weirtest.NewProject(t, job(promptly, settings, "t,v,w", "1,1.25,1", "2,1,2"))
	options := engine.Options{StateDir: p.Path("state")}
	if err := p.Run(context.Background(), options).Err; err != nil {
		t.Fatal(err)
	}
	p.Pipeline = job(promptly, strings.Replace(settings, "10s", "20s", 1)).Pipeline
	if err := p.Run(context.Background(), options).Err; err == nil || !strings.Contains(err.Error(), "tumbling was") {
		t.Errorf("other bounds gave %v", err)
	}
	p.Pipeline = job(promptly, "tumbling: 10s, measures: {low: {min: w}, mean: {mean: v, precision: 2}, n: count}, checks: {fine: mean > 1}").Pipeline
	options.Finish = true
	result := p.Run(context.Background(), options)
	if result.Err != nil {
		t.Fatal(result.Err)
	}
	expectRows(t, result.Main(), "0-10,low:1,mean:1.12,n:2,fine:true")
}

func TestRefusals(t *testing.T) {
	const n, minute = ", measures: {n: count}", "tumbling: 1m, measures: "
	for settings, want := range map[string]string{
		"key: k" + n:                                                              "exactly one of",
		"tumbling: 1m, session: 1m" + n:                                           "exactly one of",
		"sliding: {size: 1d, hop: 1ms}" + n:                                       "in 86400000 windows",
		"session: {gap: 1m, max: 1s}" + n:                                         "cannot be less",
		"session: 1m, corrections: 1d" + n:                                        "do not apply",
		"calendar: day, offset: 1d" + n:                                           "shorter than a day",
		"calendar: {every: day, zone: Nowhere}" + n:                               "time zone",
		"key: [a, b], tumbling: 1m, expect: [x]" + n:                              "one value for each",
		"key: window_end, tumbling: 1m" + n:                                       "two fields named window_end",
		"key: [file, $meta.file], tumbling: 1m" + n:                               "two fields named file",
		"key: level, tumbling: 1m, checks: {ok: n > 1}, alarms: {}" + n:           "two fields named level",
		"tumbling: 1m, alarms: {}" + n:                                            "needs `checks`",
		"tumbling: 1m, checks: {ok: m > 1}" + n:                                   `"m" is not among them`,
		"tumbling: 1m, checks: {n: n > 1}" + n:                                    "already has a field n",
		"tumbling: 1m, checks: {ok: {}}" + n:                                      "takes one expression",
		"calendar: {every: week, anchor_field: a}" + n:                            "for months and years",
		"session: 1m, measures: {a: {integral: v, per: 1h}}":                      "leave no time out",
		"tumbling: 1m, checks: {ok: {pass: n > 1, clear: n > 2}}" + n:             "needs `alarms",
		"tumbling: 1m, alarms: {}, checks: {ok: {pass: n > 1, clear: m > 2}}" + n: `"m" is not among them`,
		minute + "{window_end: count}":                                            "already has a field",
		minute + "{m: {precision: 1, mediann: v}}":                                `did you mean "median"`,
		minute + "{m: {javascript: v, function: 7}}":                              "expected a function",
		minute + "{m: mean}":                                                      "needs a field",
		minute + `{m: {mean: "*"}}`:                                               "not the whole record",
		minute + "{m: {mean: v, low: 1}}":                                         `unknown setting "low"`,
		minute + `{m: {regex_count: v, regex: "a)(b"}}`:                           "not a valid RE2",
		minute + "{m: {in_range_count: v, low: 2, high: 1}}":                      "above `high`",
		minute + "{m: {percentiles: v, at: [101]}}":                               "0 to 100",
		minute + "{m: {percentiles: [50], column: v}}":                            "percentiles is `at`",
		minute + "{m: {percentiles_approx: v, percentiles: [50]}}":                "percentiles is `at`",
		minute + "{m: {anomaly_score: v, history: 1}}":                            "at least 2",
		minute + "{m: {histogram: v, bounds: [2, 2]}}":                            "above the one before",
		minute + "{m: {anomaly_score: v}}":                                        "a measure above it",
		minute + "{m: {drift: v, history: 2, warm_up: 3}}":                        "never be a result",
		minute + `{m: {window_duration: "*", where: v == 1}}`:                     "takes no `where`",
	} {
		if _, err := weirtest.NewProject(t, job("", settings)).Build(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", settings, err, want)
		}
	}
	j := job("", "tumbling: 1m"+n)
	j.Pipeline += "  - {from: window.alarms, file: out/alarms.jsonl}"
	if _, err := weirtest.NewProject(t, j).Build(); err == nil || !strings.Contains(err.Error(), "always be empty") {
		t.Errorf("alarms that were never turned on gave %v", err)
	}
}
