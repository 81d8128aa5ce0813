package jq

import (
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// A reach is how much of a value a program can tell apart. Nil is none of it.
type reach struct {
	whole bool
	// members are those that are named. each is for all members or items.
	members []member
	each    *reach
}

type member struct {
	name string
	*reach
}

var (
	wholeValue = &reach{whole: true}
	// onlyKind is the reach of a value that must be there, though nothing looks into it.
	onlyKind = &reach{}
)

func (r *reach) isOnlyKind() bool { return !r.whole && r.members == nil && r.each == nil }

// of returns the reach into a member, and the program's own copy of its name if it has one.
func (r *reach) of(name string) (string, *reach) {
	for _, m := range r.members {
		if m.name == name {
			return m.name, m.reach
		}
	}
	return "", r.each
}

// at returns the reach into the value at a path of names.
func (r *reach) at(path []string) *reach {
	for ; r != nil && !r.whole && len(path) > 0; path = path[1:] {
		_, r = r.of(path[0])
	}
	return onlyKind.or(r)
}

func union(reaches ...*reach) (all *reach) {
	for _, r := range reaches {
		all = all.or(r)
	}
	return all
}

func (r *reach) or(other *reach) *reach {
	switch {
	case r == nil || other != nil && other.whole:
		return other
	case other == nil || r.whole:
		return r
	}
	both := &reach{members: slices.Clone(r.members), each: r.each.or(other.each)}
	for _, m := range other.members {
		if i := slices.IndexFunc(both.members, func(own member) bool { return own.name == m.name }); i >= 0 {
			both.members[i].reach = both.members[i].or(m.reach)
		} else {
			both.members = append(both.members, m)
		}
	}
	if both.each != nil && both.members != nil {
		return wholeValue
	}
	return both
}

// reachOfProgram returns what a program can see of its input.
func reachOfProgram(program *gojq.Query) *reach {
	defines := false
	walk(program, func(node any) {
		_, isDefinition := node.(*gojq.FuncDef)
		defines = defines || isDefinition
	})
	if defines {
		return wholeValue // any name could then mean anything
	}
	return onlyKind.or(reachOf(program, wholeValue))
}

// reachOf returns what a query can see of its input, if what follows can see so much of its results.
func reachOf(q *gojq.Query, out *reach) *reach {
	switch {
	case q == nil:
		return nil
	case q.Term != nil:
		return reachOfTerm(q.Term, out)
	case q.Op == gojq.OpPipe && q.Patterns != nil:
		return union(reachOf(q.Left, wholeValue), reachOf(q.Right, out))
	case q.Op == gojq.OpPipe:
		return reachOf(q.Left, onlyKind.or(reachOf(q.Right, out)))
	case q.Op == gojq.OpComma, q.Op == gojq.OpAlt:
		return union(reachOf(q.Left, out), reachOf(q.Right, out))
	case isPlainOperator(q.Op):
		return reachOfAll(q.Left, q.Right)
	}
	return wholeValue
}

// isPlainOperator reports whether an operator works on two values, each of its own input.
func isPlainOperator(op gojq.Operator) bool {
	return op == gojq.OpAnd || op == gojq.OpOr || functionFor[op] != "" && !strings.HasSuffix(functionFor[op], updateSuffix)
}

func isSelect(call *gojq.Func) bool { return call.Name == "select" && len(call.Args) == 1 }

func reachOfAll(queries ...*gojq.Query) (all *reach) {
	for _, q := range queries {
		all = all.or(reachOf(q, wholeValue))
	}
	return all
}

func reachOfTerm(t *gojq.Term, out *reach) *reach {
	var indexes *reach
	index := func(i *gojq.Index) {
		if name, isPlain := plainName(i.Name, i.Str); isPlain {
			out = &reach{members: []member{{name, out}}}
		} else {
			out, indexes = wholeValue, union(indexes, reachOfAll(i.Start, i.End), reachOfText(i.Str))
		}
	}
	for _, suffix := range slices.Backward(t.SuffixList) {
		if suffix.Iter {
			out = &reach{each: out}
		} else if suffix.Index != nil {
			index(suffix.Index)
		}
	}
	if t.Type == gojq.TermTypeIndex {
		index(t.Index)
	}
	return union(indexes, reachOfHead(t, out))
}

func plainName(name string, quoted *gojq.String) (string, bool) {
	if quoted != nil {
		return quoted.Str, len(quoted.Queries) == 0
	}
	return name, name != ""
}

func reachOfText(text *gojq.String) *reach {
	if text == nil {
		return nil
	}
	return reachOfAll(text.Queries...)
}

// reachOfHead is for a term without its indexes.
func reachOfHead(t *gojq.Term, out *reach) *reach {
	switch t.Type {
	case gojq.TermTypeIdentity, gojq.TermTypeIndex:
		return out
	case gojq.TermTypeNull, gojq.TermTypeTrue, gojq.TermTypeFalse, gojq.TermTypeNumber:
		return nil
	case gojq.TermTypeString:
		return reachOfText(t.Str)
	case gojq.TermTypeQuery:
		return reachOf(t.Query, out)
	case gojq.TermTypeUnary:
		return reachOfTerm(t.Unary.Term, wholeValue)
	case gojq.TermTypeArray:
		return reachOfAll(t.Array.Query)
	case gojq.TermTypeObject:
		return reachOfObject(t.Object)
	case gojq.TermTypeFunc:
		return reachOfCall(t.Func, out)
	case gojq.TermTypeTry:
		return reachOf(t.Try.Body, out)
	case gojq.TermTypeReduce:
		return reachOfAll(t.Reduce.Query, t.Reduce.Start)
	case gojq.TermTypeIf:
		return reachOfIf(t.If, out)
	}
	return wholeValue
}

func reachOfObject(object *gojq.Object) (all *reach) {
	for _, pair := range object.KeyVals {
		all = union(all, reachOfAll(pair.KeyQuery, pair.Val), reachOfText(pair.KeyString))
		switch name, isPlain := plainName(pair.Key, pair.KeyString); {
		case pair.Val != nil || strings.HasPrefix(pair.Key, "$"):
		case isPlain:
			all = all.or(&reach{members: []member{{name, wholeValue}}})
		default:
			return wholeValue
		}
	}
	return all
}

func reachOfCall(call *gojq.Func, out *reach) *reach {
	switch {
	case strings.HasPrefix(call.Name, "$"), strings.HasPrefix(call.Name, fieldPrefix), call.Name == "empty", call.Name == "now":
		return nil
	case isSelect(call):
		return out.or(reachOfAll(call.Args...))
	case call.Name == "map" && len(call.Args) == 1:
		return &reach{each: onlyKind.or(reachOfAll(call.Args...))}
	}
	return wholeValue
}

func reachOfIf(choice *gojq.If, out *reach) *reach {
	all := union(reachOfAll(choice.Cond), reachOf(choice.Then, out), reachOf(choice.Else, out))
	for _, branch := range choice.Elif {
		all = union(all, reachOfAll(branch.Cond), reachOf(branch.Then, out))
	}
	if choice.Else == nil {
		return all.or(out)
	}
	return all
}
