package value

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// A Shape names the slots of a plain object. Most are shared, by the objects that
// were given the same names in the same order, and never change. An object that has
// lost a member, or is used as a dictionary, has a private one. So has a large Map
// or Set, for the index alone.
type Shape struct {
	names []string
	// index finds the slots of a large private shape.
	index map[string]int32
	// family is nil for a private shape.
	family *Shapes
	// numbered says that a name may be an array index, which JavaScript lists first.
	numbered bool

	children    atomic.Pointer[[]*Shape]
	sharedIndex func() map[string]int32
}

// Shapes holds the shared shapes of one step. All of its workers use it at once.
type Shapes struct {
	empty Shape

	mu sync.Mutex
	// counts is by Naming.
	counts [2]atomic.Int32
}

// NewShapes returns a family that has only the empty shape.
func NewShapes() *Shapes {
	s := new(Shapes)
	s.empty.family = s
	return s
}

// A Naming is where a member's name comes from.
type Naming uint8

// Names from data have their own allowance of shapes, so that they cannot use up the script's.
const (
	FromData Naming = iota
	FromScript
)

const (
	// indexFrom is the number of entries up to which looking at each is quicker than hashing.
	indexFrom = 12

	mostShapes      = 4096
	mostSharedNames = 128
	mostChildren    = 16
)

// IsShared reports whether the shape will never change.
func (s *Shape) IsShared() bool { return s.family != nil }

// child returns the shared shape that has one more name, if there is one yet.
func (s *Shape) child(name string) *Shape {
	if children := s.children.Load(); children != nil {
		for _, child := range *children {
			if child.names[len(s.names)] == name {
				return child
			}
		}
	}
	return nil
}

// extend is child, but makes the shape if it may.
func (s *Shape) extend(name string, naming Naming) *Shape {
	if child := s.child(name); child != nil || !s.hasRoom(naming) {
		return child
	}
	s.family.mu.Lock()
	defer s.family.mu.Unlock()
	if child := s.child(name); child != nil {
		return child
	}
	child := &Shape{names: append(slices.Clip(s.names), strings.Clone(name)), family: s.family, numbered: s.numbered || isIndex(name)}
	if len(child.names) > indexFrom {
		child.sharedIndex = sync.OnceValue(child.indexNames)
	}
	children := []*Shape{child}
	if others := s.children.Load(); others != nil {
		children = slices.Concat(*others, children)
	}
	s.children.Store(&children)
	s.family.counts[naming].Add(1)
	return child
}

func (s *Shape) hasRoom(naming Naming) bool {
	if s.family == nil || len(s.names) == mostSharedNames || s.family.counts[naming].Load() >= mostShapes {
		return false
	}
	children := s.children.Load()
	return naming == FromScript || children == nil || len(*children) < mostChildren
}

func (s *Shape) indexNames() map[string]int32 {
	index := make(map[string]int32, len(s.names))
	for i, name := range s.names {
		index[name] = int32(i)
	}
	return index
}

func lookUp(index map[string]int32, name string) int {
	if i, ok := index[name]; ok {
		return int(i)
	}
	return -1
}

const notIndex = math.MaxUint32

func isIndex(name string) bool { return rank(name) != notIndex }

// rank is the array index that a name spells, or notIndex.
func rank(name string) uint64 {
	if name == "" || name[0] > '9' || name[0] < '1' && name != "0" || len(name) > 10 {
		return notIndex
	}
	for i := range len(name) {
		if name[i]-'0' > 9 {
			return notIndex
		}
	}
	n, _ := strconv.ParseUint(name, 10, 64)
	return min(n, notIndex)
}

// OrderKeys puts items in JavaScript's order of names: array indexes first, ascending, then the rest as they were.
func OrderKeys[T any](items []T, name func(T) string) {
	if !slices.ContainsFunc(items, func(item T) bool { return isIndex(name(item)) }) {
		return
	}
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(rank(name(a)), rank(name(b))) })
}
