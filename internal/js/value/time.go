package value

import (
	"math"
	"time"
	"unsafe"

	"github.com/weir-stream/weir/internal/record"
)

// A Date or a moment is an Object with one slot, so that changing it is journalled like any other change.
// A Date's slot has its number or, while goja has it open, goja's Date.

// A Moment is an instant and the way to show it. The zero Moment is invalid.
type Moment struct {
	Millis int64
	// Offset is how far the wall clock is ahead of UTC, in milliseconds.
	Offset int64
	// Zone, if set, moves Offset as the instant changes.
	Zone *time.Location
	State
}

// A State is a part of a Moment, which Go then keeps in registers.
type State struct {
	Valid bool
	// Fixed says that the offset was chosen, so that 0 is written Z and not +00:00.
	Fixed bool
}

const (
	validFlag = 1 << (8 + iota)
	fixedFlag
	offsetShift = 16
)

func (m Moment) slot() Value {
	meta := uint64(KindUndefined) | uint64(m.Offset)<<offsetShift
	if m.Valid {
		meta |= validFlag
	}
	if m.Fixed {
		meta |= fixedFlag
	}
	return Value{unsafe.Pointer(m.Zone), uint64(m.Millis), meta}
}

// Moment returns a moment's value.
func (v Value) Moment() Moment {
	slot := &v.Object().slots[0]
	return Moment{int64(slot.bits), int64(slot.meta) >> offsetShift, (*time.Location)(slot.ptr), State{slot.meta&validFlag != 0, slot.meta&fixedFlag != 0}}
}

// NewMoment returns a moment.
func (h *Heap) NewMoment(m Moment) Value { return h.newTime(KindMoment, m.slot()) }

// SetMoment changes a moment.
func (h *Heap) SetMoment(v Value, m Moment) { h.setTime(v.Object(), m.slot()) }

// Farthest is the end of a Date's range, in milliseconds.
const Farthest = 8.64e15

func clipped(millis float64) Value {
	if !(math.Abs(millis) <= Farthest) {
		return NaN()
	}
	return Int(int64(millis))
}

// NewDate returns a Date, which is invalid if millis is NaN or out of range.
func (h *Heap) NewDate(millis float64) Value { return h.newTime(KindDate, clipped(millis)) }

// SetDate changes a Date.
func (h *Heap) SetDate(v Value, millis float64) { h.setTime(v.Object(), clipped(millis)) }

func (h *Heap) newTime(kind Kind, slot Value) Value {
	o := h.NewFull(kind, 1)
	o.slots[0] = slot
	return o.Value()
}

func (h *Heap) setTime(o *Object, slot Value) {
	if o.owner != fresh {
		if o.slots[0] == slot {
			return
		}
		// Whether this is a change is seen when the call ends, since goja's Dates change unseen.
		e := h.editorOf(o)
		e.touch(o, 0)
		e.HoldsObjects = true
	}
	o.slots[0] = slot
}

// Millis returns the time of a Date or a moment, or NaN.
func (h *Heap) Millis(v Value) float64 {
	slot := v.Object().slots[0]
	switch {
	case slot.IsNumber():
		return slot.Float()
	case v.Kind() == KindDate:
		return h.Millis(h.Open(slot))
	case slot.meta&validFlag == 0:
		return math.NaN()
	}
	return float64(int64(slot.bits))
}

// Millis returns a time as JavaScript counts it.
func Millis(t record.Time) int64 {
	millis := int64(t) / int64(time.Millisecond)
	if int64(t)%int64(time.Millisecond) < 0 {
		millis--
	}
	return millis
}

// AppendISO appends a time as Date's toISOString spells it.
func AppendISO(dst []byte, millis int64) []byte {
	t := time.UnixMilli(millis).UTC()
	year, month, date := t.Date()
	switch {
	case year > 9999:
		dst = appendTwoDigits(append(dst, '+'), year/10000)
	case year < 0:
		year = -year
		dst = appendTwoDigits(append(dst, '-'), year/10000)
	}
	hour, minute, second := t.Clock()
	const layout = "YYYY-MM-DDThh:mm:ss.sssZ"
	dst = append(dst, layout...)
	spelled := (*[len(layout)]byte)(dst[len(dst)-len(layout):])
	put := func(at, n int) { spelled[at], spelled[at+1] = '0'+uint8(n)/10, '0'+uint8(n)%10 }
	put(0, year/100%100)
	put(2, year%100)
	put(5, int(month))
	put(8, date)
	put(11, hour)
	put(14, minute)
	put(17, second)
	put(20, t.Nanosecond()/1e7)
	spelled[22] = byte('0' + t.Nanosecond()/1e6%10)
	return dst
}

func appendTwoDigits(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }
