package replay_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/replay"
)

const billing = `
time: {field: at, lateness: 1h}
journal: 400d
steps:
  - dedup: {key: id}
  - lookup: {table: prices.csv, key: customer, fields: [price]}
  - set: {eur: units * price}
  - window: {key: customer, calendar: month, measures: {eur: {sum: eur}}}
  - drop: [window_start, window_end]
`

const (
	header = "id,customer,at,units\n"
	prices = "customer,price\nacme,1\nzeta,2\n"
)

func withUnits(text string) string {
	return strings.Replace(text, "{eur: {sum: eur}}", "{eur: {sum: eur}, units: {sum: units}}", 1)
}

func TestClosingReachesPastEveryLag(t *testing.T) {
	const monthly = "\n- name: monthly\n  window: {key: k, calendar: month, measures: {v: {sum: v}}}\n- keep: [v]"
	const input = "k,at,v\na,2025-03-31T22:00:00Z,10\na,2025-03-31T23:50:00Z,21\na,2025-04-01T00:40:00Z,26\n"
	for steps, want := range map[string]string{
		"- order: {}\n- diff: {key: k, counters: v}\n- spread: {counters: v, every: 10m}": `{"v":12}`,
		"- window: {key: k, session: 30m, measures: {v: {sum: v}}}":                       `{"v":31}`,
		"- window: {key: k, tumbling: 1h, measures: {v: {sum: v}}}\n- time: window_start": `{"v":31}`,
	} {
		for _, time := range []string{"time: {field: at}", "time: {field: at, lateness: 3d}"} {
			p := newProject(t, time+"\nsteps:\n"+steps+monthly, nil)
			closed := p.give("in1.csv", input, p.through("2025-04-01"))
			expect(t, time+steps, closed.Main()+closed.Rejects(), want+"\n")
			later := p.give("in2.csv", "k,at,v\nb,2025-03-31T20:00:00Z,1\n", engine.Options{Finish: true})
			expect(t, "late records, with "+steps, strings.Count(later.Rejects(), `"late"`), 1)
			expect(t, "months", strings.Count(later.Main(), "\n"), 2)
		}
	}
}

func TestCompareKeepsTheKeyThatLaterStepsDrop(t *testing.T) {
	p := newProject(t, billing, map[string]string{"prices.csv": prices})
	p.give("in.csv", header+"1,acme,2025-02-02T00:00:00Z,1\n2,acme,2025-03-02T00:00:00Z,5\n", engine.Options{})
	rows, sum := p.compare(strings.Replace(billing, "- set:", "- filter: id > 1\n  - set:", 1), p.state())
	expect(t, "the rows", rows, `{"change":"removed","key":{"window_start":"2025-02-01T00:00:00Z","window_end":"2025-03-01T00:00:00Z","customer":"acme"},`+
		`"old":{"customer":"acme","eur":1},"new":null,"delta":{"eur":-1}}`+"\n")
	expect(t, "the total", sum.Totals[0], replay.Total{Field: "eur", Old: "6", New: "5", Delta: "-1"})
}

func TestAMendedRejectCountsOnceInEveryReplay(t *testing.T) {
	p := newProject(t, billing, map[string]string{"prices.csv": prices})
	p.give("in.csv", header+"1,newco,2025-03-02T00:00:00Z,5\n", engine.Options{})
	p.Write("prices.csv", prices+"newco,3\n")
	p.feedBack()

	records, _ := p.trace("eur == 15", p.state())
	expect(t, "the source", filepath.Base(records[0].Source), "mended.jsonl")
	rows, sum := p.compare(billing, p.state())
	expect(t, "the rows that differ", rows, "")
	expect(t, "the rows that do not", sum.Same, 1)
}

