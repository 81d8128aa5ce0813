package join_test

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/weirtest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

const twoInputs = "time: {field: t, unit: s, trust_unit: true, lateness: 0s}\ninputs: [{name: l, file: l.csv}, {name: r, file: r.csv}]\nsteps:\n"

func TestRefusals(t *testing.T) {
	for steps, want := range map[string]string{
		"- join: {left: l, right: r, key: k}":                                                       "exactly one of `within` and `asof`",
		"- join: {left: l, right: r, asof: 1s, many: true}":                                         "`many` is used only with `within`",
		"- join: {left: l, right: l, within: 1s}":                                                   "its own partner",
		"- join: {left: l, within: 1s}":                                                             "needs `right`",
		"- join: {left: l, right: r, within: 100000d}":                                              "is too long",
		"- join: {left: l, right: s, within: 1s}":                                                   `"s"`,
		"- {from: l, join: {left: l, right: r, within: 1s}}":                                        "takes no `from`",
		"- join: {left: l, right: r, asof: 1s}\n- {from: join.right_only, drop: k}":                 "would always be empty",
		"- {name: few, from: r, keep: [t, key]}\n- join: {left: l, right: few, key: k, within: 1s}": "the records of few have no field k",
	} {
		if _, err := weirtest.NewProject(t, weirtest.Job{Pipeline: twoInputs + steps}).Build(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", steps, err, want)
		}
	}
}

func TestRejectsNameTheirSideAndLine(t *testing.T) {
	got := weirtest.Run(t, weirtest.Job{
		Pipeline: twoInputs + "- join: {left: l, right: r, key: k, within: 5s}",
		Files:    map[string]string{"l.csv": "k,t\na,100\nb,200\nb,201\nc,150\n", "r.csv": "k,t\n,101\nz,102\nb,200\nb,210\n"},
	})
	var rejects []string
	for line := range strings.Lines(got.Rejects()) {
		var r struct {
			Reason, Port, Source string
			Line                 json.Number
		}
		must.Succeed(t, json.Unmarshal([]byte(line), &r))
		rejects = append(rejects, strings.Join([]string{r.Reason, r.Port, r.Source, r.Line.String()}, " "))
	}
	const want = "missing_key right r.csv 2, no_match left l.csv 2, no_match right r.csv 3, late left l.csv 5, no_match left l.csv 4, no_match right r.csv 5"
	if strings.Join(rejects, ", ") != want {
		t.Errorf("got %s", strings.Join(rejects, ", "))
	}
}

func TestNeverOverwritesAField(t *testing.T) {
	got := weirtest.Run(t, weirtest.Job{
		Pipeline: twoInputs + "- join: {left: l, right: r, asof: 5s}",
		Files:    map[string]string{"l.csv": "r,t\nmine,100\n", "r.csv": "t\n100\n"},
	})
	if got.Main() != "" || !strings.Contains(got.Rejects(), "name another with `as`") {
		t.Errorf("got %s and %s", got.Main(), got.Rejects())
	}
}

// Both sides come of timers, and the results and both side streams go on to a window.
func TestNothingIsLateAroundIt(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	tr := traffic{count: 300, keys: 9, density: 2, jitter: 5}
	got := weirtest.SameEverywhere(t, weirtest.Job{
		Pipeline: `
time: {field: t, unit: s, lateness: 5s}
inputs: [{name: l, file: l.jsonl}, {name: r, file: r.jsonl}]
steps:
  - {name: sorted, from: l, order: {}}
  - {name: counted, from: r, window: {key: k, tumbling: 3s, measures: {n: count}}}
  - join: {left: sorted, right: counted, key: k, within: 4s}
  - {from: [join, join.left_only, join.right_only], window: {tumbling: 1s, measures: {n: count}}}`,
		Files: map[string]string{"l.jsonl": lines(tr.stream(random, "l")), "r.jsonl": lines(tr.stream(random, "r"))},
	}, 4)
	if got.Main() == "" || got.Rejects() != "" {
		t.Errorf("rejects: %.400s", got.Rejects())
	}
}

