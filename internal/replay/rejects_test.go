package replay_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/replay"
)

const rated = `
time: {field: at, lateness: 1h}
journal: 400d
steps:
  - dedup: {key: id}
  - set: {eur: units * price}
  - name: monthly
    window: {key: customer, calendar: month, measures: {eur: {sum: eur}}}
  - keep: [eur]
`

const (
	ratedHeader = "id,customer,at,units,price\n"
	unpriced    = ratedHeader + "1,acme,2025-03-02T00:00:00Z,2,1\n2,acme,2025-03-03T00:00:00Z,20,\n"
)

func edited(text string, oldThenNew ...string) string {
	return strings.NewReplacer(oldThenNew...).Replace(text)
}

// feedBack mends all the rejects so far.
func (p project) feedBack(oldThenNew ...string) {
	p.t.Helper()
	p.Write("mended.jsonl", edited(string(read(p.t, p.Path("out/rejects.jsonl"))), oldThenNew...))
	plan, err := p.builder(p.Pipeline)(pipeline.Options{Files: []string{p.Path("mended.jsonl")}, Mended: true, Output: p.Path("out/main.jsonl")})
	must(p.t, err)
	must(p.t, engine.New(plan, engine.Options{StateDir: p.Path("state")}).Run(context.Background()))
}

func (p project) bills() string {
	p.t.Helper()
	return strings.Join(strings.Fields(p.give("in9.csv", ratedHeader, engine.Options{Finish: true}).Main()), " ")
}

func (p project) mustRebuild() replay.Rebuilt {
	p.t.Helper()
	rebuilt, err := p.rebuild(p.state())
	must(p.t, err)
	return rebuilt
}

func TestARejectThatARebuildCountsIsSettled(t *testing.T) {
	for _, text := range []string{rated, edited(rated, "- set", "- order: {}\n  - set")} {
		p := newProject(t, text, nil)
		p.give("in1.csv", unpriced+"3,acme,2025-03-04T00:00:00Z,0,1\n4,acme,2025-03-04T01:00:00Z,0,1\n", engine.Options{QueueRejects: true})
		p.Pipeline = edited(text, "* price", "* (price ?? 1)")
		expect(t, "the rejects that now count", p.mustRebuild().Counted, 1)

		stored, err := engine.Inspect(p.Path("state"), nil)
		must(t, err)
		page, err := stored.Rejects(context.Background(), engine.RejectQuery{Limit: 10})
		must(t, err)
		must(t, stored.Close())
		expect(t, "the queue", len(page.Rows)+len(page.Reasons), 0)

		p.feedBack(`"eur":null`, `"eur":20`)
		expect(t, "the bill", p.bills(), `{"eur":22}`)
	}
}

func TestARejectThatARebuildGivesAgainStaysOpen(t *testing.T) {
	p := newProject(t, rated, nil)
	p.give("in1.csv", unpriced, engine.Options{})
	p.Pipeline = edited(rated, "* price", "* price * 2")
	rebuilt := p.mustRebuild()
	expect(t, "the rejects that count or are new", rebuilt.Counted+rebuilt.Unsure, 0)
	p.feedBack(`"eur":null`, `"eur":40`)
	expect(t, "the bill", p.bills(), `{"eur":44}`)
}

func TestARebuildSaysThatItRejectsWhatHadCounted(t *testing.T) {
	p := newProject(t, edited(rated, "* price", "* (price ?? 1)"), nil)
	p.give("in1.csv", unpriced, engine.Options{})
	p.Pipeline = rated
	expect(t, "the records that are lost", p.mustRebuild().Unsure, 1)
}

func TestFilesCannotRebuildWhatHadBeenRejected(t *testing.T) {
	p := newProject(t, edited(rated, "journal: 400d", ""), nil)
	p.give("in1.csv", unpriced, engine.Options{})
	p.Pipeline = edited(p.Pipeline, "* price", "* (price ?? 1)")
	_, err := p.rebuild(p.files("in1.csv"))
	expectError(t, err, "Feed back")
	p.feedBack(`"eur":null`, `"eur":20`)
	_, err = p.rebuild(p.files("in1.csv"))
	must(t, err)
	expect(t, "the bill", p.bills(), `{"eur":22}`)
}

