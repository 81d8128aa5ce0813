package compile

import (
	"github.com/dop251/goja/ast"

	"github.com/weir-stream/weir/internal/js/library"
	"github.com/weir-stream/weir/internal/js/value"
)

// loop takes the flow that continues it.
func (c *compiler) loop(statement ast.Statement, next flow) (loop stmt) {
	j := jump{out: c.newFlow(), next: next}
	c.scope.function.loops++
	c.within(j, func() {
		switch s := statement.(type) {
		case *ast.ForStatement:
			loop = c.forLoop(s, j)
		case *ast.WhileStatement:
			loop = c.forLoop(&ast.ForStatement{Test: s.Test, Body: s.Body}, j)
		case *ast.DoWhileStatement:
			loop = c.doLoop(s, j)
		case *ast.ForOfStatement:
			if s.Await {
				c.refuse(s, "for await")
			}
			loop = c.forOf(s, j)
		case *ast.ForInStatement:
			loop = c.forIn(s, j)
		}
	})
	c.scope.function.loops--
	return loop
}

// ends reports whether a loop's body has ended the loop.
func (j jump) ends(f flow) bool { return f != onward && f != j.next }

func (c *compiler) forLoop(s *ast.ForStatement, j jump) stmt {
	own := c.openScope()
	var start stmt = nothingToDo
	switch i := s.Initializer.(type) {
	case *ast.ForLoopInitializerExpression:
		start = c.effect(i.Expression)
	case *ast.ForLoopInitializerVarDeclList:
		start = c.bindings(i.List, assigning)
	case *ast.ForLoopInitializerLexicalDecl:
		c.declareLexical(&i.LexicalDeclaration)
		start = c.bindings(i.LexicalDeclaration.List, declaring)
	}
	test, update := func() bool { return true }, value.Undefined
	if s.Test != nil {
		test = c.condition(s.Test)
	}
	if s.Update != nil {
		update = c.expression(s.Update)
	}
	h, body := c.h, c.statement(s.Body)

	// Closures made in one pass keep that pass's variables.
	var cells []*value.Value
	for _, v := range own.byName {
		if v.boxed {
			cells = append(cells, v.slot)
		}
	}
	renew := func() {
		for _, cell := range cells {
			*cell = h.NewCell(*cell.Cell())
		}
	}
	return c.closeScope(func() flow {
		start()
		for renew(); test(); update() {
			h.Spend(1)
			if f := body(); j.ends(f) {
				return f.unless(j.out)
			}
			renew()
		}
		return onward
	})
}

func (c *compiler) doLoop(s *ast.DoWhileStatement, j jump) stmt {
	h, body, test := c.h, c.statement(s.Body), c.condition(s.Test)
	return func() flow {
		for again := true; again; again = test() {
			h.Spend(1)
			if f := body(); j.ends(f) {
				return f.unless(j.out)
			}
		}
		return onward
	}
}

// A pass is one time through `for of` or `for in`.
type pass struct {
	// enter may be nil.
	enter func()
	into  sink
	body  stmt
}

func (p *pass) run(item value.Value) flow {
	if p.enter != nil {
		p.enter()
	}
	p.into.put(item)
	return p.body()
}

// overArray is `for of` with no cursor. The body may change the array's length.
func (p *pass) overArray(h *value.Heap, array *value.Object, j jump) flow {
	for i := 0; i < len(array.Slots()); i++ {
		h.Spend(1)
		if p.enter != nil {
			p.enter()
		}
		p.into.put(array.Slots()[i])
		if f := p.body(); j.ends(f) {
			return f.unless(j.out)
		}
	}
	return onward
}

func (c *compiler) pass(into ast.ForInto, from ast.Expression, body ast.Statement) (source operand, p *pass) {
	p = new(pass)
	c.openScope()
	if d, ok := into.(*ast.ForDeclaration); ok {
		c.declareAll(d.Target, lexical(d.IsConst))
	}
	source = c.operand(from)
	switch i := into.(type) {
	case *ast.ForDeclaration:
		p.into = c.target(i.Target, declaring)
	case *ast.ForIntoVar:
		p.into = c.target(i.Binding.Target, assigning)
	case *ast.ForIntoExpression:
		p.into = c.target(i.Expression, assigning)
	}
	p.body = c.statement(body)
	p.enter = c.leaveScope()
	if enter, eval := p.enter, source; enter != nil {
		// A closure in the source would otherwise see the variables of an earlier loop.
		source = operand{eval: func() value.Value {
			enter()
			return eval.get()
		}}
	}
	return source, p
}

func (c *compiler) forOf(s *ast.ForOfStatement, j jump) stmt {
	h := c.h
	source, p := c.pass(s.Into, s.Source, s.Body)
	return func() flow {
		v := source.get()
		if v.Kind() == value.KindArray {
			return p.overArray(h, v.Object(), j)
		}
		cursor := h.Iterate(v)
		for item := cursor.Next(h); !item.IsNothing(); item = cursor.Next(h) {
			if f := p.run(item); j.ends(f) {
				return f.unless(j.out)
			}
		}
		return onward
	}
}

func (c *compiler) forIn(s *ast.ForInStatement, j jump) stmt {
	h := c.h
	source, p := c.pass(s.Into, s.Source, s.Body)
	return func() flow {
		object := source.get()
		if object.IsNullish() {
			return onward
		}
		for i, key := range library.Keys(h, object).Slots() {
			// The body may have removed it.
			isArray := object.Kind() == value.KindArray
			if isArray && i >= len(object.Object().Slots()) || !isArray && !object.IsText() && !library.HasOwn(h, object, key.Text()) {
				h.Bail()
			}
			if f := p.run(key); j.ends(f) {
				return f.unless(j.out)
			}
		}
		return onward
	}
}
