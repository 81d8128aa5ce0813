package window

import (
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/window/measure"
)

func (c *config) Build(b *component.Build) (_ component.Step, err error) {
	if err := c.checkKind(b); err != nil {
		return component.Step{}, err
	}
	keyed := &component.Keyed{
		Codec:       c,
		Nouns:       map[uint8]string{windowCell: "windows", paneCell: "panes", sessionCell: "sessions"},
		WaitsOnTime: true,
		// One key's record makes the windows of the keys that are expected.
		Serial: c.expect != nil,
	}
	c.format, c.schema = b.Timing.Format(), b.Schema
	for _, m := range c.measures {
		c.measureNames = append(c.measureNames, record.NameOf(m.Name))
	}
	c.chooseKind(keyed)
	if c.plan, err = measure.NewPlan(c.measures, b); err != nil {
		return component.Step{}, err
	}
	if err := c.compileChecks(b); err != nil {
		return component.Step{}, err
	}
	if c.empty != nil {
		c.emptyRows = *c.empty
	} else if c.alarms != nil {
		c.emptyRows = c.alarms.raiseAfter // or a dead key would never raise one
	} else if len(c.checks) > 0 {
		c.emptyRows = 1
	}
	c.expected, err = newExpectedKeys(c.expect, c.key)
	c.expectedClocks = c.calendar.clocksOf(c.expected)
	keyed.KeyNames, keyed.Shape = c.key.Labels(), map[string]string{"measures": c.plan.Shape()}
	report := func() component.Report { return component.Report{Warnings: c.plan.Warnings()} }
	return component.Step{Keyed: keyed, Merges: true, Report: report, Unused: c.unusedSides()}, err
}

func (c *config) unusedSides() map[component.Side]string {
	unused := map[component.Side]string{}
	if len(c.checks) == 0 {
		unused[failedSide], unused[warnedSide] = "checks", "checks"
	}
	if c.alarms == nil {
		unused[alarmsSide] = "alarms: {}"
	}
	if c.corrections == 0 {
		unused[correctionsSide] = "corrections"
	}
	return unused
}

func (c *config) checkKind(b *component.Build) error {
	kinds := 0
	for _, given := range []bool{c.tumbling > 0, c.sliding != nil, c.session != nil, c.calendar != nil} {
		if given {
			kinds++
		}
	}
	switch {
	case kinds != 1:
		return b.At.Errorf("a window takes exactly one of `tumbling`, `sliding`, `session` and `calendar`")
	case b.Timing.Field == nil && !b.Live:
		return b.At.Errorf("a window over files needs the records' times; add `time: {field: NAME}`")
	case c.alarms != nil && len(c.checks) == 0:
		return b.At.Errorf("`alarms` needs `checks`")
	case c.sliding != nil && c.sliding.size/c.sliding.hop > mostWindowsPerRecord:
		return b.At.Errorf("each record would be in %d windows, and the limit is %d; use a longer `hop`", c.sliding.size/c.sliding.hop, mostWindowsPerRecord)
	case c.calendar != nil && c.offset.Abs() >= shortestPeriods[c.calendar.every]:
		return b.At.Errorf("`offset` must be shorter than a %s", c.calendar.every)
	case c.session == nil:
		return nil
	case c.session.longest > 0 && c.session.longest < c.session.gap:
		return b.At.Errorf("a session's `max` cannot be less than its `gap`")
	case c.offset != 0 || c.empty != nil && *c.empty > 0 || c.expect != nil || c.corrections > 0:
		return b.At.Errorf("sessions take their bounds from their records, so `offset`, `empty`, `expect` and `corrections` do not apply")
	}
	return nil
}

func (c *config) chooseKind(keyed *component.Keyed) {
	newOperator := func(r *reporter) component.Operator { return &tumblingOperator{r} }
	switch {
	case c.session != nil:
		keyed.Route = c.routeEvery(steady{c.session.gap, c.session.gap, 0}, sliceCell)
		newOperator = newSessionOperator
	case c.sliding != nil:
		g := steady{c.sliding.size, c.sliding.hop, c.offset}
		c.grid, keyed.Route = g, func(dst []byte, r *record.Record) ([]byte, component.Sub, error) {
			key, _ := c.key.Append(dst, r)
			return key, component.Sub{Kind: paneCell, ID: int64(g.paneAt(r.Time))}, nil
		}
		newOperator = newSlidingOperator
	case c.calendar != nil:
		c.key = c.calendar.prepare(c.key, c.offset)
		c.grid, keyed.Route = c.calendar, c.calendar.route
	default:
		g := steady{c.tumbling, c.tumbling, c.offset}
		c.grid, keyed.Route = g, c.routeEvery(g, windowCell)
	}
	keyed.NewOperator = func() (component.Operator, error) { return newOperator(newReporter(c)), nil }
}

// routeEvery routes to cells that lie end to end, named by their ends.
func (c *config) routeEvery(g steady, kind uint8) func([]byte, *record.Record) ([]byte, component.Sub, error) {
	// Between these two, plain arithmetic neither overflows nor meets a negative time.
	first, last, size := g.lastStart(0).Add(g.size), record.EndOfTime-record.Time(g.size), record.Time(g.size)
	return func(dst []byte, r *record.Record) ([]byte, component.Sub, error) {
		key, _ := c.key.Append(dst, r)
		if t := r.Time; t >= first && t < last {
			return key, component.Sub{Kind: kind, ID: int64(t - (t-first)%size + size)}, nil
		}
		return key, component.Sub{Kind: kind, ID: int64(g.lastStart(r.Time).Add(g.size))}, nil
	}
}

// compileChecks also refuses names that would clash in a row, and checks of fields that rows lack.
func (c *config) compileChecks(b *component.Build) error {
	taken := []string{"window_start", "window_end"}
	readable := append(c.key.Labels(), taken...)
	if c.corrections > 0 {
		taken = append(taken, "previous")
	}
	if c.alarms != nil {
		taken = append(taken, "alarm", "check", "level")
	}
	for _, label := range c.key.Labels() {
		if slices.Contains(taken, label) {
			return b.At.Errorf("a row would have two fields named %s; `rename` the key field first", label)
		}
		taken = append(taken, label)
	}
	claim := func(name string, at component.Position) error {
		if slices.Contains(taken, name) {
			return at.Errorf("the row already has a field %s; choose another name", name)
		}
		return nil
	}
	for i := range c.measures {
		m := &c.measures[i]
		if err := claim(m.Name, m.At); err != nil {
			return err
		}
		if readable = append(readable, m.Name); m.Value.Show() != measure.Never {
			taken = append(taken, m.Name)
		}
	}
	rows := *b
	c.rowSchema = record.NewSchema()
	rows.Schema = c.rowSchema
	if err := expr.CompileChecks(c.checks, &rows); err != nil {
		return err
	}
	for _, check := range c.checks {
		if err := claim(check.Name, check.At); err != nil {
			return err
		}
		for _, field := range check.Value.Fields() {
			if !slices.ContainsFunc(readable, func(name string) bool { return field.Overlaps(record.NewSchema().Literal(name)) }) {
				return check.At.Errorf("a check reads the row's key and measures, and %q is not among them%s",
					field.Name(), component.Suggest(field.Name(), readable))
			}
		}
	}
	return nil
}
