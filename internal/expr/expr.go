// Package expr compiles expressions, in expr-lang's syntax, to closures over
// Weir's exact values. expr-lang's own evaluator computes in float64.
package expr

import (
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// An Expr is a compiled expression. It is safe for any number of goroutines.
type Expr struct {
	source   string
	eval     evaluator
	fields   []*record.Field
	readsAll bool
}

type evaluator func(r *record.Record) (record.Value, error)

// Compile compiles an expression over the records that reach a component.
func Compile(source component.Text, b *component.Build) (*Expr, error) {
	c := &compiler{schema: b.Schema, format: b.Timing.Format()}
	eval, err := c.compileSource(source.Value)
	if err != nil {
		return nil, source.At.Errorf("in `%s`: %v", strings.TrimSpace(source.Value), err)
	}
	return &Expr{source: strings.TrimSpace(source.Value), eval: eval, fields: c.fields, readsAll: c.readsAll}, nil
}

// Fields returns the fields that the expression names.
func (e *Expr) Fields() []*record.Field { return e.fields }

// SoleField returns the field whose name is the whole expression, or nil.
func (e *Expr) SoleField() *record.Field {
	if len(e.fields) == 1 && e.fields[0].Name() == e.source {
		return e.fields[0]
	}
	return nil
}

// MayRead reports whether the expression's value could depend on a field.
func (e *Expr) MayRead(f *record.Field) bool {
	return e.readsAll || slices.ContainsFunc(e.fields, f.Overlaps)
}

// Eval returns the expression's value, which may borrow from r. Errors are faults.
func (e *Expr) Eval(r *record.Record) (record.Value, error) {
	v, err := e.eval(r)
	if err != nil {
		err = record.Within(e.source, err)
	}
	return v, err
}

// Test evaluates a condition. Nil is false.
func (e *Expr) Test(r *record.Record) (bool, error) {
	holds, err := test(e.eval, r)
	if err != nil {
		err = record.Within(e.source, err)
	}
	return holds, err
}

type compiler struct {
	schema *record.Schema
	format record.TimeFormat
	fields []*record.Field
	// readsAll is set by a use of the whole payload.
	readsAll bool
	// numbers holds decimal literals by position.
	numbers map[int]string
}

func constant(v record.Value) evaluator {
	return func(*record.Record) (record.Value, error) { return v, nil }
}

func badValue(format string, args ...any) error {
	return record.Faultf(record.BadValue, format, args...)
}
