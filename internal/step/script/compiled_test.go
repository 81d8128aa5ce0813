package script_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/script"
	"github.com/weir-stream/weir/internal/weirtest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

var (
	scriptCount = flag.Int("scripts", 120, "how many scripts to generate")
	firstSeed   = flag.Uint64("seed", 1, "the seed of the first")
)

// A witness notes all that each call of an operator leaves behind.
type witness struct {
	component.Operator
	codec component.Codec
	// restarts, if not nil, decides when a session is stored and read back.
	restarts *rand.Rand
	calls    []string
}

func (w *witness) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	return w.note(c, cell, func() error { return w.Operator.Process(c, r, cell) })
}

func (w *witness) Timer(c *component.Context, cell *component.Cell) error {
	return w.note(c, cell, func() error { return w.Operator.Timer(c, cell) })
}

func (w *witness) note(c *component.Context, cell *component.Cell, call func() error) error {
	before := len(c.Emitted)
	err := call()
	text := fmt.Appendf(nil, "%v, due %d\n", err, cell.Due)
	for _, e := range c.Emitted[before:] {
		text = append(e.Record.AppendEnvelope(text), '\n')
	}
	if cell.Value != nil {
		stored := cell.Value.AppendState(nil)
		text = fmt.Appendf(w.codec.Describe(append(text, '{'), nil, c.Sub, cell.Value), "\n%x", stored)
		if w.restarts != nil && w.restarts.IntN(8) == 0 {
			cell.Value, _ = w.codec.Decode(c.Sub, record.NewReader(stored))
		}
	}
	w.calls = append(w.calls, string(text))
	return err
}

// A trial is what a job's first step did.
type trial struct {
	calls     []string
	verdict   string
	fallbacks int64
}

// try runs a job, and repeats that share of its compiled calls on goja.
func try(t *testing.T, p *weirtest.Project, doubted float64) trial {
	t.Helper()
	plan, err := p.Build()
	if err != nil {
		t.Fatal(err)
	}
	keyed, random := plan.Steps[0].Keyed, rand.New(rand.NewPCG(1, 2))
	w := &witness{codec: keyed.Codec}
	if w.Operator, err = keyed.NewOperator(); err != nil {
		t.Fatal(err)
	}
	if 0 < doubted && doubted < 1 {
		w.restarts = random
	}
	script.SetDoubt(w.Operator, func() bool { return random.Float64() < doubted })
	keyed.NewOperator = func() (component.Operator, error) { return w, nil }
	// Small chunks make the engine use a record's memory again soon.
	run := engine.New(plan, engine.Options{Workers: 1, ChunkSize: 1000, FS: disk.OS})
	if err := run.Run(context.Background()); err != nil {
		t.Fatal(err)
	}
	step := run.Summary().Steps[0]
	return trial{append(w.calls, fmt.Sprintf("%s", step.Audit)), strings.TrimPrefix(plan.Steps[0].Remarks[0], "on_transform "), step.Counts[js.Fallbacks]}
}

// sameAsGoja holds compiled code to what goja gives, and returns its trial.
func sameAsGoja(t *testing.T, job weirtest.Job) trial {
	t.Helper()
	p := weirtest.NewProject(t, job)
	compiled, want := try(t, p, 0), try(t, p, 1)
	for name, got := range map[string]trial{"compiled": compiled, "with some fallbacks": try(t, p, 0.3)} {
		for i := range want.calls {
			if got.calls[i] != want.calls[i] {
				t.Fatalf("%s, call %d gave\n%s\nand on goja\n%s", name, i+1, got.calls[i], want.calls[i])
			}
		}
	}
	return compiled
}

