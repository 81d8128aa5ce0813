package streamdaq

import (
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/dialect/draft"
	"github.com/weir-stream/weir/internal/record"
)

var windowTypes = []string{"session", "sliding", "tumbling"}

// windows is a task's window_checks_config.
type windows struct {
	*draft.Object
	task         *task
	column, unit string
	lateness     string
}

// readWindows returns nil if the task has no window checks.
func (t *task) readWindows() *windows {
	w := &windows{Object: t.Child("window_checks_config"), task: t}
	if t.Value("window_checks_config") == nil || len(w.List("checks")) == 0 {
		for _, name := range []string{"windowby_column", "time_unit", "window", "groupby_column", "include_window_bounds"} {
			w.Ignore(name, "the task has no window checks")
		}
		t.Ignore("wait_for_late", "the task has no window checks")
		return nil
	}
	w.column, w.unit = w.Text("windowby_column"), w.Choice("time_unit", "ms", record.Units...)
	if t.Value("wait_for_late") != nil {
		w.lateness = w.duration(number(t.Object, "wait_for_late"))
	}
	return w
}

func number(o *draft.Object, name string) record.Number {
	n, err := record.ParseNumber([]byte(o.Number(name)))
	if err != nil {
		o.Errorf(o.Where(name), "%q %v", name, err)
	}
	return n
}

// duration spells a length of time that is in the time column's unit.
func (w *windows) duration(n record.Number) string {
	if seconds := n.Mul(record.Scaled(1, -3)); w.unit == "ms" && seconds.Round(0, record.Down).Cmp(seconds) == 0 {
		return seconds.Round(0, record.Down).String() + "s"
	}
	return n.String() + w.unit
}

func length(params *draft.Object, name string) record.Number {
	n := number(params, name)
	if n.Sign() <= 0 {
		params.Errorf(params.Where(name), "%q must be above zero", name)
	}
	return n
}

// timing lets nothing in a finite input be late unless the task says how long to wait.
func (w *windows) timing(s source) draft.Pairs {
	lateness := draft.If(w.lateness != "", w.lateness)
	if s.isLive && lateness == nil {
		lateness = "0s"
	}
	// Lengths are in the column's own unit, so seconds that are taken for milliseconds give the same windows.
	isAssumed := w.Value("time_unit") == nil && !s.isCompact
	return draft.Pairs{"field", draft.Field(w.column), "unit", w.unit, "trust_unit", draft.If(isAssumed, true), "lateness", lateness}
}

// shape returns the settings that give the windows their bounds.
func (w *windows) shape() draft.Pairs {
	w.Required("window")
	kind, p := typeOf(w.Child("window"), "type", "window type", windowTypes)
	var bounds any
	var step record.Number
	switch kind {
	case "":
		return nil
	case "session":
		return draft.Pairs{kind, w.duration(length(p, "max_gap"))}
	case "tumbling":
		step = length(p, "duration")
		bounds = w.duration(step)
	default:
		var size record.Number
		switch step = length(p, "hop"); {
		case (p.Value("duration") == nil) == (p.Value("ratio") == nil):
			p.Errorf(p.At, `a sliding window takes either "duration" or "ratio"`)
		case p.Value("ratio") != nil:
			size = length(p, "ratio").Mul(step)
		default:
			size = length(p, "duration")
		}
		bounds = draft.Pairs{"size", w.duration(size), "hop", w.duration(step)}
	}
	var offset record.Number
	if p.Value("origin") != nil && step.Sign() > 0 {
		offset = number(p, "origin").Rem(step)
	}
	return draft.Pairs{kind, bounds, "offset", draft.If(offset.Sign() != 0, w.duration(offset))}
}

func (w *windows) groupBy() []string {
	switch column := w.Value("groupby_column"); {
	case column == nil:
		return nil
	case column.Kind == component.ListNode:
		columns := w.Texts("groupby_column")
		for i, name := range columns {
			if slices.Contains(columns[:i], name) {
				w.Fail(column.At.Errorf("groupby_column lists %q twice", name))
			}
		}
		return columns
	}
	return []string{w.Text("groupby_column")}
}

// check adds the window step. A check with must_be has a hidden measure of its own name.
func (w *windows) check(flow draft.Flow) draft.Flow {
	keys, list := w.groupBy(), w.Objects("checks")
	names := checkNames(list)
	var measured, checks draft.Pairs
	var plain, judged []string
	var assessments []assessment
	for i, check := range list {
		check.Required("measure")
		name, test := names[i], ""
		settings, result := w.task.measure(check.Child("measure"))
		if check.Value("must_be") != nil {
			if test = w.task.mustBe(check, result, draft.Ref(name)); test == "" {
				assessments = append(assessments, w.task.assess(check, name, "payload["+draft.Quote(name)+"]"))
			}
		}
		if test == "" {
			plain = append(plain, name)
		} else {
			settings, checks, judged = append(settings, "show", "never"), append(checks, name, test), append(judged, name)
		}
		measured = append(measured, name, draft.Map(check.At, settings...))
	}
	flow.Name, flow.At = w.task.name+" windows", w.At
	flow.Step("window", slices.Concat(draft.Pairs{"key", draft.Fields(keys)}, w.shape(),
		draft.Pairs{"measures", measured, "checks", draft.If(len(checks) > 0, checks), "empty", draft.If(len(checks) > 0, 0)}))
	w.task.runAssessments(&flow, assessments)

	// The step writes its measures before its checks, and always its bounds.
	if hasBounds := w.Bool("include_window_bounds", true); !hasBounds || !slices.Equal(slices.Concat(plain, judged), names) {
		if hasBounds {
			keys = append([]string{"window_start", "window_end"}, keys...)
		}
		flow.Name = w.task.name + " columns"
		flow.Step("keep", draft.Fields(slices.Concat(keys, names)))
	}
	return flow
}
