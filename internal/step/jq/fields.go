package jq

import (
	"slices"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/weir-stream/weir/internal/record"
)

// A field is a path of names that a program takes from the record. It becomes a call that reads
// the path's slot, which spares building the objects on the way, and searching them.
type field struct {
	path []string
	top  *record.Field
	slot int32
	// reach is what the program can see of its value.
	reach *reach
}

const fieldPrefix = "__field"

func fieldFunction(index int) string { return fieldPrefix + strconv.Itoa(index) }

// A fieldFinder rewrites the parts of a program whose input is the record.
type fieldFinder struct {
	schema *record.Schema
	reach  *reach
	fields []field
}

// callFields leaves alone a program that needs the whole record anyway.
func callFields(program *gojq.Query, schema *record.Schema) []field {
	f := fieldFinder{schema: schema, reach: reachOfProgram(program)}
	if !f.reach.whole && f.reach.each == nil {
		f.inQueries(program)
	}
	return f.fields
}

func (f *fieldFinder) inQueries(queries ...*gojq.Query) {
	for _, q := range queries {
		switch {
		case q == nil:
		case q.Term != nil:
			f.inTerm(q.Term)
		case q.Op == gojq.OpPipe && q.Patterns == nil && !passesInput(q.Left):
			f.inQueries(q.Left)
		case isPlainOperator(q.Op), q.Op == gojq.OpPipe, q.Op == gojq.OpComma, q.Op == gojq.OpAlt:
			f.inQueries(q.Left, q.Right)
		}
	}
}

// passesInput reports whether each of a query's results is its input.
func passesInput(q *gojq.Query) bool {
	t := q.Term
	return t != nil && len(t.SuffixList) == 0 && (t.Type == gojq.TermTypeIdentity || t.Type == gojq.TermTypeFunc && isSelect(t.Func))
}

func (f *fieldFinder) inTerm(t *gojq.Term) {
	switch t.Type {
	case gojq.TermTypeIndex:
		f.inPath(t)
	case gojq.TermTypeString:
		f.inQueries(t.Str.Queries...)
	case gojq.TermTypeQuery:
		f.inQueries(t.Query)
	case gojq.TermTypeUnary:
		f.inTerm(t.Unary.Term)
	case gojq.TermTypeArray:
		f.inQueries(t.Array.Query)
	case gojq.TermTypeObject:
		f.inObject(t.Object)
	case gojq.TermTypeTry:
		f.inQueries(t.Try.Body)
	case gojq.TermTypeReduce:
		f.inQueries(t.Reduce.Query, t.Reduce.Start)
	case gojq.TermTypeIf:
		f.inQueries(t.If.Cond, t.If.Then, t.If.Else)
		for _, branch := range t.If.Elif {
			f.inQueries(branch.Cond, branch.Then)
		}
	case gojq.TermTypeFunc:
		if isSelect(t.Func) {
			f.inQueries(t.Func.Args...)
		}
	default:
	}
	for i, suffix := range t.SuffixList {
		// Under a `?`, gojq gives an index the value that it indexes as its input.
		if index := suffix.Index; index != nil && !isOptional(t.SuffixList[i:]) {
			f.inQueries(index.Start, index.End)
		}
	}
}

// isOptional reports whether a `?` follows the first of some suffixes.
func isOptional(suffixes []*gojq.Suffix) bool { return len(suffixes) > 1 && suffixes[1].Optional }

func (f *fieldFinder) inObject(object *gojq.Object) {
	for _, pair := range object.KeyVals {
		f.inQueries(pair.KeyQuery, pair.Val)
		name, isPlain := plainName(pair.Key, pair.KeyString)
		if pair.Val == nil && isPlain && !strings.HasPrefix(pair.Key, "$") {
			pair.Val = &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: f.callOf([]string{name})}}
		}
	}
}

// inPath replaces the names that a term begins with, but for one whose errors a `?` catches.
func (f *fieldFinder) inPath(t *gojq.Term) {
	name, isPlain := plainName(t.Index.Name, t.Index.Str)
	if !isPlain {
		return
	}
	path, rest := []string{name}, t.SuffixList
	for len(rest) > 0 && rest[0].Index != nil && !isOptional(rest) {
		if name, isPlain = plainName(rest[0].Index.Name, rest[0].Index.Str); !isPlain {
			break
		}
		path, rest = append(path, name), rest[1:]
	}
	*t = gojq.Term{Type: gojq.TermTypeFunc, Func: f.callOf(path), SuffixList: rest}
}

func (f *fieldFinder) callOf(path []string) *gojq.Func {
	index := slices.IndexFunc(f.fields, func(known field) bool { return slices.Equal(known.path, path) })
	if index < 0 {
		index = len(f.fields)
		f.fields = append(f.fields, field{path, f.schema.Literal(path[0]), f.schema.AddInner(path), f.reach.at(path)})
	}
	return &gojq.Func{Name: fieldFunction(index)}
}

// indexing gives the error for taking a member of what is no object.
var indexing = builtin(".member")

// decodeField returns the value that the field's path would have given, or its error.
func (c *converter) decodeField(f *field) any {
	v := f.top.Peek(c.record)
	if inner := c.record.Slot(f.slot); len(f.path) > 1 && inner.Exists() {
		return c.decodePart(inner, f.reach)
	}
	// An empty slot does not show that the member is missing.
	for _, name := range f.path[1:] {
		if !v.IsNil() && v.Kind() != record.KindObject {
			return indexing(c.decodePart(v, wholeValue))
		}
		v = v.Member(name)
	}
	return c.decodePart(v, f.reach)
}
