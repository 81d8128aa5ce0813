package avro

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/record"
)

// All that is read here has been checked.

const (
	secondsPerDay = 24 * 60 * 60
	clockLayout   = "15:04:05.999999999"
)

// read returns the value at a position, and the position after it. A list or an object is
// spelled in the arena, or on the heap if that is nil.
func (n *node) read(data []byte, at int, arena *record.Arena) (record.Value, int) {
	switch n.kind {
	case nullKind:
		return record.Null(), at
	case booleanKind:
		return record.Bool(data[at] != 0), at + 1
	case intKind, longKind:
		i, end := readLong(data, at)
		return n.valueOfLong(i), end
	case floatKind:
		return typed.Float(math.Float32frombits(binary.LittleEndian.Uint32(data[at:]))), at + 4
	case doubleKind:
		return typed.Double(math.Float64frombits(binary.LittleEndian.Uint64(data[at:]))), at + 8
	case stringKind:
		text, end := readBytes(data, at)
		return typed.Text(text), end
	case bytesKind:
		b, end := readBytes(data, at)
		return n.valueOfBytes(b), end
	case fixedKind:
		return n.valueOfBytes(data[at : at+n.size]), at + n.size
	case enumKind:
		i, end := readLong(data, at)
		return record.Text(n.symbols[i]), end
	case unionKind:
		branch, at := n.branchAt(data, at)
		return branch.read(data, at, arena)
	}
	if arena == nil {
		text, end := n.appendJSON(make([]byte, 0, 2*n.weight), data, at)
		return record.JSON(text), end
	}
	text, end := n.appendJSON(arena.Buffer(), data, at)
	arena.Keep(text)
	return record.JSON(text), end
}

func (n *node) valueOfLong(i int64) record.Value {
	switch n.meaning {
	case date:
		return typed.SpellTime(time.Unix(i*secondsPerDay, 0), time.DateOnly)
	case timeOfDay:
		return typed.SpellTime(n.timeOf(i), clockLayout)
	case timestamp:
		return typed.Instant(n.timeOf(i))
	case localTimestamp:
		return typed.SpellTime(n.timeOf(i), typed.WallClock)
	}
	return typed.Int(i)
}

func (n *node) timeOf(units int64) time.Time {
	return time.Unix(units/n.perSecond, units%n.perSecond*(1e9/n.perSecond))
}

// durationParts are kept apart, since neither a month nor a day has a fixed length.
var durationParts = [...]string{"months", "days", "milliseconds"}

func (n *node) valueOfBytes(b []byte) record.Value {
	switch n.meaning {
	case decimal:
		return typed.Decimal(b, n.scale)
	case uuid:
		return record.TextBytes(fmt.Appendf(nil, "%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]))
	case duration:
		object := []byte{'{'}
		for i, name := range durationParts {
			object = typed.Int(int64(binary.LittleEndian.Uint32(b[4*i:]))).AppendJSON(record.AppendName(object, name))
		}
		return record.JSON(append(object, '}'))
	}
	return typed.Bytes(b)
}

func (n *node) appendJSON(dst, data []byte, at int) ([]byte, int) {
	switch n.kind {
	case unionKind:
		branch, at := n.branchAt(data, at)
		return branch.appendJSON(dst, data, at)
	case arrayKind:
		dst, at = n.appendItems(append(dst, '['), data, at)
		return append(dst, ']'), at
	case mapKind:
		dst, at = n.appendItems(append(dst, '{'), data, at)
		return append(dst, '}'), at
	case recordKind:
		dst = append(dst, '{')
		for i := range n.fields {
			dst, at = n.fields[i].appendJSON(n.fields[i].lead.Append(dst), data, at)
		}
		return append(dst, '}'), at
	}
	v, end := n.read(data, at, nil)
	return v.AppendJSON(dst), end
}

func (n *node) appendItems(dst, data []byte, at int) ([]byte, int) {
	for {
		var count uint64
		if count, at = readCount(data, at); count == 0 {
			return dst, at
		}
		for range count {
			dst = record.AppendComma(dst)
			if n.kind == mapKind {
				var key []byte
				key, at = readBytes(data, at)
				dst = append(record.AppendQuoted(dst, key), ':')
			}
			dst, at = n.item.appendJSON(dst, data, at)
		}
	}
}
