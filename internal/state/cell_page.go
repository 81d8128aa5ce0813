package state

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// A page of a sorted run holds keys in order, with their values. Neighbouring keys differ
// only in the middle, so each is four lengths and then two strings: the lengths of the head and
// the tail that it shares with the key before, of its middle, and of its value plus one; then
// its middle and its value. Here and in all that handles runs, a nil value is a tombstone.

// cellPageSize is small because a lookup reads half a page.
const cellPageSize = 1024

type pageWriter struct{ data, last []byte }

func (w *pageWriter) add(key, value []byte) {
	head := sharedHead(w.last, key)
	tail := sharedTail(w.last[head:], key[head:])
	middle, size := key[head:len(key)-tail], 0
	if value != nil {
		size = len(value) + 1
	}
	if head|tail|len(middle)|size < 0x80 {
		w.data = append(w.data, byte(head), byte(tail), byte(len(middle)), byte(size))
	} else {
		for _, n := range [...]int{head, tail, len(middle), size} {
			w.data = binary.AppendUvarint(w.data, uint64(n))
		}
	}
	w.data = append(append(w.data, middle...), value...)
	w.last = append(w.last[:0], key...)
}

func (w *pageWriter) reset() { w.data, w.last = w.data[:0], w.last[:0] }

func sharedHead(a, b []byte) int {
	n, most := 0, min(len(a), len(b))
	for ; n+8 <= most; n += 8 {
		if differs := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); differs != 0 {
			return n + bits.TrailingZeros64(differs)/8
		}
	}
	for n < most && a[n] == b[n] {
		n++
	}
	return n
}

func sharedTail(a, b []byte) int {
	n, most := 0, min(len(a), len(b))
	for ; n+8 <= most; n += 8 {
		if differs := binary.LittleEndian.Uint64(a[len(a)-n-8:]) ^ binary.LittleEndian.Uint64(b[len(b)-n-8:]); differs != 0 {
			return n + bits.LeadingZeros64(differs)/8
		}
	}
	for n < most && a[len(a)-n-1] == b[len(b)-n-1] {
		n++
	}
	return n
}

type pageReader struct {
	key, value []byte
	rest       []byte
	// head is how many of key's first bytes the key before had too.
	head    int
	damaged bool
}

func (r *pageReader) reset(page []byte) { r.rest, r.key = page, r.key[:0] }

// next moves to the next key, if the page has one.
func (r *pageReader) next() bool {
	var head, tail, middle, size int
	rest := r.rest
	switch {
	case len(rest) >= 4 && binary.LittleEndian.Uint32(rest)&0x80808080 == 0:
		head, tail, middle, size, rest = int(rest[0]), int(rest[1]), int(rest[2]), int(rest[3]), rest[4:]
	case len(rest) == 0:
		return false
	default:
		head, tail, middle, size = r.readLength(), r.readLength(), r.readLength(), r.readLength()
		rest = r.rest
	}
	end, was := middle+max(size-1, 0), len(r.key)
	if r.damaged || head+tail > was || end > len(rest) {
		r.damaged, r.rest = true, nil
		return false
	}
	if length := head + middle + tail; length != was {
		key := slices.Grow(r.key, max(length-was, 0))[:length]
		copy(key[head+middle:], r.key[was-tail:])
		r.key = key
	}
	copy(r.key[head:], rest[:middle])
	r.head, r.value, r.rest = head, rest[middle:end], rest[end:]
	if size == 0 {
		r.value = nil
	}
	return true
}

func (r *pageReader) readLength() int {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 || n > math.MaxInt32 {
		r.damaged = true
		return 0
	}
	r.rest = r.rest[size:]
	return int(n)
}

// seek moves on to the first key that is not before target, if the page has one.
func (r *pageReader) seek(target []byte) bool {
	matched := math.MaxInt
	for r.next() {
		if r.head > matched {
			continue // it has the byte that put the key before it ahead of the target
		}
		matched = sharedHead(r.key, target)
		if matched == len(target) || matched < len(r.key) && r.key[matched] > target[matched] {
			return true
		}
	}
	return false
}
