package expr

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/record"
)

func (c *compiler) compile(node ast.Node) (evaluator, error) {
	before, quotients := len(c.fields), c.quotients
	holds, err := c.compileCondition(node)
	eval := holds.evaluator()
	if holds == nil && err == nil {
		eval, err = c.compileNode(node)
	}
	t := term{eval: eval, holds: holds, fields: c.fields[before:], approximate: c.quotients > quotients}
	if len(t.fields) == 1 && c.isField(node) {
		t.field = t.fields[0]
	}
	c.terms[node] = t
	return eval, err
}

// isField reports whether a node that reads one field does no more than that.
func (c *compiler) isField(node ast.Node) bool {
	if chain, ok := node.(*ast.ChainNode); ok {
		node = chain.Node
	}
	_, isPath := c.path(node)
	_, isQuoted := quotedName(node)
	return isPath || isQuoted
}

// quotedName reads $env["name"].
func quotedName(node ast.Node) (string, bool) {
	member, ok := node.(*ast.MemberNode)
	if !ok {
		return "", false
	}
	root, isRoot := member.Node.(*ast.IdentifierNode)
	name, isName := member.Property.(*ast.StringNode)
	if !isRoot || !isName || root.Value != "$env" {
		return "", false
	}
	return name.Value, true
}

func (c *compiler) compileNode(node ast.Node) (evaluator, error) {
	switch n := node.(type) {
	case *ast.NilNode:
		return constant(record.Null()), nil
	case *ast.BoolNode:
		return constant(record.Bool(n.Value)), nil
	case *ast.StringNode:
		return constant(literalText(n.Value)), nil
	case *ast.IntegerNode:
		number, err := c.number(n)
		return constant(number.Value()), err
	case *ast.IdentifierNode:
		return c.identifier(n.Value)
	case *ast.ChainNode:
		return c.compile(n.Node)
	case *ast.MemberNode:
		return c.member(n)
	case *ast.SliceNode:
		return c.operate(slice, n.Node, n.From, n.To)
	case *ast.UnaryNode:
		return c.signed(n)
	case *ast.BinaryNode:
		return c.binary(n)
	case *ast.ConditionalNode:
		return c.conditional(n)
	case *ast.ArrayNode:
		return c.gather(array, n.Nodes)
	case *ast.MapNode:
		return c.object(n)
	case *ast.BuiltinNode:
		return c.call(n.Name, n.Arguments)
	case *ast.CallNode:
		if name, ok := n.Callee.(*ast.IdentifierNode); ok {
			return c.call(name.Value, n.Arguments)
		}
		return nil, errors.New("values have no methods; call a function, such as upper(name)")
	}
	return nil, errors.New("variables and predicates are not available; use another `set`, or a `jq` step")
}

// literalText finds out once whether text needs escapes.
func literalText(text string) record.Value {
	valid := bytes.ToValidUTF8([]byte(text), []byte("\ufffd"))
	if record.IsPlain(valid) {
		return record.Spelled(valid, record.FormPlain)
	}
	return record.TextBytes(valid)
}

// compileAll compiles operands. One that was left out is nil.
func (c *compiler) compileAll(nodes ...ast.Node) ([]evaluator, error) {
	operands := make([]evaluator, len(nodes))
	for i, node := range nodes {
		if node == nil {
			node = &ast.NilNode{}
		}
		var err error
		if operands[i], err = c.compile(node); err != nil {
			return nil, err
		}
	}
	return operands, nil
}

func (c *compiler) identifier(name string) (evaluator, error) {
	switch name {
	case "null":
		return constant(record.Null()), nil
	case "$env":
		c.readsAll = true
		c.schema.ReadWhole()
		return func(r *record.Record) (record.Value, error) { return record.JSON(r.Payload(new([]byte))), nil }, nil
	case "$time":
		format := c.format
		return func(r *record.Record) (record.Value, error) { return format.Value(r.Time), nil }, nil
	}
	f, err := c.schema.Field(name)
	return c.read(f), err
}

func (c *compiler) read(f *record.Field) evaluator {
	c.fields = append(c.fields, f)
	if c.known.Of(f).Approximate {
		c.quotients++
	}
	return func(r *record.Record) (record.Value, error) { return f.Get(r), nil }
}

func (c *compiler) member(n *ast.MemberNode) (evaluator, error) {
	if path, ok := c.path(n); ok {
		return c.identifier(path)
	}
	if name, ok := quotedName(n); ok {
		return c.read(c.schema.Literal(name)), nil
	}
	call, isCall := n.Node.(*ast.BuiltinNode)
	if _, isPosition := n.Property.(*ast.IntegerNode); isPosition && isCall && call.Name == "split" && len(call.Arguments) == 2 {
		return c.operate(piece, call.Arguments[0], call.Arguments[1], n.Property)
	}
	return c.operate(index, n.Node, n.Property)
}

// quantity returns the evaluator of an operand that is compiled, and whose value is used only as a number.
func (c *compiler) quantity(node ast.Node) evaluator {
	if f := c.terms[node].field; f != nil {
		return func(r *record.Record) (record.Value, error) { return f.Quantity(r), nil }
	}
	return c.terms[node].eval
}

