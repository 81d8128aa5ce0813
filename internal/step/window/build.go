package window

import (
	"cmp"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/window/measure"
)

func (c *config) Build(b *component.Build) (_ component.Step, err error) {
	if err := c.checkKind(b); err != nil {
		return component.Step{}, err
	}
	c.name, c.format, c.schema = b.Name, b.Timing.Format(), b.Schema
	c.ownKeyParts, c.forgotten, c.rowsFrom = len(c.key), record.BeginningOfTime, record.BeginningOfTime
	for _, m := range c.measures {
		c.measureNames = append(c.measureNames, record.NameOf(m.Name))
	}
	if c.byCalendar != nil {
		c.byCalendar.zone = c.zone()
		c.key = c.byCalendar.extend(c.key)
	}
	if c.session != nil && c.session.longest > 0 {
		b.Schema.ReadWhole() // records wait in the state, where a measure that is added later reads them
	}
	if c.plan, err = measure.NewPlan(c.measures, b); err != nil {
		return component.Step{}, err
	}
	for i := range c.measures {
		show := c.measures[i].Value.Show()
		c.shown[show] = append(c.shown[show], i)
	}
	if err := cmp.Or(c.checkLevels(b), c.checkRevisedInput(b), c.compileChecks(b)); err != nil {
		return component.Step{}, err
	}
	if c.empty != nil {
		c.emptyRows = *c.empty
	} else if c.alarms != nil {
		c.emptyRows = c.alarms.raiseAfter // or a dead key would never raise one
	} else if len(c.checks) > 0 {
		c.emptyRows = 1
	}
	if c.expected, err = newExpectedKeys(c.expect, c.key); err != nil {
		return component.Step{}, err
	}
	step := component.Step{Keyed: c.newKeyed(nil), Flow: c.flow(b), Merges: true, Unused: c.unusedSides(), Remarks: c.plan.Remarks()}
	if c.session != nil {
		step.Lag = c.session.gap
	} else {
		step.Bounds = c.grid.bounds()
		step.Bounds.Step = b.Name
	}
	step.Report = func() component.Report { return component.Report{Warnings: c.plan.Warnings()} }
	if c.corrections.keep > 0 {
		step.Revisions = correctionsSide
		step.Unread = func(side component.Side) { c.corrections.unread = c.corrections.unread || side == correctionsSide }
	}
	return step, nil
}

// zone returns that of the calendar, or else of the stream.
func (c *config) zone() *time.Location {
	if c.byCalendar != nil && c.byCalendar.zone != nil {
		return c.byCalendar.zone
	}
	return cmp.Or(c.format.Zone, time.UTC)
}

func (c *config) flow(b *component.Build) component.Flow {
	flow := component.Flow{Kind: component.Makes, Keys: c.key[:c.ownKeyParts], Sets: b.Known.OfKey(c.key)}
	for _, name := range c.reservedNames() {
		if name != "previous" {
			flow.Sets[name] = component.Fact{Figure: component.Level}
		}
	}
	for _, m := range c.measures {
		fact := component.Fact{Approximate: m.Value.IsApproximate(), Figure: m.Value.Figure(b.Known)}
		if c.sliding != nil && c.sliding.hop < c.sliding.size {
			fact.Figure = component.Rate // its rows share records
		}
		if m.Value.Show() != measure.Never {
			flow.Sets[m.Name] = fact
		}
		if m.Value.Show() == measure.Always && c.corrections.keep > 0 {
			fact.Previous = true
			flow.Sets["previous."+m.Name] = fact
		}
	}
	for _, check := range c.checks {
		flow.Sets[check.Name] = component.Fact{}
	}
	return flow
}

// reservedNames are the fields that the step itself puts in rows.
func (c *config) reservedNames() []string {
	names := []string{"window_start", "window_end"}
	if c.corrections.keep > 0 {
		names = append(names, "previous", "partial")
	}
	if c.alarms != nil {
		names = append(names, "alarm", "check", "level")
	}
	return names
}

func (c *config) checkLevels(b *component.Build) error {
	if len(c.plan.Levels()) > 0 && (c.session != nil || c.sliding != nil && c.sliding.hop > c.sliding.size) {
		return b.At.Errorf("an `integral` needs windows that leave no time out; use `tumbling`, `calendar`, or `sliding` with a `hop` of at most its `size`")
	}
	return nil
}

// checkRevisedInput refuses to take another window's revised rows for new ones.
func (c *config) checkRevisedInput(b *component.Build) error {
	in := b.Revised
	if in.Stream == "" {
		return nil
	}
	retime := "window_start"
	if c.format.Unit != "" {
		retime = "{field: window_start, unit: " + string(c.format.Unit) + "}"
	}
	remedy := "before this step, add `set: {change: \"N - (previous.N ?? 0)\"}` for each measure N and then `time: " + retime + "`, and take the `sum` of the change"
	if in.Mixed && !in.Retimed {
		return b.At.Errorf("%s has whole rows, at the time that each was revised, so this window would count them again and in the wrong period; %s", in.Stream, remedy)
	}
	for i := range c.measures {
		m := &c.measures[i]
		switch kind := m.Value.Kind(); {
		case !b.Known.IsComplete(), kind == "last", kind == "sum" && b.Known.Of(m.Value.Field()).Previous:
		case in.Mixed || m.Value.IsTotal():
			return m.At.Errorf("%s has whole rows, so %s would count a window again each time that it is revised; %s", in.Stream, m.Name, remedy)
		}
	}
	return nil
}

