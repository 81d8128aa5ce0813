package window_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

func TestSumOfAComputedField(t *testing.T) {
	const input = `{"t":1,"a":1,"b":10}` + "\n" + `{"t":2,"a":2}` + "\n" + `{"t":3,"a":4,"b":"N/A"}` + "\n"
	for _, c := range []struct{ steps, settings, want string }{
		{"set: {x: a + b}", "", "11 b number(b)"},
		{"set: {y: a + b}, set: {x: round(y * 2)}", "", "22 b number(b)"},
		{"set: {y: a + b}, rename: {y: z}, set: {x: z}, keep: [t, x], order: {}", "", "11 b number(b)"},
		{`set: {x: "a + (b ?? 0)"}`, "", "13 number(b)"},
		{`set: {x: "a + (number(b) ?? 0)"}`, "", "17"},
		{`set: {x: "a == 2 ? a * c : a"}`, "", "5 c"},
		{`set: {x: 'number(capture(string(a), "[12]"))'}`, "", `3 (number(capture(string(a), \"[12]\")))`},
		{`set: {x: "max(b - a, 0)"}`, "", "9 b number(b)"},
		{`set: {x: "min(b, 60)"}`, "", "10 b number(b)"},
		{"set: {x: a + b}", ", missing: skip", "11 skipped 2"},
		{"set: {x: a + b}", ", where: a == 1", "11"},
		{"set: {x: a + b}, filter: x != nil", "", "11"},
		{`set: {x: "a == 1 ? a + b : nil"}`, "", "11 skipped 2"},
		{"{set: {x: a + b}, when: a == 1}", "", "11 skipped 2"},
		{"set: {x: b}", "", "10 skipped 2"},
		{"rename: {b: x}", ", missing: reject", "10 x x"},
	} {
		result := weirtest.SameEverywhere(t, weirtest.Job{
			Pipeline: "time: {field: t, unit: s}\nsteps: [" + c.steps + ", window: {tumbling: 1h, measures: {total: {sum: x" + c.settings + "}}}]",
			Files:    map[string]string{"in": input},
		}, 1)
		got := fmt.Sprint(decodeLines[row](t, result.Main())[0].Total)
		for line := range strings.Lines(result.Rejects()) {
			if _, rest, named := strings.Cut(line, "x is nil because "); named {
				got += " " + rest[:strings.Index(rest, " is missing")]
			} else if strings.Contains(line, "x has no value") {
				got += " x"
			}
		}
		if n := result.Summary.Steps[len(result.Summary.Steps)-1].Counts["values skipped by total"]; n > 0 {
			got += fmt.Sprint(" skipped ", n)
		}
		if got != c.want || strings.Contains(result.Rejects(), "weir:") {
			t.Errorf("%s%s\n got %s\nwant %s\n%s", c.steps, c.settings, got, c.want, result.Rejects())
		}
	}
}

// One record lacks the day's counter and one has no rise in the night's. The totals are 30 and 3.
func TestCountersThatDiffLeavesOutAreNotMissing(t *testing.T) {
	const input = "t,day,night,price\n0,100,50,2\n60,110,51,2\n120,,52,2\n180,120,52,2\n240,130,53,2\n"
	for steps, want := range map[string]int{
		"set: {x: day * price}": 60,
		"set: {x: day + night}": 33,
		"set: {x: day - night}": 27,
		"set: {day: day * price, night: night * 10}, keep: [t, day, night], order: {}, set: {x: day + night}": 90,
		"set: {x: (day + night) * price + 1}": 70,
		"rename: {night: x}":                  3,
	} {
		result := weirtest.Run(t, weirtest.Job{
			Pipeline: "time: {field: t, unit: s}\nsteps: [diff: {counters: [day, night], zero: omit}, " + steps + ", window: {tumbling: 1h, measures: {total: {sum: x}}}]",
			Files:    map[string]string{"in.csv": input},
		})
		counts := result.Summary.Steps[len(result.Summary.Steps)-1].Counts
		if got := decodeLines[row](t, result.Main())[0].Total; got != want || result.Rejects() != "" || len(counts) > 0 {
			t.Errorf("%s gives %d, want %d, with %v %s", steps, got, want, counts, result.Rejects())
		}
	}
	result := weirtest.Run(t, weirtest.Job{
		Pipeline: "time: {field: t, unit: s}\nsteps: [diff: day, set: {day: day * price}, keep: day, window: {tumbling: 1h, measures: {total: {sum: day}}}]",
		Files:    map[string]string{"in.csv": "t,day,price\n0,100,2\n60,110,\n120,,\n180,120,2\n"},
	})
	if rejects := result.Rejects(); strings.Count(rejects, "\n") != 1 || !strings.Contains(rejects, "because price is missing") {
		t.Errorf("only the rise with no price should be rejected:\n%s", rejects)
	}
}

