package engine_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir-stream/weir/internal/weirtest"
)

func init() {
	// Seeded and quick by default; -rapid.seed=0 -rapid.checks=N explores further.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "40")
}

// readings draws records whose times mostly rise, with repeats, stragglers, jumps and bad lines.
func readings(t *rapid.T, name string) string {
	var text strings.Builder
	now := 0
	for range rapid.IntRange(0, 150).Draw(t, name) {
		now += rapid.SampledFrom([]int{0, 1, 1, 2, 5, 30}).Draw(t, "step")
		at := now + rapid.SampledFrom([]int{0, 0, 0, 0, 0, -3, -20, 9000}).Draw(t, "skew")
		value := rapid.SampledFrom([]string{"1", "2.5", "7", "40", "18446744073709551615", "null", `"x"`, "}"}).Draw(t, "value")
		fmt.Fprintf(&text, `{"t":%d,"id":%d,"a":"a%d","b":%d,"v":%s}`+"\n", at,
			rapid.IntRange(0, 80).Draw(t, "id"), rapid.IntRange(0, 5).Draw(t, "a"), rapid.IntRange(0, 3).Draw(t, "b"), value)
	}
	return text.String()
}

var stepChoices = []string{
	`dedup: {key: [a, b, v]}`,
	`dedup: {key: [b, v], keep: 20s}`,
	`diff: {key: a, counters: v, first: keep}`,
	`diff: {key: b, counters: v, decrease: negative, expire: 15s}`,
	`window: {key: [a, b], tumbling: 10s, measures: {v: {sum: v}, spread: {stddev: v}}}`,
	`window: {key: [b, a], tumbling: 25s, measures: {v: {max: v}}}`,
	`filter: b != 1`,
	`set: {b: (b + 1) % 3, t: t ?? window_start}`,
	`time: {field: t, unit: s, lateness: 4s}`,
}

func TestSameBytesEverywhere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lateness := rapid.SampledFrom([]string{"", ", lateness: 0s", ", lateness: 10s"}).Draw(t, "lateness")
		text := "time: {field: t, unit: s" + lateness + "}\ninputs:\n  - {name: s0, file: 'first*'}\n  - {name: other, file: second.jsonl}\nsteps:\n"
		outputs := "outputs:\n"
		steps := rapid.IntRange(1, 5).Draw(t, "steps")
		for i := 1; i <= steps; i++ {
			step, from := rapid.SampledFrom(stepChoices).Draw(t, "step"), ""
			if i > 1 && rapid.IntRange(0, 3).Draw(t, "joins") == 0 {
				from = fmt.Sprintf("    from: [s%d, s%d]\n", i-1, rapid.IntRange(0, i-2).Draw(t, "from"))
			}
			text += fmt.Sprintf("  - name: s%d\n%s    %s\n", i, from, step)
			if strings.HasPrefix(step, "dedup") {
				outputs += fmt.Sprintf("  - {from: [s%d.duplicates, other], file: out/%d.jsonl.zst}\n", i, i)
			}
		}
		text += outputs + "  - file: out/last.jsonl\n  - file: out/last.csv.gz\n"
		files := map[string]string{"first1.jsonl": readings(t, "first"), "first2.jsonl": readings(t, "more"), "second.jsonl": readings(t, "second")}
		weirtest.SameEverywhere(t, weirtest.Job{Pipeline: text, Files: files}, rapid.Uint64().Draw(t, "seed"))
	})
}
