package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest"
)

func withSettings(settings string) string {
	return "diff: {" + strings.TrimRight("counters: n, "+settings, ", ") + "}"
}

// sum adds up a field of each line, or of each line's record.
func sum(lines string) (total record.Number) {
	for line := range strings.Lines(lines) {
		row := record.JSON([]byte(strings.TrimSpace(line)))
		if rejected := row.Member("record"); rejected.Exists() {
			row = rejected
		}
		n, _, _ := row.Member("n").Number()
		total = total.Add(n)
	}
	return total
}

func everyMinute(readings string) string {
	text := "t,n\n"
	for i, reading := range strings.Fields(readings) {
		text += fmt.Sprintf("%d,%s\n", 60*(i+1), reading)
	}
	return text
}

func TestWhatIsBilledAndWhatIsLeftInDoubt(t *testing.T) {
	const dial = "decrease: wrap, modulus: 100000"
	for _, c := range []struct{ name, settings, readings, billed, unconfirmed string }{
		{"all ones", "", "700 702 4294967295 706", "6", "0"},
		{"all ones with a point, as the first rise", "", "70.0 429496729.50 70.4", "0.4", "0"},
		{"all ones in 64 bits", "", "7 18446744073709551615 9", "2", "0"},
		{"all ones for an hour", "", "700 702 65535 65535 65535 65535 65535 65535 716", "16", "0"},
		{"through all ones", "", "65531 65533 65535 65537", "6", "0"},
		{"three high, climbing", "", "700 702 9704 9706 9708 710", "10", "0"},
		{"six high", "", "7000 7002 70040 70060 70080 70100 70120 70140 7016", "16", "0"},
		{"three low, climbing", "", "700 702 0 1 2 710", "10", "0"},
		{"three low on a small register", "", "10 20 0 1 2 60", "50", "0"},
		{"high, then low", "", "700 702 99999 0 1 710", "10", "0"},
		{"a misread while idle", "", "812.4 812.4 8124 812.4 812.6", "0.2", "0"},
		{"a burst", "", "700 702 9704 9706 9708 9710", "9010", "0"},
		{"a burst, then nothing", "", "700 702 9704 9704 9704 9704", "9004", "0"},
		{"a burst at the end", "", "700 702 9704 9706", "2", "9004"},
		{"a burst, then a restart", "", "700 702 9704 0 2 4 6 8", "10", "9002"},
		{"a burst after a restart", "", "70000 70002 0 9000 9002 9004 9006", "9008", "0"},
		{"a burst that is trusted", "rise: trust", "700 702 9704", "9004", "0"},
		{"a restart that climbs past the old level", "", "10 14 0 4 8 12 16 20", "24", "0"},
		{"a restart, undone late", "", "9000 9002 4 6 8 10 12 14 9016", "16", "0"},
		{"a misread that looks like the old series", "", "9000 9002 0 2 4 6 8 10 9012 14", "16", "0"},
		{"jitter at the end", "", "9000 9002 9001 9001.5", "2", "0"},
		{"a small fall that lasts", "", "9000 9002 8950 8952 8954 8956", "2", "6"},
		{"a small fall that is made up for", "", "9000 9002 8992 8994 8996 8998 9000 9002 9004", "4", "10"},
		{"a low offset that ends", "", "9000 9002 8904 8906 8908 8910 8912 9014", "14", "0"},
		{"jitter all night", "", "9000 9002 9001 9001 9001.2 9001.5 9001.9 9003", "3", "0"},
		{"a false zero where falls are restarts", "decrease: zero", "9000 9002 0 9006", "6", "0"},
		{"jitter where falls are restarts", "decrease: zero", "900 920 919 940", "40", "0"},
		{"a false zero on a net meter", "decrease: negative", "9000 9002 0 8990", "-10", "0"},
		{"a false zero on a dial", dial, "61000 61002 0 61006", "6", "0"},
		{"a false zero as a dial's first rise", dial, "61000 0 61006", "6", "0"},
		{"a false zero near the top of a dial", dial, "99900 99902 0 99906", "6", "0"},
		{"jitter across the top of a dial", dial, "99996 99998 1 99999 3", "7", "0"},
		{"a restart of a dial", dial, "61000 61002 1 3 5", "6", "0"},
		{"a burst through the top of a dial", dial, "99900 99902 24902 24904 24906 24908", "25008", "0"},
		{"most of a turn within the rate", dial + ", max_rate: 1500", "10000 90000 70000 50000", "240000", "0"},
		{"a jump beyond the rate", "max_rate: 1", "0 9 500009 500010 500011 500012 500013", "13", "500000"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := weirtest.SameEverywhere(t, weirtest.Job{
				Pipeline: "time: {field: t, unit: s}\nsteps: [" + withSettings(c.settings) + "]",
				Files:    map[string]string{"in.csv": everyMinute(c.readings)},
			}, 1)
			if billed, doubted := sum(got.Main()).String(), sum(got.Rejects()).String(); billed != c.billed || doubted != c.unconfirmed {
				t.Errorf("billed %s and doubted %s, want %s and %s:\n%s%s", billed, doubted, c.billed, c.unconfirmed, got.Main(), got.Rejects())
			}
		})
	}
}

