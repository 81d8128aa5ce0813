package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/server/host"
)

// TestMain lets this program be its own fleets' child, or a server for a test to kill.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == host.Command:
		fmt.Print("a program may print as it starts")
		registry := builtin.Registry()
		registry.Steps = append(registry.Steps, component.Spec[component.Step]{Kind: "faulty", New: func() component.Builder[component.Step] { return new(faulty) }})
		if host.Main(registry) != nil {
			os.Exit(1)
		}
	case os.Getenv(servedRoot) != "":
		f, err := Open(testOptions(os.Getenv(servedRoot)))
		if err != nil {
			panic(err)
		}
		fmt.Println(f.List()[0].Describe().PID)
		time.Sleep(time.Hour)
	default:
		os.Exit(m.Run())
	}
}

const servedRoot = "WEIR_TEST_SERVED_ROOT"

// A faulty step does what no step should when a record asks it to or, if it has `at_load`, as it is built.
type faulty struct{ atLoad string }

func (f *faulty) Settings() []component.Setting {
	return []component.Setting{{Name: "at_load", Into: &f.atLoad}}
}

func (f *faulty) Build(*component.Build) (component.Step, error) {
	misbehave(f.atLoad)
	pass := component.TransformFunc(func(e *component.Emitter, r *record.Record) error {
		misbehave(string(r.AppendPayload(nil)))
		e.Pass(component.Main, r)
		return nil
	})
	return component.Step{NewTransform: func() component.Transform { return pass }}, nil
}

var hoard [][]byte

func misbehave(how string) {
	switch {
	case strings.Contains(how, "recurse"):
		recurse(0)
	case strings.Contains(how, "hoard"):
		for len(hoard) < 200 {
			hoard = append(hoard, make([]byte, 16<<20))
			time.Sleep(5 * time.Millisecond)
		}
		time.Sleep(time.Hour)
	case strings.Contains(how, "hang"):
		_ = os.WriteFile(os.Getenv("WEIR_TEST_HUNG"), nil, 0o666)
		time.Sleep(time.Hour)
	case strings.Contains(how, "panic"):
		go panic("a bug on another goroutine")
		time.Sleep(time.Hour)
	}
}

func recurse(depth int) int {
	var frame [1 << 10]int
	if depth < 0 {
		return 0
	}
	frame[depth%len(frame)] = recurse(depth + 1)
	return frame[depth%7]
}

const patience = time.Minute

func testOptions(root string) Options {
	return Options{Config: host.Config{Root: root, Workers: 2, Memory: 64 << 20, Patience: patience}, Log: slog.New(slog.DiscardHandler)}
}

// A rig is an open fleet.
type rig struct {
	*Fleet
	t *testing.T
}

func newRig(t *testing.T, configure ...func(*Options)) *rig {
	options := testOptions(component.RealPath(t.TempDir()))
	for _, change := range configure {
		change(&options)
	}
	r := &rig{t: t}
	r.open(options)
	t.Cleanup(func() {
		if r.life.Err() == nil {
			r.must(r.Close())
		}
	})
	return r
}

func (r *rig) open(options Options) {
	var err error
	r.Fleet, err = Open(options)
	r.must(err)
}

func (r *rig) reopen() {
	r.t.Helper()
	r.must(r.Close())
	r.open(r.options)
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// write makes a file appear whole.
func (r *rig) write(name, text string) {
	r.t.Helper()
	path, draft := filepath.Join(r.Root(), name), filepath.Join(r.Root(), "draft")
	r.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(draft, []byte(text), 0o666), os.Rename(draft, path)))
}

func (r *rig) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(r.Root(), name))
	return string(text)
}

// watching is a pipeline that watches a folder, and has a faulty step.
func watching(folder string) string {
	return "{inputs: [{folder: {path: " + folder + ", settle: 0s, poll: 10ms}}], steps: [faulty]}"
}

func (r *rig) try(name, source string) error {
	_, _, err := r.Put(name, host.Definition{Source: source}, Refuse)
	return err
}

func (r *rig) put(name, source string) *Pipeline {
	r.t.Helper()
	r.must(r.try(name, source))
	return r.get(name)
}

