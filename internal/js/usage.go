package js

import (
	"reflect"
	"slices"

	"github.com/dop251/goja/ast"
)

// A usage is what a bundle does with its globals and with promises.
type usage struct {
	globals  []string
	mentions map[string]int
	// members has each name that may be a member's: after a dot, in a pattern or in quotes.
	members map[string]bool
	reads
	entry *ast.FunctionLiteral
	// needless holds the entry's awaits of the host's functions, which are never pending.
	needless []reflect.Value
	// waits says that some await or async function is the user's own.
	waits, chains bool
}

// ownMentions is how often the wrapping of a script names each global.
const ownMentions = 2

func survey(program *ast.Program, globals []string) *usage {
	u := &usage{globals: globals, mentions: map[string]int{}, members: map[string]bool{}, reads: newReads()}
	walk(reflect.ValueOf(program.Body), u.visit)
	return u
}

// walk gives visit each node of a syntax tree, and goes inside those for which it
// returns true. A node in a field of interface type can be replaced. goja has no
// visitor, hence the reflection.
func walk(v reflect.Value, visit func(node reflect.Value) bool) {
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		if !v.IsNil() && visit(v) {
			walk(reflect.Indirect(v.Elem()), visit)
		}
	case reflect.Slice:
		for i := range v.Len() {
			walk(v.Index(i), visit)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			// A declaration list repeats nodes that are in the body.
			if field.IsExported() && field.Name != "DeclarationList" {
				walk(value, visit)
			}
		}
	}
}

// visit also puts the built-in moment in place of each call that requires it.
func (u *usage) visit(place reflect.Value) bool {
	switch node := place.Interface().(type) {
	case *ast.AwaitExpression:
		if u.callsHost(node.Argument) {
			u.needless = append(u.needless, place)
		} else {
			u.waits = true
		}
	case *ast.CallExpression:
		if requiresMoment(node) {
			place.Set(reflect.ValueOf(&ast.Identifier{Name: momentName, Idx: node.Idx0()}))
		}
	}
	u.note(place.Interface())
	u.reads.note(place.Interface())
	return true
}

func (u *usage) note(node any) {
	switch n := node.(type) {
	case *ast.Identifier:
		u.mentions[n.Name.String()]++
	case *ast.PropertyShort:
		u.mentions[n.Name.Name.String()]++
		u.members[n.Name.Name.String()] = true
	case *ast.StringLiteral:
		u.members[n.Value.String()] = true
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
		u.members[name] = true
		u.chains = u.chains || name == "then" || name == "catch" || name == "finally"
	}
}

// requiresMoment recognises what esbuild makes of a package that it was told to leave out.
func requiresMoment(call *ast.CallExpression) bool {
	callee, ok := call.Callee.(*ast.Identifier)
	if !ok || callee.Name != "__require" || len(call.ArgumentList) != 1 {
		return false
	}
	name, ok := call.ArgumentList[0].(*ast.StringLiteral)
	return ok && (name.Value == "moment" || name.Value == "moment-timezone")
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

// nameOf returns "" for anything but a bare name.
func nameOf(node ast.Node) string {
	if name, ok := node.(*ast.Identifier); ok {
		return name.Name.String()
	}
	return ""
}
