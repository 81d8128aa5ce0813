package js

import (
	"reflect"
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
)

// A usage is what a bundle does with its globals and with promises.
type usage struct {
	globals  []string
	mentions map[string]int
	members  map[string][]string
	entry    *ast.FunctionLiteral
	// needless holds the entry's awaits of the host's functions, which are never pending.
	needless []reflect.Value
	// waits says that some await or async function is the user's own.
	waits, chains bool
}

// ownMentions is how often the wrapping of a script names each global.
const ownMentions = 2

func survey(program *ast.Program, globals []string) *usage {
	u := &usage{globals: globals, mentions: map[string]int{}, members: map[string][]string{}}
	u.walk(reflect.ValueOf(program.Body))
	return u
}

// walk visits every node. goja has no visitor, hence the reflection.
func (u *usage) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface:
		if await, ok := v.Interface().(*ast.AwaitExpression); ok && u.callsHost(await.Argument) {
			u.needless = append(u.needless, v)
		} else if ok {
			u.waits = true
		}
		u.walk(v.Elem())
	case reflect.Pointer:
		if !v.IsNil() {
			u.note(v.Interface())
			u.walk(v.Elem())
		}
	case reflect.Slice:
		for i := range v.Len() {
			u.walk(v.Index(i))
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			// A declaration list repeats nodes that are in the body.
			if field.IsExported() && field.Name != "DeclarationList" {
				u.walk(value)
			}
		}
	}
}

func (u *usage) note(node any) {
	switch n := node.(type) {
	case *ast.Identifier:
		u.mentions[n.Name.String()]++
	case *ast.PropertyShort:
		u.mentions[n.Name.Name.String()]++
	case *ast.FunctionLiteral:
		if n.Name != nil && n.Name.Name == entryFunction {
			u.entry = n
		} else if n.Async {
			u.waits = true
		}
	case *ast.ArrowFunctionLiteral:
		u.waits = u.waits || n.Async
	case *ast.DotExpression:
		name := n.Identifier.Name.String()
		u.chains = u.chains || name == "then" || name == "catch" || name == "finally"
		u.noteMember(n.Left, name)
	case *ast.BracketExpression:
		if name, ok := n.Member.(*ast.StringLiteral); ok {
			u.noteMember(n.Left, name.Value.String())
		}
	case *ast.Binding:
		if pattern, ok := n.Target.(*ast.ObjectPattern); ok {
			u.notePattern(n.Initializer, pattern)
		}
	}
}

func (u *usage) notePattern(of ast.Expression, pattern *ast.ObjectPattern) {
	for _, property := range pattern.Properties {
		switch p := property.(type) {
		case *ast.PropertyShort:
			u.noteMember(of, p.Name.Name.String())
		case *ast.PropertyKeyed:
			if name, ok := p.Key.(*ast.StringLiteral); ok {
				u.noteMember(of, name.Value.String())
			}
		}
	}
}

// noteMember counts a parameter that has a global's name as that global, which it usually is.
func (u *usage) noteMember(of ast.Expression, name string) {
	if optional, ok := of.(*ast.Optional); ok {
		of = optional.Expression
	}
	if object, ok := of.(*ast.Identifier); ok {
		global := strings.TrimRight(object.Name.String(), "0123456789")
		if slices.Contains(u.globals, global) && !slices.Contains(u.members[global], name) {
			u.members[global] = append(u.members[global], name)
		}
	}
}

// callsHost recognises `global(...)` and `global.method(...)`.
func (u *usage) callsHost(e ast.Expression) bool {
	call, ok := e.(*ast.CallExpression)
	if !ok {
		return false
	}
	callee := call.Callee
	if method, ok := callee.(*ast.DotExpression); ok {
		callee = method.Left
	}
	name, ok := callee.(*ast.Identifier)
	return ok && slices.Contains(u.globals, name.Name.String())
}

// makeSynchronous takes the awaits out of a script that has no promise of its
// own, since a promise for each record would cost more than the rest of the call.
func (u *usage) makeSynchronous() bool {
	if u.entry == nil || u.waits || u.chains || u.mentions["Promise"] > 1 {
		return false
	}
	for _, place := range u.needless {
		place.Set(reflect.ValueOf(place.Interface().(*ast.AwaitExpression).Argument))
	}
	u.entry.Async, u.needless = false, nil
	return true
}