func (r *rig) get(name string) *Pipeline {
	r.t.Helper()
	p, err := r.Get(name)
	r.must(err)
	return p
}

func (r *rig) until(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("%s never came; the pipelines are %+v", what, r.Describe())
		}
	}
}

func (r *rig) awaitStatus(name string, status Status) Description {
	r.t.Helper()
	r.until(name+" "+string(status), func() bool { return r.get(name).Status() == status })
	return r.get(name).Describe()
}

func (r *rig) awaitWritten(name string, n int64) {
	r.t.Helper()
	r.until(fmt.Sprint(n, " from ", name), func() bool { return r.get(name).Describe().Written == n })
}

func (r *rig) refuses(err error, piece string) {
	r.t.Helper()
	if err == nil || !strings.Contains(err.Error(), piece) {
		r.t.Errorf("got %v, want an error with %q", err, piece)
	}
}

func TestAPipelineThatKeepsCrashingIsStoppedAlone(t *testing.T) {
	t.Parallel()
	causes := map[string]string{"recurse": "stack overflow", "hoard": "out of memory", "panic": "a bug on another goroutine"}
	r := newRig(t)
	pid := r.put("good", watching("good")).Describe().PID
	for how := range causes {
		r.put(how, watching(how))
		r.write(how+"/1.jsonl", `{"n":1}`)
		r.awaitWritten(how, 1)
		r.write(how+"/2.jsonl", `{"do":"`+how+`"}`)
	}
	for how, cause := range causes {
		if d := r.awaitStatus(how, Failed); !strings.Contains(d.Error, "crashed 3 times") || !strings.Contains(d.Error, cause) || d.Read != 1 {
			t.Errorf("%s read %d, and failed with %q", how, d.Read, d.Error)
		}
	}
	r.write("good/1.jsonl", `{"n":1}`)
	r.awaitWritten("good", 1)
	if now := r.get("good").Describe().PID; now != pid {
		t.Errorf("the sound pipeline's process was %d, and is %d", pid, now)
	}

	// A mended version takes over.
	r.put("panic", strings.Replace(watching("panic"), "faulty", "", 1))
	r.awaitWritten("panic", 2)
	if d := r.get("panic").Describe(); d.Error != "" || d.Status != Running {
		t.Errorf("it is %s, with %q", d.Status, d.Error)
	}
}

func TestAPipelineThatIsKilledGoesOnFromItsLastCommit(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	p, want := r.put("a", watching("in")), ""
	for n := range mostCrashes - 1 {
		line := fmt.Sprintf(`{"n":%d}`+"\n", n)
		r.write(fmt.Sprintf("in/%d.jsonl", n), line)
		want += line
		process, err := os.FindProcess(p.Describe().PID)
		r.must(err)
		r.must(process.Kill())
		r.until("a new process", func() bool {
			d := p.Describe()
			return d.Status == Running && d.PID != process.Pid && d.PID != 0
		})
	}
	r.awaitWritten("a", mostCrashes-1)
	r.must(p.Pause())
	if got := r.read("output/a.jsonl"); got != want || p.Describe().Error != "" {
		t.Errorf("the output is %q, and the error %q", got, p.Describe().Error)
	}
}

func TestAReplacementThatCrashesAsItLoadsLeavesTheOldOneAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	pid := r.put("a", watching("in")).Describe().PID
	r.refuses(r.try("a", strings.Replace(watching("in"), "faulty", "{faulty: {at_load: recurse}}", 1)), "crashed as it was loaded: stack overflow")
	r.refuses(r.get("a").Rehearse(host.Definition{Source: "steps: [nothing]"}, Refuse), "unknown step")
	if d := r.get("a").Describe(); d.Status != Running || d.PID != pid {
		t.Errorf("it is %s, in process %d and not %d", d.Status, d.PID, pid)
	}
}