// byDay returns each day's total of readings such as "01T23:55=17", in May in Paris.
func byDay(t *testing.T, settings, readings string) (totals string, rejects string) {
	input := "at,n\n"
	for reading := range strings.FieldsSeq(readings) {
		input += "2024-05-" + strings.Replace(reading, "=", ":00,", 1) + "\n"
	}
	got := weirtest.SameEverywhere(t, weirtest.Job{
		Pipeline: "time: {field: at, zone: Europe/Paris}\nsteps:\n  - " + withSettings(settings) +
			"\n  - window: {calendar: {every: day, zone: Europe/Paris}, measures: {n: {sum: n}}}",
		Files: map[string]string{"in.csv": input},
	}, 1)
	for line := range strings.Lines(got.Main()) {
		totals += " " + sum(line).String()
	}
	return strings.TrimSpace(totals), got.Rejects()
}

func TestDailyTotals(t *testing.T) {
	const daily = "restarts: day"
	for _, c := range []struct{ name, settings, readings, want string }{
		{"midnight closes the day before", "", "01T23:00=10 02T00:00=14 02T01:00=15", "4 1"},
		{"a fall after midnight", daily, "01T12:00=5 01T23:55=17 02T00:05=0.1 02T12:00=7", "12 7"},
		{"zero at midnight", daily, "01T12:00=5 01T23:55=17 02T00:00=0 02T12:00=30", "12 30"},
		{"the total at midnight, and more the next noon", daily, "01T12:00=5 02T00:00=17 02T12:00=30", "12 30"},
		{"a device that restarts late", daily, "01T12:00=5 02T00:00=17 02T00:05=17 02T00:10=0.2 02T12:00=7", "12 7"},
		{"a device that restarts early", daily, "01T12:00=5 01T23:50=17 01T23:58=0 02T00:03=0.2 02T12:00=7", "12 7"},
		{"one reading a day", daily, "01T00:00=9 02T00:00=22 03T00:00=25 04T00:00=18", "22 25 18"},
		{"a day without readings", daily, "01T06:00=1 01T12:00=5 03T12:00=7", "4 7"},
		{"a first reading just after midnight", daily, "01T00:05=0.1 01T06:00=4.2", "4.1"},
		{"after a day of almost nothing", daily, "01T12:00=0 01T23:45=0.1 02T00:15=0.2 02T00:45=0.3 02T01:15=0.4", "0.1 0.3"},
		{"jitter at midnight", daily, "01T12:00=5 01T23:55=17 02T00:00=16.99 02T00:05=0.1", "12 0.1"},
		{"a false zero within the day", daily, "01T06:00=5 01T12:00=9 01T13:00=0 01T14:00=11", "6"},
		{"all ones in the morning", daily, "01T06:00=5 01T12:00=9 02T06:00=65535 02T07:00=3", "4 3"},
		{"a clock that is days ahead", "", "01T10:00=0 01T10:15=1 09T10:30=2 09T10:45=3 01T11:00=4 01T11:15=5", "3 2"},
		{"a clock that leaps twice", "", "01T10:00=0 01T10:15=1 03T10:30=2 29T10:45=3 01T11:00=4", "2 1 1"},
		{"a restart while the clock is ahead", "", "01T10:00=50 01T10:15=51 09T10:30=52 01T10:45=0 01T11:00=1", "2 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got, rejects := byDay(t, c.settings, c.readings); got != c.want || rejects != "" {
				t.Errorf("got %s, want %s\n%s", got, c.want, rejects)
			}
		})
	}
}

