package value

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weir-stream/weir/internal/record"
)

// A Shape names the slots of a plain object. Most are shared, by the objects that
// were given the same names in the same order, and never change. An object that has
// lost a member, or is used as a dictionary, has a private one. So has a large Map
// or Set, for the index alone.
type Shape struct {
	names []string
	// hints has, by hintOf, the likely position of a name.
	hints [1 << hintBits]uint8
	index
	// family is nil for a private shape.
	family *Shapes
	// numbered says that a name may be an array index, which JavaScript lists first.
	numbered bool
	// plain says that the shape is shared, and that no name needs an escape in JSON.
	plain bool
	// owned counts the first names of a private shape that are known not to be borrowed.
	owned int32

	// last is a shared shape's last name.
	last string
	// The shared shapes with one more name are a list, from firstChild through sibling.
	firstChild, sibling atomic.Pointer[Shape]
	children            atomic.Int32
}

// Shapes holds the shared shapes of one step. All of its workers use it at once.
type Shapes struct {
	empty Shape

	mu sync.Mutex
	// spellings has one copy of each name, which then stays in the cache.
	spellings map[string]string
	// counts is by Naming.
	counts [2]atomic.Int32
}

// NewShapes returns a family that has only the empty shape.
func NewShapes() *Shapes {
	s := &Shapes{spellings: map[string]string{}}
	s.empty.family, s.empty.plain = s, true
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
	mostShapes      = 2048
	mostSharedNames = 128
	mostChildren    = 16
)

// IsShared reports whether the shape will never change.
func (s *Shape) IsShared() bool { return s.family != nil }

// child returns the shared shape that has one more name, if there is one yet.
func (s *Shape) child(name string) *Shape {
	child := s.firstChild.Load()
	for child != nil && !sameName(child.last, name) {
		child = child.sibling.Load()
	}
	return child
}

// childQuotedIn is child for the name with which the rest of a JSON string starts, if that has no escapes.
func (s *Shape) childQuotedIn(text string) *Shape {
	for child := s.firstChild.Load(); child != nil; child = child.sibling.Load() {
		if name := child.last; len(name) < len(text) && text[len(name)] == '"' && child.plain && text[:len(name)] == name {
			return child
		}
	}
	return nil
}

// privateCopy is told whether all of the names are known not to be borrowed.
func (s *Shape) privateCopy(allOwned bool) *Shape {
	const spare = 2
	twin := &Shape{hints: s.hints, index: index{slices.Clone(s.table), s.used}, numbered: s.numbered, owned: s.owned}
	twin.names = append(make([]string, 0, len(s.names)+spare), s.names...)
	if allOwned {
		twin.owned = int32(len(s.names))
	}
	return twin
}

// ownedCopy returns a private shape that can outlast the call.
func (s *Shape) ownedCopy(h *Heap) *Shape {
	twin := s.privateCopy(true)
	for i := int(s.owned); i < len(twin.names); i++ {
		twin.names[i] = h.Own(twin.names[i])
	}
	return twin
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
	name = s.family.spelling(name)
	child := &Shape{last: name, names: append(slices.Clip(s.names), name), family: s.family, numbered: s.numbered || isIndex(name), plain: s.plain && record.IsPlain([]byte(name))}
	child.hints = s.hints
	child.hint(len(s.names))
	if len(child.names) > indexFrom {
		child.index = newIndex(len(child.names))
		for i, name := range child.names {
			child.add(hashName(name), i, nil)
		}
	}
	last := &s.firstChild
	for last.Load() != nil {
		last = &last.Load().sibling
	}
	last.Store(child)
	s.children.Add(1)
	s.family.counts[naming].Add(1)
	return child
}

func (s *Shapes) spelling(name string) string {
	known, ok := s.spellings[name]
	if !ok {
		known = strings.Clone(name)
		s.spellings[known] = known
	}
	return known
}

func (s *Shape) hasRoom(naming Naming) bool {
	return s.family != nil && len(s.names) < mostSharedNames && s.family.counts[naming].Load() < mostShapes &&
		(naming == FromScript || s.children.Load() < mostChildren)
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