func (c *config) unusedSides() map[component.Side]string {
	unused := map[component.Side]string{}
	if len(c.checks) == 0 {
		unused[failedSide], unused[warnedSide] = "checks", "checks"
	}
	if c.alarms == nil {
		unused[alarmsSide] = "alarms: {}"
	}
	if c.corrections.keep == 0 {
		unused[correctionsSide] = "corrections"
	}
	return unused
}

func (c *config) checkKind(b *component.Build) error {
	kinds := 0
	for _, given := range []bool{c.tumbling > 0, c.sliding != nil, c.session != nil, c.byCalendar != nil} {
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
	case c.byCalendar != nil && c.offset.Abs() >= shortestPeriods[c.byCalendar.every]:
		return b.At.Errorf("`offset` must be shorter than a %s", c.byCalendar.every)
	case c.byCalendar != nil && c.byCalendar.anchorField != nil && shortestPeriods[c.byCalendar.every] < shortestPeriods["month"]:
		return b.At.Errorf("`anchor_field` is for months and years; `offset` moves the start of a %s", c.byCalendar.every)
	case c.session == nil:
		return nil
	case c.session.longest > 0 && c.session.longest < c.session.gap:
		return b.At.Errorf("a session's `max` cannot be less than its `gap`")
	case c.offset != 0 || c.empty != nil && *c.empty > 0 || c.expect != nil || c.corrections.keep > 0:
		return b.At.Errorf("sessions take their bounds from their records, so `offset`, `empty`, `expect` and `corrections` do not apply")
	}
	return nil
}

// newKeyed sets the grid, and returns the step that runs on it.
func (c *config) newKeyed(eras []era) *component.Keyed {
	keyed := &component.Keyed{
		Timers:     component.ByWatermark,
		Continuity: component.Continuity{Shape: c.shape(), Follows: follows, Resume: c.resume},
		Contents: component.Contents{Codec: c.codec(), KeyNames: c.key.Labels(), Nouns: map[uint8]string{
			windowCell: "windows", paneCell: "panes", sessionCell: "sessions", cutCell: "sessions", sliceCell: "parts of sessions", revisionCell: "revisions",
		}},
	}
	// One key's record makes the windows of the keys that are expected, and ends a level in another zone's.
	if c.expect != nil || len(c.plan.Levels()) > 0 && len(c.key) > c.ownKeyParts {
		keyed.Scope = component.AnyKey
	}
	var route component.Route
	newOperator := newTumblingOperator
	switch {
	case c.session != nil:
		route = c.routeEvery(steady{c.session.gap, c.session.gap, 0}, sliceCell)
		newOperator = newSessionOperator
	case c.sliding != nil:
		g := steady{c.sliding.size, c.sliding.hop, c.offset}
		c.grid, route = g, func(dst []byte, r *record.Record) ([]byte, component.Sub, error) {
			key, _ := c.key.Append(dst, r)
			return key, component.Sub{Kind: paneCell, ID: int64(g.paneAt(r.Time))}, nil
		}
		newOperator = newSlidingOperator
	case c.byCalendar != nil:
		calendar := newCalendar(c, eras)
		c.grid, c.expectedClocks, route = calendar, calendar.clocksOf(c.expected), calendar.route
	default:
		g := steady{c.tumbling, c.tumbling, c.offset}
		c.grid, route = g, c.routeEvery(g, windowCell)
	}
	keyed.Routes = []component.Route{route}
	if c.combines() {
		keyed.NewCombiner = func() component.Combiner { return c.newCombiner(route) }
	}
	keyed.NewOperator = func() (component.Operator, error) { return newOperator(newReporter(c)), nil }
	return keyed
}

// routeEvery routes to cells that lie end to end, named by their ends.
func (c *config) routeEvery(g steady, kind uint8) component.Route {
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
	taken, readable := c.reservedNames(), append(c.key.Labels(), "window_start", "window_end")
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
		readable = append(readable, m.Name)
		if m.Value.Show() != measure.Never {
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
		if check.Value.HasClear() && c.alarms == nil {
			return check.At.Errorf("`clear` says when an alarm clears, so it needs `alarms: {}`")
		}
		var checked []int
		for i, m := range c.measures {
			if check.Value.MayRead(record.NewSchema().Literal(m.Name)) {
				checked = append(checked, i)
			}
		}
		c.checked = append(c.checked, checked)
		for _, field := range check.Value.AllFields() {
			if !slices.ContainsFunc(readable, func(name string) bool { return field.Overlaps(record.NewSchema().Literal(name)) }) {
				return check.At.Errorf("a check reads the row's key and measures, and %q is not among them%s",
					field.Name(), component.Suggest(field.Name(), readable))
			}
		}
	}
	return nil
}
