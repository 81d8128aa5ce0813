// Package jq is the `jq` step.
package jq

import (
	"errors"

	"github.com/itchyny/gojq"

	"github.com/weir-stream/weir/internal/component"
)

// Spec declares the step.
var Spec = component.Spec[component.Step]{
	Kind:    "jq",
	Summary: "Runs a jq program on each record, and makes a record of each result.",
	Doc: "The dialect is [gojq](https://github.com/itchyny/gojq)'s. Each result must be an object, or the record is rejected as `bad_value`; " +
		"an error rejects it as `script_error`; no result drops it. `$key` and `$meta` are the record's, and `now` is its time. " +
		"There is no `input`, no module and no environment, and the local time zone is UTC.\n\n" +
		"`+`, `-`, `*`, `%`, `add`, `tonumber`, `abs`, `floor`, `ceil`, `trunc`, `round` and comparisons of two numbers are exact, and `/` keeps 34 digits. " +
		"Other mathematics, such as `pow` and `sqrt`, and `now` use floating point. So do `sort`, `unique`, `min`, `max`, `group_by` and comparisons of " +
		"arrays or objects, which take decimals that agree in their first 16 digits or so for equal; whole numbers are never confused. " +
		"Numbers that pass through keep their spelling. An object that the program spells out has its fields in that order, " +
		"and any other has them in the record's order, then the program's.\n\n" +
		"A record may take 20 million jq instructions, nest 100,000 calls, collect 2 million items or 400,000 objects in an array, and expand to 256 MiB; past any of these it is `too_large`. " +
		"`filter`, `set` and `explode` are several times faster where they are enough.",
	Example: `
steps:
  - jq: '.meter as $meter | .readings[] | {$meter, at, kwh: (.wh / 1000)}'`,
	New: func() component.Builder[component.Step] { return new(config) },
}

type config struct {
	text component.Text

	program *gojq.Query
	order   *programOrder
	fields  []field
	// reach is what the program can see of the record besides those.
	reach *reach
}

func (c *config) Settings() []component.Setting {
	return []component.Setting{{Name: "program", Into: &c.text, Main: true, Required: true, Doc: "The jq program."}}
}

// prelude keeps the machine's clock and zone out of results, and makes `add` exact.
const prelude = `
def now: __now;
def localtime: gmtime;
def strflocaltime(f): strftime(f);
def __add: add;
def add: __sum // __add;
def add(f): [f] | add;
`

func (c *config) Build(b *component.Build) (component.Step, error) {
	query, err := gojq.Parse(c.text.Value)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		return component.Step{}, c.text.At.Errorf("jq: %v, at character %d", err, syntax.Offset)
	} else if err != nil {
		return component.Step{}, c.text.At.Errorf("jq: %v", err)
	}
	if query.Term == nil && query.Left == nil {
		return component.Step{}, c.text.At.Errorf("jq: the program is empty; `.` passes each record on")
	}
	if len(query.Imports) > 0 {
		return component.Step{}, c.text.At.Errorf("jq: a program cannot import modules; define what it needs in the program itself")
	}
	c.program, c.order = query, orderOf(query)
	c.fields = callFields(query, b.Schema)
	c.reach = reachOfProgram(query)
	walk(query, useExactArithmetic)
	if _, err := c.newRunner(); err != nil {
		return component.Step{}, c.text.At.Errorf("jq: %v", err)
	}
	return component.Step{NewTransform: func() component.Transform {
		j, _ := c.newRunner() // it has compiled once
		return j
	}}, nil
}
