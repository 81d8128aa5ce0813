package replay_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest"
)

const inSeconds = "time: {field: t, unit: s}\njournal: 400d\nsteps:\n"

var tracedPipelines = map[string]string{
	"dedup and tumbling": `
  - dedup: {key: id}
  - filter: n > 1
  - window: {key: k, tumbling: 1m, measures: {n: {sum: n}}}`,
	"order, diff, spread and two windows": `
  - dedup: {key: id}
  - order: {}
  - diff: {key: k, counters: total, rise: trust}
  - spread: {counters: total, every: 30s}
  - window: {key: k, tumbling: 30s, measures: {n: {sum: total}}}
  - {name: longer, window: {key: k, tumbling: 2m, measures: {n: {sum: n}}}}`,
	"a join": `
  - {name: once, dedup: id}
  - {name: small, filter: n < 5}
  - {name: large, from: once, filter: n >= 5}
  - join: {left: small, right: large, key: k, within: 10s, unmatched: keep}
  - set: {n: n + (large.n ?? 0)}
  - keep: [id, n]`,
	"resampling": `
  - resample: {key: k, fields: [total], every: 15s}`,
	"sliding": `
  - window: {key: k, sliding: {size: 1m, hop: 20s}, measures: {n: {sum: n}}}`,
	"sessions": `
  - window: {key: k, session: {gap: 8s, max: 1m}, measures: {n: {sum: n}}}`,
	"an integral": `
  - window: {key: k, tumbling: 1m, measures: {area: {integral: n, per: 1s}, n: count}}`,
	"a script": `
  - script:
      key: k
      on_transform: |
        session.data = {k: payload.k, first: session.data.first ?? payload.id, n: (session.data.n ?? 0) + payload.n};
        if (payload.n === 9) await session.flush();`,
}

func readings(random *rand.Rand) string {
	var lines []string
	totals := map[int]int{}
	for id := range 240 {
		k, n := random.IntN(3), 1+random.IntN(9)
		totals[k] += n
		lines = append(lines, fmt.Sprintf(`{"id":%d,"t":%d,"k":"k%d","n":%d,"total":%d}`+"\n", id, 1_700_000_000+2*id, k, n, totals[k]))
		if random.IntN(10) == 0 {
			lines = append(lines, lines[random.IntN(len(lines))])
		}
		if last := len(lines) - 1; last > 0 && random.IntN(4) == 0 {
			lines[last], lines[last-1] = lines[last-1], lines[last]
		}
	}
	return strings.Join(lines, "")
}

func TestTracedRecordsAloneGiveTheTracedRow(t *testing.T) {
	for name, steps := range tracedPipelines {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(len(name)), 0))
			input := readings(random)
			p := newProject(t, inSeconds+steps, nil)
			rows := strings.SplitAfter(p.give("in.jsonl", input, engine.Options{Finish: true, ChunkSize: 900}).Main(), "\n")
			for range 4 {
				row := rows[random.IntN(len(rows)-1)]
				var tests []string
				for field, v := range record.JSON([]byte(row[:len(row)-1])).Members() {
					tests = append(tests, fmt.Sprintf("$env[%q] == %s", field.String(), v.AppendJSON(nil)))
				}
				records, sum := p.trace(strings.Join(tests, " && "), p.state())
				fromFile, _ := p.trace(strings.Join(tests, " && "), p.files("in.jsonl"))
				expect(t, "the trace of the file", roles(fromFile), roles(records))
				if sum.Rows != 1 || len(records) > strings.Count(input, "\n")/4 {
					t.Fatalf("%d rows like %s have %d records", sum.Rows, row, len(records))
				}
				var alone string
				for _, r := range records {
					alone += string(r.Record) + "\n"
				}
				again := weirtest.Run(t, weirtest.Job{Pipeline: p.Pipeline, Files: map[string]string{"in.jsonl": alone}}).Main()
				if !strings.Contains(again, row) {
					t.Fatalf("the records\n%sgive\n%sand not\n%s", alone, again, row)
				}
			}
		})
	}
}

