package value

import "unsafe"

// An arena is the memory of a compiled call, which the next one uses again.
// In the other modes values may outlast the call, so they come from Go's heap.
type arena struct {
	objects   slab[Object]
	values    slab[Value]
	functions slab[Function]
	// text is full up to its length.
	text []byte
	// stack holds arguments.
	stack []Value
	// grown says that the call has needed a larger chunk.
	grown bool
}

// largestSlab, in bytes, keeps compiled code far below goja's limit on a call's memory.
const largestSlab = 16 << 20

// A slab hands out one chunk, and leaves that to the garbage collector when it needs a larger one.
type slab[T any] struct {
	chunk []T
	used  int
}

// take returns n items, which hold whatever they last did.
func (s *slab[T]) take(h *Heap, n int) []T {
	if h.mode != Compiled {
		return make([]T, n)
	}
	if s.used+n > len(s.chunk) {
		const least = 256
		size := max(2*len(s.chunk), n, least)
		if size > largestSlab/int(unsafe.Sizeof(s.chunk[0])) {
			h.Bail()
		}
		s.chunk, s.used, h.grown = make([]T, size), 0, true
	}
	s.used += n
	return s.chunk[s.used-n : s.used : s.used]
}

func (a *arena) reset() {
	a.objects.used, a.values.used, a.functions.used = 0, 0, 0
	a.text, a.stack = a.text[:0], a.stack[:0]
}

// trim lets go of what one unusual call needed.
func (a *arena) trim() {
	const mostKept = 4 << 20
	if len(a.objects.chunk)*int(unsafe.Sizeof(Object{}))+len(a.values.chunk)*int(unsafe.Sizeof(Value{}))+cap(a.text) > mostKept {
		*a = arena{}
	}
	a.grown = false
}

// Values returns n slots, all of which the caller must set.
func (h *Heap) Values(n int) []Value {
	if s := &h.values; h.mode == Compiled && s.used+n <= len(s.chunk) {
		s.used += n
		return s.chunk[s.used-n : s.used : s.used]
	}
	return h.values.take(h, n)
}

// New returns an empty object, other than a plain one, with room for some slots.
func (h *Heap) New(kind Kind, room int) *Object {
	objects, values := &h.objects, &h.values
	start, end := values.used, values.used+room
	if h.mode != Compiled || uint(objects.used) >= uint(len(objects.chunk)) || end > len(values.chunk) {
		return h.NewWith(kind, h.Values(room)[:0])
	}
	o := &objects.chunk[objects.used]
	objects.used, values.used = objects.used+1, end
	o.start(kind, values.chunk[start:start:end])
	return o
}

// NewFull is New with all of its slots in use, which the caller must set.
func (h *Heap) NewFull(kind Kind, n int) *Object {
	o := h.New(kind, n)
	o.slots = o.slots[:n]
	return o
}

// start leaves the fields that are set only in a tree, or by goja's adapter.
func (o *Object) start(kind Kind, slots []Value) {
	o.shape, o.slots, o.gaps, o.kind, o.owner, o.Bare = nil, slots, 0, kind, fresh, false
}

// NewWith returns an object, other than a plain one, that keeps slots, which come from Values.
func (h *Heap) NewWith(kind Kind, slots []Value) *Object {
	o := &h.objects.take(h, 1)[0]
	o.start(kind, slots)
	if h.mode == Loading {
		h.loaded = append(h.loaded, o)
	}
	return o
}

// Push returns n slots for arguments, all of which the caller must set.
func (h *Heap) Push(n int) Args {
	top := len(h.stack)
	if top+n > cap(h.stack) {
		// Those below are still used where they are.
		h.stack = make([]Value, top, 2*(top+n))
	}
	h.stack = h.stack[:top+n]
	return h.stack[top : top+n : top+n]
}

// Pop gives back what the latest Push returned.
func (h *Heap) Pop(args Args) { h.stack = h.stack[:len(h.stack)-len(args)] }

// Pushed counts the slots that Push has given out.
func (h *Heap) Pushed() int { return len(h.stack) }

// PopTo gives back all that was pushed since Pushed gave a count.
func (h *Heap) PopTo(count int) { h.stack = h.stack[:count] }

// Buffer returns an empty slice in which to write the next NewText. Nothing else may make text meanwhile.
func (h *Heap) Buffer() []byte { return h.text[len(h.text):] }

// NewText returns what was appended to Buffer.
func (h *Heap) NewText(written []byte) Value {
	return h.keepText(written, isASCII(asString(written)))
}

func (h *Heap) keepText(written []byte, ascii bool) Value {
	fits := len(written) <= cap(h.text)-len(h.text)
	if h.mode != Compiled {
		if !fits {
			h.text, h.grown = written[:0], true
		}
		return text(string(written), ascii, 0)
	}
	if fits {
		h.text = h.text[:len(h.text)+len(written)]
	} else {
		const least = 4096
		size := max(2*cap(h.text), len(written), least)
		h.CheckText(size)
		h.text, h.grown = make([]byte, 0, size), true
	}
	return text(asString(written), ascii, borrowedFlag)
}

// CheckText bails out if compiled code may not make text of this size.
func (h *Heap) CheckText(size int) {
	if size > largestSlab && h.mode != Interpreted {
		h.Bail()
	}
}

// Concat joins two primitives as text.
func (h *Heap) Concat(a, b Value) Value {
	ascii := (a.IsASCII() || !a.IsText()) && (b.IsASCII() || !b.IsText())
	used := len(h.text)
	// Text that is being built a piece at a time is the last in the arena, and grows where it is.
	if size := int(a.bits); a.IsText() && b.IsText() && 0 < size && size <= used && a.ptr == unsafe.Pointer(&h.text[used-size]) && used+int(b.bits) <= cap(h.text) {
		h.text = append(h.text, b.Text()...)
		return text(asString(h.text[used-size:]), ascii, borrowedFlag)
	}
	written := h.AppendString(h.AppendString(h.Buffer(), a), b)
	h.CheckText(len(written))
	return h.keepText(written, ascii)
}
