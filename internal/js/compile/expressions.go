package compile

import (
	"math/big"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"

	"github.com/weir-stream/weir/internal/js/value"
)

// An expr evaluates an expression. It gives nothing only inside an optional chain that has been cut short.
type expr = func() value.Value

// An operand is an expr or, which saves a call, the slot of a variable or a constant.
type operand struct {
	slot *value.Value
	eval expr
}

func (o operand) get() value.Value {
	if o.slot != nil {
		return *o.slot
	}
	return o.eval()
}

func constant(v value.Value) operand { return operand{slot: &v} }

func (c *compiler) operand(e ast.Expression) operand {
	if v := c.known(e); !v.IsNothing() {
		return constant(v)
	}
	switch e := e.(type) {
	case *ast.Identifier:
		if v := c.lookUp(e.Name.String()); v != nil {
			return c.read(v)
		}
		c.refuse(e, "the name %s", e.Name)
	case *ast.ThisExpression:
		if this := c.lookUp(thisName); this != nil {
			c.usesThis[this.at] = true
			return c.read(this)
		}
	}
	return operand{eval: c.compound(e)}
}

func (c *compiler) operands(list []ast.Expression) (operands []operand) {
	for _, e := range list {
		operands = append(operands, c.operand(e))
	}
	return operands
}

func (c *compiler) expression(e ast.Expression) expr {
	o := c.operand(e)
	if o.slot != nil {
		return o.get
	}
	return o.eval
}

// known returns the value of an expression that is the same every time, and otherwise nothing.
func (c *compiler) known(e ast.Expression) value.Value {
	switch e := e.(type) {
	case *ast.NumberLiteral:
		return numberOf(e)
	case *ast.StringLiteral:
		return c.text(e, e.Value)
	case *ast.BooleanLiteral:
		return value.Bool(e.Value)
	case *ast.NullLiteral:
		return value.Null()
	case *ast.Identifier:
		return c.knownValue(e)
	case *ast.DotExpression:
		if of := c.known(e.Left); of.Kind() == value.KindBuiltin {
			return c.knownMember(of.Builtin(), &e.Identifier)
		}
	case *ast.CallExpression:
		return c.requiredPackage(e)
	case *ast.UnaryExpression:
		return c.knownUnary(e)
	case *ast.BinaryExpression:
		// Lengths of time are written as products.
		if e.Operator == token.MULTIPLY {
			if a, b := c.known(e.Left), c.known(e.Right); a.IsNumber() && b.IsNumber() {
				return value.Number(a.Float() * b.Float())
			}
		}
	}
	return value.Value{}
}

func (c *compiler) knownUnary(e *ast.UnaryExpression) value.Value {
	if e.Operator != token.MINUS && e.Operator != token.VOID {
		return value.Value{}
	}
	switch v := c.known(e.Operand); {
	case !v.IsNumber():
		return value.Value{}
	case e.Operator == token.MINUS:
		return value.Number(-v.Float())
	}
	return value.Undefined()
}

func (c *compiler) knownMember(of *value.Builtin, name *ast.Identifier) value.Value {
	member, ok := of.Members[name.Name.String()]
	if !ok && of.Properties == nil && c.Classes[value.KindBuiltin].Methods[name.Name.String()] == nil {
		c.refuse(name, "the built-in member %s", name.Name)
	}
	return member
}

func numberOf(e *ast.NumberLiteral) value.Value {
	switch n := e.Value.(type) {
	case int64:
		return value.Int(n)
	case *big.Int:
		return value.BigInt(n)
	}
	return value.Number(e.Value.(float64))
}

func (c *compiler) text(node ast.Node, literal unistring.String) value.Value {
	text := literal.String()
	if strings.ContainsRune(text, utf8.RuneError) {
		c.refuse(node, "text that may have half of a surrogate pair")
	}
	return value.Constant(text)
}

// compound compiles an expression that is not a constant or a variable.
func (c *compiler) compound(e ast.Expression) expr {
	if table := c.table(e); table != nil {
		return table
	}
	switch e := e.(type) {
	case *ast.DotExpression, *ast.BracketExpression:
		return c.member(e)
	case *ast.CallExpression:
		return c.call(e, false)
	case *ast.AwaitExpression:
		return c.await(e)
	case *ast.NewExpression:
		return c.construction(e)
	case *ast.AssignExpression:
		return c.assignment(e)
	case *ast.BinaryExpression:
		return c.binary(e)
	case *ast.UnaryExpression:
		return c.unary(e)
	case *ast.ConditionalExpression:
		return c.conditional(e)
	case *ast.SequenceExpression:
		return c.commas(e)
	case *ast.Optional:
		return c.optional(e)
	case *ast.OptionalChain:
		chain := c.expression(e.Expression)
		return func() value.Value { return chain().OrUndefined() }
	case *ast.ObjectLiteral:
		return c.object(e)
	case *ast.ArrayLiteral:
		return c.array(e.Value, e)
	case *ast.TemplateLiteral:
		return c.template(e)
	case *ast.RegExpLiteral:
		return c.pattern(e, e.Flags)
	case *ast.ArrowFunctionLiteral:
		return c.arrow(e, runsOften)
	case *ast.ClassLiteral:
		return c.class(e)
	case *ast.FunctionLiteral:
		return c.function(e, e.Name, runsOften)
	}
	c.refuseSyntax(e)
	return nil
}

func (c *compiler) conditional(e *ast.ConditionalExpression) expr {
	test, then, otherwise := c.condition(e.Test), c.operand(e.Consequent), c.operand(e.Alternate)
	return func() value.Value {
		if test() {
			return then.get()
		}
		return otherwise.get()
	}
}

func (c *compiler) commas(e *ast.SequenceExpression) expr {
	operands := c.operands(e.Sequence)
	return func() (last value.Value) {
		for _, o := range operands {
			last = o.get()
		}
		return last
	}
}

func (c *compiler) optional(e *ast.Optional) expr {
	of := c.operand(e.Expression)
	return func() value.Value {
		if v := of.get(); !v.IsNullish() {
			return v
		}
		return value.Value{}
	}
}
