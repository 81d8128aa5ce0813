package value

import (
	"unsafe"

	"github.com/dop251/goja"
)

// An Interpreter is goja, as native functions need it.
type Interpreter interface {
	// Throw throws a TypeError.
	Throw(message string)
	// Open is Heap.Open for a foreign value.
	Open(v Value) Value
	// Lend is Heap.Lend.
	Lend(v Value) Value
	// ToJSON returns a foreign container's toJSON method, or nothing, and whether its class has one.
	ToJSON(v Value) (method Value, inherited bool)
	// Noun says, for a message, what sort of object a value is.
	Noun(v Value) string
	// Native returns a value as goja has it.
	Native(v Value) goja.Value
	// Call calls a foreign function.
	Call(f, this Value, args Args) Value
	// Borrow calls one of goja's built-in functions, such as "Date.parse", that changes nothing.
	// Compiled code may pass it only primitives, patterns and functions, and get primitives and arrays.
	Borrow(function string, this Value, args Args) Value
}

// Foreign wraps one of goja's objects or symbols, or text with half of a surrogate pair.
func Foreign(v goja.Value) Value {
	if object, ok := v.(*goja.Object); ok {
		return Value{ptr: unsafe.Pointer(object), meta: uint64(KindForeign)}
	}
	return Value{ptr: unsafe.Pointer(new(v)), bits: 1, meta: uint64(KindForeign)}
}

// Foreign returns goja's value.
func (v Value) Foreign() goja.Value {
	if v.bits == 0 {
		return (*goja.Object)(v.ptr)
	}
	return *(*goja.Value)(v.ptr)
}

func (v Value) isForeignFunction() bool {
	if v.Kind() != KindForeign {
		return false
	}
	_, ok := goja.AssertFunction(v.Foreign())
	return ok
}

// standsFor reports whether other is goja's form of v.
func (v Value) standsFor(other Value) bool {
	return other.Kind() == KindForeign && v.hasForeignForm(other)
}

func (v Value) hasForeignForm(other Value) bool {
	switch v.Kind() {
	case KindDate:
		return v.Object().slots[0] == other
	case KindForeign:
		return v.Foreign().SameAs(other.Foreign())
	}
	return false
}

// ForeignDate returns a stored Date as one of goja's, which stands for it until the call ends.
func (h *Heap) ForeignDate(v Value, newDate func(millis float64) goja.Value) goja.Value {
	o := v.Object()
	if slot := o.slots[0]; slot.Kind() == KindForeign {
		return slot.Foreign()
	}
	date := newDate(h.Millis(v))
	if o.owner == fresh || !h.editors[o.owner].settling {
		h.setTime(o, Foreign(date))
	}
	return date
}

// Open returns a value that native code can look inside. For one of goja's containers or Dates, or
// an object such as `payload`, that is a shallow copy. What is of no class that Weir knows stays as it is.
func (h *Heap) Open(v Value) Value {
	if v.Kind() < KindHoles {
		return v
	}
	return h.open(v)
}

func (h *Heap) open(v Value) Value {
	switch {
	case v.Kind() == KindForeign:
		return h.Interpreter().Open(v)
	case v.Kind() != KindBuiltin:
		return v.Filled()
	case v.Builtin().Properties == nil:
		return v
	}
	properties := v.Builtin().Properties
	names := properties.Keys()
	o := h.NewPlain(len(names) + 2)
	for _, name := range names {
		h.Define(o, name, properties.Get(name), FromData)
	}
	return o.Value()
}

// Lend returns a fresh value in the form that the script will hold, so that what it changes there can be seen.
func (h *Heap) Lend(v Value) Value {
	if h.mode != Interpreted {
		return v
	}
	return h.Interpreter().Lend(v)
}

// Borrow is Interpreter.Borrow.
func (h *Heap) Borrow(function string, this Value, args ...Value) Value {
	const usualCost = 20
	h.Spend(usualCost)
	passed := h.Values(len(args))
	copy(passed, args)
	return h.Interpreter().Borrow(function, this, passed)
}

// Noun says, for an error, what sort of thing a value is.
func (h *Heap) Noun(v Value) string {
	switch {
	case v.IsText():
		return "text"
	case v.IsPrimitive():
		return h.String(v)
	case h.mode != Interpreted:
		h.Bail()
	}
	return h.Interpreter().Noun(v)
}

// A Pattern is a regular expression in compiled code, which uses it only in ways that leave no state in it.
type Pattern struct {
	Source, Flags string
	// Matcher is the library's own, or nil.
	Matcher any
}

// NewPattern returns a pattern as an object of its own.
func (h *Heap) NewPattern(p *Pattern) Value {
	h.serial++
	return Value{unsafe.Pointer(p), h.serial, uint64(KindPattern)}
}

// Pattern returns the value's Pattern.
func (v Value) Pattern() *Pattern { return (*Pattern)(v.ptr) }
