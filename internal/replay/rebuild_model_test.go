package replay_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/replay"
)

// Rebuilding a pipeline that has not changed must change nothing that it sends, whatever was rejected, mended or revised.
func TestARebuildOfTheSamePipelineChangesNoRow(t *testing.T) {
	const text = `
time: {%s}
journal: 400d
steps:
  - dedup: {key: id, keep: 90d}
  - set: {eur: units * price}
  - name: bills
    window: {key: customer, %s}
  - {from: [bills, bills.corrections], drop: window_end}
`
	const measures = ", measures: {eur: {sum: eur}, middle: {median: units}}"
	for seed, c := range []struct{ time, window string }{
		{"", "tumbling: 1d, corrections: 3d" + measures},
		{"", "sliding: {size: 2d, hop: 1d}, corrections: {for: 3d, every: 1d}" + measures},
		{"", "calendar: day, corrections: 3d, measures: {eur: {sum: eur}, held: {integral: units, per: 1h}}"},
		{", source: customer, backlog: 1d", "tumbling: 1d, corrections: {for: 3d, every: 1d}" + measures},
	} {
		t.Run(c.window, func(t *testing.T) {
			t.Parallel()
			pipeline := fmt.Sprintf(text, "field: at, lateness: 1h"+c.time, c.window)
			plain, rebuilt := newProject(t, pipeline, nil), newProject(t, pipeline, nil)
			random, now := rand.New(rand.NewPCG(uint64(seed), 0)), time.Date(2025, 3, 1, 0, 0, 0, 0, time.UTC)
			for round := range 3 {
				input := ratedHeader
				for i := range 60 {
					now = now.Add(time.Hour)
					at, price := now, "2"
					if random.IntN(4) == 0 {
						at = at.Add(-time.Duration(random.IntN(120)) * time.Hour)
					}
					if random.IntN(6) == 0 {
						price = ""
					}
					input += fmt.Sprintf("%d,c%d,%s,%d,%s\n", 100*round+i, random.IntN(3), at.Format(time.RFC3339), random.IntN(50), price)
				}
				for _, p := range []project{plain, rebuilt} {
					p.give(fmt.Sprintf("in%d.csv", round), input, engine.Options{})
					if round != 1 {
						p.feedBack(`"eur":null`, `"eur":7`)
					}
				}
				sum, err := replay.Rebuild(t.Context(), rebuilt.builder(pipeline), []string{"dedup"}, rebuilt.state())
				must(t, err)
				expect(t, "the records that it judges otherwise", sum.Counted+sum.Unsure, 0)
			}
			rows := func(p project) string { return strings.Join(slices.Sorted(strings.FieldsSeq(p.bills())), "\n") }
			want := rows(plain)
			expect(t, "whether rows were revised", strings.Contains(want, "previous"), true)
			expect(t, "the rows", rows(rebuilt), want)
		})
	}
}
