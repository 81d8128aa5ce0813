package compile

import (
	"github.com/dop251/goja/ast"

	"github.com/weir-stream/weir/internal/js/value"
)

// A throw is a bailout that has the value thrown. A try statement stops only that sort,
// so an error of JavaScript's own making, or one that nothing catches, is left to goja.

func (c *compiler) throwStatement(s *ast.ThrowStatement) stmt {
	return c.orBail(func() stmt {
		thrown := c.operand(s.Argument)
		return func() flow { panic(value.Bailout{Thrown: thrown.get()}) }
	})
}

// orBail compiles code that is seldom reached. What is unsupported there costs only the calls that reach it.
func (c *compiler) orBail(compile func() stmt) (statement stmt) {
	scope, wants, inTable := c.scope, c.wants, c.inTable
	loops, jumps := scope.function.loops, scope.function.jumps
	defer func() {
		c.wants = wants
		switch failure := recover().(type) {
		case nil:
		case *Unsupported:
			c.scope, c.inTable = scope, inTable
			scope.function.loops, scope.function.jumps = loops, jumps
			statement = discarding(c.bail)
		default:
			panic(failure)
		}
	}()
	return compile()
}

func (c *compiler) tryStatement(s *ast.TryStatement) stmt {
	body := c.statement(s.Body)
	if s.Catch != nil {
		body = c.catching(body, s.Catch)
	}
	if s.Finally != nil {
		body = c.finally(body, s.Finally)
	}
	return body
}

func (c *compiler) catching(body stmt, clause *ast.CatchStatement) stmt {
	m, caught := c.machine, new(value.Value)
	handle := c.orBail(func() stmt {
		c.openScope()
		var steps []stmt
		if clause.Parameter != nil {
			c.declareAll(clause.Parameter, bindLet)
			steps = append(steps, store(operand{slot: caught}, c.target(clause.Parameter, declaring)))
		}
		return c.closeScope(sequence(append(steps, c.statement(clause.Body))))
	})
	return func() flow {
		ended, thrown := m.try(body)
		if thrown.IsNothing() {
			return ended
		}
		*caught = thrown
		return handle()
	}
}

func (c *compiler) finally(body stmt, block *ast.BlockStatement) stmt {
	m, finally := c.machine, c.statement(block)
	return func() flow {
		ended, thrown := m.try(body)
		result := m.result
		if instead := finally(); instead != onward {
			return instead
		}
		if !thrown.IsNothing() {
			panic(value.Bailout{Thrown: thrown})
		}
		m.result = result
		return ended
	}
}

// try returns nothing for thrown if the statement ends without a throw.
func (m *machine) try(body stmt) (ended flow, thrown value.Value) {
	m.tries++
	number, reentries, pushed := m.tries, m.reentries, m.h.Pushed()
	defer func() {
		failure := recover()
		if failure == nil {
			return
		}
		bailout, _ := failure.(value.Bailout)
		if bailout.Thrown.IsNothing() {
			panic(failure)
		}
		// A function that threw inside itself has not put back the outer call's variables, and a file is left half loaded.
		if m.reentries != reentries || m.h.Mode() == value.Loading {
			m.h.Bail()
		}
		for _, a := range m.activations {
			if a.startedAfter >= number {
				a.runningIn = 0
			}
		}
		m.h.PopTo(pushed)
		thrown = bailout.Thrown
	}()
	return body(), value.Value{}
}