func TestRoles(t *testing.T) {
	for name, c := range map[string]struct{ steps, input, where, want string }{
		"a held reading is a baseline with the one before it": {
			"- diff: {key: k, counters: v}\n- window: {key: k, tumbling: 10s, measures: {v: {sum: v}}}",
			"k,t,v\na,1700000001,10\na,1700000002,20\na,1700000003,5\na,1700000011,30\n", "window_start == 1700000010", "3 baseline, 4 baseline, 5 counted"},
		"a repeat of a baseline is a duplicate": {
			"- dedup: {key: t}\n- diff: {counters: v}",
			"t,v\n1700000001,1\n1700000002,2\n1700000002,2\n1700000001,1\n1700000003,9\n", "v == 7", "3 baseline, 4 duplicate, 6 counted"},
		"a session that is cleared starts with the record that cleared it": {
			"- script: {key: k, on_transform: 'if (payload.v == 0) { await session.push(true); session.clear() } session.data.v = (session.data.v ?? 0) + payload.v + 1'}",
			"k,t,v\na,1700000001,1\na,1700000002,2\na,1700000003,0\na,1700000004,7\n", "v == 9", "4 counted, 5 counted"},
		"and is not in the session that it ended": {
			"- script: {key: k, on_transform: 'if (payload.v == 0) { await session.push(true); session.clear() } session.data.v = (session.data.v ?? 0) + payload.v + 1'}",
			"k,t,v\na,1700000001,1\na,1700000002,2\na,1700000003,0\na,1700000004,7\n", "v == 5", "2 counted, 3 counted"},
		"the reading that is carried into an integral's window counts there": {
			"- window: {tumbling: 10s, measures: {v: {integral: v, per: 1s}}}",
			"t,v\n1700000001,1\n1700000002,2\n1700000015,4\n1700000021,8\n", "v == 30", "3 counted, 4 counted"},
		"a filled row has the readings on both sides": {
			"- resample: {key: k, fields: v, every: 10s}",
			"k,t,v\na,1700000000,0\nb,1700000001,9\na,1700000005,10\na,1700000015,20\na,1700000030,50\n", "v == 15", "4 counted, 5 counted"},
		"and passes them on, with their baselines": {
			"- diff: {key: k, counters: v}\n- resample: {key: k, fields: v, every: 10s, fill: hold}\n- window: {key: k, tumbling: 20s, measures: {v: {sum: v}}}",
			"k,t,v\na,1700000000,0\na,1700000005,1\na,1700000015,3\na,1700000030,7\na,1700000050,15\n", "v == 6", "3 baseline, 4 counted, 5 counted"},
		"a rejected record is in no row": {
			"- window: {tumbling: 10s, measures: {v: {sum: v}}}",
			"t,v\n1700000001,1\n1700000002,many\nnever,4\n1700000003,2\n", "true", "2 counted, 5 counted"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, inSeconds+c.steps, map[string]string{"in.csv": c.input})
			records, _ := p.trace(c.where, p.files("in.csv"))
			expect(t, "the trace", roles(records), c.want)
		})
	}
}

func TestAScriptDrawsTheSameNumbersInATrace(t *testing.T) {
	p := newProject(t, inSeconds+`- script: "push({luck: Math.floor(Math.random() * 1e9)})"`, nil)
	rows := strings.Fields(p.give("in.csv", "t\n1700000001\n1700000001\n", engine.Options{}).Main())
	records, _ := p.trace("luck == "+record.JSON([]byte(rows[1])).Member("luck").String(), p.state())
	expect(t, "the trace", roles(records), "3 counted")
}

func TestATraceSaysWhenItFindsNothing(t *testing.T) {
	p := newProject(t, inSeconds+"- window: {key: customer, tumbling: 10s, measures: {n: count}}", map[string]string{"in.csv": "t,customer\n1700000001,a\n"})
	_, sum := p.trace(`custmer == "a"`, p.files("in.csv"))
	if warnings := strings.Join(sum.Warnings, "\n"); !strings.Contains(warnings, `did you mean "customer"`) {
		t.Errorf("the warnings are %q", warnings)
	}
}
