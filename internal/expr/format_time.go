package expr

import (
	"regexp"
	"sync/atomic"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/itchyny/timefmt-go"

	"github.com/weir-stream/weir/internal/record"
)

func compileFormatTime(c *compiler, nodes []ast.Node) (evaluator, error) {
	if layout, ok := nodes[1].(*ast.StringNode); ok {
		if step := stepOf(layout.Value); step > 0 {
			formatter := &timeFormatter{layout: layout.Value, step: step}
			return c.inZone(nodes[0], nodes[2], formatter.format)
		}
	}
	layoutOf := c.terms[nodes[1]].eval
	return c.inZone(nodes[0], nodes[2], func(r *record.Record, t record.Time, zone *time.Location) (record.Value, error) {
		layout, err := layoutOf(r)
		return record.Text(timefmt.Format(t.UTC().In(zone), textOr(layout, ""))), err
	})
}

// stepOf returns for how many seconds of the local clock a layout gives the same text, or 0 if it may change with any.
func stepOf(layout string) int64 {
	const ofDay = "YyCGgmBbhdejAauwUWVDF%"
	for _, unit := range []struct {
		directives string
		seconds    int64
	}{{ofDay, 24 * 60 * 60}, {ofDay + "HkIlpP", 60 * 60}, {ofDay + "HkIlpPMR", 60}} {
		if regexp.MustCompile(`^([^%]|%[-_0^]?[` + unit.directives + `])*$`).MatchString(layout) {
			return unit.seconds
		}
	}
	return 0
}

// A timeFormatter remembers the text of recent steps of the local clock. All workers share it.
type timeFormatter struct {
	layout string
	step   int64
	recent [512]atomic.Pointer[formattedStep]
}

type formattedStep struct {
	number uint64
	text   record.Value
}

func (f *timeFormatter) format(_ *record.Record, t record.Time, zone *time.Location) (record.Value, error) {
	const daysBefore1970 = 1 << 20 // which keeps the count above zero
	clock := t.Clock(zone)
	number := uint64(clock.Unix()+daysBefore1970*24*60*60) / uint64(f.step)
	place := &f.recent[number%uint64(len(f.recent))]
	step := place.Load()
	if step == nil || step.number != number {
		step = &formattedStep{number, literalText(timefmt.Format(clock, f.layout))}
		place.Store(step)
	}
	return step.text, nil
}
