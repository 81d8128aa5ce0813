// Package check is the `check` step.
package check

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the step.
var Spec = component.Spec[component.Step]{
	Kind:    "check",
	Summary: "Adds a true or false field to each record for each check.",
	Doc: "A check passes only if its expression is true, so `value >= 0` fails where `value` is missing. Every check reads the record as it came, " +
		"and its result replaces any field of the same name. All records go on to the main stream. Each also goes to `failed` if a check " +
		"at the `fail` level did not pass, and otherwise to `passed`; one that passed with a warning goes to `warned` too.",
	Example: `
steps:
  - check:
      in_range: value >= 0 && value < 25
      known: status in ["OK", "WARN"]
      tidy: {warn: 'note matches "^[a-z ]*$"'}
outputs:
  - {from: check.passed, file: clean.jsonl}
  - {from: check.failed, file: quarantine.jsonl}`,
	Sides: []string{"passed", "failed", "warned"},
	New:   func() component.Builder[component.Step] { return new(config) },
}

const (
	passedSide component.Side = 1 + iota
	failedSide
	warnedSide
)

type config struct {
	checks  component.Map[expr.Check]
	results []*record.Field
}

func (c *config) Settings() []component.Setting {
	return []component.Setting{{Name: "checks", Into: &c.checks, Whole: true, Required: true,
		Doc: "Each check's name with an expression, or with `{warn: expression}`."}}
}

func (c *config) Build(b *component.Build) (component.Step, error) {
	flow := component.Flow{Kind: component.Edits, Sets: map[string]component.Fact{}}
	for _, check := range c.checks {
		if check.Value.HasClear() {
			return component.Step{}, check.At.Errorf("`clear` says when an alarm clears, and only a `window` has alarms")
		}
		flow.Sets[check.Name] = component.Fact{}
		c.results = append(c.results, b.Schema.Literal(check.Name))
	}
	return component.Step{Flow: flow, NewTransform: func() component.Transform {
		return &checker{config: c, levels: make([]expr.Level, len(c.checks))}
	}}, expr.CompileChecks(c.checks, b)
}

type checker struct {
	*config
	editor record.Editor
	levels []expr.Level
}

func (c *checker) Process(out *component.Emitter, r *record.Record) (err error) {
	c.editor.Start(r)
	for i := range c.checks {
		if c.levels[i], err = c.checks[i].Value.Judge(r); err != nil {
			return err
		}
		c.editor.Set(c.results[i], record.Bool(c.levels[i] == expr.Pass))
	}
	checked, err := out.EmitEdited(component.Main, &c.editor)
	if err != nil {
		return err
	}
	worst := expr.Pass
	for i, level := range c.levels {
		worst = max(worst, level)
		if level != expr.Pass {
			out.Count(c.checks[i].Value.Tally, 1)
		}
	}
	if worst == expr.Fail {
		out.Pass(failedSide, checked)
		return nil
	}
	out.Pass(passedSide, checked)
	if worst == expr.Warn {
		out.Pass(warnedSide, checked)
	}
	return nil
}
