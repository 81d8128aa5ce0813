package value

import "unsafe"

// AppendAddresses appends, for fetching ahead, the addresses at a depth of a tree: those of its
// root, of what the root holds, or of what that does. They need not be valid, and fill at most dst's capacity.
func (v Value) AppendAddresses(dst []uintptr, depth int) []uintptr {
	const line, mostSlots = 64, 8
	if depth == 0 {
		if at := uintptr(v.ptr); v.HasObject() && len(dst)+3 <= cap(dst) {
			return append(dst, at, at+line, at+2*line)
		} else if v.IsText() && len(dst) < cap(dst) {
			return append(dst, at)
		}
		return dst
	}
	if !v.HasObject() {
		return dst
	}
	o := v.Object()
	if depth == 1 && len(dst)+3 <= cap(dst) {
		if first := uintptr(unsafe.Pointer(unsafe.SliceData(o.slots))); first != uintptr(v.ptr)+unsafe.Sizeof(*o) {
			// The slots are elsewhere, and reading them now would mean waiting for them.
			return append(dst, first, first+line, uintptr(unsafe.Pointer(o.shape)))
		}
	}
	for i := range o.slots[:min(len(o.slots), mostSlots)] {
		if o.slots[i].ptr != nil {
			dst = o.slots[i].AppendAddresses(dst, depth-1)
		}
	}
	return dst
}
