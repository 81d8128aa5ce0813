package asn1

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir-stream/weir/internal/codec/asn1/schema"
	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/record"
)

// A walker follows a route through a file, a step at a time. It holds no more of the file than
// one record, and never looks inside a record whose length is definite.
type walker struct {
	*route
	offset int64
	// open starts with the file itself, as a list of the root type.
	open []frame
	// skipTo is the end of something that is being passed over.
	skipTo int64
	file   fileHeader

	// values has the JSON of each carried field, or nil. members spells them all, each after a comma, unless it is stale.
	values  [][]byte
	members []byte
	stale   bool
}

// A frame is a constructed value that has been entered. Without a node it is being passed over.
type frame struct {
	*node
	// depth is how much of the path has been taken.
	depth int
	// limit is where it ends or, if it is indefinite, where it must have ended.
	limit      int64
	indefinite bool
	// next is the index of the member that could come next, and found says that the path's has come.
	next  int
	found bool
}

// A step is some octets, and what they give.
type step struct {
	size int
	// node is set if the octets from start on are a record, and problem if that cannot be read.
	node    *node
	start   int
	problem error
	// other names an alternative that is passed over.
	other string
}

// maxCarried bounds a carried member, of which every record may get a copy.
const maxCarried = 1 << 20

func newWalker(r *route) walker {
	file := frame{node: &node{shape: listShape, inner: r.root}, limit: 2 * maxLength}
	return walker{route: r, open: []frame{file}, values: make([][]byte, len(r.carried))}
}

func (w walker) clone() walker {
	w.open, w.values = slices.Clone(w.open), slices.Clone(w.values)
	return w
}

// carriedMembers returns text that is never changed.
func (w *walker) carriedMembers() []byte {
	if w.stale {
		w.members, w.stale = nil, false
		for i, value := range w.values {
			if value != nil {
				w.members = append(append(append(w.members, ','), w.carried[i].name...), value...)
			}
		}
	}
	return w.members
}

// errNoRoom ends a chunk before a step that is not taken.
var errNoRoom = errors.New("the step does not fit")

// advance takes the step at the start of data, unless it is longer than room. It returns errShort if it must see
// more. If it returns an error it can be called again. A record may be longer than data, and is then not taken.
func (w *walker) advance(data []byte, room format.Room) (s step, err error) {
	if err := w.leaveFinished(); err != nil {
		return s, err
	}
	top := &w.open[len(w.open)-1]
	switch {
	case w.offset < w.skipTo:
		s.size = int(min(w.skipTo-w.offset, int64(len(data)), int64(room.Size)))
	case w.hasHeaders && len(w.open) == 1:
		s, err = w.advanceFramed(data, room)
	case top.isFill(data[0]):
		for s.size < min(len(data), room.Size) && w.offset+int64(s.size) < top.limit && data[s.size] == data[0] {
			s.size++
		}
	default:
		s, err = w.advanceValue(top, data, room)
	}
	if err == nil {
		w.offset += int64(s.size)
	}
	return s, err
}

func (f *frame) isFill(octet byte) bool {
	if octet != 0 && octet != 0xff || f.node == nil || f.shape != listShape || f.indefinite {
		return false
	}
	return octet == 0 || !f.inner.mayStartWithOnes()
}

func (n *node) mayStartWithOnes() bool {
	if n.shape == choiceShape {
		return slices.ContainsFunc(n.members, func(m member) bool { return m.mayStartWithOnes() })
	}
	return n.tag.Class() == schema.Private && n.tag.Number() >= 0x1f
}

// moveTo goes past a record that was too large to be taken, if there has been one.
func (w *walker) moveTo(offset int64) error {
	if offset == w.offset {
		return nil
	}
	err := w.leaveFinished()
	w.offset, w.open[len(w.open)-1].found = offset, true
	return err
}