func TestMendedRecordsGoThroughChangedSteps(t *testing.T) {
	priceByHand := []string{`"price":null`, `"price":1`, `"eur":null`, `"eur":20`}
	looksUp := edited(rated, "- set", "- lookup: {table: tax.csv, key: customer, fields: [tax]}\n  - set")
	unknown := ratedHeader + "1,acme,2025-03-02T00:00:00Z,2,1\n2,acne,2025-03-03T00:00:00Z,20,1\n"
	for name, c := range map[string]struct {
		pipeline, input string
		mending, change []string
	}{
		"an earlier formula": {rated, unpriced, priceByHand, []string{"* price", "* price * 1.5"}},
		"a default":          {rated, unpriced, priceByHand, []string{"* price", "* (price ?? 0) * 1.5"}},
		"another name":       {rated, unpriced, priceByHand, []string{"* price", "* price * 1.5", "monthly", "bills"}},
		"a new first step":   {looksUp, unknown, []string{"acne", "acme"}, []string{"- dedup", "- set: {units: units * 1.5}\n  - dedup"}},
		"a removed step":     {looksUp, unknown, []string{"acne", "acme"}, []string{"lookup: {table: tax.csv, key: customer, fields: [tax]}", "set: {units: units * 1.5}"}},
		"one of a list": {
			edited(looksUp, "- lookup", "- set: {customer: '[\"acme\", customer]', units: units / 2}\n  - explode: customer\n  - lookup"),
			unknown, []string{"acne", "acme"}, []string{"units / 2", "units * 0.75"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, c.pipeline, map[string]string{"tax.csv": "customer,tax\nacme,0\n"})
			p.give("in1.csv", c.input, engine.Options{})
			p.feedBack(c.mending...)
			_, sum := p.compare(edited(c.pipeline, c.change...), p.state())
			expect(t, "the total", sum.Totals[0], replay.Total{Field: "eur", Old: "22", New: "33", Delta: "11"})
			expect(t, "the warnings", strings.Contains(strings.Join(sum.Warnings, ""), "reject"), false)
			if name == "another name" {
				return // the old name's state would have to be reset
			}
			p.Pipeline = edited(c.pipeline, c.change...)
			expect(t, "the doubts", p.mustRebuild().Unsure, 0)
			records, _ := p.trace("eur == 33", p.state())
			expect(t, "the last record behind it", filepath.Base(records[len(records)-1].Source), "mended.jsonl")
			expect(t, "the bill", p.bills(), `{"eur":33}`)
		})
	}
}

func TestARejectThatWaitedForItsTableRowGoesThroughChangedSteps(t *testing.T) {
	p := newProject(t, billing, map[string]string{"prices.csv": "customer,price\nzeta,1\n"})
	p.give("in1.csv", header+"1,acme,2025-03-02T00:00:00Z,20\n", engine.Options{})
	p.Write("prices.csv", prices)
	p.feedBack()
	p.Pipeline = edited(billing, "- lookup", "- set: {units: units * 1.5}\n  - lookup")
	p.mustRebuild()
	expect(t, "the bill", p.bills(), `{"customer":"acme","eur":30}`)
}

func TestAMendedDifferenceGoesThroughChangedSteps(t *testing.T) {
	text := edited(billing, "- dedup: {key: id}", "- diff: {key: customer, counters: units}")
	p := newProject(t, text, map[string]string{"prices.csv": "customer,price\nzeta,1\n"})
	p.give("in1.csv", header+"1,acme,2025-03-02T00:00:00Z,100\n2,acme,2025-03-03T00:00:00Z,120\n", engine.Options{})
	p.Write("prices.csv", prices)
	p.feedBack()
	p.Pipeline = edited(text, "- lookup", "- set: {units: units * 1.5}\n  - lookup")
	p.mustRebuild()
	_, sum := p.trace("eur == 30", p.state())
	expect(t, "the traced rows", sum.Rows, 1)
	expect(t, "the bill", p.bills(), `{"customer":"acme","eur":30}`)
}

func TestARebuildLeavesARiseInDoubtAsItWas(t *testing.T) {
	text := edited(rated, "- dedup: {key: id}", "- diff: {key: customer, counters: units, max_rate: 1}")
	input := ratedHeader
	for minute, units := range []int{0, 10, 9000, 9010, 9020, 9030, 9040, 9050} {
		input += fmt.Sprintf("1,acme,2025-03-02T00:%02d:00Z,%d,1\n", minute, units)
	}
	var bills [2]string
	for i := range bills {
		p := newProject(t, text, nil)
		expect(t, "the rises in doubt", strings.Count(p.give("in1.csv", input, engine.Options{}).Rejects(), `"unconfirmed"`), 1)
		if i == 1 {
			p.Pipeline = edited(text, "{sum: eur}", "{sum: eur}, n: count")
			rebuilt := p.mustRebuild()
			expect(t, "the records that it judges otherwise", rebuilt.Counted+rebuilt.Unsure, 0)
		}
		bills[i] = p.bills()
	}
	expect(t, "the bills", bills, [2]string{`{"eur":60}`, `{"eur":60}`})
}

// Files that have had one name, like HTTP requests, give many records the same source and line.
func TestAMendFindsItsRecordAmongThoseOfItsPlace(t *testing.T) {
	text := edited(rated, "- dedup: {key: id}", "- order: {}")
	p := newProject(t, "inputs:\n  - file: {path: calls.csv, replaced: new}\n"+text, nil)
	for _, row := range []string{"1,acme,2025-03-02T00:00:00Z,20,", "2,zeta,2025-03-02T00:00:00Z,2,1", "3,zeta,2025-03-02T02:00:00Z,0,1", "4,zeta,2025-03-02T02:01:00Z,0,1"} {
		p.give("calls.csv", ratedHeader+row+"\n", engine.Options{})
	}
	p.feedBack(`"price":null`, `"price":1`, `"eur":null`, `"eur":20`)
	_, sum := p.compare(edited(p.Pipeline, "* price", "* price * 1.5"), p.state())
	expect(t, "the total", sum.Totals[0].New, "33")
}
