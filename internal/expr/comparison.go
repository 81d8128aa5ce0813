package expr

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/record"
)

// isNumeric reports whether v is a number, or text spelled as one: "7" but not "007".
func isNumeric(v record.Value) bool {
	return v.Kind() == record.KindNumber || v.Kind() == record.KindText && record.IsNumber(v.Bytes())
}

// Equal is the == operator.
func Equal(a, b record.Value) bool {
	switch kindA, kindB := a.Kind(), b.Kind(); {
	case kindA == record.KindText && kindB == record.KindText:
		return bytes.Equal(a.Bytes(), b.Bytes())
	case a.IsNil() || b.IsNil():
		return a.IsNil() == b.IsNil()
	case kindA == record.KindNumber || kindB == record.KindNumber:
		if !isNumeric(a) || !isNumeric(b) {
			return false
		}
		x, y, present, err := numbers(a, b)
		return present && err == nil && x.Cmp(y) == 0
	case kindA == record.KindBool || kindB == record.KindBool:
		x, okA := textBool(a)
		y, okB := textBool(b)
		return okA && okB && x == y
	case kindA != kindB || a.Len() != b.Len():
		return false
	}
	others := collect(b)
	for i, item := range collect(a) {
		if !Equal(item, others[i]) {
			return false
		}
	}
	for name, member := range a.Members() {
		if other := b.Member(name.String()); !other.Exists() || !Equal(member, other) {
			return false
		}
	}
	return true
}

// areWords reports whether two values are text, and cannot both be numbers or missing ones.
func areWords(a, b record.Value) bool {
	if a.Kind() != record.KindText || b.Kind() != record.KindText {
		return false
	}
	return !a.MayBeNumber() || !b.MayBeNumber() || len(a.Bytes())+len(b.Bytes()) == 0
}

// compare orders two values as words or as numbers. Nil has no order.
func compare(a, b record.Value) (order int, ordered bool, err error) {
	if a.IsNil() || b.IsNil() {
		return 0, false, nil
	}
	if areWords(a, b) {
		return bytes.Compare(a.Bytes(), b.Bytes()), true, nil
	}
	x, y, present, err := numbers(a, b)
	return x.Cmp(y), present, err
}

var isoDate = regexp.MustCompile(`^\d{4}-\d\d-\d\d`)

// isTime reports whether an operand is $time, or a date in quotes.
func isTime(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return n.Value == "$time"
	case *ast.StringNode:
		return isoDate.MatchString(n.Value)
	}
	return false
}

// compareTimes is compare for what may be two times, whose texts are in no useful order once their spellings or offsets differ.
func (c *compiler) compareTimes(a, b record.Value) (order int, ordered bool, err error) {
	x, okA := c.instant(a)
	y, okB := c.instant(b)
	if !okA || !okB || x == record.EndOfTime && y == record.EndOfTime {
		return compare(a, b)
	}
	return cmp.Compare(x, y), true, nil
}

// compareAny is compare, but for two texts that are both dates.
func (c *compiler) compareAny(a, b record.Value) (order int, ordered bool, err error) {
	if x, y, ok := record.Computed(a, b); ok {
		return x.Cmp(y), true, nil
	}
	if mayBeDate(a) && mayBeDate(b) {
		return c.compareTimes(a, b)
	}
	return compare(a, b)
}

func mayBeDate(v record.Value) bool {
	if v.Kind() != record.KindText {
		return false
	}
	text := v.Bytes()
	return len(text) >= len("1/1/2000") && text[0] >= '0' && text[0] <= '9' && bytes.ContainsAny(text[1:len("2000-")], "-/.") && !v.MayBeNumber()
}

// watchBareWords adds to a test of equality a look for text that lacks its quotes, as in status == OK.
func (c *compiler) watchBareWords(n *ast.BinaryNode, op relation) relation {
	if len(c.terms[n.Left].fields) == 0 || len(c.terms[n.Right].fields) == 0 {
		return op
	}
	words := []ast.Node{n.Left, n.Right}
	if list, ok := n.Right.(*ast.ArrayNode); ok {
		words = list.Nodes
	}
	var fields []*record.Field
	for _, word := range words {
		if f := c.terms[word].field; f != nil {
			fields = append(fields, f)
		}
	}
	return func(a, b record.Value) (bool, error) {
		for _, f := range fields {
			f.CompareText(a)
			f.CompareText(b)
		}
		return op(a, b)
	}
}

// instant takes a date such as 9999-12-31, which stands for no end, to be after all others. So large a number is in the wrong unit.
func (c *compiler) instant(v record.Value) (_ record.Time, ok bool) {
	t, err := readAnyTime(c.format, v)
	return t, err == nil || t == record.EndOfTime && !isNumeric(v)
}

func inList(items []record.Value) relation {
	return func(item, _ record.Value) (bool, error) {
		return slices.ContainsFunc(items, func(candidate record.Value) bool { return Equal(item, candidate) }), nil
	}
}

func in(item, container record.Value) (bool, error) {
	switch container.Kind() {
	case record.KindArray:
		for candidate := range container.Elements() {
			if Equal(item, candidate) {
				return true, nil
			}
		}
	case record.KindObject:
		return !item.IsNil() && container.Member(item.String()).Exists(), nil
	case record.KindMissing, record.KindNull:
	default:
		return false, badValue("%s is not a list; to search text, write `contains`", container.Excerpt())
	}
	return false, nil
}
