package avro

import "encoding/binary"

// broken is the position after bytes that are no value of their type. It is beyond any data, and stays so when a size is added.
const broken = 1 << 30

// deepest bounds the search for a record's end, which may be found well past the depth at which it is rejected.
const deepest = 10_000

// readLong returns the number at a position, and the position after it.
func readLong(data []byte, at int) (int64, int) {
	if at < len(data) && data[at] < 0x80 {
		return int64(data[at]>>1) ^ -int64(data[at]&1), at + 1
	}
	return readLongLong(data, at)
}

func readLongLong(data []byte, at int) (int64, int) {
	if at >= len(data) {
		return 0, broken
	}
	n, size := binary.Varint(data[at:])
	if size <= 0 {
		return 0, broken
	}
	return n, at + size
}

// readBytes returns bytes that follow their length.
func readBytes(data []byte, at int) ([]byte, int) {
	size, at := readLong(data, at)
	if at > len(data) || uint64(size) > uint64(len(data)-at) {
		return nil, broken
	}
	return data[at : at+int(size)], at + int(size)
}

// readCount returns how many items the next block of an array or a map has. None ends it.
func readCount(data []byte, at int) (uint64, int) {
	count, at := readLong(data, at)
	if count >= 0 {
		return uint64(count), at
	}
	_, at = readLong(data, at) // the block's size
	return uint64(-count), at
}

// branchAt returns the type that a union's value has, or nil.
func (n *node) branchAt(data []byte, at int) (*node, int) {
	index, at := readLong(data, at)
	if uint64(index) >= uint64(len(n.branches)) {
		return nil, broken
	}
	return n.branches[index], at
}

// skip returns the position after a value, which is beyond the data if the value has no end there.
func (n *node) skip(data []byte, at, depth int) int {
	switch n.kind {
	case booleanKind:
		return at + 1
	case intKind, longKind, enumKind:
		return skipLong(data, at)
	case floatKind:
		return at + 4
	case doubleKind:
		return at + 8
	case fixedKind:
		return at + min(n.size, len(data)+1)
	case stringKind, bytesKind:
		_, at = readBytes(data, at)
	case unionKind:
		var branch *node
		if branch, at = n.branchAt(data, at); branch != nil {
			return branch.skip(data, at, depth)
		}
	case arrayKind, mapKind:
		return n.skipItems(data, at, depth+1)
	case recordKind:
		return n.skipFields(data, at, depth+1)
	}
	return at
}

func skipLong(data []byte, at int) int {
	for end := min(len(data), at+binary.MaxVarintLen64); at < end; at++ {
		if data[at] < 0x80 {
			return at + 1
		}
	}
	return broken
}

func (n *node) skipFields(data []byte, at, depth int) int {
	if n.isEmpty {
		return at
	}
	if depth > deepest {
		return broken
	}
	for i := 0; i < len(n.fields) && at <= len(data); i++ {
		at = n.fields[i].skip(data, at, depth)
	}
	return at
}

func (n *node) skipItems(data []byte, at, depth int) int {
	for at <= len(data) && depth <= deepest {
		var count uint64
		if count, at = readCount(data, at); count == 0 {
			return at
		}
		if n.kind == arrayKind && n.item.isEmpty {
			continue
		}
		for ; count > 0 && at <= len(data); count-- {
			if n.kind == mapKind {
				_, at = readBytes(data, at)
			}
			at = n.item.skip(data, at, depth)
		}
	}
	return broken
}