func TestWaitingRecordsCanBeSeenAndDeleted(t *testing.T) {
	p := weirtest.NewProject(t, weirtest.Job{
		Pipeline: twoInputs + "- join: {left: l, right: r, key: k, within: 1h, unmatched: keep}",
		Files:    map[string]string{"l.csv": "k,t\na,100\nb,101\n", "r.csv": "k,t\na,102\n"},
	})
	options := engine.Options{Workers: 2, StateDir: p.Path("state")}
	must.Succeed(t, p.Run(context.Background(), options).Err)

	in, key, rows := must.Get(engine.Inspect(options.StateDir, builtin.Registry()))(t), []record.Value{record.Text("a")}, ""
	must.Succeed(t, in.Rows("join", key, func(row []byte) error { rows += string(row); return nil }))
	if want := `{"step":"join","key":{"k":"a"},"left_waiting":1,"left":[{"k":"a","t":100}],"right_waiting":1,"right":[{"k":"a","t":102}]}`; rows != want {
		t.Errorf("got %s", rows)
	}
	must.Get(in.Delete("join", key))(t)
	must.Succeed(t, in.Close())

	options.Finish = true
	if got := p.Run(context.Background(), options); got.Err != nil || got.Main() != `{"k":"b","t":101}`+"\n" {
		t.Errorf("got %s, %v", got.Main(), got.Err)
	}
}

// The left record of key b has been paired by the end of the first run, and that of key a has not.
func TestAChangedTargetOverwritesNoWaitingField(t *testing.T) {
	for reach, earlier := range map[string]int{"within: 10s": 0, "within: 10s, many: true": 0, "asof: 10s": 1} {
		join := twoInputs + "- join: {left: l, right: r, key: k, unmatched: drop, " + reach
		p := weirtest.NewProject(t, weirtest.Job{Pipeline: join + "}", Files: map[string]string{
			"l.csv": "k,t,id\nb,105,1\na,112,2\n", "r.csv": "k,t\nb,100\na,112\n",
		}})
		options := engine.Options{StateDir: p.Path("state")}
		must.Succeed(t, p.Run(context.Background(), options).Err)

		p.Pipeline, options.Finish = join+", as: id}", true
		got := p.Run(context.Background(), options)
		results, clashes := strings.Count(got.Main(), "\n"), strings.Count(got.Rejects(), "name another with `as`")
		if got.Err != nil || results != earlier || clashes != 2-results {
			t.Errorf("%s: got %s and %s, %v", reach, got.Main(), got.Rejects(), got.Err)
		}
	}
}

func TestAMisspeltFieldOfThePartnerIsReported(t *testing.T) {
	for field, want := range map[string]string{"r.price": "", "r.cost": "no record had the field r.cost"} {
		got := weirtest.Run(t, weirtest.Job{
			Pipeline: twoInputs + "- join: {left: l, right: r, key: k, within: 5s, unmatched: keep}\n- window: {tumbling: 1h, measures: {total: {sum: " + field + "}}}",
			Files:    map[string]string{"l.csv": "k,t\na,100\nb,101\n", "r.csv": "k,t,price\nb,101,3\n"},
		})
		if warning, _, _ := strings.Cut(strings.Join(got.Summary.Warnings, "\n"), ";"); warning != want {
			t.Errorf("%s: got %q", field, got.Summary.Warnings)
		}
	}
}

func TestKeepIsNotAdvisedAgain(t *testing.T) {
	got := weirtest.Run(t, weirtest.Job{
		Pipeline: twoInputs + "- join: {left: l, right: r, key: k, within: 5s, unmatched: keep}",
		Files:    map[string]string{"l.csv": "k,t\na,100\n", "r.csv": "k,t\nb,100\n"},
	})
	if !strings.Contains(got.Rejects(), "read join.right_only, since `unmatched: keep` keeps only left ones") {
		t.Errorf("got %s", got.Rejects())
	}
}
