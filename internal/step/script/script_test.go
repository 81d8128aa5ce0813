package script_test

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest"
)

// keyed returns a job whose script is on line 5 of a pipeline, over records of one key a second apart.
func keyed(script, settings string, records int) weirtest.Job {
	var input strings.Builder
	for n := 1; n <= records; n++ {
		fmt.Fprintf(&input, `{"k":7,"n":%d,"price":1.50,"big":12345678901234567890,"o":{"p":0.10}}`+"\n", n)
	}
	return weirtest.Job{
		Pipeline: "time: {field: n, unit: s, lateness: 0s}\nsteps:\n- script:\n    on_transform: |\n      " + strings.ReplaceAll(script, "\n", "\n      ") +
			"\n    key: k\n    " + settings,
		Files: map[string]string{"in.jsonl": input.String()},
	}
}

func details(rejects string) (all string) {
	for line := range strings.Lines(rejects) {
		all += record.JSON([]byte(strings.TrimSpace(line))).Member("detail").String() + "\n"
	}
	return all
}

func TestSessions(t *testing.T) {
	for _, c := range []struct{ name, script, settings, want, reject string }{
		{name: "the key is text", script: "session.data.k = session.key", want: `{"k":"7"}`},
		{name: "values that were left alone keep their spelling", script: "if (payload.o.p && payload.n === 1) { payload.n = payload.big + 1n; push(payload) }",
			want: `{"k":7,"n":12345678901234567891,"price":1.50,"big":12345678901234567890,"o":{"p":0.10}}`},
		{name: "the same value again is no change", script: "session.data.a = 1; if (payload.n === 1) session.push()", want: `{"a":1}`},
		{name: "a change that ends where it began is one", script: "session.data.a = payload.n % 2; if (payload.n === 1) session.push()", want: `{"a":1} {"a":1}`},
		{name: "a change to an object after its push", script: "if (payload.n === 3) { const o = session.data.o = {}; session.push(); o.a = 1 }",
			want: `{"o":{}} {"o":{"a":1}}`},
		{name: "a new object that was pushed", script: "if (payload.n === 3) { session.data.o = {}; session.push() }", want: `{"o":{}}`},
		{name: "a change to a date", script: "const d = session.data.d ??= new Date(0); if (payload.n === 1) session.push(); else d.setTime(5)",
			want: `{"d":"1970-01-01T00:00:00.000Z"} {"d":"1970-01-01T00:00:00.005Z"}`},
		{name: "metadata is not data", script: "if (payload.n === 1) { session.data.a = 1; session.push() } session.meta.n = payload.n", want: `{"a":1}`},
		{name: "a cleared session has nothing to send", script: "session.data.a = 1; session.clear()"},
		{name: "discard", script: "session.data.a = 1", settings: "at_finish: discard"},
		{name: "clearTimeout", script: "session.data.n = session.meta.count; session.setTimeout(new Date()); session.clearTimeout()", want: `{"n":3}`},
		{name: "a timeout that does nothing keeps the session", script: "session.data.n = session.meta.count; session.setTimeout(new Date())",
			settings: "on_timeout: (session.data.at ??= []).push([Date.now(), +session.timeoutAt, typeof payload])",
			want:     `{"n":3,"at":[[1000,1000,"undefined"],[2000,2000,"undefined"],[3000,3000,"undefined"]]}`},
		{name: "a deadline fires once at the finish", script: "session.setTimeout(new Date(1e6))",
			settings: "on_timeout: session.data.at = Date.now(); session.setTimeout(Date.now() + 1)", want: `{"at":1000000}`},
		{name: "a deadline that would fire for ever", script: "session.data.n = payload.n; session.setTimeout(new Date(1e6))",
			settings: "on_timeout: session.setTimeout(session.timeoutAt)", want: `{"n":3}`, reject: "pipeline.yaml:7: TypeError: the new deadline"},
		{name: "a bad deadline", script: "session.setTimeout(new Date('soon'))", reject: "setTimeout takes the time of the deadline"},
		{name: "NaN costs its record", script: "session.data.sum = (session.data.sum ?? 0) + (payload.n === 2 ? payload.absent : 1)",
			want: `{"sum":2}`, reject: "session.data.sum is NaN"},
		{name: "infinity can be kept but not written", script: "session.data = {n: payload.n, low: Infinity}",
			reject: `session.data.low is Infinity, which cannot be written as JSON; the session held {"n":3,"low":"Infinity"}`},
		{name: "a function", script: "session.data.a = [{f() {}}]", reject: "session.data.a[0].f is a function, which cannot be stored"},
		{name: "a pattern", script: "session.data.a = new Map([['r', /x/]])", reject: "session.data.a.r is an object of type RegExp"},
		{name: "a new cycle", script: "const a = session.data.a = {}; a.b = [a]", reject: "session.data.a.b[0] is a cycle"},
		{name: "a cycle in stored data", script: "const a = session.data.a ??= {}; if (payload.n === 2) a.up = session.data",
			want: `{"a":{}}`, reject: "session.data.a.up is a cycle"},
		{name: "a getter that changes the session", script: "session.data.a = {get b() { session.data.c = {} }}", reject: "cannot be changed while it is being stored"},
		{name: "too large", script: "session.data.n = payload.n; if (payload.n === 3) for (let i = 0, s = 'x'.repeat(1e6); i < 80; i++) session.data[i] = s",
			want: `{"n":2}`, reject: "has grown past the 64 MiB"},
		{name: "doubling", script: "let a = []; for (let i = 0; i < 60; i++) a = [a, a, 'x'.repeat(1e4)]; session.data.a = a", reject: "has grown past the 64 MiB"},
		{name: "too deep a stack", script: "session.data.n = payload.n;\nconst f = () => f();\nif (payload.n === 3) f()", want: `{"n":2}`, reject: "pipeline.yaml:6: RangeError"},
		{name: "too deep after an await", script: "await null; session.data.n = payload.n; const f = () => f(); if (payload.n !== 2) f()", want: `{"n":2}`, reject: "RangeError"},
		{name: "a rejection that nothing awaits", script: "session.data.n = payload.n;\nif (payload.n === 3) (async () => { throw new Error('lost') })()",
			want: `{"n":2}`, reject: "pipeline.yaml:6: Error: lost"},
		{name: "a promise that never settles", script: "await new Promise(() => {})", reject: "nothing will settle"},
		{name: "the first record after a timeout's clear", script: "session.data.first = session.meta.firstEvent; session.setTimeout(new Date(Date.now() + 500))",
			settings: "on_timeout: if (Date.now() > 3000) session.flush(); else session.clear()", want: `{"first":"1970-01-01T00:00:03.000Z"}`},
		{name: "keys of a new Map that are written alike", script: "push({m: new Map([[7, 1], ['7', 2]])})", reject: `record.m has two keys that are both written as "7"`},
		{name: "keys of a stored Map that are written alike", script: "(session.data.m ??= new Map()).set(payload.n === 1 ? 7 : '7', 1)",
			reject: `session.data.m has two keys that are both written as "7"`},
		{name: "a global", script: "total = 1", reject: "total is not defined"},
		{name: "not a record", script: "push([1])", reject: "a record is an object, not [1]"},
		{name: "store gives copies and is undone", script: "const v = await store.get('v') ?? []; v.push(payload.n); await store.set('v', v); v.push(0);\n" +
			"if (payload.n === 2) throw 'no'; session.data.v = await store.get('v')", want: `{"v":[1,3]}`, reject: "no"},
		{name: "state and the session copy from each other", script: "state.list = session.data.list ?? []; state.list.push(payload.n); session.data = {list: state.list}",
			want: `{"list":[1,2,3]}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			result := weirtest.Run(t, keyed(c.script, c.settings, 3))
			if got := strings.Join(strings.Fields(result.Main()), " "); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
			if got := details(result.Rejects()); !strings.Contains(got, c.reject) || c.reject == "" && got != "" {
				t.Errorf("rejected %q, want %q", got, c.reject)
			}
		})
	}
}

func TestLongNumbersKeepTheirDigits(t *testing.T) {
	// The two readings are one float, and the rate is the float that 0.1 is.
	const input = `{"k":1,"reading":12345678901234.56789,"o":{"rate":0.1000000000000000000000001}}
{"k":1,"reading":12345678901234.56790,"o":{"rate":1.0000000000000000000001}}
`
	for script, want := range map[string]string{
		"const {reading, o: {rate}} = payload; push({a: Decimal(reading), b: Decimal(rate).minus(0.1)})": `{"a":12345678901234.56789,"b":0.0000000000000000000000001} ` +
			`{"a":12345678901234.5679,"b":0.9000000000000000000001}`,
		"if (session.data.last) push({used: Decimal(payload.reading).minus(session.data.last)}); session.data.last = payload.reading": `{"used":0.00001} {"last":12345678901234.56790}`,
		"const was = await store.get('o'); await store.set('o', payload.o); if (was) push({...was, list: [was.rate].map(Decimal)})":   `{"rate":0.1000000000000000000000001,"list":[0.1000000000000000000000001]}`,
		"push({is: typeof payload.o.rate, same: payload.o.rate === 1, computed: payload.o.rate * 1})":                                 `{"is":"number","same":false,"computed":0.1} {"is":"number","same":true,"computed":1}`,
	} {
		job := weirtest.Job{Pipeline: fmt.Sprintf("steps: [{script: {key: k, on_transform: %q}}]", script), Files: map[string]string{"in.jsonl": input}}
		if got := strings.Join(strings.Fields(weirtest.SameEverywhere(t, job, 1).Main()), " "); got != want {
			t.Errorf("%s\n got %s\nwant %s", script, got, want)
		}
	}
}

func TestMetadata(t *testing.T) {
	job := keyed("session.meta.n = payload.n; if (payload.n === 2) session.push(true, 'EARLY'); if (payload.n === 3) session.flush()", "", 3)
	job.Pipeline += "\n- set: {key: $key, count: $meta.count, last: $meta.lastEvent, type: $meta.flushType, n: $meta.n}"
	want := `{"key":"7","count":1,"last":"1970-01-01T00:00:01.000Z","type":"EARLY","n":1}` + "\n" +
		`{"key":"7","count":3,"last":"1970-01-01T00:00:03.000Z","type":"FLUSH","n":3}` + "\n"
	if got := weirtest.Run(t, job).Main(); got != want {
		t.Errorf("got %swant %s", got, want)
	}
}

func TestAudit(t *testing.T) {
	job := keyed("audit.count('seen'); audit.sum('due', 0.1); audit.set('last', {n: payload.n}); if (payload.n === 200) throw 1", "", 200)
	job.Pipeline = strings.Replace(job.Pipeline, "key: k", "key: n", 1)
	result := weirtest.NewProject(t, job).Run(context.Background(), engine.Options{Workers: 4, ChunkSize: 500})
	if got, _ := json.Marshal(result.Summary.Steps[0].Audit); string(got) != `{"due":19.9,"last":{"n":199},"seen":199}` {
		t.Errorf("got %s, %v", got, result.Err)
	}
}

func TestMixedColumnsAreReportedHoweverTheyAreRead(t *testing.T) {
	for _, script := range []string{"push({zip: payload.zip})", "for (const name of Object.keys(payload)) push({v: payload[name]})", "push({...payload})"} {
		result := weirtest.Run(t, weirtest.Job{
			Pipeline: fmt.Sprintf("inputs: [{file: in.csv}]\nsteps: [{script: %q}]", script),
			Files:    map[string]string{"in.csv": "n,zip\n1,7\n2,007\n"},
		})
		if got := result.Summary.Warnings; len(got) != 1 || !strings.Contains(got[0], "types: {zip: text}") {
			t.Errorf("%s: got %q", script, got)
		}
	}
}

func TestRunawaysStopTheRun(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	// The long limit comes last, because it also lengthens the process's limit on a match.
	for _, c := range []struct{ script, limit, want string }{
		{"for (;;) try { for (;;); } catch {}", "100ms", "ran for over 100ms in one call, twice, on the record at"},
		{"for (;;) await null", "100ms", "ran for over 100ms"},
		{"throw {toJSON() { for (;;); }}", "100ms", "ran for over 100ms"},
		{"/^(a+)+(?=c)/.test('a'.repeat(50))", "100ms", "ran for over 100ms"},
		{"for (const all = [];;) all.push('x'.repeat(1e5))", "30s", "took over 256 MiB"},
	} {
		// The first record runs away, so that no call has to succeed within a short limit.
		job := keyed(c.script, "time_limit: "+c.limit, 3)
		err := weirtest.NewProject(t, job).Run(context.Background(), engine.Options{Workers: 2}).Err
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "pipeline.yaml:5: ") || !strings.Contains(err.Error(), "in.jsonl:1") {
			t.Errorf("%s: got %v, want %s", c.script, err, c.want)
		}
	}
}

func TestWhatIsKeptBetweenCallsIsRefusedOrHarmless(t *testing.T) {
	const variable, twoResults = "keeps the variable n from one call to the next", "the same call gave two results"
	for _, c := range []struct{ file, code, want string }{
		{"lib.js", "const make = () => { let n = 0; return () => ++n }; module.exports = make()", variable},
		{"lib.js", "module.exports = (() => { let n = 0; return () => ++n % 1000 === 0 })()", variable},
		{"lib.js", "const box = {n: 0}, bump = (o) => ++o.n; module.exports = () => bump(box)", twoResults},
		{"lib.js", "module.exports = ((seen) => (n) => seen.has(n) || !seen.add(n))(new Set())", twoResults},
		{"lib.js", "class Least { of(n) { return this.least = Math.min(this.least ?? n, n) } } const l = new Least(); module.exports = (n) => l.of(n)", twoResults},
		{"lib.js", "module.exports = () => ([].push.calls = ([].push.calls ?? 0) + 1)", twoResults},
		{"node_modules/lib/index.js", "let n = 0; module.exports = () => ++n", twoResults},
		{"node_modules/lib/index.js", "let last; module.exports = (n) => { const rise = n - (last ?? 0); last = n; return rise }", twoResults},
		{"node_modules/lib/index.js", "const cache = {}; let hits = 0; module.exports = (n) => (hits++, cache[n % 5] ??= n % 5)", ""},
		{"lib.js", "const memoise = (f, known = new Map()) => (n) => known.get(n) ?? known.set(n, f(n)).get(n); module.exports = memoise((n) => n % 5)", ""},
	} {
		job := keyed(fmt.Sprintf("push({v: require('./%s')(payload.n)})", c.file), "", 300)
		job.Files[c.file] = c.code
		for _, workers := range []int{1, 2} {
			result := weirtest.NewProject(t, job).Run(context.Background(), engine.Options{Workers: workers})
			if got := fmt.Sprint(result.Err); !strings.Contains(got, c.want) || c.want == "" && (result.Err != nil || result.Summary.Written != 300) {
				t.Errorf("%s\n got %s\nwant %s", c.code, got, c.want)
			}
		}
	}
}

func TestSyntaxErrorsSpeakOfTheScript(t *testing.T) {
	for script, want := range map[string]string{
		"if (payload.n) {\n  await push(payload);\n  return;": "pipeline.yaml:7:1: Unexpected end of the script; is a closing bracket missing?",
		"push(payload":                     `Expected ")" but found end of the script`,
		"push(payload);\n}\npush(payload)": `pipeline.yaml:6:1: Unexpected "}"`,
		"push({a: [1, 2})":                 `Expected "]" but found "}"`,
		"push({a: `x})":                    "Unterminated string literal",
		"push({});\nimport a from './a'":   "imports must come before everything else",
	} {
		if _, err := weirtest.NewProject(t, keyed(script, "", 1)).Build(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\n got %v\nwant %s", script, err, want)
		}
	}
}

