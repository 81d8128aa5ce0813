package replay_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/replay"
)

const corrected = `
time: {field: at, lateness: 0s}
journal: 400d
steps:
  - set: {eur: units * price}
  - name: monthly
    window: {key: customer, calendar: month, corrections: 30d, measures: {eur: {sum: eur}}}
  - from: [monthly, monthly.corrections]
    keep: [eur, previous]
`

const (
	february     = ratedHeader + "1,acme,2025-02-20T00:00:00Z,200,1\n2,zeta,2025-03-02T00:00:00Z,0,1\n3,zeta,2025-03-02T00:01:00Z,0,1\n"
	lateFebruary = ratedHeader + "4,acme,2025-02-21T00:00:00Z,2,1\n"
)

var (
	uncorrected = edited(corrected, " corrections: 30d,", "", "[monthly, monthly.corrections]", "monthly", ", previous]", "]")
	gathered    = edited(corrected, "30d", "{for: 30d, every: 7d}")
)

func revisions(bills string) string {
	return strings.Join(slices.DeleteFunc(strings.Fields(bills), func(row string) bool { return !strings.Contains(row, "previous") }), " ")
}

func TestARebuildGoesOnFromTheRowsThatWereSent(t *testing.T) {
	doubled := edited(corrected, "* price", "* price * 2")
	for name, c := range map[string]struct{ was, is, later, want string }{
		"a changed formula":       {corrected, doubled, "5,acme,2025-02-22T00:00:00Z,1,1\n", `{"eur":202,"previous":{"eur":200}} {"eur":406,"previous":{"eur":202}}`},
		"and no late record":      {corrected, doubled, "", `{"eur":202,"previous":{"eur":200}}`},
		"no more gathering":       {gathered, corrected, "", `{"eur":202,"previous":{"eur":200}}`},
		"gathering from now on":   {corrected, gathered, "", `{"eur":202,"previous":{"eur":200}}`},
		"a row that was gathered": {gathered, edited(gathered, "* price", "* price * 2"), "", `{"eur":404,"previous":{"eur":200}}`},
	} {
		for _, kind := range []string{"calendar: month", "sliding: {size: 28d, hop: 28d}, offset: 15d"} {
			t.Run(name+", "+kind, func(t *testing.T) {
				p := newProject(t, edited(c.was, "calendar: month", kind), nil)
				p.give("in1.csv", february, engine.Options{})
				p.give("in2.csv", lateFebruary, engine.Options{})
				p.Pipeline = edited(c.is, "calendar: month", kind)
				p.mustRebuild()
				p.give("in3.csv", ratedHeader+c.later, engine.Options{})
				expect(t, "the revised rows", revisions(p.bills()), c.want)
			})
		}
	}
}

func TestALateRejectIsACorrectionOnceAfterARebuild(t *testing.T) {
	withDedup := func(text string) string { return edited(text, "- set", "- dedup: {key: id, keep: 90d}\n  - set") }
	for _, fedBackFirst := range []bool{false, true} {
		p := newProject(t, withDedup(uncorrected), nil)
		p.give("in1.csv", february, engine.Options{})
		p.give("in2.csv", lateFebruary, engine.Options{})
		p.Pipeline = withDedup(corrected)
		want := `{"eur":202,"previous":{"eur":200}}`
		if fedBackFirst {
			p.feedBack()
			want = `{"eur":2,"previous":{"eur":0}}`
		}
		expect(t, "the rejects that now count", p.mustRebuild().Counted, 0)
		p.feedBack()
		p.give("in3.csv", ratedHeader+"5,acme,2025-02-22T00:00:00Z,1,1\n", engine.Options{})
		expect(t, "the revised rows", revisions(p.bills()), want+` {"eur":203,"previous":{"eur":202}}`)
	}
}

func TestARejectOfAClosedWindowStaysOutOfARebuild(t *testing.T) {
	text := edited(corrected, "- set: {eur: units * price}", "- lookup: {table: prices.csv, key: customer, fields: [tax]}\n  - dedup: {key: id, keep: 90d}\n  - set: {eur: units * price}")
	p := newProject(t, text, map[string]string{"prices.csv": "customer,tax\nacme,0\nzeta,0\n"})
	p.give("in1.csv", edited(february, "2,zeta", "9,acne,2025-02-21T00:00:00Z,2,1\n2,zeta"), p.through("2025-03-01"))
	p.Pipeline = edited(text, "- lookup", "- set: {customer: 'customer == \"acne\" ? \"acme\" : customer'}\n  - lookup")
	expect(t, "the rejects that now count", p.mustRebuild().Counted, 0)
	p.feedBack("acne", "acme")
	expect(t, "the revised rows", revisions(p.bills()), `{"eur":202,"previous":{"eur":200}}`)
}