func read(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

func TestRebuildAfterARunWithTheNewMeasure(t *testing.T) {
	p := newProject(t, billing, map[string]string{"prices.csv": prices})
	p.give("in1.csv", header+"1,acme,2025-02-02T00:00:00Z,1\n2,acme,2025-03-02T00:00:00Z,5\n", p.through("2025-03-01"))
	p.Pipeline = withUnits(billing)
	p.Write("prices.csv", "customer,price\nacme,10\n")
	p.give("in2.csv", header+"3,acme,2025-03-03T00:00:00Z,2\n", engine.Options{})
	p.remove("prices.csv")
	rebuilt, err := p.rebuild(p.state())
	must(t, err)
	expect(t, "the steps", strings.Join(rebuilt.Steps, ","), "window")
	rebuilt, err = p.rebuild(p.state())
	must(t, err)
	expect(t, "the steps of a second rebuild", len(rebuilt.Steps), 0)
	p.Write("prices.csv", prices)
	expect(t, "the bills", p.give("in3.csv", header+"2,acme,2025-03-02T00:00:00Z,5\n", engine.Options{Finish: true}).Main(),
		`{"customer":"acme","eur":1}`+"\n"+`{"customer":"acme","eur":25,"units":7}`+"\n")
}

func TestRebuildWithAColumnThatTheTableHasGained(t *testing.T) {
	p := newProject(t, billing, map[string]string{"prices.csv": prices})
	p.give("in1.csv", header+"1,acme,2025-03-02T00:00:00Z,5\n", engine.Options{})
	p.Write("prices.csv", "customer,price,tax\nacme,10,3\n")
	p.Pipeline = strings.NewReplacer("[price]", "[price, tax]", "units * price", "units * price + tax").Replace(billing)
	_, err := p.rebuild(p.state())
	must(t, err)
	expect(t, "the bill", p.give("in2.csv", header, engine.Options{Finish: true}).Main(), `{"customer":"acme","eur":8}`+"\n")
}

func TestRebuildFromFilesNeedsThoseOfTheOpenWindows(t *testing.T) {
	p := newProject(t, strings.Replace(billing, "journal: 400d", "", 1), map[string]string{"prices.csv": prices, "unread.csv": header + "4,acme,2025-03-02T12:00:00Z,8\n"})
	p.give("in1.csv", header+"1,acme,2025-02-02T00:00:00Z,1\n", engine.Options{})
	p.give("in2.csv", header+"2,acme,2025-03-02T00:00:00Z,2\n", engine.Options{})
	p.give("in3.csv", header+"3,acme,2025-03-03T00:00:00Z,4\n", p.through("2025-03-01"))
	p.Pipeline = withUnits(p.Pipeline)
	_, err := p.rebuild(p.files("in3.csv"))
	expectError(t, err, "too short")
	_, err = p.rebuild(p.files("in1.csv", "in2.csv", "unread.csv", "in3.csv"))
	expectError(t, err, "have had only 2")
	_, err = p.rebuild(p.files("in2.csv", "in3.csv"))
	must(t, err)
	expect(t, "the bills", p.give("in4.csv", header, engine.Options{Finish: true}).Main(), `{"customer":"acme","eur":1}`+"\n"+`{"customer":"acme","eur":6,"units":6}`+"\n")
}

func TestRebuildClosesNothingThatWasOpen(t *testing.T) {
	p := newProject(t, strings.Replace(billing, "1h", "30d", 1), map[string]string{"prices.csv": prices})
	p.give("in1.csv", header+"1,acme,2025-02-20T00:00:00Z,1\n2,acme,2025-03-02T00:00:00Z,2\n3,acme,2025-03-02T00:01:00Z,4\n", engine.Options{})
	p.Pipeline = withUnits(billing)
	_, err := p.rebuild(p.state())
	must(t, err)
	expect(t, "the bills", p.give("in2.csv", header, engine.Options{Finish: true}).Main(), `{"customer":"acme","eur":1,"units":1}`+"\n"+`{"customer":"acme","eur":6,"units":6}`+"\n")
}

func TestAJournalThatEndedCannotRebuild(t *testing.T) {
	p := newProject(t, billing, map[string]string{"prices.csv": prices})
	p.give("in1.csv", header+"1,acme,2025-03-02T00:00:00Z,1\n", engine.Options{})
	p.Pipeline = strings.Replace(billing, "journal: 400d", "", 1)
	p.give("in2.csv", header+"2,acme,2025-03-03T00:00:00Z,2\n", engine.Options{})
	p.Pipeline = withUnits(billing)
	_, err := p.rebuild(p.state())
	expectError(t, err, "journal lacks")
	p.give("in3.csv", header+"3,acme,2025-03-04T00:00:00Z,4\n", engine.Options{})
	_, err = p.rebuild(p.state())
	expectError(t, err, "too short")
	_, sum := p.trace("eur == 7", p.state())
	expect(t, "a warning of the earlier records", strings.Contains(strings.Join(sum.Warnings, ""), "journal begins after"), true)

	p.Pipeline = strings.Replace(billing, "400d", "0s", 1)
	p.give("in4.csv", header, engine.Options{})
	if _, err := os.Stat(p.Path("state/journal")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the journal is still there: %v", err)
	}
}

func TestABackupHasTheJournal(t *testing.T) {
	p := newProject(t, billing, map[string]string{"prices.csv": prices})
	p.give("in1.csv", header+"1,acme,2025-03-02T00:00:00Z,1\n", engine.Options{})
	stored, err := engine.Inspect(p.Path("state"), builtin.Registry())
	must(t, err)
	var backup bytes.Buffer
	must(t, errors.Join(stored.Backup(&backup), stored.Close(), os.RemoveAll(p.Path("state")), engine.Restore(&backup, p.Path("state"))))
	records, _ := p.trace("true", p.state())
	expect(t, "the trace", roles(records), "2 counted")
	p.give("in2.csv", header+"2,acme,2025-03-03T00:00:00Z,1\n", engine.Options{})
	records, _ = p.trace("eur == 2", p.state())
	expect(t, "the trace after another run", roles(records), "2 counted, 2 counted")
}

func TestDamageToTheJournalIsReported(t *testing.T) {
	p := newProject(t, billing, map[string]string{"prices.csv": prices})
	p.give("in1.csv", header+"1,acme,2025-03-02T00:00:00Z,1\n", engine.Options{})
	log := read(t, p.Path("state/journal/000001.log"))
	log[len(log)-3] ^= 1
	p.Write("state/journal/000001.log", string(log))
	_, err := replay.Trace(context.Background(), p.builder(billing), replay.Question{Where: "true"}, p.state(), func([]byte) error { return nil })
	expectError(t, err, "the journal is damaged (000001.log")
}

func TestForgetLeavesNothingAndChangesNobodyElse(t *testing.T) {
	text := strings.NewReplacer("400d", "40d", "- lookup", "- order: {}\n  - lookup").Replace(billing)
	p := newProject(t, text, map[string]string{"prices.csv": "customer,price\nQZX7W,1\nzeta,2\n"})
	p.give("in1.csv", header+"1,QZX7W,2025-02-02T00:00:00Z,1\n2,zeta,2025-02-02T00:10:00Z,1\n3,QZX7W,2025-02-02T00:20:00Z,1\n", engine.Options{})
	p.give("in2.csv", header+"4,QZX7W,2025-03-02T00:00:00Z,1\n5,QZX7W,2025-03-02T00:10:00Z,1\n6,zeta,2025-02-20T00:00:00Z,100\n", engine.Options{})
	p.give("in3.csv", header+"7,zeta,2025-03-02T00:15:00Z,3\n8,QZX7W,2025-03-02T00:20:00Z,1\n", engine.Options{})

	forgotten, err := replay.Forget(context.Background(), p.Path("state"), builtin.Registry(), "customer", "QZX7W")
	must(t, err)
	expect(t, "the records", forgotten.Records, 5)
	expect(t, "the warnings", strings.Join(forgotten.Warnings, ""), "")
	p.expectNoTraceOf("QZX7W")
	// The record on line 4 of the second file was late because of the forgotten ones.
	records, _ := p.trace("true", p.state())
	expect(t, "the trace", roles(records), "3 counted, 2 counted")
	bills := p.give("in4.csv", header, engine.Options{Finish: true}).Main()
	expect(t, "the last bill", bills[strings.LastIndex(bills, `{"customer":"zeta","eur":2}`):], `{"customer":"zeta","eur":2}`+"\n"+`{"customer":"zeta","eur":6}`+"\n")
}

func TestAFarClosingIsRefused(t *testing.T) {
	p := newProject(t, billing, map[string]string{"prices.csv": prices})
	p.Write("in1.csv", header+"1,acme,2025-03-02T00:00:00Z,1\n")
	plan, err := p.Build()
	must(t, err)
	options := p.through("2052-04-01")
	options.StateDir, options.Now = p.Path("state"), func() time.Time { return time.Date(2025, 4, 1, 0, 0, 0, 0, time.UTC) }
	run := engine.New(plan, options)
	must(t, run.Run(t.Context()))
	expectError(t, run.Unclosed(), "nothing was closed")
	expect(t, "the bill", p.give("in2.csv", header+"2,acme,2025-03-03T00:00:00Z,2\n", p.through("2025-04-01")).Main(), `{"customer":"acme","eur":3}`+"\n")
}

func TestForgetReachesTheRecordsThatWaitInAJoin(t *testing.T) {
	const text = `
time: {field: at, lateness: 1h}
journal: 400d
steps:
  - {name: starts, filter: units == 0}
  - {name: stops, from: calls, filter: units > 0}
  - join: {left: starts, right: stops, key: id, %s}
  - keep: [customer]
inputs: [{name: calls, file: "in*"}]
`
	for _, kind := range []string{"within: 4h", "within: 4h, many: true", "asof: 4h"} {
		p := newProject(t, fmt.Sprintf(text, kind), nil)
		// One key has enough records to fill pages, and some have been paired.
		input := header + strings.Repeat("1,QZX7W,2025-03-02T00:00:00Z,0\n", 600) + "2,QZX7W,2025-03-02T00:00:00Z,5\n3,zeta,2025-03-02T01:30:00Z,5\n3,zeta,2025-03-02T01:31:00Z,0\n"
		p.give("in1.csv", input+strings.Repeat("4,QZX7W,2025-03-02T01:32:00Z,0\n", 600)+"4,QZX7W,2025-03-02T01:32:00Z,7\n", engine.Options{})
		before := p.give("in2.csv", header, engine.Options{})
		forgotten, err := replay.Forget(t.Context(), p.Path("state"), builtin.Registry(), "customer", "QZX7W")
		must(t, err)
		expect(t, "the places that still have it", strings.Join(forgotten.Warnings, ""), "")
		expect(t, "whether records waited", forgotten.State > 600, true)
		p.expectNoTraceOf("QZX7W")
		after := p.give("in3.csv", header, engine.Options{Finish: true})
		expect(t, "the results, with "+kind, after.Main()+after.Rejects(), before.Main()+`{"customer":"zeta"}`+"\n"+before.Rejects())
	}
}

func (p project) expectNoTraceOf(value string) {
	must(p.t, filepath.WalkDir(p.Path("state"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && bytes.Contains(read(p.t, path), []byte(value)) {
			p.t.Errorf("%s still has %s", path, value)
		}
		return err
	}))
}

func TestCompareKeepsTheOrderOfManyRows(t *testing.T) {
	const count, doubled = 20_000, "steps:\n- filter: n > 0\n- set: {eur: 'n % 2 == 0 ? n * 2 : n'}\n"
	var input, want strings.Builder
	for n := range count {
		fmt.Fprintf(&input, `{"n":%d}`+"\n", n)
		if n%2 == 0 {
			fmt.Fprintf(&want, `{"n":%d}`, n)
		}
	}
	p := newProject(t, "steps:\n- set: {eur: n}\n", map[string]string{"in.jsonl": input.String()})
	var keys []string
	sum, err := replay.Compare(t.Context(), p.builder(p.Pipeline), p.builder(doubled), []string{"n"}, p.files("in.jsonl"), func(row []byte) error {
		keys = append(keys, string(record.JSON(row).Member("key").Bytes()))
		return nil
	})
	must(t, err)
	expect(t, "the counts", [...]int64{sum.Same, sum.Changed, sum.Added, sum.Removed}, [...]int64{count / 2, count/2 - 1, 0, 1})
	// A row with no partner comes last.
	expect(t, "the order", keys[len(keys)-1]+strings.Join(keys[:len(keys)-1], "") == want.String(), true)
}