func TestRecordsThatMissSomeWindowsAreCounted(t *testing.T) {
	for corrections, want := range map[string]int64{"": 2, ", corrections: 10s": 1, ", corrections: 1h": 0} {
		result := weirtest.Run(t, job(promptly, "sliding: {size: 30s, hop: 10s}, measures: {n: count}"+corrections, "t", "40", "41", "35", "25", "42"))
		if got := result.Summary.Steps[0].Counts["records that missed some of their windows"]; got != want {
			t.Errorf("with %q, %d are counted, want %d", corrections, got, want)
		}
	}
}

func TestASessionBelongsToThePeriodInWhichItEnds(t *testing.T) {
	result := weirtest.SameEverywhere(t, weirtest.Job{Files: map[string]string{"in.csv": "t,k\n80,a\n95,a\n105,b\n120,c\n500,c\n"}, Pipeline: `
time: {field: t, unit: s, lateness: 0s}
steps:
  - window: {key: k, session: 30s, measures: {n: count}}
  - {name: billed, window: {tumbling: 100s, measures: {n: {sum: n}}}}`}, 1)
	expectRows(t, result.Main(), "0-100,n:2", "100-200,n:2", "500-600,n:1")
}

func TestASumOfQuotientsRoundsAsItsTrueValueDoes(t *testing.T) {
	got := weirtest.Run(t, weirtest.Job{
		Pipeline: `
time: {field: t, unit: s}
steps:
  - set: {minutes: seconds / 60, half: seconds / 120}
  - window: {tumbling: 1h, measures: {minutes: {sum: minutes}, share: {mean: paid}, even: {sum: half, precision: 0}}}
  - set: {due: "round(minutes * 0.005, 2)", whole: floor(share * 3)}
  - keep: [due, whole, even]`,
		Files: map[string]string{"in.csv": "t,seconds,paid\n1,20,1\n2,20,0\n3,20,0\n"},
	})
	if want := `{"due":0.01,"whole":1,"even":0}` + "\n"; got.Main() != want {
		t.Errorf("got %s%s", got.Main(), got.Rejects())
	}
}

func TestARecordThatIsOnlyJustLateIsAdvisedALengthOfTime(t *testing.T) {
	got := weirtest.Run(t, weirtest.Job{
		Pipeline: "time: {field: t, unit: s, lateness: 0s}\nsteps: [window: {tumbling: 1m, measures: {n: count}}]",
		Files:    map[string]string{"in.csv": "t\n1\n2\n60\n59\n"},
	})
	if !strings.Contains(got.Rejects(), "more than 1s longer, or set `corrections` to more than 1s") {
		t.Errorf("the rejects are %s", got.Rejects())
	}
}

func TestADatedSubtotalIsNotCountedAgain(t *testing.T) {
	got := weirtest.Run(t, weirtest.Job{
		Pipeline: "time: {field: at}\nsteps: [window: {calendar: day, measures: {n: {sum: n}}}, keep: n]",
		Files:    map[string]string{"in.csv": "at,item,n\n2024-03-01,fuel,1\n2024-03-01,food,2\n2024-03-01,Subtotal,3\n"},
	})
	if got.Main() != `{"n":3}`+"\n" || !strings.Contains(got.Rejects(), "`total_rows`") {
		t.Errorf("got %s%s", got.Main(), got.Rejects())
	}
}
