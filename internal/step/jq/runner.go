package jq

import (
	"context"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A runner feeds record after record to one run of a loop around the program,
// since starting a run costs more than most programs do.
type runner struct {
	*config
	code   *gojq.Code
	values *converter
	budget budget
	// results is nil between runs.
	results gojq.Iter

	payload any
}

// endOfRecord is what the loop gives after a record's results.
type endOfRecord struct{}

func (c *config) newRunner() (*runner, error) {
	j := &runner{config: c, values: newConverter(c.order)}
	function := func(name string, value func() any) gojq.CompilerOption {
		return gojq.WithFunction(name, 0, 0, func(any, []any) any { return value() })
	}
	functions, replacements := exactFunctions()
	functions = append(functions,
		gojq.WithIterFunction("__records", 0, 0, func(any, []any) gojq.Iter { return j }),
		function("__now", func() any { return float64(j.values.record.Time) / 1e9 }),
		function("__key", func() any { return j.values.decode(j.values.record.Key()) }),
		function("__meta", func() any { return j.values.decode(record.JSON(j.values.record.AppendMeta(nil))) }),
		function("__end", func() any { return endOfRecord{} }))
	source := replacements + prelude + "__records | "
	for _, name := range []string{"meta", "key"} {
		if strings.Contains(c.text.Value, "$"+name) {
			source += "__" + name + " as $" + name + " | "
		}
	}
	loop, err := gojq.Parse(source + "., __end")
	if err != nil {
		return nil, err
	}
	body := loop
	for body.Op == gojq.OpPipe {
		body = body.Right
	}
	body.Left = &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeQuery, Query: c.program}}
	j.code, err = gojq.Compile(loop, functions...)
	return j, err
}

// Next gives the loop its next record.
func (j *runner) Next() (any, bool) {
	j.budget.left = maxInstructions
	return j.payload, true
}

func (j *runner) Process(out *component.Emitter, r *record.Record) error {
	j.values.reset(r)
	j.payload = j.decode(r)
	if j.results == nil {
		j.budget = budget{Context: context.Background(), left: maxInstructions}
		j.results = j.code.RunWithContext(&j.budget, nil)
		j.budget.run = j.results
	}
	before := out.Held()
	isOver, err := j.emitAll(out)
	// What a heavy record leaves on gojq's stacks must not count against the next.
	const light = 16 << 10
	if !isOver || maxInstructions-j.budget.left > light || j.values.size > light {
		j.results = nil
	}
	if err == nil && out.Held() == before {
		out.Drop("empty")
	}
	return err
}

func (j *runner) decode(r *record.Record) any {
	if j.reach.isAllNamed() {
		return j.values.decodeFields(r, j.named)
	}
	return j.values.decodePart(j.values.payload(), j.reach)
}

// emitAll reports whether the program ran to its end.
func (j *runner) emitAll(out *component.Emitter) (isOver bool, _ error) {
	for before := out.Held(); ; {
		result, more := j.results.Next()
		if _, ok := result.(endOfRecord); ok {
			return true, nil
		}
		if halt, ok := result.(*gojq.HaltError); !more || ok && halt.Value() == nil {
			return false, nil
		}
		if err := j.emit(out, result); err != nil {
			return false, err
		}
		if err := out.CheckExpansion(before); err != nil {
			return false, err
		}
	}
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
