package join

import (
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/cpu"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/held"
)

// An intake copies one worker's records into entries, before its turn at the shortcut.
type intake struct {
	*config
	shortcut *shortcut
	stocks   [2]stock
	refusals []component.Refusal
}

// A stock is one port's entries in an intake.
type stock struct {
	// entries has those that are filled, and then the unused ones.
	entries []*entry
	filled  int
	// wanted is how many entries the largest part so far has needed.
	wanted int
	// usualRoom is what a new entry is given for its bytes.
	usualRoom int
	// grown is what has been added to the shortcut's size since the last turn.
	grown size
}

// NewIntake implements component.Shortcut.
func (s *shortcut) NewIntake() component.Intake { return &intake{config: s.config, shortcut: s} }

func (in *intake) Prepare(records []*record.Record, ports []uint8) []component.Refusal {
	in.refusals = in.refusals[:0]
	for i, r := range records {
		port := int(ports[i])
		stock := &in.stocks[port]
		if stock.filled%stockStride == 0 {
			stock.hashLatest()
			stock.lookAhead()
		}
		e := stock.entries[stock.filled]
		key, err := in.appendKey(e.bytes[:0], r, port)
		if err == nil {
			err = in.refusal(r, port, r.Watermark)
		}
		if err != nil {
			in.refusals = append(in.refusals, component.Refusal{Index: i, Err: err})
			continue
		}
		e.time, e.origin, e.keySize, e.port = r.Time, r.Origin, uint32(len(key)), uint8(port)
		bytes := held.AppendBody(key, r)
		if cap(bytes) == cap(e.bytes) && !isWasteful(bytes) {
			e.bytes = e.bytes[:len(bytes)]
		} else {
			stock.replaceBytes(e, bytes)
		}
		stock.filled++
	}
	for port := range in.stocks {
		in.stocks[port].hashLatest()
	}
	return in.refusals
}

// stockStride is how many entries are filled between looks ahead.
const stockStride = 16

// stockAhead is how many unused entries a look ahead needs.
const stockAhead = 3 * stockStride

// lookAhead sees that there are entries to fill, and starts fetching the later ones.
func (s *stock) lookAhead() {
	for len(s.entries) < s.filled+stockAhead {
		s.entries = append(s.entries, &entry{bytes: make([]byte, 0, s.usualRoom)})
		s.grown.records++
		s.grown.bytes += int64(s.usualRoom)
	}
	coming := s.entries[s.filled+stockStride:]
	for i, e := range coming[:stockStride] {
		last := cpu.Address(e.bytes, len(e.bytes)-1)
		cpu.Prefetch(last, last, cpu.Address(e.bytes, 0))
		later := uintptr(unsafe.Pointer(coming[stockStride+i]))
		cpu.Prefetch(later, later, later)
	}
}

// hashLatest takes the last stride of filled entries. Reading a key back just after writing it would stall the processor.
func (s *stock) hashLatest() {
	for _, e := range s.entries[max(s.filled-stockStride, 0):s.filled] {
		e.hash = xxh3.Hash(e.key())
	}
}

// isWasteful keeps every entry from coming to be as large as the largest record.
func isWasteful(bytes []byte) bool { return cap(bytes) > 4*len(bytes)+256 }

// replaceBytes leaves a little room, since records differ in size.
func (s *stock) replaceBytes(e *entry, bytes []byte) {
	const mostUsualRoom = 1 << 10
	bytes = append(slices.Grow([]byte(nil), len(bytes)+len(bytes)/8), bytes...)
	s.grown.bytes += int64(cap(bytes) - cap(e.bytes))
	e.bytes = bytes
	if cap(bytes) <= mostUsualRoom {
		s.usualRoom = cap(bytes)
	}
}

func (in *intake) Admit() {
	s := in.shortcut
	for port := range in.stocks {
		stock := &in.stocks[port]
		s.ahead[port].add(stock.entries[:stock.filled])
		s.size.records += stock.grown.records
		s.size.bytes += stock.grown.bytes
		stock.grown = size{}
		stock.refill(&s.unused[port])
	}
}

// refill lets go of the filled entries, and takes unused ones in their place.
func (s *stock) refill(unused *fifo[*entry]) {
	s.wanted = max(s.wanted, s.filled+stockAhead)
	s.entries = append(s.entries[:0], s.entries[s.filled:]...)
	s.filled = 0
	lacking := max(s.wanted-len(s.entries), 0)
	count := min(lacking, len(unused.all()))
	s.entries = append(s.entries, unused.all()[:count]...)
	unused.drop(count)
	unused.tidy()
}
