package expr

import (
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

// A Check is a condition that data should meet: an expression, {fail: expression} or {warn: expression}.
type Check struct {
	*Expr
	Level Level
	// Tally is the name under which the summary counts the times that it does not hold.
	Tally string

	fail, warn *component.Text
}

// Settings implements component.Config.
func (c *Check) Settings() []component.Setting {
	return []component.Setting{
		{Name: "fail", Into: &c.fail, Main: true, Doc: "An expression that must be true."},
		{Name: "warn", Into: &c.warn, Doc: "An expression that should be true: if not, it is only a warning."},
	}
}

// CompileChecks compiles each check's expression.
func CompileChecks(checks component.Map[Check], b *component.Build) (err error) {
	for i := range checks {
		entry := &checks[i]
		c, source := &entry.Value, entry.Value.fail
		if (c.fail == nil) == (c.warn == nil) {
			return entry.At.Errorf("the check %s takes one expression: write `%[1]s: EXPRESSION` or `%[1]s: {warn: EXPRESSION}`", entry.Name)
		}
		if c.Level, c.Tally = Fail, FailedPrefix+entry.Name; c.warn != nil {
			c.Level, c.Tally, source = Warn, "warned "+entry.Name, c.warn
		}
		if c.Expr, err = Compile(*source, b); err != nil {
			return err
		}
	}
	return nil
}

// Judge returns Pass if the check is true of r, and otherwise its level. Errors are faults.
func (c *Check) Judge(r *record.Record) (Level, error) {
	holds, err := c.Test(r)
	if holds && err == nil {
		return Pass, nil
	}
	return c.Level, err
}