// path spells a chain of constant members as a field's path.
func (c *compiler) path(node ast.Node) (string, bool) {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return n.Value, n.Value != "$env" && n.Value != "$time"
	case *ast.MemberNode:
		path, ok := c.path(n.Node)
		switch property := n.Property.(type) {
		case *ast.StringNode:
			return path + "." + property.Value, ok && property.Value != "" && !strings.ContainsAny(property.Value, ".[]")
		case *ast.IntegerNode:
			number, _ := c.number(property)
			i, whole := number.Int64()
			return fmt.Sprintf("%s[%d]", path, i), ok && whole
		}
	}
	return "", false
}

func (c *compiler) signed(n *ast.UnaryNode) (evaluator, error) {
	zero := &ast.IntegerNode{}
	zero.SetLocation(n.Location())
	operands, err := c.compileAll(zero, n.Node)
	if err != nil {
		return nil, err
	}
	return combine(operators[n.Operator], operands[0], operands[1]), nil
}

func (c *compiler) conditional(n *ast.ConditionalNode) (evaluator, error) {
	parts, err := c.compileAll(n.Cond, n.Exp1, n.Exp2)
	if err != nil {
		return nil, err
	}
	test, ifTrue, ifFalse := c.asCondition(n.Cond), parts[1], parts[2]
	return func(r *record.Record) (record.Value, error) {
		switch holds, err := test(r); {
		case err != nil:
			return record.Value{}, err
		case holds:
			return ifTrue(r)
		}
		return ifFalse(r)
	}, nil
}

func (c *compiler) object(n *ast.MapNode) (evaluator, error) {
	var parts []ast.Node
	for _, node := range n.Pairs {
		if pair, ok := node.(*ast.PairNode); ok {
			parts = append(parts, pair.Key, pair.Value)
		}
	}
	return c.gather(func(args []record.Value) (record.Value, error) {
		text := append(make([]byte, 0, roomForItem*len(args)+2), '{')
		for i := 0; i < len(args); i += 2 {
			text = record.AppendMember(text, record.TextBytes(args[i].Bytes()), args[i+1])
		}
		return record.JSON(append(text, '}')), nil
	}, parts)
}

// operate compiles some operands, and an operation on them.
func (c *compiler) operate(run implementation, nodes ...ast.Node) (evaluator, error) {
	if _, err := c.compileAll(nodes...); err != nil {
		return nil, err
	}
	return c.apply(run, true, nodes...)
}

// gather compiles a list or an object, which build makes from any number of parts.
func (c *compiler) gather(build func(parts []record.Value) (record.Value, error), nodes []ast.Node) (evaluator, error) {
	operands, err := c.compileAll(nodes...)
	if err != nil {
		return nil, err
	}
	return folded(func(r *record.Record) (record.Value, error) {
		parts, err := appendValues(make([]record.Value, 0, len(operands)), operands, r)
		if err != nil {
			return record.Value{}, err
		}
		return build(parts)
	}, nodes)
}

func appendValues(dst []record.Value, operands []evaluator, r *record.Record) ([]record.Value, error) {
	for _, operand := range operands {
		v, err := operand(r)
		if err != nil {
			return nil, err
		}
		dst = append(dst, v)
	}
	return dst, nil
}

func allLiteral(nodes []ast.Node) bool {
	for _, node := range nodes {
		var parts []ast.Node
		switch n := node.(type) {
		case nil, *ast.StringNode, *ast.IntegerNode, *ast.BoolNode, *ast.NilNode:
		case *ast.ArrayNode:
			parts = n.Nodes
		case *ast.MapNode:
			parts = n.Pairs
		case *ast.PairNode:
			parts = []ast.Node{n.Key, n.Value}
		default:
			return false
		}
		if !allLiteral(parts) {
			return false
		}
	}
	return true
}

// roomForItem is enough bytes for most items of a list.
const roomForItem = 16

func array(items []record.Value) (record.Value, error) {
	text := append(make([]byte, 0, roomForItem*len(items)+2), '[')
	for _, item := range items {
		text = item.AppendJSON(record.AppendComma(text))
	}
	return record.JSON(append(text, ']')), nil
}

func index(args arguments) (record.Value, error) {
	if container, key := args[0], args[1]; container.Kind() != record.KindArray || key.IsNil() {
		return container.Member(key.Borrowed()), nil
	}
	i, err := wholeNumber(args[1], 0)
	return args[0].Index(i), err
}

// slice cuts an array, or text by characters. Negative positions count from the end.
func slice(args arguments) (record.Value, error) {
	switch whole := args[0]; {
	case whole.IsNil():
		return whole, nil
	case whole.Kind() == record.KindArray:
		items, err := cut(collect(whole), args[1], args[2])
		if err != nil {
			return whole, err
		}
		return array(items)
	}
	text := args[0].Bytes()
	if utf8.RuneCount(text) == len(text) {
		text, err := cut(text, args[1], args[2])
		return record.TextBytes(text), err
	}
	runes, err := cut(bytes.Runes(text), args[1], args[2])
	return record.Text(string(runes)), err
}

func cut[T any](items []T, from, to record.Value) ([]T, error) {
	start, startErr := wholeNumber(from, 0)
	end, endErr := wholeNumber(to, len(items))
	within := func(i int) int {
		if i < 0 {
			i += len(items)
		}
		return min(max(i, 0), len(items))
	}
	return items[min(within(start), within(end)):within(end)], errors.Join(startErr, endErr)
}
