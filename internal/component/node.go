package component

import (
	"github.com/weir-stream/weir/internal/record"
)

// NodeKind is the shape of a Node.
type NodeKind uint8

// The shapes of a Node.
const (
	NullNode NodeKind = iota
	ScalarNode
	ListNode
	MapNode
)

// A Node is a piece of a pipeline as written, whatever file format it came from.
type Node struct {
	Kind NodeKind
	At   Position
	// Text is a scalar's spelling, and Quoted says that it can only be text.
	Text   string
	Quoted bool
	// Written is the spelling before the environment's values were put in, if any were.
	Written string
	Items   []*Node
	Entries Map[*Node]
	// Foreign is set on the root of a pipeline that stands for another system's file.
	Foreign bool
}

// A Map is named values in the order in which they were written.
type Map[T any] []Entry[T]

// An Entry is one named value. At is the position of the name.
type Entry[T any] struct {
	Name  string
	At    Position
	Value T
}

// Text is a setting whose later errors need its position, such as an expression.
type Text struct {
	Value string
	At    Position
}

// Scalar returns a scalar node.
func Scalar(text string, at Position) *Node { return &Node{Kind: ScalarNode, Text: text, At: at} }

// Get returns a map's entry, or nil.
func (n *Node) Get(name string) *Node {
	for _, e := range n.Entries {
		if e.Name == name {
			return e.Value
		}
	}
	return nil
}

// List returns a list's items; any other value stands for a list of one.
func (n *Node) List() []*Node {
	switch n.Kind {
	case ListNode:
		return n.Items
	case NullNode:
		return nil
	default:
		return []*Node{n}
	}
}

// AppendJSON appends the node as JSON, with unquoted numbers and booleans as such.
func (n *Node) AppendJSON(dst []byte) []byte {
	switch n.Kind {
	case ScalarNode:
		if !n.Quoted && (n.Text == "true" || n.Text == "false" || record.IsNumber([]byte(n.Text))) {
			return append(dst, n.Text...)
		}
		return record.Text(n.Text).AppendJSON(dst)
	case ListNode:
		dst = append(dst, '[')
		for _, item := range n.Items {
			dst = item.AppendJSON(record.AppendComma(dst))
		}
		return append(dst, ']')
	case MapNode:
		dst = append(dst, '{')
		for _, e := range n.Entries {
			dst = e.Value.AppendJSON(record.AppendName(dst, e.Name))
		}
		return append(dst, '}')
	default:
		return append(dst, "null"...)
	}
}

// NodeOf returns a JSON value as a node, all of whose parts are at one position.
func NodeOf(v record.Value, at Position) *Node {
	n := &Node{At: at}
	switch v.Kind() {
	case record.KindMissing, record.KindNull:
	case record.KindArray:
		n.Kind = ListNode
		for item := range v.Elements() {
			n.Items = append(n.Items, NodeOf(item, at))
		}
	case record.KindObject:
		n.Kind = MapNode
		for name, member := range v.Members() {
			n.Entries = append(n.Entries, Entry[*Node]{Name: name.String(), At: at, Value: NodeOf(member, at)})
		}
	default:
		n.Kind, n.Text, n.Quoted = ScalarNode, v.String(), v.Kind() == record.KindText
	}
	return n
}
