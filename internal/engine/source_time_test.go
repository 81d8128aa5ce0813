package engine_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
)

// uploads returns the readings of two meters behind each of five gateways. A gateway is sometimes away for up to
// two hours, and then sends all that it has kept, in order. A meter sometimes misreads, or leaves a counter out.
func uploads(seed uint64) string {
	type upload struct {
		sent int
		text string
	}
	random := rand.New(rand.NewPCG(seed, 5))
	var all []upload
	for gateway := range 5 {
		back, counters := 0, [2]int{5000, 9000}
		for at := 1_700_000_000; at < 1_700_020_000; at += 60 + random.IntN(500) {
			if gateway > 1 && at > back && random.IntN(15) == 0 {
				back = at + random.IntN(7200)
			}
			meter := random.IntN(2)
			counters[meter] += 1 + random.IntN(9)
			fields := fmt.Sprintf(`"kwh":%d,"gas":%[1]d`, counters[meter])
			switch random.IntN(12) {
			case 0:
				fields = fmt.Sprintf(`"kwh":%d`, counters[meter])
			case 1:
				fields = fmt.Sprintf(`"kwh":0,"gas":%d`, counters[meter])
			}
			all = append(all, upload{max(at, back), fmt.Sprintf(`{"meter":%d,"gateway":"g%d","t":%d,%s}`+"\n", meter, gateway, at, fields)})
		}
	}
	slices.SortStableFunc(all, func(a, b upload) int { return a.sent - b.sent })
	var text strings.Builder
	for _, u := range all {
		text.WriteString(u.text)
	}
	return text.String()
}

func sortedLines(text string) string {
	return strings.Join(slices.Sorted(strings.Lines(text)), "")
}

const (
	withBacklog = "time: {field: t, unit: s, lateness: 10s, source: gateway, backlog: 3h}\nsteps:\n"
	sums        = "measures: {kwh: {sum: kwh}, gas: {sum: gas}}}\n"
	intervals   = "- diff: {key: [meter, gateway], counters: [kwh, gas]}\n- spread: {counters: [kwh, gas], every: 5m}\n"
)

func TestABacklogGivesTheRowsOfWaitingForEver(t *testing.T) {
	for seed, steps := range []string{
		"- window: {key: [meter, gateway], sliding: {size: 30m, hop: 10m}, " + sums,
		"- window: {key: [meter, gateway], session: {gap: 10m}, " + sums + "- name: hours\n  window: {key: gateway, tumbling: 1h, " + sums,
		"- dedup: {key: [gateway, t]}\n" + intervals + "- window: {key: gateway, tumbling: 5m, " + sums + "- name: all\n  window: {tumbling: 1h, " + sums,
		"- order: {key: gateway}\n" + intervals + "- window: {key: [gateway, meter], tumbling: 15m, " + sums,
		"- resample: {key: [gateway, meter], fields: [kwh, gas], every: 5m, fill: hold}\n- window: {key: gateway, tumbling: 20m, " + sums,
	} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			files := map[string]string{"in.jsonl": uploads(uint64(seed))}
			want := weirtest.Run(t, weirtest.Job{Pipeline: "time: {field: t, unit: s}\nsteps:\n" + steps, Files: files})
			got := weirtest.SameEverywhere(t, weirtest.Job{Pipeline: withBacklog + steps, Files: files}, uint64(seed))
			if strings.Contains(got.Rejects(), `"late"`) || want.Main() == "" || sortedLines(got.Main()) != sortedLines(want.Main()) {
				t.Errorf("the rows differ; rejects: %.500s", got.Rejects())
			}
		})
	}
}

func TestEachSourceClosesItsOwnWindows(t *testing.T) {
	const window = "- window: {key: [meter, gateway], tumbling: 5m, measures: {kwh: {sum: kwh}}}\n- keep: [meter, window_end]\n"
	const spread = "- diff: {key: [meter, gateway], counters: kwh}\n- spread: {counters: kwh, every: 5m}\n"
	for _, c := range []struct{ name, steps, in, want, rejects string }{
		{"one key's record closes its source's other keys", window, "a,g,100,1\nc,h,100,1\nb,g,310,1\n", "a 300", ""},
		{"a record behind its own source is late", window, "a,g,100,1\nb,g,310,1\na,g,200,1\nc,h,200,1\n", "a 300", "late"},
		{"a silent source waits for the backlog", window, "c,h,100,1\na,g,3000,1\na,g,6000,1\na,g,9000,1\na,g,11109,1\n", "a 3300,a 6300,a 9300", ""},
		{"and no longer", window, "c,h,100,1\na,g,3000,1\na,g,6000,1\na,g,9000,1\na,g,11110,1\n", "a 3300,a 6300,c 300,a 9300", ""},
		{"a wrong clock goes no further than the stream", window, "a,g,100,1\nc,h,100,1\nd,i,100,1\na,g,900000,1\na,g,200,1\n", "", ""},
		{"a counter in doubt holds its source", spread + window, "a,g,0,50\nc,h,0,50\na,g,300,51\nc,h,300,51\na,g,700,0\nc,h,700,52\n", "a 300,c 300,c 600", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := weirtest.NewProject(t, weirtest.Job{
				Pipeline: strings.Replace(withBacklog, "unit: s", "unit: s, trust_unit: true", 1) + c.steps,
				Files:    map[string]string{"in.csv": "meter,gateway,t,kwh\n" + c.in},
			})
			got := p.Run(context.Background(), engine.Options{Workers: 2, StateDir: p.Path("state")})
			rows := strings.NewReplacer(`{"meter":"`, "", `","window_end":`, " ", "}\n", ",").Replace(got.Main())
			if rows = strings.TrimSuffix(rows, ","); got.Err != nil || rows != c.want {
				t.Errorf("got %q, %v; want %q", rows, got.Err, c.want)
			}
			if (got.Rejects() == "") != (c.rejects == "") || !strings.Contains(got.Rejects(), c.rejects) {
				t.Errorf("rejects: %s", got.Rejects())
			}
		})
	}
}

func TestABacklogCanBeAddedButNotTakenAway(t *testing.T) {
	const steps = "- window: {key: [meter, gateway], tumbling: 5m, measures: {kwh: {sum: kwh}}}\n- keep: [meter, kwh]\n"
	const without = "time: {field: t, unit: s, lateness: 10s}\nsteps:\n" + steps
	p := weirtest.NewProject(t, weirtest.Job{Pipeline: without, Files: map[string]string{"in1.csv": "meter,gateway,t,kwh\na,g,100,1\nc,h,100,2\n"}})
	run := func() weirtest.Result {
		return p.Run(context.Background(), engine.Options{Workers: 3, StateDir: p.Path("state")})
	}
	run()
	p.Pipeline = withBacklog + steps
	p.Write("in2.csv", "meter,gateway,t,kwh\nb,g,400,4\n")
	if got, want := run(), "{\"meter\":\"a\",\"kwh\":1}\n"; got.Err != nil || got.Main() != want {
		t.Errorf("got %s, %v; want %s", got.Main(), got.Err, want)
	}
	p.Pipeline = without
	if err := run().Err; err == nil || !strings.Contains(err.Error(), "was [gateway] and is now unset") {
		t.Errorf("got %v, want a refusal", err)
	}
}
