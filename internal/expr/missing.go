package expr

import (
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Cause is why a value is nil. The zero Cause is a nil that the pipeline asked for.
type Cause struct {
	// Missing is the operand that had no value, as it must be written before `??`.
	Missing string
	// Held marks a counter that diff left out.
	Held bool
}

// Note returns the cause as the value of a component.NilNote.
func (c Cause) Note() record.Value {
	if c.Missing != "" {
		return record.Text(c.Missing)
	}
	return record.Bool(c.Held)
}

// WhyFieldIsNil explains a field that has no number in r. Fact.WantNotes must have been called.
func WhyFieldIsNil(f *record.Field, fact component.Fact, r *record.Record) Cause {
	v := f.Peek(r)
	for _, note := range fact.Notes {
		if cause := note.Field.Peek(r); cause.Kind() == record.KindText && v.IsNil() {
			return Cause{Missing: cause.String()}
		} else if cause.Exists() && v.IsNil() {
			return Cause{Held: cause.IsTrue()}
		}
	}
	name := f.Name()
	if !f.IsPath() {
		name = record.QuoteField(name)
	}
	switch {
	case fact.Counter:
		return Cause{Held: true}
	case v.IsNil():
		return Cause{Missing: name}
	}
	return Cause{Missing: "number(" + name + ")"} // ?? takes "N/A" for a value
}

// WhyNil explains why the expression is nil for r.
func (e *Expr) WhyNil(r *record.Record) Cause {
	cause, explained := e.whyNil(e.root, r)
	if !explained {
		return Cause{Missing: "(" + e.source + ")"}
	}
	return cause
}

// whyNil reports false if a function or an index gave nil for operands that were all there.
func (c *compiler) whyNil(node ast.Node, r *record.Record) (cause Cause, explained bool) {
	if f := c.terms[node].field; f != nil {
		return WhyFieldIsNil(f, c.known.Of(f), r), true
	}
	var operands []ast.Node
	scales := false
	switch n := node.(type) {
	case *ast.NilNode, *ast.IdentifierNode, *ast.StringNode:
		return Cause{}, true
	case *ast.ConditionalNode:
		if holds, _ := c.asCondition(n.Cond)(r); holds {
			return c.whyNil(n.Exp1, r)
		}
		return c.whyNil(n.Exp2, r)
	case *ast.BinaryNode:
		if n.Operator == "??" {
			if v, _ := c.terms[n.Left].eval(r); v.IsNil() {
				return c.whyNil(n.Right, r)
			}
			return c.whyNil(n.Left, r)
		}
		operands, scales = []ast.Node{n.Left, n.Right}, n.Operator == "*" || n.Operator == "/"
	case *ast.UnaryNode:
		operands = []ast.Node{n.Node}
	case *ast.ChainNode:
		operands = []ast.Node{n.Node}
	case *ast.BuiltinNode:
		operands = n.Arguments
	case *ast.CallNode:
		operands = n.Arguments
	}
	for _, operand := range operands {
		v, _ := c.terms[operand].eval(r) // it gave no error a moment ago
		if !lacksValue(v) {
			continue
		}
		own, ok := c.whyNil(operand, r)
		if !ok {
			return Cause{}, false
		}
		// A missing price costs nothing where there is no quantity, but a missing term is missed in any sum.
		if !explained || (own.Missing == "") == scales {
			cause, explained = own, true
		}
		if (own.Missing == "") == scales {
			break
		}
	}
	return cause, explained
}

func (c *compiler) readsCounter(fields []*record.Field) bool {
	return slices.ContainsFunc(fields, func(f *record.Field) bool {
		fact := c.known.Of(f)
		return fact.Counter || fact.FromCounter
	})
}

// withHeldAsZero keeps a counter that diff left out from taking the other term of a + or - with it.
// Its rise comes with a later record, and the other term's does not.
func (c *compiler) withHeldAsZero(n *ast.BinaryNode, eval evaluator) evaluator {
	sides := [...]ast.Node{n.Left, n.Right}
	fields := slices.Concat(c.terms[n.Left].fields, c.terms[n.Right].fields)
	if !c.readsCounter(fields) {
		return eval
	}
	for _, f := range fields {
		c.known.Of(f).WantNotes()
	}
	op := operators[n.Operator]
	return func(r *record.Record) (record.Value, error) {
		result, err := eval(r)
		if err != nil || !result.IsNil() {
			return result, err
		}
		var values [len(sides)]record.Value
		held := 0
		for i, side := range sides {
			values[i], _ = c.terms[side].eval(r) // eval has met any error
			if _, present, _ := values[i].Number(); present {
				continue
			}
			if cause, _ := c.whyNil(side, r); cause.Held {
				values[i] = record.Int(0).Value()
				held++
			}
		}
		if held != 1 {
			return result, nil
		}
		return op(values[0], values[1])
	}
}
