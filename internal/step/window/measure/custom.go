package measure

import (
	"errors"
	"fmt"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/record"
)

// compile prepares a `javascript` measure, and loads it once so that `weir check` finds its mistakes.
func (m *Measure) compile(b *component.Build) (err error) {
	if m.function == nil || b.Inspecting {
		return nil
	}
	if m.program, err = js.CompileFunction(*m.function, b); err == nil {
		_, err = js.NewFunction(m.program)
	}
	return err
}

// custom calls the user's function. If it throws, the measure is null and the rest of the row still goes out.
func custom(dst []byte, v *view, m *Measure) []byte {
	result, err := v.meter.call(m, v)
	if err == nil {
		return m.appendJSON(dst, result)
	}
	if fault, threw := errors.AsType[*record.Fault](err); threw {
		v.meter.window.Context.Count("errors in "+m.name, 1)
		m.firstError.CompareAndSwap(nil, fault)
	} else {
		v.meter.err = fmt.Errorf("the measure %s: %w", m.name, err)
	}
	return append(dst, "null"...)
}

func (m *Meter) call(measure *Measure, v *view) (_ []byte, err error) {
	function := m.functions[measure]
	if function == nil {
		if function, err = js.NewFunction(measure.program); err != nil {
			return nil, err
		}
		m.functions[measure] = function
	}
	about := append(v.end().Append(append(v.start().Append([]byte(`{"start":`)), `,"end":`...)), `,"times":[`...)
	for _, p := range v.series() {
		about = p.at.Append(record.AppendComma(about))
	}
	function.Now = m.window.End
	result, err := function.Call(nil, record.JSON(valuesInOrder(nil, v, measure)), record.JSON(append(about, "]}"...)))
	if function.FellBack {
		m.window.Context.Count(js.Fallbacks, 1)
	}
	return result, err
}

// Remarks says of each `javascript` measure whether it is compiled.
func (p *Plan) Remarks() (remarks []string) {
	for _, m := range p.measures {
		if m.program != nil {
			remarks = append(remarks, "the measure "+m.name+" "+m.program.Verdict())
		}
	}
	return remarks
}

// Warnings describes an error of each `javascript` measure that has thrown. Any goroutine may call it.
func (p *Plan) Warnings() (warnings []string) {
	for _, m := range p.measures {
		if fault := m.firstError.Load(); fault != nil {
			warnings = append(warnings, "the measure "+m.name+" is null where its function threw: "+fault.Detail)
		}
	}
	return warnings
}
