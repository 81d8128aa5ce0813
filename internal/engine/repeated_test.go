package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/weirtest"
)

// autumnNight has a reading every 15 minutes from each of some meters, in Paris's local time, for six hours.
func autumnNight(year, day int, meters ...string) string {
	paris, _ := time.LoadLocation("Europe/Paris")
	var text strings.Builder
	for i := range 24 {
		at := time.Date(year, 10, day-1, 22, 15*i, 0, 0, time.UTC)
		for _, meter := range meters {
			fmt.Fprintf(&text, "%s,%s,%d\n", at.In(paris).Format("02/01/2006 15:04"), meter, at.Unix())
		}
	}
	return text.String()
}

func TestEachSourcePassesTheRepeatedHourInOrder(t *testing.T) {
	const timing = `{field: at, layout: "%d/%m/%Y %H:%M", zone: Europe/Paris, repeated: in_order, source: meter, lateness: 0s}`
	const steps = `dedup: {key: [meter, at]}, window: {key: meter, tumbling: 1h, measures: {n: count, first: {min: unix}}}, set: {wrong: n != 4 || first != unix(window_start)}, keep: wrong`
	nights := func(meters ...string) string {
		return "at,meter,unix\n" + autumnNight(2023, 29, meters...) + autumnNight(2024, 27, meters...)
	}
	for pipeline, files := range map[string]map[string]string{
		"{time: " + timing + ", steps: [" + steps + "]}":                                     {"in.csv": nights("a", "b")},
		"{steps: [time: " + timing + ", " + steps + "]}":                                     {"in.csv": nights("a", "b")},
		"{time: " + timing + ", inputs: [file: a.csv, file: b.csv], steps: [" + steps + "]}": {"a.csv": nights("a"), "b.csv": nights("b")},
	} {
		got := weirtest.SameEverywhere(t, weirtest.Job{Pipeline: pipeline, Files: files}, 1)
		if got.Main() != strings.Repeat("{\"wrong\":false}\n", 2*2*6) || got.Rejects() != "" {
			t.Errorf("%s\ngot %s%s", pipeline, got.Main(), got.Rejects())
		}
	}
}

func TestTheSecondOfTwoEqualTimesIsTheLater(t *testing.T) {
	got := weirtest.Run(t, weirtest.Job{
		Pipeline: "time: {field: at, zone: Europe/Paris, repeated: in_order}",
		Files:    map[string]string{"in.csv": "at\n2023-10-29 01:45\n2023-10-29 02:00\n2023-10-29 02:00\n2023-10-29 02:15\n2023-10-29 02:15+02:00\n2023-10-29 02:15\n"},
	})
	const want = "2023-10-29 01:45 2023-10-29T02:00:00+02:00 2023-10-29T02:00:00+01:00 2023-10-29T02:15:00+02:00 2023-10-29 02:15+02:00 2023-10-29T02:15:00+01:00 "
	if times := strings.NewReplacer(`{"at":"`, "", "\"}\n", " ").Replace(got.Main()); times != want {
		t.Errorf("got %s", times)
	}
}

func TestARepeatedTimeNeedsItsSource(t *testing.T) {
	const timing = "time: {field: at, zone: Europe/Paris, repeated: in_order, source: meter}"
	for _, pipeline := range []string{timing, "steps: [" + timing + "]"} {
		got := weirtest.Run(t, weirtest.Job{Pipeline: pipeline, Files: map[string]string{"in.jsonl": `{"at":"2023-10-29 01:45"}` + "\n" + `{"at":"2023-10-29 02:00"}`}})
		if strings.Count(got.Main(), "\n") != 1 || !strings.Contains(got.Rejects(), "`time.source`") {
			t.Errorf("%s: got %s%s", pipeline, got.Main(), got.Rejects())
		}
	}
}
