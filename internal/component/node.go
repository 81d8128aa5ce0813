package component

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/weir-stream/weir/internal/record"
)

// A Position is a place in a user's file.
type Position struct {
	File         string
	Line, Column int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Errorf returns a UsageError that begins with the position.
func (p Position) Errorf(format string, args ...any) error {
	return &UsageError{At: p, Message: fmt.Sprintf(format, args...)}
}

// A UsageError is a mistake in the pipeline or in how it was started, as
// opposed to a failure while running. The command exits with status 2.
type UsageError struct {
	At      Position
	Message string
}

func (e *UsageError) Error() string {
	if e.At.File == "" {
		return e.Message
	}
	return e.At.String() + ": " + e.Message
}

// Usagef returns a UsageError with no position.
func Usagef(format string, args ...any) error { return Position{}.Errorf(format, args...) }

// Unknown returns the error for a name that is not among the known ones.
func (p Position) Unknown(what, name string, known []string) error {
	return p.Errorf("unknown %s %q%s", what, name, Suggest(name, known))
}

// Suggest returns the end of a message: the nearest known name, or all of them if none is near.
func Suggest(name string, known []string) string {
	const listed = 24
	nearest, least := "", len(name)+1000
	for _, k := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(k)); d < least {
			nearest, least = k, d
		}
	}
	switch {
	case len(known) == 0:
		return ""
	case least <= max(2, len(name)/3) || len(known) > listed:
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return "; use one of " + strings.Join(known, ", ")
}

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
	Text    string
	Quoted  bool
	Items   []*Node
	Entries Map[*Node]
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