// Allocations stand in for time, which a test cannot hold to a bar.
func TestCostFollowsWhatIsTouched(t *testing.T) {
	allocations := func(size int, records int64) (total uint64) {
		job := keyed(fmt.Sprintf(`const d = session.data;
if (payload.n === 1) { d.list = Array.from({length: %d}, (_, i) => ({i})); d.names = {...d.list}; d.map = new Map(d.list.entries()) }
d.list.push({i: d.list[5].i++}); d.names['n' + payload.n] = 1; delete d.names['n' + (payload.n - 1)]; d.map.get(3).i++;
session.data = {...d};
if (payload.n %% 2 === 0) throw 0`, size), "at_finish: discard", int(records))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		result := weirtest.Run(t, job)
		runtime.ReadMemStats(&after)
		if result.Summary.Rejected != records/2 {
			t.Fatal(details(result.Rejects())[:300])
		}
		return after.Mallocs - before.Mallocs
	}
	// The difference leaves out the cost of filling the session.
	further := func(size int) uint64 { return allocations(size, 3000) - allocations(size, 1000) }
	if small, large := further(10), further(2000); large > 2*small {
		t.Errorf("%d allocations with a small session, and %d with a large one", small, large)
	}
}

func TestADeadlineFiresHoweverTheSessionIsReached(t *testing.T) {
	for _, arm := range []string{
		"session.setTimeout(new Date())",
		"(({s}) => s.setTimeout(new Date()))({s: session})",
		"for (const s of [session]) s['setTimeout'](new Date())",
		"const [{setTimeout: arm}] = [session]; arm(new Date())",
	} {
		job := keyed("session.data.n = session.meta.count; "+arm, "", 3)
		job.Pipeline = strings.Replace(job.Pipeline, "lateness: 0s", "lateness: 1h", 1)
		got := weirtest.Run(t, job).Main()
		if want := strings.Repeat(`{"n":1}`+"\n", 3); got != want {
			t.Errorf("%s gives %s, want %s", arm, got, want)
		}
	}
}
