package compile

import (
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"github.com/weir-stream/weir/internal/js/value"
)

// A stmt runs a statement.
type stmt func() flow

// A flow is how a statement ended. Each place that break or continue can lead to has its own, after these.
type flow int

const (
	onward flow = iota
	returned
)

// A jump is a loop, a switch or a labelled statement, as break and continue see it.
type jump struct {
	label string
	// next is onward for all but a loop and its labels.
	out, next flow
}

func (c *compiler) newFlow() flow {
	c.flows++
	return returned + c.flows
}

func nothingToDo() flow { return onward }

func runAll(statements []stmt) flow {
	for _, statement := range statements {
		if f := statement(); f != onward {
			return f
		}
	}
	return onward
}

//go:noinline
func sequence(statements []stmt) stmt {
	if len(statements) == 1 {
		return statements[0]
	}
	return func() flow { return runAll(statements) }
}

// statements compiles those of the current scope.
func (c *compiler) statements(list []ast.Statement) []stmt {
	c.hoist(list)
	return c.inOrder(list)
}

func (c *compiler) hoist(list []ast.Statement) {
	for _, statement := range list {
		switch s := statement.(type) {
		case *ast.LexicalDeclaration:
			c.declareLexical(s)
		case *ast.FunctionDeclaration:
			c.declare(s.Function.Name, bindEarly)
		case *ast.ClassDeclaration:
			c.declare(s.Class.Name, bindLet)
		}
	}
}

func (c *compiler) declareLexical(d *ast.LexicalDeclaration) {
	for _, b := range d.List {
		c.declareAll(b.Target, lexical(d.Token == token.CONST))
	}
}

func lexical(isConst bool) binding {
	if isConst {
		return bindConst
	}
	return bindLet
}

func (c *compiler) inOrder(list []ast.Statement) (statements []stmt) {
	for _, statement := range list {
		if declaration, ok := statement.(*ast.FunctionDeclaration); ok {
			c.functionDeclaration(declaration.Function)
			continue
		}
		if c.scope.function.runs == runsAtLoad {
			statements = append(statements, c.beforeLoading(statement))
		}
		statements = append(statements, c.statement(statement))
	}
	return statements
}

func (c *compiler) functionDeclaration(f *ast.FunctionLiteral) {
	runs := runsOften
	if f.Name.Name.String() == c.Entry {
		runs = runsOnceInACall
	}
	into, create := c.initialiser(c.lookUp(f.Name.Name.String())), c.function(f, nil, runs)
	c.scope.hoisted = append(c.scope.hoisted, func() { into.put(create()) })
}

func (c *compiler) statement(statement ast.Statement) stmt {
	switch s := statement.(type) {
	case *ast.ExpressionStatement:
		return c.effect(s.Expression)
	case *ast.LexicalDeclaration:
		return c.bindings(s.List, declaring)
	case *ast.VariableStatement:
		return c.bindings(s.List, assigning)
	case *ast.BlockStatement:
		c.openScope()
		return c.closeScope(sequence(c.statements(s.List)))
	case *ast.IfStatement:
		return c.ifStatement(s)
	case *ast.ReturnStatement:
		return c.returnStatement(s)
	case *ast.ForStatement, *ast.ForOfStatement, *ast.ForInStatement, *ast.WhileStatement, *ast.DoWhileStatement:
		return c.loop(s, c.newFlow())
	case *ast.LabelledStatement:
		return c.labelled(s, c.newFlow())
	case *ast.BranchStatement:
		return c.branch(s)
	case *ast.SwitchStatement:
		return c.switchStatement(s)
	case *ast.TryStatement:
		return c.tryStatement(s)
	case *ast.ThrowStatement:
		return c.throwStatement(s)
	case *ast.ClassDeclaration:
		return store(c.operand(s.Class), c.target(s.Class.Name, declaring))
	case *ast.EmptyStatement, *ast.DebuggerStatement:
		return nothingToDo
	}
	c.refuseSyntax(statement)
	return nil
}

//go:noinline
func discarding(e expr) stmt {
	return func() flow {
		e()
		return onward
	}
}

// effect compiles an expression whose value is not wanted.
func (c *compiler) effect(e ast.Expression) stmt {
	if a, ok := e.(*ast.AssignExpression); ok && a.Operator == token.ASSIGN {
		if name, ok := a.Left.(*ast.Identifier); ok {
			return store(c.operand(a.Right), c.assigner(name))
		}
	}
	return discarding(c.expression(e))
}

