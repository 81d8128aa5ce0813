package script_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/weir-stream/weir/internal/weirtest"
)

func variedRecords(count int) string {
	var text strings.Builder
	random := rand.New(rand.NewPCG(4, 0))
	for i := range count {
		fmt.Fprintf(&text, `{"k":"k%d","t":%d,"n":%d,"x":%v,"w":"%c","o":{"tags":["t%d",%d],"deep":{"v":null}}}`+"\n",
			random.IntN(5), i, random.IntN(100), float64(random.IntN(100))/10, 'a'+random.IntN(4), random.IntN(9), random.IntN(9))
	}
	return text.String()
}

func eachVariedScript(t *testing.T, records int, check func(t *testing.T, job weirtest.Job)) {
	scripts, err := txtar.ParseFile("testdata/scripts.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, script := range scripts.Files {
		t.Run(script.Name, func(t *testing.T) {
			check(t, weirtest.Job{
				Pipeline: "time: {field: t, unit: s}\nsteps: [{script: {key: k, on_transform: script.js, at_finish: discard}}]",
				Files:    map[string]string{"script.js": string(script.Data), "in.jsonl": variedRecords(records)},
			})
		})
	}
}

func TestSameAsNode(t *testing.T) {
	eachVariedScript(t, 1500, func(t *testing.T, job weirtest.Job) {
		want := weirtest.Node(t, job.Files["in.jsonl"], "testdata/node/reference.js", weirtest.NewProject(t, job).Path("script.js"))
		got := weirtest.Run(t, job)
		for line := range strings.Lines(got.Rejects()) {
			if !strings.Contains(line, "on purpose") {
				t.Fatal(line)
			}
		}
		delete(got.Files, "rejects.jsonl")
		weirtest.Compare(t, "against Node", weirtest.Result{Files: map[string]string{"main.jsonl": want}}, got)
	})
}

func TestVariedScriptsAreTheSameEverywhere(t *testing.T) {
	if testing.Short() {
		t.Skip("TestTimeoutsAreTheSameEverywhere covers the goroutines")
	}
	eachVariedScript(t, 300, func(t *testing.T, job weirtest.Job) {
		if result := weirtest.SameEverywhere(t, job, 1); result.Summary.Written < 50 {
			t.Fatalf("only %d records were written:\n%s", result.Summary.Written, result.Rejects())
		}
	})
}

func TestTimeoutsAreTheSameEverywhere(t *testing.T) {
	result := weirtest.SameEverywhere(t, weirtest.Job{Files: map[string]string{"in.jsonl": variedRecords(400)}, Pipeline: `
time: {field: t, unit: s, lateness: 2s}
steps:
  - name: sessions
    script:
      key: [k, w]
      on_transform: |
        const moment = require('moment');
        session.data.sum = Decimal(session.data.sum ?? 0).plus(payload.x);
        (session.data.when ??= moment.tz('Asia/Kolkata')).add(1, 'day');
        session.data.shown = session.data.when.format('LLL z');
        session.data.drawn = Math.random();
        session.meta.last = payload.n;
        if (payload.n % 3) session.setTimeout(moment().add(payload.n, 's'));
        if (payload.n % 10 === 0) await session.push(true);
      on_timeout: |
        if (session.meta.last % 7 === 0) throw new Error('not now');
        session.data.fired = [new Date(), Math.random()];
        if (session.meta.last-- % 2) await session.flush();
        else session.setTimeout(Date.now() + 5000);
  - name: shared
    script: |
      const before = (await store.get(payload.shown)) ?? {times: 0};
      state.stream.seen = (state.stream.seen ?? 0) + 1;
      await store.set(payload.shown, {times: before.times + 1, at: new Date()});
      if (before.times === 2) await store.delete(payload.shown);
      if (state.stream.seen % 9 === 0 && payload.fired) throw new Error('not this');
      push({...payload, before, seen: state.stream.seen, meta: meta.count});
  - name: stateless
    script: push({...payload, drawn2:Math.random()})
`}, 2)
	if result.Summary.Written < 80 || result.Summary.Rejected == 0 || result.Summary.Rejected > 60 {
		t.Fatalf("%+v\n%s", result.Summary, result.Rejects())
	}
}
