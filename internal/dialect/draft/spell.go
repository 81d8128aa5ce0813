package draft

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Pairs are names, each followed by its value. They stand for a map.
type Pairs []any

// Map returns a map of names and values, less those whose value is nil. A value
// is a *Node, Pairs, text, a bool, an int, or a slice of text or nodes.
func Map(at component.Position, pairs ...any) *Node {
	m := &Node{Kind: component.MapNode, At: at}
	for i := 0; i < len(pairs); i += 2 {
		if value := nodeOf(pairs[i+1], at); value != nil {
			m.Entries = append(m.Entries, component.Entry[*Node]{Name: pairs[i].(string), At: value.At, Value: value})
		}
	}
	return m
}

func nodeOf(value any, at component.Position) *Node {
	switch v := value.(type) {
	case nil:
		return nil
	case *Node:
		return v
	case Pairs:
		return Map(at, v...)
	case []*Node:
		return &Node{Kind: component.ListNode, At: at, Items: v}
	case []string:
		list := &Node{Kind: component.ListNode, At: at}
		for _, item := range v {
			list.Items = append(list.Items, component.Scalar(item, at))
		}
		return list
	}
	return component.Scalar(fmt.Sprint(value), at)
}

// If returns the value, or nil, which Map leaves out.
func If(wanted bool, value any) any {
	if !wanted {
		return nil
	}
	return value
}

// OneOrList is the shortest way to write a list.
func OneOrList(items []string) any {
	if len(items) == 1 {
		return items[0]
	}
	return If(len(items) > 0, items)
}

// Each returns f of every item.
func Each[T, U any](items []T, f func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	reserved   = strings.Fields("and or not in matches contains startsWith endsWith let if else true false nil null")
)

// Ref spells a top-level field for an expression.
func Ref(name string) string {
	if identifier.MatchString(name) && !slices.Contains(reserved, name) {
		return name
	}
	return "$env[" + strconv.Quote(name) + "]"
}

// Field spells a top-level field for a setting.
func Field(name string) string {
	if name == "" || strings.ContainsAny(name, ".[$*") {
		return Ref(name)
	}
	return name
}

// Fields spells top-level fields for a setting.
func Fields(names []string) any { return OneOrList(Each(names, Field)) }

// Quote spells text for an expression, jq or JavaScript, all of which read JSON's strings.
func Quote(text string) string { return string(record.Text(text).AppendJSON(nil)) }

// JSON spells a value for an expression, jq or JavaScript.
func JSON(n *Node) string {
	if n == nil {
		return "null"
	}
	return string(n.AppendJSON(nil))
}

var leadingZeros = regexp.MustCompile(`^(-?)0+(\d)`)

// Unpadded takes the leading zeros, which expressions refuse, off a number.
func Unpadded(number string) string { return leadingZeros.ReplaceAllString(number, "$1$2") }

// IsNumber reports whether the user wrote a number.
func IsNumber(n *Node) bool {
	return n != nil && n.Kind == component.ScalarNode && !n.Quoted && record.IsNumber([]byte(n.Text))
}

// IsNull reports whether a value is null or absent.
func IsNull(n *Node) bool { return n == nil || n.Kind == component.NullNode }
