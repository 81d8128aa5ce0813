package js

import (
	"maps"
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
)

// reads finds the members that a bundle reads by name. It goes by names alone, so it may find too many.
type reads struct {
	// paths has, for each name, those that start from it.
	paths map[string][][]string
	// given has, for each name, the variables and patterns that it is given to, and passed the calls.
	given      map[string][]ast.Expression
	passed     map[string][]argument
	parameters map[string]*ast.ParameterList
	// inner holds the members that are only the start of a longer path, and called those that are methods.
	inner, called map[ast.Expression]bool
}

type argument struct {
	callee string
	index  int
}

func newReads() reads {
	return reads{
		map[string][][]string{}, map[string][]ast.Expression{}, map[string][]argument{}, map[string]*ast.ParameterList{},
		map[ast.Expression]bool{}, map[ast.Expression]bool{},
	}
}

// note must be given a node before those inside it.
func (r reads) note(node any) {
	switch n := node.(type) {
	case *ast.DotExpression, *ast.BracketExpression:
		r.notePath(n.(ast.Expression))
	case *ast.FunctionDeclaration:
		r.parameters[nameOf(n.Function.Name)] = n.Function.ParameterList
	case *ast.Binding:
		switch f := n.Initializer.(type) {
		case *ast.Identifier:
			r.given[nameOf(f)] = append(r.given[nameOf(f)], n.Target)
		case *ast.DotExpression:
			if pattern, ok := n.Target.(*ast.ObjectPattern); ok {
				r.notePattern(f, pattern)
			}
		case *ast.ArrowFunctionLiteral:
			r.parameters[nameOf(n.Target)] = f.ParameterList
		case *ast.FunctionLiteral:
			r.parameters[nameOf(n.Target)] = f.ParameterList
		}
	case *ast.CallExpression:
		r.called[n.Callee] = true
		for i, arg := range n.ArgumentList {
			if name := nameOf(arg); name != "" {
				r.passed[name] = append(r.passed[name], argument{nameOf(n.Callee), i})
			}
		}
	}
}

func (r reads) notePath(member ast.Expression) {
	if r.inner[member] {
		return
	}
	root, path := r.split(member)
	// A method or a length is no part of a record.
	if last := len(path) - 1; last > 0 && (r.called[member] || path[last] == "length") {
		path = path[:last]
	}
	r.add(root, path)
}

// notePattern notes what `const {a} = b.c` reads.
func (r reads) notePattern(member ast.Expression, pattern *ast.ObjectPattern) {
	root, path := r.split(member)
	for _, inside := range pathsIn(pattern, path) {
		r.add(root, inside)
	}
}

// add leaves out what follows a computed name.
func (r reads) add(root string, path []string) {
	if computed := slices.Index(path, ""); computed >= 0 {
		path = path[:computed]
	}
	if root != "" && len(path) > 0 {
		r.paths[root] = append(r.paths[root], path)
	}
}

// split takes apart a.b.c. A computed name is "", and so is a root that is not a name.
func (r reads) split(e ast.Expression) (root string, path []string) {
	r.inner[e] = true
	switch part := e.(type) {
	case *ast.Optional:
		return r.split(part.Expression)
	case *ast.DotExpression:
		root, path = r.split(part.Left)
		return root, append(path, part.Identifier.Name.String())
	case *ast.BracketExpression:
		root, path = r.split(part.Left)
		return root, append(path, textOf(part.Member))
	}
	return nameOf(e), nil
}

// textOf returns "" for anything but text that is spelled out.
func textOf(e ast.Expression) string {
	if text, ok := e.(*ast.StringLiteral); ok {
		return text.Value.String()
	}
	return ""
}

// of returns the paths that are read of a global, under its own name or any that it is given.
func (r reads) of(global string) (paths [][]string) {
	seen := map[string]bool{}
	var follow func(target ast.Expression)
	followName := func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		paths = append(paths, r.paths[name]...)
		for _, target := range r.given[name] {
			follow(target)
		}
		for _, a := range r.passed[name] {
			if p := r.parameters[a.callee]; a.callee != "" && p != nil && a.index < len(p.List) {
				follow(p.List[a.index].Target)
			}
		}
	}
	follow = func(target ast.Expression) {
		if pattern, ok := target.(*ast.ObjectPattern); ok {
			paths = append(paths, pathsIn(pattern, nil)...)
		} else if name := nameOf(target); name != "" {
			followName(name)
		}
	}
	followName(global)
	// esbuild numbers a parameter that has a global's name, and which usually is that global.
	for _, name := range slices.Sorted(maps.Keys(r.paths)) {
		if strings.TrimRight(name, "0123456789") == global {
			followName(name)
		}
	}
	return paths
}

// pathsIn lists what a target takes from the value at a path.
func pathsIn(target ast.Expression, path []string) (paths [][]string) {
	pattern, ok := target.(*ast.ObjectPattern)
	if (!ok || pattern.Rest != nil) && len(path) > 0 {
		paths = append(paths, path)
	}
	if !ok {
		return paths
	}
	for _, property := range pattern.Properties {
		switch p := property.(type) {
		case *ast.PropertyShort:
			paths = append(paths, append(slices.Clip(path), p.Name.Name.String()))
		case *ast.PropertyKeyed:
			if name := textOf(p.Key); name != "" {
				paths = append(paths, pathsIn(p.Value, append(slices.Clip(path), name))...)
			}
		}
	}
	return paths
}
