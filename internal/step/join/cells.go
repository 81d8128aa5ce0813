package join

import (
	"encoding/binary"
	"iter"
	"strconv"
	"unsafe"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/held"
)

// The kinds of cell. The numbers are part of the state format.
const (
	waitingCell uint8 = iota
	leftPage
	rightPage
	takenPage
)

// waiting is one key's records.
type waiting struct {
	// rank is that of the record that the timer will decide, or 0 if the timer only tidies up.
	rank uint64
	// taken is nil until it is needed.
	taken *taken
	// queues has, by port, the records that are yet to be decided.
	queues [2]held.Queue
	// wasStored says that some may have been let in by an earlier run, under another `as`.
	wasStored bool
}

// taken has the records that have left the queues and are still needed. For `within` they are pairs that
// await the left one's turn, for `many` the right records in reach, and for `asof` the latest right one.
type taken struct {
	held.List
	// pairing says that the first left record has had its partners up to next.
	pairing bool
	next    held.Cursor
}

func (w *waiting) hasTaken() bool { return w.taken != nil && !w.taken.IsEmpty() }

func (w *waiting) take() *taken {
	if w.taken == nil {
		w.taken = new(taken)
	}
	return w.taken
}

// rankOf puts left records first, so that nothing depends on how the inputs were merged.
func rankOf(port int, sequence uint64) uint64 { return uint64(port)<<63 | (sequence + 1) }

// Rank implements component.Ranker.
func (*config) Rank(v component.Value) uint64 {
	if w, ok := v.(*waiting); ok {
		return w.rank
	}
	return 0
}

// Locate implements component.Locator.
func (*config) Locate(v component.Value, depth int) (toRead, alsoToRead, toChange uintptr) {
	w, ok := v.(*waiting)
	switch {
	case !ok:
		return 0, 0, 0
	case depth == 0:
		// Only the start of the value has been fetched.
		slots, bodies, _ := w.queues[left].Locate()
		return slots, uintptr(unsafe.Pointer(w)) + unsafe.Sizeof(*w) - 1, bodies
	case depth == 1:
		slots, bodies, end := w.queues[right].Locate()
		if w.taken != nil {
			end = uintptr(unsafe.Pointer(w.taken))
		}
		return slots, end, bodies
	case w.taken != nil:
		slots, bodies, end := w.taken.Locate()
		return slots, end, bodies
	}
	return 0, 0, 0
}

func (w *waiting) AppendState(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, w.rank)
	dst = w.queues[right].AppendState(w.queues[left].AppendState(dst))
	dst = record.AppendBool(dst, w.hasTaken())
	if !w.hasTaken() {
		return dst
	}
	return w.taken.next.AppendState(record.AppendBool(w.taken.AppendState(dst), w.taken.pairing))
}

func (*config) Decode(sub component.Sub, r *record.Reader) (component.Value, error) {
	if sub.Kind != waitingCell {
		return held.DecodePage(r), nil
	}
	w := &waiting{rank: r.Uint(), wasStored: true}
	w.queues[left].Decode(r)
	w.queues[right].Decode(r)
	if r.Bool() {
		w.take().Decode(r)
		w.taken.pairing, w.taken.next = r.Bool(), held.DecodeCursor(r)
	}
	return w, nil
}

func (c *config) Describe(dst, _ []byte, sub component.Sub, v component.Value) []byte {
	w, ok := v.(*waiting)
	if !ok {
		of := map[uint8]string{leftPage: ports[left], rightPage: ports[right], takenPage: c.nameOfTaken()}[sub.Kind]
		return v.(*held.Page).Describe(record.Text(of).AppendJSON(record.AppendName(dst, "page_of")), c.format)
	}
	for port, name := range ports {
		dst = strconv.AppendInt(record.AppendName(dst, name+"_waiting"), w.queues[port].Len(), 10)
		dst = appendRecords(dst, name, w.queues[port].Newest())
	}
	if w.hasTaken() {
		dst = appendRecords(dst, c.nameOfTaken(), w.taken.Newest())
	}
	return dst
}

func (c *config) nameOfTaken() string {
	switch {
	case c.asOf != nil:
		return "latest"
	case c.many:
		return "in_reach"
	}
	return "paired"
}

func appendRecords(dst []byte, name string, records iter.Seq[held.Record]) []byte {
	dst = append(record.AppendName(dst, name), '[')
	for r := range records {
		if !r.IsForgotten() {
			dst = append(record.AppendComma(dst), r.Payload()...)
		}
	}
	return append(dst, ']')
}
