package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/weirtest"
)

// withWrongClock gives ten readings, a quarter of an hour apart, of a meter that uses 90 on 10 March, and of three that use
// nothing. Those of the first whose numbers are listed have another date.
func withWrongClock(register int, date, wrong string) string {
	text := "k,at,n\n"
	for i := range 10 {
		for _, k := range []string{"a", "b", "c", "m"} {
			day, value := "2024-03-10", 0
			if k == "m" {
				value = register + 10*i
			}
			if k == "m" && strings.Contains(wrong, fmt.Sprint(i)) {
				day = date
			}
			text += fmt.Sprintf("%s,%sT%02d:%02d:00Z,%d\n", k, day, 10+i/4, i%4*15, value)
		}
	}
	return text
}

func TestAWrongClockTakesNoUseOutOfItsDay(t *testing.T) {
	const reset, before, after, live, sorted = "2000-01-01", "2024-03-08", "2024-06-01", ", lateness: 5m", "order: {}, "
	for _, c := range []struct {
		name, timing, first, date, wrong string
		rejects                          int
	}{
		{"reset at the second reading", "", "", reset, "1", 1},
		{"reset at the third", "", "", reset, "2", 1},
		{"reset for long", "", "", reset, "123456", 6},
		{"reset among others that keep time", live, "", reset, "12345", 5},
		{"unset at first, and reset again", "", "", reset, "04", 1},
		{"days behind", "", "", before, "123", 3},
		{"days behind for long, among others", live, "", before, "12345", 5},
		{"ahead at first", "", "", after, "0", 3},
		{"ahead at first, among others", live, "", after, "0", 0},
		{"reset and sorted", "", sorted, reset, "2", 0},
		{"reset late and sorted", "", sorted, reset, "7", 0},
		{"days behind and sorted", "", sorted, before, "3", 0},
	} {
		for _, register := range []int{100, 70_000} {
			got := weirtest.SameEverywhere(t, weirtest.Job{
				Pipeline: "time: {field: at" + c.timing + "}\nsteps: [" + c.first + "diff: {key: k, counters: n}, window: {calendar: day, measures: {n: {sum: n}}}]",
				Files:    map[string]string{"in.csv": withWrongClock(register, c.date, c.wrong)},
			}, 1)
			isRight := strings.Count(got.Main(), "\n") == 1 && strings.Contains(got.Main(), `"window_start":"2024-03-10`) && sum(got.Main()).String() == "90"
			if !isRight || strings.Count(got.Rejects(), "\n") != c.rejects || strings.Contains(got.Rejects(), "`order`") {
				t.Errorf("%s, from %d: got\n%s%s", c.name, register, got.Main(), got.Rejects())
			}
		}
	}
}

func TestSortedReadingsOfAResetClockThatCountTwiceAreReported(t *testing.T) {
	run := func(filter string) weirtest.Result {
		return weirtest.Run(t, weirtest.Job{
			Pipeline: "time: {field: at}\nsteps: [order: {}, " + filter + "diff: {key: k, counters: n}]",
			Files:    map[string]string{"in.csv": withWrongClock(100, "2000-01-01", "345")},
		})
	}
	if got := run(""); !strings.Contains(got.Rejects(), "run again with a `filter`") {
		t.Errorf("the rejects are %q", got.Rejects())
	}
	if got := run(`filter: 'at > "2001-01-01"', `); sum(got.Main()).String() != "90" || got.Rejects() != "" {
		t.Errorf("got %s%s", got.Main(), got.Rejects())
	}
}

func TestUseBelowReadingsThatWereSortedFirstIsNotLostUnseen(t *testing.T) {
	got := weirtest.Run(t, weirtest.Job{
		Pipeline: "time: {field: at}\nsteps: [order: {}, diff: {key: k, counters: n}]",
		Files:    map[string]string{"in.csv": withWrongClock(70_000, "2024-03-08", "567")},
	})
	if billed, doubted := sum(got.Main()).String(), sum(got.Rejects()).String(); billed != "40" || doubted != "70" {
		t.Errorf("billed %s and doubted %s:\n%s", billed, doubted, got.Rejects())
	}
}
