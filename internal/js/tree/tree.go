// Package tree holds a script's data between calls, in Go, where it belongs to no
// runtime and can be stored. During a call an Editor shows it to the script as
// ordinary objects, and logs what is touched: a call is kept or undone at the
// cost of those parts alone.
package tree

import (
	"cmp"
	"unsafe"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js"
)

// MaxSize is the most memory, roughly counted, that one tree may take.
const MaxSize = 64 << 20

// A Value is a tree, or one place in a container. The zero Value is nothing:
// a member that was deleted, or a root that is yet to be an empty object.
//
// Between calls it has a primitive or a node, and no node has two parents. During
// a call value may be any object, and overrides node.
type Value struct {
	value goja.Value
	node  *node
	// size is what the place added to its container when it was last settled.
	size int32
	// touched says that the current call has logged this place.
	touched bool
}

// IsZero reports whether v is nothing.
func (v *Value) IsZero() bool { return v.value == nil && v.node == nil }

// Locate returns, for fetching ahead, the addresses of the root's node, of its
// places, or of the primitives in its first two.
func (v *Value) Locate(depth int) (toRead, alsoToRead, toChange uintptr) {
	n := v.node
	if n == nil {
		own := uintptr(unsafe.Pointer(v))
		return own, own, own
	}
	if depth == 0 || len(n.places) == 0 {
		at := uintptr(unsafe.Pointer(n))
		return at, at, at
	}
	places, names := uintptr(unsafe.Pointer(&n.places[0])), uintptr(unsafe.Pointer(unsafe.SliceData(n.names)))
	if depth == 1 {
		return names, names, places
	}
	held := func(i int) uintptr { return cmp.Or((*[2]uintptr)(unsafe.Pointer(&n.places[i].value))[1], places) }
	return held(0), held(min(1, len(n.places)-1)), places
}

// A node is a container or, for a Date, a Decimal or a moment, a leaf.
// Places keep their positions during a call, so deleting one leaves a gap.
type node struct {
	// places has two for each entry of a Map: its key, then its value.
	places []Value
	// names is nil for an array. For a Map or a Set see lookupName.
	names []string
	// view is set while the current call has the container open.
	view  *view
	size  int32
	gaps  int32
	class js.Class
	// bare marks an object with no prototype.
	bare bool
	// index finds names in a large container.
	index map[string]int32
	// leaf is a Date's float64, a record.Number or a js.MomentValue.
	leaf any
}

const (
	indexFrom = 16
	placeSize = 48
	nodeSize  = 128
)

// newObject allocates an object together with its first members, which saves
// most sessions two trips to memory for each record.
func newObject() *node {
	const inline = 3
	object := new(struct {
		node
		names  [inline]string
		places [inline]Value
	})
	object.node = node{class: js.Plain, places: object.places[:0], names: object.names[:0]}
	return &object.node
}

func (n *node) find(name string) int {
	if n.index != nil {
		if i, ok := n.index[name]; ok {
			return int(i)
		}
		return -1
	}
	for i, known := range n.names {
		if known == name && !n.places[i].IsZero() {
			return i
		}
	}
	return -1
}

// add appends a place and returns its position.
func (n *node) add(name string, v Value) int {
	i := len(n.places)
	if n.places = append(n.places, v); n.class == js.Array {
		return i
	}
	if n.names = append(n.names, name); n.index != nil {
		n.index[name] = int32(i)
	} else if i == indexFrom {
		n.reindex()
		n.index[name] = int32(i)
	}
	return i
}

func (n *node) reindex() {
	if n.index = nil; len(n.names) <= indexFrom {
		return
	}
	n.index = make(map[string]int32, len(n.names))
	for i, name := range n.names {
		if !n.places[i].IsZero() {
			n.index[name] = int32(i)
		}
	}
}

// closeGaps waits until half of the places are gaps, so that deleting stays cheap.
func (n *node) closeGaps() {
	if 2*int(n.gaps) <= len(n.places) {
		return
	}
	kept := 0
	for i := range n.places {
		if !n.places[i].IsZero() {
			n.places[kept], n.names[kept] = n.places[i], n.names[i]
			kept++
		}
	}
	clear(n.places[kept:])
	clear(n.names[kept:])
	n.places, n.names, n.gaps = n.places[:kept], n.names[:kept], 0
	n.reindex()
}

// addSettled appends a place whose content is already in its between-calls form.
func (n *node) addSettled(name string, v Value) {
	v.size = v.measure(name)
	n.size += v.size
	n.add(name, v)
}

// measure returns the size of a settled place.
func (v *Value) measure(name string) int32 {
	size := placeSize + len(name)
	switch text, isText := v.value.(goja.String); {
	case v.node != nil:
		size += nodeSize + int(v.node.size)
	case isText:
		size += text.Length()
	case v.value == nil:
		return 0
	case goja.IsBigInt(v.value):
		size += len(bigOf(v.value).Bits()) * 8
	}
	return int32(min(size, 2*MaxSize))
}

// copy returns a settled node's twin. Leaves never change, so they are shared.
func (n *node) copy() *node {
	if n.leaf != nil {
		return n
	}
	twin := &node{class: n.class, bare: n.bare}
	for i, v := range n.places {
		if v.node != nil {
			twin.addSettled(n.nameAt(i), Value{node: v.node.copy()})
		} else if v.value != nil {
			twin.addSettled(n.nameAt(i), Value{value: v.value})
		}
	}
	return twin
}

func (n *node) nameAt(i int) string {
	if n.class == js.Array {
		return ""
	}
	return n.names[i]
}

// lookupName is the name under which a Map's key or a Set's member is found.
// It is empty for an object, which is found by looking at every entry.
func lookupName(key goja.Value) string {
	switch key.(type) {
	case nil, *goja.Object, *goja.Symbol:
		return ""
	case goja.String:
		return "s" + key.String()
	}
	if goja.IsBigInt(key) {
		return "b" + key.String()
	}
	return "n" + key.String()
}