func (w *walker) leaveFinished() error {
	for top := &w.open[len(w.open)-1]; !top.indefinite && w.offset == top.limit; top = &w.open[len(w.open)-1] {
		if err := w.leave(); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) leave() error {
	if top := w.open[len(w.open)-1]; top.node != nil && top.shape == objectShape && !top.found && w.path[top.depth].required {
		return fmt.Errorf("the value that ends here lacks %s; check `type`", w.path[top.depth].name)
	}
	w.open = w.open[:len(w.open)-1]
	return nil
}

var errOverrun = errors.New("a value runs past the end of what holds it")

func (w *walker) advanceValue(top *frame, data []byte, room format.Room) (step, error) {
	h, err := readHeader(data)
	switch {
	case err != nil:
		return step{}, err
	case w.offset+int64(h.size+max(h.length, 0)) > top.limit:
		return step{}, errOverrun
	case !room.Takes(h.size):
		return step{}, errNoRoom
	case h.tag == endOfContents && top.indefinite:
		return step{size: h.size}, w.leave()
	case h.tag == endOfContents:
		return step{}, errZeroTag
	case top.node == nil:
		return w.passOver(h)
	case top.shape != objectShape:
		return w.approach(top.inner, top.depth, h, data, room)
	}
	m, holder := top.find(h.tag, top.next), len(w.open)-1
	var s step
	switch m {
	case nil:
		return w.passOver(h)
	case w.path[top.depth]:
		s, err = w.approach(m.node, top.depth+1, h, data, room)
	default:
		s, err = w.advanceBeside(top, m, h, data, room)
	}
	if err == nil {
		top = &w.open[holder]
		top.next, top.found = m.index+1, top.found || m == w.path[top.depth]
	}
	return s, err
}

// approach takes a value of type n, which is a record or on the way to some.
func (w *walker) approach(n *node, depth int, h header, data []byte, room format.Room) (step, error) {
	for n.shape == choiceShape && depth < len(w.path) {
		m := n.find(h.tag, 0)
		if m == nil {
			break
		}
		if m != w.path[depth] {
			s, err := w.passOver(h)
			s.other = m.name
			return s, err
		}
		n, depth = m.node, depth+1
	}
	isRecord := depth == len(w.path) && n.bare().shape != listShape
	if !isRecord && n.shape != choiceShape && h.tag == n.tag && h.constructed {
		return w.enter(frame{node: n, depth: depth}, h)
	}
	s, err := w.whole(h, data, room)
	s.node = n
	if !isRecord {
		s.problem = fmt.Errorf("its tag is %v, which `type` does not have there; check `type`, and the modules' release", h.tag)
	}
	return s, err
}

// whole is the step of all of a value.
func (w *walker) whole(h header, data []byte, room format.Room) (s step, err error) {
	s.size, err = h.extent(data)
	switch {
	case err != nil:
		return s, err
	case w.offset+int64(s.size) > w.open[len(w.open)-1].limit:
		return step{}, errOverrun
	}
	return s, s.fits(data, room)
}

func (s step) fits(data []byte, room format.Room) error {
	switch {
	case !room.Takes(s.size):
		return errNoRoom
	case s.size > len(data):
		return errShort
	}
	return nil
}

func (w *walker) enter(f frame, h header) (step, error) {
	if len(w.open) > record.MaxDepth {
		return step{}, errTooDeep
	}
	f.limit, f.indefinite = w.offset+int64(h.size+h.length), h.length == indefinite
	if f.indefinite {
		f.limit = w.open[len(w.open)-1].limit
	}
	for i, field := range w.carried {
		if f.node != nil && f.shape == objectShape && field.depth == f.depth {
			w.values[i], w.stale = field.of(field.member.fallback), true
		}
	}
	w.open = append(w.open, f)
	return step{size: h.size}, nil
}

func (w *walker) passOver(h header) (step, error) {
	if h.length == indefinite {
		return w.enter(frame{}, h)
	}
	w.skipTo = w.offset + int64(h.size+h.length)
	return step{size: h.size}, nil
}

// advanceBeside takes a member that is not on the path.
func (w *walker) advanceBeside(top *frame, m *member, h header, data []byte, room format.Room) (step, error) {
	isOwn := func(field carriedField) bool { return field.member == m && field.depth == top.depth }
	if !slices.ContainsFunc(w.carried, isOwn) {
		return w.passOver(h)
	}
	s, err := w.whole(h, data, room)
	switch {
	case top.found:
		return step{}, errors.New(comesLate(m.name))
	case s.size > maxCarried || errors.Is(err, errShort) && len(data) > maxCarried:
		return step{}, fmt.Errorf("%s is over %d MiB, which is too much to carry onto every record", m.name, maxCarried>>20)
	case err != nil:
		return step{}, err
	}
	json, err := new(decoder).appendWhole(nil, m.node, data[:s.size])
	if err != nil {
		return step{}, fmt.Errorf("what is to be carried cannot be read: %v", within(m.name, err)) //nolint:errorlint // errShort would ask for more
	}
	for i, field := range w.carried {
		if isOwn(field) {
			w.values[i], w.stale = field.of(json), true
		}
	}
	return s, nil
}

var errCutShort = errors.New("it ends inside a value, so it may have been cut short; get a complete copy of the file")

// finish checks that the file may end here.
func (w *walker) finish() error {
	if err := w.leaveFinished(); err != nil {
		return err
	}
	if len(w.open) > 1 || w.offset < w.skipTo {
		return errCutShort
	}
	if w.hasHeaders {
		return w.file.check(w.offset)
	}
	return nil
}