func everydayRecords(count int) string {
	var text strings.Builder
	random := rand.New(rand.NewPCG(7, 0))
	for i := range count {
		at, kind, size := time.UnixMilli(1767251400000+int64(i)*600_000), []string{"data", "voice", "sms", "roaming"}[random.IntN(4)], random.IntN(4096)
		fmt.Fprintf(&text, `{"id":"%016x","timestamp":%d,"time":%q,"user_id":"u%07d","sensor_id":"sensor_%d","plant":"P%03d","unit_id":"%06d","kind":%q,`,
			random.Uint64(), at.UnixMilli(), at.UTC().Format(time.RFC3339), random.IntN(5), random.IntN(4), random.IntN(20), random.IntN(1000), kind)
		fmt.Fprintf(&text, `"value":%d,"bytes":%d,"temperature":%.2f,"data":{"model":%q,"region":"eu","usage":{"input_tokens":%d,"output_tokens":%d}},`,
			i, size, 20+3*random.NormFloat64(), kind, size, size%701)
		fmt.Fprintf(&text, `"lines":[{"sku":"A%d","quantity":2,"price":1.25},{"sku":"B","quantity":%d,"price":0.1}]}`+"\n", random.IntN(3), random.IntN(9))
	}
	return text.String()
}

// allAreCompiled runs each script in an archive, and expects no call to need goja. The archive may have its own records.
func allAreCompiled(t *testing.T, name, settings, records string) {
	archive := must.Get(txtar.ParseFile("testdata/" + name))(t)
	files := map[string]string{"in.jsonl": records}
	for _, f := range archive.Files {
		files[f.Name] = string(f.Data)
	}
	for _, f := range archive.Files {
		if strings.HasPrefix(f.Name, "lib/") || f.Name == "in.jsonl" {
			continue
		}
		t.Run(f.Name, func(t *testing.T) {
			pipeline := settings + ", on_transform: " + f.Name + "}}]"
			if got := sameAsGoja(t, weirtest.Job{Pipeline: pipeline, Files: files}); got.verdict != "is compiled" || got.fallbacks > 0 {
				t.Errorf("it %s, and %d calls fell back", got.verdict, got.fallbacks)
			}
		})
	}
}

func TestEverydayScriptsAreCompiled(t *testing.T) {
	allAreCompiled(t, "everyday.txtar", "time: {field: timestamp, unit: ms}\nsteps: [{script: {key: user_id", everydayRecords(300))
}

func TestMessyRecordsNeedNoFallback(t *testing.T) {
	allAreCompiled(t, "messy.txtar", "time: {field: ts, unit: ms}\nsteps: [{script: {key: account", "")
}

func TestScriptAggregatorScriptsAreCompiled(t *testing.T) {
	var records strings.Builder
	for i := range 220 {
		fmt.Fprintf(&records, `{"k":%d,"t":%d,"sum":%d,"value":%[3]d,"day":%d}`+"\n", i%2, 1654000000+i*900, i%7+1, i/96)
	}
	allAreCompiled(t, "aggregator.txtar", "time: {field: t, unit: s}\nsteps: [{script: {key: k, on_timeout: lib/timeout.js", records.String())
}

func TestTheExamplesAreCompiled(t *testing.T) {
	folders, _ := filepath.Glob("../../../examples/script-*")
	if len(folders) == 0 {
		t.Fatal("there are no examples")
	}
	for _, folder := range folders {
		job := weirtest.Job{Files: map[string]string{}}
		paths, _ := filepath.Glob(folder + "/*")
		for _, path := range paths {
			job.Files[filepath.Base(path)] = string(must.Get(os.ReadFile(path))(t))
		}
		job.Pipeline = job.Files["pipeline.yaml"]
		for _, step := range must.Get(weirtest.NewProject(t, job).Build())(t).Steps {
			if i := slices.IndexFunc(step.Remarks, func(remark string) bool { return !strings.HasSuffix(remark, "is compiled") }); i >= 0 {
				t.Errorf("%s: %s", folder, step.Remarks[i])
			}
		}
		for _, step := range weirtest.Run(t, job).Summary.Steps {
			if step.Counts[js.Fallbacks] > 0 {
				t.Errorf("%s: %d calls fell back", folder, step.Counts[js.Fallbacks])
			}
		}
	}
}

