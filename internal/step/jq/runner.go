package jq

import (
	"context"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/cpu"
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
	// known has each field's value in the present record, once that has been asked for.
	known []knownValue
}

type knownValue struct {
	value any
	isSet bool
}

// endOfRecord is what the loop gives after a record's results.
type endOfRecord struct{}

func (c *config) newRunner() (*runner, error) {
	j := &runner{config: c, values: newConverter(c.order), known: cpu.MakeApart[knownValue](len(c.fields))}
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
	for i := range c.fields {
		functions = append(functions, function(fieldFunction(i), func() any { return j.field(i) }))
	}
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
	clear(j.known)
	j.payload = j.decodePayload()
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

// noMembers stands for a record that the program does not look into. gojq changes no object.
var noMembers = map[string]any{}

func (j *runner) decodePayload() any {
	if j.reach.isOnlyKind() {
		return noMembers
	}
	return j.values.decodePart(j.values.payload(), j.reach)
}

func (j *runner) field(i int) any {
	known := &j.known[i]
	if !known.isSet {
		known.value, known.isSet = j.values.decodeField(&j.fields[i]), true
	}
	return known.value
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