// bindings compiles a declaration. To declare a var is only to assign it.
func (c *compiler) bindings(list []*ast.Binding, how purpose) stmt {
	var statements []stmt
	for _, b := range list {
		switch {
		case c.isHelper(b), b.Initializer == nil && how == assigning:
		case b.Initializer == nil:
			statements = append(statements, store(constant(value.Undefined()), c.target(b.Target, how)))
		default:
			statements = append(statements, c.binding(b, how))
		}
	}
	return sequence(statements)
}

func (c *compiler) binding(b *ast.Binding, how purpose) stmt {
	known := c.known(b.Initializer)
	if pattern, ok := b.Target.(*ast.ObjectPattern); ok {
		if statement := c.byShortcuts(pattern, b.Initializer, how); statement != nil {
			return statement
		}
	}
	statement := store(c.operand(b.Initializer), c.target(b.Target, how))
	if name, ok := b.Target.(*ast.Identifier); ok {
		if v := c.lookUp(name.Name.String()); v != nil && v.binding == bindConst {
			v.known = known
		}
	}
	return statement
}

//go:noinline
func store(from operand, into sink) stmt {
	if slot, eval := into.slot, from.eval; slot != nil && eval != nil {
		return func() flow {
			*slot = eval()
			return onward
		}
	}
	return func() flow {
		into.put(from.get())
		return onward
	}
}

func (c *compiler) ifStatement(s *ast.IfStatement) stmt {
	test, then := c.condition(s.Test), c.statement(s.Consequent)
	var otherwise stmt
	if s.Alternate != nil {
		otherwise = c.statement(s.Alternate)
	}
	return func() flow {
		if test() {
			return then()
		} else if otherwise != nil {
			return otherwise()
		}
		return onward
	}
}

func (c *compiler) returnStatement(s *ast.ReturnStatement) stmt {
	m, result := c.machine, constant(value.Undefined())
	if s.Argument != nil {
		result = c.operand(s.Argument)
	}
	return func() flow {
		m.result = result.get()
		return returned
	}
}

// within compiles code that break or continue may leave.
func (c *compiler) within(j jump, compile func()) {
	f := c.scope.function
	f.jumps = append(f.jumps, j)
	compile()
	f.jumps = f.jumps[:len(f.jumps)-1]
}

// labelled takes the flow that continues the statement, should it be a loop.
func (c *compiler) labelled(s *ast.LabelledStatement, next flow) stmt {
	var body stmt
	out := c.newFlow()
	c.within(jump{s.Label.Name.String(), out, next}, func() {
		switch inner := s.Statement.(type) {
		case *ast.LabelledStatement:
			body = c.labelled(inner, next)
		case *ast.ForStatement, *ast.ForOfStatement, *ast.ForInStatement, *ast.WhileStatement, *ast.DoWhileStatement:
			body = c.loop(inner, next)
		default:
			body = c.statement(inner)
		}
	})
	return func() flow { return body().unless(out) }
}

// unless ends a flow that has reached its place.
func (f flow) unless(reached flow) flow {
	if f == reached {
		return onward
	}
	return f
}

func (c *compiler) branch(s *ast.BranchStatement) stmt {
	label := ""
	if s.Label != nil {
		label = s.Label.Name.String()
	}
	for _, j := range slices.Backward(c.scope.function.jumps) {
		to := j.out
		if s.Token == token.CONTINUE {
			to = j.next
		}
		if j.label == label && to != onward {
			return func() flow { return to }
		}
	}
	c.refuseSyntax(s)
	return nil
}

func (c *compiler) switchStatement(s *ast.SwitchStatement) stmt {
	type branch struct {
		test  operand
		start int
	}
	subject, out := c.operand(s.Discriminant), c.newFlow()
	c.openScope().isSwitch = true
	for _, clause := range s.Body {
		c.hoist(clause.Consequent)
	}
	var branches []branch
	var body []stmt
	otherwise := -1
	for _, clause := range s.Body {
		if clause.Test == nil {
			otherwise = len(body)
		} else {
			branches = append(branches, branch{c.operand(clause.Test), len(body)})
		}
		c.within(jump{out: out}, func() { body = append(body, c.inOrder(clause.Consequent)...) })
	}
	if otherwise < 0 {
		otherwise = len(body)
	}
	enter := c.leaveScope()
	return func() flow {
		v, start := subject.get(), otherwise
		if enter != nil {
			enter()
		}
		for i := range branches {
			if v.Equals(branches[i].test.get()) {
				start = branches[i].start
				break
			}
		}
		return runAll(body[start:]).unless(out)
	}
}
