package expr

import (
	"cmp"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Level is how serious it is for a check not to hold.
type Level uint8

// The levels, in rising order. Pass is that of a check that holds.
const (
	Pass Level = iota
	Warn
	Fail
)

func (l Level) String() string { return [...]string{"pass", "warn", "fail"}[l] }

// FailedPrefix starts the name under which the summary counts a failing check.
const FailedPrefix = "failed "

// A Check is a condition that data should meet: an expression, {pass: expression} or {warn: expression}.
type Check struct {
	*Expr
	Level Level
	// Tally is the name under which the summary counts the times that it does not hold.
	Tally string

	pass, fail, warn, clearText *component.Text
	clear                       *Expr
}

// Settings implements component.Config.
func (c *Check) Settings() []component.Setting {
	return []component.Setting{
		{Name: "pass", Into: &c.pass, Main: true, Doc: "An expression that must be true."},
		{Name: "fail", Into: &c.fail, Doc: "The same as `pass`."},
		{Name: "warn", Into: &c.warn, Doc: "An expression that should be true: if not, it is only a warning."},
		{Name: "clear", Into: &c.clearText, Doc: "In a window with `alarms`: the check's alarm clears only when this is true too."},
	}
}

// CompileChecks compiles each check's expression.
func CompileChecks(checks component.Map[Check], b *component.Build) (err error) {
	for i := range checks {
		entry := &checks[i]
		c := &entry.Value
		source := cmp.Or(c.pass, c.fail)
		if (source == nil) == (c.warn == nil) || c.pass != nil && c.fail != nil {
			return entry.At.Errorf("the check %s takes one expression: write `%[1]s: EXPRESSION` or `%[1]s: {warn: EXPRESSION}`", entry.Name)
		}
		c.Level, c.Tally = Fail, FailedPrefix+entry.Name
		if c.warn != nil {
			c.Level, c.Tally, source = Warn, "warned "+entry.Name, c.warn
		}
		if c.Expr, err = Compile(*source, b); err != nil {
			return err
		}
		if c.clearText != nil {
			if c.clear, err = Compile(*c.clearText, b); err != nil {
				return err
			}
		}
	}
	return nil
}

// HasClear reports whether the check has a `clear` condition.
func (c *Check) HasClear() bool { return c.clearText != nil }

// Clears reports whether r meets the `clear` condition, if there is one. One that cannot be worked out is not met.
func (c *Check) Clears(r *record.Record) bool {
	if c.clear == nil {
		return true
	}
	holds, err := c.clear.Test(r)
	return holds && err == nil
}

// AllFields returns the fields that the check and its `clear` condition name.
func (c *Check) AllFields() []*record.Field {
	if c.clear == nil {
		return c.Fields()
	}
	return slices.Concat(c.Fields(), c.clear.Fields())
}

// Judge returns Pass if the check is true of r, and otherwise its level. Errors are faults.
func (c *Check) Judge(r *record.Record) (Level, error) {
	holds, err := c.Test(r)
	if holds && err == nil {
		return Pass, nil
	}
	return c.Level, err
}