func TestWhatIsLeftToGojaIsNamed(t *testing.T) {
	for script, want := range map[string]string{
		"class A {};\nclass B extends A {}; new B()":          "a class that extends another at pipeline.yaml:6",
		"push({get a() { return 1 }})":                        "a getter or a setter at pipeline.yaml:5",
		"\n\nawait Promise.any([push({})])":                   "the name Promise at pipeline.yaml:7",
		"push({}).then(() => 1)":                              "the method then at pipeline.yaml:5",
		"push({all: Object.getOwnPropertyNames(payload)})":    "the built-in member getOwnPropertyNames at pipeline.yaml:5",
		"push({ago: require('moment')().fromNow()})":          "the method fromNow at pipeline.yaml:5",
		"import {at} from './lib.js';\npush({at})":            "what this does as the file loads at lib.js:2",
		"const make = () => ({});\npush(new make.call(null))": "this use of new at pipeline.yaml:6",
	} {
		job := keyed(script, "", 1)
		job.Files["lib.js"] = "\nexport const at = Date.now();"
		p := weirtest.NewProject(t, job)
		got := strings.ReplaceAll(must.Get(p.Build())(t).Steps[0].Remarks[0], p.Dir+string(filepath.Separator), "")
		if got != "on_transform is interpreted, which is slower, because of "+want {
			t.Errorf("%s\n got %s\nwant %s", script, got, want)
		}
	}
}

func TestAPayloadThatWasReadInsideIsWrittenAsOnGoja(t *testing.T) {
	job := keyed("if (payload.o.a) push(payload)", "", 0)
	job.Files["in.jsonl"] = strings.Repeat(`{"k": 1, "n": 1, "o": {"a": 1}}`+"\n", 2)
	if got := sameAsGoja(t, job).calls[1]; !strings.Contains(got, `{"k":1,"n":1,"o":{"a": 1}}`) {
		t.Errorf("it gave %s", got)
	}
}

// The generator takes too many seeds to come upon these.
func TestRareOrdersOfEventsAreTheSameAsOnGoja(t *testing.T) {
	for script, wantFallbacks := range map[string]bool{
		"const p = payload.o.p; payload.o.p = 5; push({p, now: payload.o.p})":                                                   false,
		"const pair = (a, b) => [a, b], f = (k) => k && pair(k, f(k - 1)); push({all: f(3)})":                                   false,
		"const f = (k, a = k && f(k - 1, undefined, k), b) => [k, a, b]; push({all: f(3)})":                                     false,
		"await Promise.all([1, 2].map(async (v) => { if (v) await push({v}); })); [3].forEach(async (v) => await push({v}))":    false,
		"await Promise.all([1, 2].map(async (v) => { await push({v}); push({after: v}); }))":                                    true,
		"const f = async (v) => { await push({v}); push({after: v}); }; await Promise.all([1, 2].map(async (v) => await f(v)))": true,
		"try { [1, 2].forEach(async (v) => { throw v; }); } catch { push({}); }":                                                true,
	} {
		if got := sameAsGoja(t, keyed(script, "", 3)); got.verdict != "is compiled" || got.fallbacks > 0 != wantFallbacks {
			t.Errorf("%s\nit %s, and %d calls fell back", script, got.verdict, got.fallbacks)
		}
	}
}

