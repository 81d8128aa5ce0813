// Package expr compiles expressions, in expr-lang's syntax, to closures over
// Weir's exact values. expr-lang's own evaluator computes in float64.
package expr

import (
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// An Expr is a compiled expression. It is safe for any number of goroutines.
type Expr struct {
	source string
	eval   evaluator
	holds  condition
	root   ast.Node
	*compiler
}

type evaluator func(r *record.Record) (record.Value, error)

// Compile compiles an expression over the records that reach a component.
func Compile(source component.Text, b *component.Build) (*Expr, error) {
	c := &compiler{schema: b.Schema, format: b.Timing.Format(), known: b.Known, terms: map[ast.Node]term{}}
	e := &Expr{source: strings.TrimSpace(source.Value), compiler: c}
	var err error
	if e.root, err = c.parse(source.Value); err == nil {
		e.eval, err = c.compile(e.root)
	}
	if err != nil {
		return nil, source.At.Errorf("in `%s`: %v", e.source, err)
	}
	e.holds = c.asCondition(e.root)
	return e, nil
}

// Fields returns the fields that the expression names.
func (e *Expr) Fields() []*record.Field { return e.fields }

// SoleField returns the field that is the whole expression, or nil.
func (e *Expr) SoleField() *record.Field { return e.terms[e.root].field }

// Fact returns what is known of the expression's value. Its notes are those of the fields that it reads.
func (e *Expr) Fact() component.Fact {
	fact := component.Fact{
		Text: e.textualityOf(e.root) == meantAsText, FromCounter: e.readsCounter(e.fields),
		Approximate: e.quotients > 0, Figure: e.figureOf(e.root), Factors: e.factorsIn(e.root, false),
	}
	for _, f := range e.fields {
		operand := e.known.Of(f)
		fact.Counters = append(fact.Counters, operand.Counters...)
		fact.Notes, fact.Previous = append(fact.Notes, operand.Notes...), fact.Previous || operand.Previous
	}
	return fact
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
	holds, err := e.holds(r)
	if err != nil {
		err = record.Within(e.source, err)
	}
	return holds, err
}

// Evaluator returns Eval for a caller that only asks whether it fails, and not why.
func (e *Expr) Evaluator() func(*record.Record) (record.Value, error) { return e.eval }

type compiler struct {
	schema *record.Schema
	format record.TimeFormat
	known  component.Facts
	fields []*record.Field
	terms  map[ast.Node]term
	// quotients counts the divisions so far, and the fields read that came from one.
	quotients int
	// readsAll is set by a use of the whole payload.
	readsAll bool
	// numbers holds decimal literals by position.
	numbers map[int]string
}

// A term is a part of an expression, once it is compiled.
type term struct {
	eval evaluator
	// holds is set if it can only be true or false.
	holds condition
	// fields are all that it reads, and field is set if it is just that one.
	fields []*record.Field
	field  *record.Field
	// approximate says that it may have a quotient in it.
	approximate bool
}

func constant(v record.Value) evaluator {
	return func(*record.Record) (record.Value, error) { return v, nil }
}

func badValue(format string, args ...any) error {
	return record.Faultf(record.BadValue, format, args...)
}