func TestAPipelineThatIsStuckCanBeStopped(t *testing.T) {
	hung := filepath.Join(t.TempDir(), "hung")
	t.Setenv("WEIR_TEST_HUNG", hung)
	r := newRig(t, func(o *Options) { o.StopLimit = 50 * time.Millisecond })
	p := r.put("a", watching("in"))
	r.write("in/1.jsonl", `{"do":"hang"}`)
	r.until("the hang", func() bool {
		_, err := os.Stat(hung)
		return err == nil
	})
	r.must(p.Pause())
	if d := p.Describe(); d.Status != Paused || d.Read != 0 {
		t.Errorf("it is %s, and has read %d", d.Status, d.Read)
	}
	r.put("a", strings.Replace(watching("in"), "faulty", "", 1))
	r.awaitWritten("a", 1)
	r.must(p.Delete())
}

func TestATrialThatCrashesEndsAlone(t *testing.T) {
	t.Parallel()
	_, err := newRig(t).Try(t.Context(), host.Trial{Pipeline: "steps: [faulty]", Records: `{"do":"recurse"}`})
	if !isCrash(err) || !strings.Contains(err.Error(), "stack overflow") {
		t.Errorf("got %v", err)
	}
}

func TestAPipelineThatIsNotRunningHasAProcessOnlyForQueries(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(o *Options) { o.Linger = 20 * time.Millisecond })
	r.write("in.jsonl", `{"id":1}`+"\n{}\n")
	r.put("a", "{inputs: [{file: in.jsonl}], steps: [{dedup: {key: id}}]}")
	r.awaitStatus("a", Suspended)
	r.must(r.get("a").Pause())
	for range 2 {
		p := r.get("a")
		r.until("the end of the process", func() bool { return closed(p.current().done) && p.presentProcess() == nil })
		if d := p.Describe(); d.Status != Paused || d.Read != 2 || d.Written != 1 || *d.OpenRejects != 1 || len(d.Nodes) != 3 || p.presentProcess() != nil {
			t.Errorf("%+v", d)
		}
		page, err := Ask(t.Context(), p, host.ReadState, host.StateQuery{Key: host.Key{Step: "dedup"}, Limit: 10})
		if err != nil || len(page.Rows) != 1 {
			t.Errorf("%s, %v", page.Rows, err)
		}
		r.reopen()
	}
}

func TestAQueryDoesNotOutwaitItsRequestBehindAChange(t *testing.T) {
	r := newRig(t)
	p := r.put("a", watching("a"))
	r.must(p.whileStopped(func() error {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := Ask(ctx, p, host.ListState, host.Nothing{})
		r.refuses(err, "busy with a change")
		return nil
	}))
	_, err := Ask(t.Context(), p, host.ListState, host.Nothing{})
	r.must(err)
}

func TestTwoPipelinesCannotTakeTheSameFiles(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	folder := func(settings string) string { return "inputs: [{folder: {" + settings + "}}]" }
	r.put("a", folder("path: in, pattern: 'CDR_*.csv'"))
	r.refuses(r.try("b", folder("path: ./in/")), "the pipeline a already takes those files")
	r.refuses(r.try("b", folder("path: in, pattern: '*_north.CSV'")), "the pipeline a already takes those files")
	r.put("b", folder("path: in, pattern: 'TAP_*.csv'"))
	r.must(r.get("a").Delete())
	r.put("c", folder("path: in, pattern: 'CDR_*.csv'"))

	// Those that an earlier version accepted go on.
	r.write(".weir/pipelines/old/definition.json", fmt.Sprintf(`{"source":%q,"wanted":"running"}`, folder("path: in")))
	r.reopen()
	for _, name := range []string{"b", "c", "old"} {
		r.awaitStatus(name, Running)
	}
	r.must(errors.Join(r.get("old").Pause(), r.get("old").Resume()))
}

func TestARunMayHaveTheMemoryThatOthersLeave(t *testing.T) {
	const total = 1200
	for _, c := range []struct{ own, others, otherUsers, want int64 }{{0, 0, 0, total}, {500, 0, 0, total}, {0, 200, 1, 1000}, {100, 1500, 2, 400}} {
		all := tally{used: c.own + c.others, users: min(c.own, 1) + c.otherUsers}
		if got := all.allowance(total, &share{used: c.own}); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