func TestARebuildRefusesToLoseAGatheredRowThatAWindowReadsToo(t *testing.T) {
	twoReaders := func(text string) string {
		return edited(text, "keep: [eur, previous]", "set: {change: eur - (previous.eur ?? 0)}\n  - time: window_start\n"+
			"  - window: {calendar: year, measures: {eur: {sum: change}}}\noutputs:\n  - file: out/years.jsonl\n  - {from: monthly.corrections, file: out/main.jsonl}")
	}
	p := newProject(t, twoReaders(gathered), nil)
	p.give("in1.csv", february, engine.Options{})
	p.give("in2.csv", lateFebruary, engine.Options{})
	p.Pipeline = twoReaders(corrected)
	_, err := p.rebuild(p.state())
	expectError(t, err, "would lose or repeat")
	p.give("in3.csv", ratedHeader+"5,zeta,2025-03-12T00:00:00Z,0,1\n6,zeta,2025-03-12T00:01:00Z,0,1\n", engine.Options{})
	p.mustRebuild()
	got := p.give("in4.csv", ratedHeader, engine.Options{Finish: true})
	expect(t, "the revised rows", strings.Count(got.Main(), `"eur":202,"previous":{"eur":200}`), 1)
	expect(t, "the year has all of it", strings.Contains(got.Files["years.jsonl"], `"eur":202}`), true)
}

func TestCompareTotalsOnlyWhatAddsUp(t *testing.T) {
	text := edited(corrected, "{eur: {sum: eur}}", "{eur: {sum: eur}, n: count, dearest: {max: eur}}", "keep: [eur, previous]",
		"lookup: {table: tax.csv, key: customer, fields: [tax]}\n  - set: {each: eur / n, rate: 1 + tax, gross: eur * rate, change: eur - (previous.eur ?? 0)}\n  - drop: window_start")
	p := newProject(t, text, map[string]string{"tax.csv": "customer,tax\nacme,0\nzeta,0\n"})
	p.give("in1.csv", february+"4,acme,2025-02-21T00:00:00Z,2,1\n5,acme,2025-03-03T00:00:00Z,8,1\n", engine.Options{})
	p.Write("tax.csv", "customer,tax\nacme,0.5\nzeta,0.5\n")
	for _, key := range [][]string{nil, {"customer"}} {
		sum, err := replay.Compare(t.Context(), p.builder(text), p.builder(edited(text, "* price", "* price * 2")), key, p.state(), func([]byte) error { return nil })
		must(t, err)
		expect(t, "the totals", fmt.Sprint(sum.Totals), "[{eur 210 420 210} {gross 210 630 420} {change 210 420 210}]")
	}
}

func TestCompareSaysWhenCorrectionsAreLeftOut(t *testing.T) {
	const outputs = "outputs: [file: out/main.jsonl, {from: monthly.corrections, file: out/revised.jsonl}]\n"
	joined := edited(corrected, "keep: [eur, previous]", "set: {due: eur}") + outputs
	apart := edited(joined, "[monthly, monthly.corrections]", "monthly")
	windowIsLast := edited(apart, "  - from: monthly\n    set: {due: eur}\n", "")
	for _, c := range []struct {
		text, late, total string
		warnings          int
	}{
		{apart, lateFebruary, "{eur 200 400 200}", 2},
		{windowIsLast, lateFebruary, "{eur 200 400 200}", 2},
		{apart, ratedHeader, "{eur 200 400 200}", 0},
		{joined, lateFebruary, "{eur 202 404 202}", 0},
	} {
		p := newProject(t, c.text, nil)
		p.give("in1.csv", february, engine.Options{})
		p.give("in2.csv", c.late, engine.Options{})
		_, sum := p.compare(edited(c.text, "* price", "* price * 2"), p.state())
		expect(t, "the total of"+c.text, fmt.Sprint(sum.Totals[0]), c.total)
		expect(t, "the warnings of"+c.text, strings.Count(fmt.Sprint(sum.Warnings), "leave out 1 revised row on monthly.corrections"), c.warnings)
		expect(t, "all its warnings", len(sum.Warnings), c.warnings)
	}
}

func TestCompareDoesNotTotalAPriceFromTheInput(t *testing.T) {
	const (
		input   = "id,at,units,price\n1,1741000000,2,10\n2,1741000001,3,20\n"
		priced  = "- set: {eur: 'round(units * (price ?? 0), 2)'}\n"
		byPrice = "- window: {key: price, calendar: month, measures: {units: {sum: units}}}\n- set: {eur: units * price}\n"
		lastOne = "- window: {calendar: month, measures: {units: {sum: units}, price: {last: price}}}\n"
		cheaper = "- set: {price: price * 0.5}\n"
		fewer   = "- filter: id > 1\n"
	)
	for _, c := range []struct{ older, newer, key, want string }{
		{priced, cheaper + priced, "id", "[{eur 80 40 -40}]"},
		{priced, fewer + priced, "id", "[{eur 80 60 -20}]"},
		{"- drop: price\n", fewer + "- drop: price\n", "id", "[{units 5 3 -2}]"},
		{byPrice, fewer + cheaper + byPrice, "window_start", "[{units 5 3 -2} {eur 80 30 -50}]"},
		{lastOne + priced, lastOne + cheaper + priced, "window_start", "[{eur 100 50 -50}]"},
	} {
		const start = "time: {field: at, unit: s}\nsteps:\n"
		p := newProject(t, start+c.older, map[string]string{"in.csv": input})
		sum, err := replay.Compare(t.Context(), p.builder(start+c.older), p.builder(start+c.newer), []string{c.key}, p.files("in.csv"), func([]byte) error { return nil })
		must(t, err)
		expect(t, "the totals of\n"+c.newer, fmt.Sprint(sum.Totals), c.want)
	}
}
