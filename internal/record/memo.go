package record

import "unsafe"

// A Memo keeps something worked out from a record's Extra, which many records may
// share. It is faster than a map, and may forget. The zero Memo is empty.
type Memo[T any] struct {
	entries [64]struct {
		extra *Extra
		used  bool
		value T
	}
}

// Of returns the place of an Extra's value, which the caller fills unless it is known.
func (m *Memo[T]) Of(x *Extra) (value *T, known bool) {
	e := &m.entries[uintptr(unsafe.Pointer(x))/unsafe.Sizeof(*x)%uintptr(len(m.entries))]
	known = e.extra == x && e.used
	if !known {
		e.extra, e.used = x, true
	}
	return &e.value, known
}

// Reset must be called for each batch, since an Extra's memory may be used again.
func (m *Memo[T]) Reset() { clear(m.entries[:]) }
