package replay

import (
	"bytes"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// totals adds up the numbers in one pipeline's rows.
type totals struct {
	known  component.Facts
	fields map[string]*fieldTotal
	// latest has each window's last row. It is nil unless rows may be revised, when a later one takes the place of an earlier.
	latest map[string][]byte
}

type fieldTotal struct {
	component.Fact
	sum record.Sum
}

func newTotals(plan *pipeline.Pipeline) *totals {
	last := &plan.Steps[len(plan.Steps)-1]
	t := &totals{known: last.Known(), fields: map[string]*fieldTotal{}}
	if last.PassesRevisions() {
		t.latest = map[string][]byte{}
	}
	return t
}

func (t *totals) of(name string) *fieldTotal {
	total := t.fields[name]
	if total == nil {
		name = strings.Clone(name) // it may be borrowed
		total = &fieldTotal{Fact: t.known.Of(record.NewSchema().Literal(name))}
		t.fields[name] = total
	}
	return total
}

// add takes a row, and the key of the window that it is of.
func (t *totals) add(window, row []byte) {
	for name, v := range record.JSON(row).Members() {
		if n, isNumber := numberIn(v); isNumber {
			t.of(name.Borrowed()).sum.Add(n)
		}
	}
	if t.latest == nil {
		return
	}
	for name, v := range record.JSON(t.latest[string(window)]).Members() {
		// What is worked out from `previous` is already only what a row changed.
		if n, isNumber := numberIn(v); isNumber && !t.of(name.Borrowed()).Previous {
			t.of(name.Borrowed()).sum.Add(n.Neg())
		}
	}
	t.latest[string(window)] = bytes.Clone(row)
}
