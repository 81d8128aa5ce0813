package value

import "unsafe"

// Args are a call's arguments. They are valid until it returns.
type Args []Value

// At returns an argument, or undefined.
func (a Args) At(i int) Value {
	if i < len(a) {
		return a[i]
	}
	return Undefined()
}

// From returns the arguments after the first i.
func (a Args) From(i int) Args { return a[min(i, len(a)):] }

// A Native is a function written in Go, for compiled code and goja alike.
type Native func(h *Heap, this Value, args Args) Value

// Methods holds native functions by name.
type Methods map[string]Native

// A Class is what the values of one kind inherit.
type Class struct {
	Methods Methods
	// Refused gives the error for each name that may not even be read.
	Refused map[string]string
}

// A Builtin is a function or an object that Weir supplies.
type Builtin struct {
	// Call and Construct are nil unless it can be used that way.
	Call, Construct Native
	// Members never change, and are not listed as keys.
	Members map[string]Value
	// Properties may be nil.
	Properties Properties
	// Refused is as for a Class.
	Refused map[string]string
	// Makes is the kind of a constructor's instances.
	Makes Kind
	// Parent is the class of an instance, or the one that a class extends.
	Parent *Builtin
	// Awaitable says that Call gives a promise to a script that might call then on it.
	Awaitable bool
}

// Properties are the members of a Builtin that change, such as those of `payload`.
type Properties interface {
	// Get returns nothing for a member that is not there.
	Get(name string) Value
	Set(name string, v Value)
	Has(name string) bool
	Delete(name string) bool
	// Keys returns the names in order. They may be borrowed, and so may the slice, until the next Keys.
	Keys() []string
}

// Shortcuts are Properties with a quicker way to the members that compiled code names.
type Shortcuts interface {
	// Shortcut may return nil. The function that it returns may call longWay, which reads the members one by one.
	Shortcut(path []string, longWay func() Value) func() Value
}

// Value returns the builtin as a value.
func (b *Builtin) Value() Value { return Value{ptr: unsafe.Pointer(b), meta: uint64(KindBuiltin)} }

// Builtin returns the value's Builtin.
func (v Value) Builtin() *Builtin { return (*Builtin)(v.ptr) }

// Value returns the function as a value.
func (f Native) Value() Value { return (&Builtin{Call: f}).Value() }

// Members returns the methods as the members of a Builtin.
func (m Methods) Members() map[string]Value {
	members := make(map[string]Value, len(m))
	for name, method := range m {
		members[name] = method.Value()
	}
	return members
}

// A Function is a compiled function of the script's own.
type Function struct {
	Code *Code
	// Cells hold the variables that it shares with the functions around it.
	Cells []Value
}

// Code is what the Functions made at one place in a script share.
type Code struct {
	Run func(f *Function, this Value, args Args) Value
	// Async code runs to its end at once, so it may be called only where it is awaited.
	Async bool
	// Prompt says of async code that it does nothing after an await, so that goja too would run it to its end at once.
	Prompt bool
	// Subtracts is 1 for (a, b) => a - b, -1 for (a, b) => b - a, and otherwise 0.
	Subtracts float64
}

// NewFunction returns a function with n cells, all of which the caller must set.
func (h *Heap) NewFunction(code *Code, n int) *Function {
	f := &h.functions.take(h, 1)[0]
	f.Code, f.Cells = code, h.Values(n)
	return f
}

// Value returns the function as a value.
func (f *Function) Value() Value { return Value{ptr: unsafe.Pointer(f), meta: uint64(KindFunction)} }

// Function returns the value's Function.
func (v Value) Function() *Function { return (*Function)(v.ptr) }

// NewCell returns a place for a variable that holds v. It is no value that a script sees.
func (h *Heap) NewCell(v Value) Value {
	cell := &h.Values(1)[0]
	*cell = v
	return Value{ptr: unsafe.Pointer(cell), bits: uint64(h.mode)}
}

// Cell returns the variable in a cell.
func (v Value) Cell() *Value { return (*Value)(v.ptr) }

// WasLoaded reports whether a cell was made by the top level of a file.
func (v Value) WasLoaded() bool { return Mode(v.bits) == Loading }

// IsCallable reports whether Call can call the value.
func (v Value) IsCallable() bool {
	return v.Kind() == KindFunction || v.Kind() == KindBuiltin && v.Builtin().Call != nil || v.isForeignFunction()
}

// Call calls a function. args must not change until it returns.
func (h *Heap) Call(f, this Value, args Args) Value {
	switch {
	case f.Kind() == KindFunction && !f.Function().Code.Async:
		return f.Function().Code.Run(f.Function(), this, args)
	case f.Kind() == KindBuiltin && f.Builtin().Call != nil:
		return f.Builtin().Call(h, this, args)
	case f.Kind() != KindForeign:
		h.Bail()
	}
	return h.Interpreter().Call(f, this, args)
}
