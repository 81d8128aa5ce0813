package held

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/cpu"
	"github.com/weir-stream/weir/internal/record"
)

// A Position orders records: by time, then by arrival.
type Position struct {
	Time     record.Time
	Sequence uint64
}

// Before reports whether p comes first.
func (p Position) Before(other Position) bool {
	return p.Time < other.Time || p.Time == other.Time && p.Sequence < other.Sequence
}

// A slot is a record whose body lies in its page's bytes.
type slot struct {
	Position
	origin     *record.Origin
	start, end uint32
}

func (s slot) compare(other slot) int {
	return cmp.Or(cmp.Compare(s.Time, other.Time), cmp.Compare(s.Sequence, other.Sequence))
}

// A Page is some records. One that is the value of a cell is in order, and never changes.
type Page struct {
	slots  []slot
	bodies []byte
}

// pageSize is small because a key whose state has spilled reads a page to get one record.
const pageSize = 4 << 10

// size counts the slots too, since a body may be only a few bytes.
func (p *Page) size() int { return len(p.bodies) + slotSize*len(p.slots) }

const slotSize = 32

func (p *Page) record(s *slot) Record {
	return Record{s.Time, s.origin, p.bodies[s.start:s.end:s.end]}
}

func (p *Page) add(r Record, sequence uint64) {
	start := len(p.bodies)
	p.bodies = append(p.bodies, r.Body...)
	p.slots = append(p.slots, slot{Position{r.Time, sequence}, r.Origin, uint32(start), uint32(len(p.bodies))})
}

func (p *Page) locate() (slots, start, end uintptr) {
	return cpu.Address(p.slots, 0), cpu.Address(p.bodies, 0), cpu.Address(p.bodies, min(max(len(p.bodies)-1, 64), 128))
}

func (p *Page) clear() { p.slots, p.bodies = p.slots[:0], p.bodies[:0] }

// copyOf returns a page, with no room to spare, of some of p's slots.
func (p *Page) copyOf(slots []slot) *Page {
	size := 0
	for _, s := range slots {
		size += int(s.end - s.start)
	}
	page := &Page{make([]slot, 0, len(slots)), make([]byte, 0, size)}
	for i := range slots {
		page.add(p.record(&slots[i]), slots[i].Sequence)
	}
	return page
}

// compact leaves out the bodies that no slot has.
func (p *Page) compact(scratch *[]byte) {
	kept := (*scratch)[:0]
	for i := range p.slots {
		s := &p.slots[i]
		start := len(kept)
		kept = append(kept, p.bodies[s.start:s.end]...)
		s.start, s.end = uint32(start), uint32(len(kept))
	}
	p.bodies, *scratch = append(p.bodies[:0], kept...), kept
}

// AppendState implements component.Value.
func (p *Page) AppendState(dst []byte) []byte { return p.appendSlots(dst, p.slots) }

func (p *Page) appendSlots(dst []byte, slots []slot) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(slots)))
	var before Record
	var sequence uint64
	for i := range slots {
		r := p.record(&slots[i])
		dst = binary.AppendVarint(r.AppendAfter(dst, &before), int64(slots[i].Sequence-sequence))
		before, sequence = r, slots[i].Sequence
	}
	return dst
}

// DecodePage reverses AppendState.
func DecodePage(r *record.Reader) *Page {
	p := new(Page)
	p.decode(r)
	return p
}

func (p *Page) decode(r *record.Reader) {
	var next Record
	var sequence uint64
	for count := r.Uint(); count > 0 && r.Err() == nil; count-- {
		next.Advance(r)
		sequence += uint64(r.Int())
		p.add(next, sequence)
	}
}

// Describe appends, to an unfinished JSON object, how many records the page has and the span of their times.
func (p *Page) Describe(dst []byte, format record.TimeFormat) []byte {
	dst = record.Int(int64(len(p.slots))).Append(record.AppendName(dst, "records"))
	if len(p.slots) == 0 {
		return dst
	}
	dst = format.Append(record.AppendName(dst, "earliest"), p.slots[0].Time)
	return format.Append(record.AppendName(dst, "latest"), p.slots[len(p.slots)-1].Time)
}

func (p *Page) sorted() []slot { return slices.SortedFunc(slices.Values(p.slots), slot.compare) }

// A Shelf is where one queue or list keeps its pages: in cells of one kind, under the key of the event.
type Shelf struct {
	Context *component.Context
	Kind    uint8
	scratch []byte
	// spare has the memory of heads that were emptied. Most keys have none to wait most of the time, and
	// the memory that was used last is still in the cache.
	spare []Page
}

func (s *Shelf) takeSpare() (p Page) {
	if last := len(s.spare) - 1; last >= 0 {
		p, s.spare = s.spare[last], s.spare[:last]
	}
	return p
}

func (s *Shelf) addSpare(p Page) {
	const mostSpare, largest = 1 << 13, pageSize / 4
	if len(s.spare) < mostSpare && cap(p.bodies) <= largest {
		p.clear()
		s.spare = append(s.spare, p)
	}
}

func (s *Shelf) store(number int64, p *Page) {
	cell := s.Context.State.Cell(s.Context.Key, component.Sub{Kind: s.Kind, ID: number})
	cell.Value = nil
	if p != nil {
		cell.Value = p
	}
}

// page returns one that has a slot at an index. Only after storage has failed, which stops the run, is it made up.
func (s *Shelf) page(number int64, index int) *Page {
	p, ok := s.Context.State.Peek(s.Context.Key, component.Sub{Kind: s.Kind, ID: number}).(*Page)
	if !ok || index >= len(p.slots) {
		return &Page{slots: make([]slot, index+1)}
	}
	return p
}