func TestAReadingFromWithinAPauseIsOutOfOrder(t *testing.T) {
	for _, readings := range []string{"01T10:00=0 01T10:15=1 04T10:00=9 02T10:00=5", "04T10:00=8 04T10:15=9 01T10:00=1"} {
		if _, rejects := byDay(t, "", readings); strings.Count(rejects, `"reason":"out_of_order"`) != 1 {
			t.Errorf("%s: the rejects are %q", readings, rejects)
		}
	}
}

func TestAReadingOnTheHourIsNeverLate(t *testing.T) {
	got := weirtest.SameEverywhere(t, weirtest.Job{
		Pipeline: "time: {field: t, unit: s, lateness: 0s}\nsteps: [diff: {key: k, counters: n}, window: {tumbling: 1h, measures: {n: {sum: n}}}, keep: n]",
		Files:    map[string]string{"in.csv": "t,k,n\n0,a,0\n0,b,0\n3600,a,1\n3600,b,2\n3601,a,5\n"},
	}, 1)
	if got.Main() != "{\"n\":3}\n{\"n\":4}\n" || got.Rejects() != "" {
		t.Errorf("got %s%s", got.Main(), got.Rejects())
	}
}

func TestASecondDiffGoesByTheTimesThatRecordsShow(t *testing.T) {
	got := weirtest.Run(t, weirtest.Job{
		Pipeline: "time: {field: t, unit: s}\nsteps: [{name: a, diff: n}, {name: b, diff: n}]",
		Files:    map[string]string{"in.csv": everyMinute("0 1 3")},
	})
	if want := `{"t":180,"n":1,"last_t":120}` + "\n"; got.Main() != want {
		t.Errorf("got %s", got.Main())
	}
}

func TestAnUnconfirmedRiseIsBilledWhenItIsFedBack(t *testing.T) {
	const steps = "time: {field: t, unit: s, lateness: 0s}\nsteps: [diff: {key: k, counters: n, expire: 5m}]\n"
	project := weirtest.NewProject(t, weirtest.Job{
		Pipeline: steps,
		Files:    map[string]string{"in.csv": "t,k,n\n60,a,700\n120,a,702\n180,a,9704\n600,b,1\n"},
	})
	durable := engine.Options{StateDir: project.Path("state")}
	first := project.Run(t.Context(), durable)
	if first.Err != nil || !strings.Contains(first.Rejects(), `"reason":"unconfirmed"`) || !strings.Contains(first.Rejects(), "rose by 9002 to 9704") {
		t.Fatalf("the rejects are %q (%v)", first.Rejects(), first.Err)
	}
	project.Write("mended.jsonl", first.Rejects())
	project.Pipeline = steps + "inputs: [file: {path: mended.jsonl, format: rejects}]"
	second := project.Run(t.Context(), durable)
	if want := first.Main() + `{"t":180,"k":"a","n":9002,"last_t":120}` + "\n"; second.Main() != want {
		t.Errorf("got %s (%v), want %s", second.Main(), second.Err, want)
	}
}