func TestACallThatFallsBackIsCountedAndLogsOnce(t *testing.T) {
	var logged bytes.Buffer
	root := must.Get(pipeline.ParseYAML("p.yaml", []byte(`steps: [{script: "log.info('saw %d', payload.n); if (payload.n === 2) [][3] = 1; push(payload)"}]`)))(t)
	p := weirtest.NewProject(t, keyed("", "", 3))
	run := engine.New(must.Get(pipeline.Build(root, pipeline.Options{
		Registry: builtin.Registry(), Dir: p.Dir, Files: []string{p.Path("in.jsonl")}, Output: p.Path("out.jsonl"), Log: slog.New(slog.NewTextHandler(&logged, nil)),
	}))(t), engine.Options{Workers: 1, FS: disk.OS})
	if err := run.Run(context.Background()); err != nil {
		t.Fatal(err)
	}
	if got := regexp.MustCompile(`saw \d`).FindAllString(logged.String(), -1); !slices.Equal(got, []string{"saw 1", "saw 2", "saw 3"}) {
		t.Errorf("logged %q", got)
	}
	if got := run.Summary().Steps[0].Counts[js.Fallbacks]; got != 1 {
		t.Errorf("%d calls fell back", got)
	}
}

func TestEveryCallOfAScriptWithACacheIsCounted(t *testing.T) {
	job := keyed("import {cache} from './lib.js';\ncache.set(payload.n, true); push(payload)", "", 5)
	job.Files["lib.js"] = "export const cache = new Map();"
	if got := try(t, weirtest.NewProject(t, job), 0).fallbacks; got != 5 {
		t.Errorf("%d calls fell back", got)
	}
}

// A grammar has the ways to write each sort of thing, in which <sort> stands for another.
type grammar map[string][]string

var placeholder = regexp.MustCompile(`<[a-z]+>`)

func readGrammar(t *testing.T) grammar {
	text, err := os.ReadFile("testdata/grammar.txt")
	if err != nil {
		t.Fatal(err)
	}
	g := grammar{}
	for line := range strings.Lines(string(text)) {
		if sort, ways, ok := strings.Cut(strings.TrimSpace(line), ": "); ok && line[0] != '#' {
			g["<"+sort+">"] = append(g["<"+sort+">"], strings.Split(ways, " ¦ ")...)
		}
	}
	return g
}

// expand prefers simple ways the deeper it gets.
func (g grammar) expand(text string, random *rand.Rand, depth int) string {
	return placeholder.ReplaceAllStringFunc(text, func(sort string) string {
		ways := g[sort]
		way := ways[random.IntN(len(ways))]
		for tries := depth * depth / 2; tries > 0 && placeholder.MatchString(way); tries-- {
			way = ways[random.IntN(len(ways))]
		}
		return g.expand(way, random, depth+1)
	})
}

func (g grammar) job(seed uint64) weirtest.Job {
	random := rand.New(rand.NewPCG(seed, 0))
	var input strings.Builder
	for i := range 40 {
		fmt.Fprintf(&input, `{"k":%d,"t":%d,%s}`+"\n", random.IntN(3), 1709250000+i*1000, g.expand("<fields>", random, 0))
	}
	return weirtest.Job{
		Pipeline: "time: {field: t, unit: s}\nsteps: [{script: {key: k, on_transform: script.js, on_timeout: timeout.js}}]",
		Files: map[string]string{
			"script.js": strings.ReplaceAll(g.expand("<script>", random, 0), " ¶ ", "\n"), "timeout.js": g.expand("<timeout>", random, 0), "in.jsonl": input.String(),
		},
	}
}

func TestGeneratedScriptsAreTheSameAsOnGoja(t *testing.T) {
	g := readGrammar(t)
	var calls, fallbacks int64
	for seed := *firstSeed; seed < *firstSeed+uint64(*scriptCount); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			job := g.job(seed)
			t.Cleanup(func() {
				if t.Failed() {
					t.Log(job.Files["script.js"])
				}
			})
			compiled := sameAsGoja(t, job)
			if compiled.verdict != "is compiled" {
				t.Fatal("it", compiled.verdict)
			}
			calls, fallbacks = calls+int64(len(compiled.calls)), fallbacks+compiled.fallbacks
		})
	}
	// Otherwise goja would mostly be compared with itself.
	t.Logf("%d of %d calls fell back", fallbacks, calls)
	if fallbacks > calls/2 {
		t.Fail()
	}
}
