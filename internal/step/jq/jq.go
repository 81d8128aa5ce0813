// Package jq is the `jq` step.
package jq

import (
	"context"
	"errors"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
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

	code     *gojq.Code
	order    *programOrder
	usesMeta bool
}

func (c *config) Settings() []component.Setting {
	return []component.Setting{{Name: "program", Into: &c.text, Main: true, Required: true, Doc: "The jq program."}}
}

// prelude keeps the machine's clock and zone out of results, and makes `add` exact.
const prelude = `
def now: $__now;
def localtime: gmtime;
def strflocaltime(f): strftime(f);
def __add: add;
def add: __sum // __add;
def add(f): [f] | add;
.`

func (c *config) Build(*component.Build) (component.Step, error) {
	query, err := gojq.Parse(c.text.Value)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		return component.Step{}, c.text.At.Errorf("jq: %v, at character %d", err, syntax.Offset)
	} else if err != nil {
		return component.Step{}, c.text.At.Errorf("jq: %v", err)
	}
	c.order, c.usesMeta = orderOf(query), strings.Contains(c.text.Value, "$meta")
	walk(query, useExactArithmetic)
	functions, replacements := exactFunctions()
	definitions, err := gojq.Parse(replacements + prelude)
	if err != nil {
		return component.Step{}, err
	}
	query.FuncDefs = append(definitions.FuncDefs, query.FuncDefs...)
	if c.code, err = gojq.Compile(query, append(functions, gojq.WithVariables([]string{"$key", "$meta", "$__now"}))...); err != nil {
		return component.Step{}, c.text.At.Errorf("jq: %v", err)
	}
	return component.Step{NewTransform: func() component.Transform {
		return &runner{config: c, values: newConverter(c.order)}
	}}, nil
}

type runner struct {
	*config
	values  *converter
	budget  budget
	scratch []byte
}

func (j *runner) Process(out *component.Emitter, r *record.Record) error {
	j.values.reset()
	payload := j.values.decode(record.JSON(r.Payload(&j.scratch)).Clone())
	var meta any
	if j.usesMeta {
		meta = j.values.decode(record.JSON(r.AppendMeta(nil)))
	}
	j.budget = budget{Context: context.Background(), left: maxInstructions}
	results := j.code.RunWithContext(&j.budget, payload, j.values.decode(r.Key().Clone()), meta, float64(r.Time)/1e9)
	j.budget.run = results
	before := out.Held()
	for result, more := results.Next(); more; result, more = results.Next() {
		if halt, ok := result.(*gojq.HaltError); ok && halt.Value() == nil {
			break
		}
		if err := j.emit(out, result); err != nil {
			return err
		}
		if err := out.CheckExpansion(before); err != nil {
			return err
		}
	}
	if out.Held() == before {
		out.Drop("empty")
	}
	return nil
}

func (j *runner) emit(out *component.Emitter, result any) error {
	switch result := result.(type) {
	case *record.Fault:
		return result
	case error:
		return record.Faultf(record.ScriptError, "%v", result)
	case map[string]any:
		payload, err := j.values.encode(out.Buffer(), result, 1)
		if err == nil {
			_, err = out.Emit(component.Main, payload)
		}
		return err
	}
	return record.Faultf(record.BadValue, "the program gave %s, and a record must be an object; wrap it, as in {value: ...}", gojq.Preview(result))
}
