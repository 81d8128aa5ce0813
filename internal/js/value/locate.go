package value

import "unsafe"

// Whereabouts are addresses to fetch ahead. They need not be valid.
type Whereabouts struct {
	// Objects[:Count] are those of objects, each of which may have its slots behind it, and of slots that are elsewhere.
	Objects [10]uintptr
	Count   int
	// Other is that of the first text or shape, or 0.
	Other uintptr
}

// Locate finds what lies at a depth of a tree: its root, what the root holds, or what that does.
func (v Value) Locate(w *Whereabouts, depth int) {
	if !v.HasObject() {
		return
	}
	o := v.Object()
	if depth == 0 {
		w.add(v.ptr)
		return
	}
	if first := unsafe.Pointer(unsafe.SliceData(o.slots)); uintptr(first) != uintptr(v.ptr)+unsafe.Sizeof(*o) {
		// The slots are elsewhere, which makes them a level of their own.
		depth--
		if depth == 0 {
			w.add(first)
			return
		}
	}
	const mostSlots = 8
	slots := o.slots[:min(len(o.slots), mostSlots)]
	for i := range slots {
		switch slot := &slots[i]; {
		case slot.ptr == nil:
		case !slot.HasObject():
			if depth == 1 && w.Other == 0 {
				w.Other = uintptr(slot.ptr)
			}
		case depth == 1:
			w.add(slot.ptr)
		default:
			if w.Other == 0 {
				w.Other = uintptr(unsafe.Pointer(slot.Object().shape))
			}
			slot.Locate(w, depth-1)
		}
	}
}

func (w *Whereabouts) add(at unsafe.Pointer) {
	if uint(w.Count) < uint(len(w.Objects)) {
		w.Objects[w.Count] = uintptr(at)
		w.Count++
	}
}
