package exchange

import (
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// A Shuffle takes one step's records from every partition, and releases those whose
// keys are here in order of sequence number.
type Shuffle struct {
	Ports []*Port

	exchange *Exchange
	step     *Step
	number   int
	// feeds lists the later ports that its records reach.
	feeds []*Port
	// lanes is by port, then partition. queue is the same lanes as a heap.
	lanes, queue []*lane
	// edge is that of the records released.
	edge edge
	// stale says that a lane has changed since the last release.
	stale bool

	order   Order
	records []*record.Record
	ports   []uint8
	extras  []record.Extra
}

// A lane is what one port of one partition has sent here.
type lane struct {
	number   int
	sections []section
	// head is at the next record to release, if there are any sections.
	head unpacker
	position
	// at and watermark are those of the head or, with no sections, of the edge.
	at        Sequence
	watermark record.Time
}

// A section is a lane's share of one message.
type section struct {
	offset  int64
	records []byte
	edge    *edge
}

// A position is how much of a lane has been released: all messages before offset,
// which ended at edge, and taken records of the next.
type position struct {
	offset int64
	taken  uint64
	edge   edge
}

func (l *lane) compare(other *lane) int {
	if order := l.at.compare(other.at); order != 0 {
		return order
	}
	return l.number - other.number
}

func (l *lane) add(s section, x *Exchange) error {
	if s.offset < l.offset {
		return nil
	}
	// While a partition is away, the others' heartbeats must not pile up.
	if n := len(l.sections); n > 0 && len(s.records) == 0 && len(l.sections[n-1].records) == 0 {
		l.sections[n-1] = s
		return nil
	}
	x.queued += len(s.records)
	if l.sections = append(l.sections, s); len(l.sections) > 1 {
		return nil
	}
	l.open(x)
	for range l.taken {
		l.head.next()
	}
	return l.step(x)
}

func (l *lane) open(x *Exchange) {
	l.offset, l.head = l.sections[0].offset, unpacker{reader: *record.NewReader(l.sections[0].records), numbered: l.head.numbered[:0], known: x.origins}
}

// step moves the head to the next record, through any sections that end.
func (l *lane) step(x *Exchange) error {
	for !l.head.next() {
		if err := l.head.reader.Err(); err != nil {
			return err
		}
		ended := l.sections[0]
		if ended.edge != nil {
			l.edge.set(*ended.edge)
		}
		x.queued -= len(ended.records)
		l.sections[0], l.sections, l.offset, l.taken = section{}, l.sections[1:], ended.offset+1, 0
		if len(l.sections) == 0 {
			l.head, l.at, l.watermark = unpacker{}, l.edge.frontier, max(l.watermark, l.edge.watermark)
			return nil
		}
		l.open(x)
	}
	l.at, l.watermark = l.head.seq, l.head.watermark
	return nil
}

func (h *Shuffle) sort() {
	if h.stale {
		slices.SortFunc(h.queue, (*lane).compare)
		h.stale = false
	}
}

// sinkFirst restores the heap after its first lane has moved on.
func (h *Shuffle) sinkFirst() {
	q, at := h.queue, 0
	for child := 1; child < len(q); child = 2*at + 1 {
		if child+1 < len(q) && q[child+1].compare(q[child]) < 0 {
			child++
		}
		if q[child].compare(q[at]) >= 0 {
			return
		}
		q[at], q[child], at = q[child], q[at], child
	}
}

// reachable returns the watermark at the first lane's sequence number: the least of all lanes'.
// Each one's only rises, so no record is later here than it was where it came from.
//
// Lanes straight from the inputs have no timers to come, and the first one's is then what one
// process would have. The least could be that of a sparse partition, whose every record seems a jump.
func (h *Shuffle) reachable() record.Time {
	least := h.queue[0].watermark
	if least > h.edge.watermark && !h.step.followsInput {
		for _, l := range h.lanes {
			least = min(least, l.watermark)
		}
	}
	return max(least, h.edge.watermark)
}

// canRelease reports whether Release would give a record or move the edge.
func (h *Shuffle) canRelease() bool {
	if slices.ContainsFunc(h.feeds, (*Port).isFull) {
		return false
	}
	h.sort()
	first := h.queue[0]
	return len(first.sections) > 0 || first.at.compare(h.edge.frontier) > 0 || h.reachable() > h.edge.watermark
}

// Watermark is that of the records released so far.
func (h *Shuffle) Watermark() record.Time { return h.edge.watermark }

// ReleasedPorts gives the step's port for each record of the last release.
func (h *Shuffle) ReleasedPorts() []uint8 { return h.ports }

// Release returns a batch of the records that no partition can now send anything before.
// They have their ticks and watermarks.
func (h *Shuffle) Release(arena *record.Arena) ([]*record.Record, *Order, error) {
	x := h.exchange
	h.order.Reset(h.edge.frontier)
	h.records, h.ports, h.extras = h.records[:0], h.ports[:0], h.extras[:0]
	if h.canRelease() {
		for size := 0; size < x.batchSize && len(h.queue[0].sections) > 0; h.sinkFirst() {
			l := h.queue[0]
			h.edge.watermark = h.reachable()
			r, err := h.unpack(&l.head, arena)
			if err == nil {
				size, l.taken = size+len(l.head.payload), l.taken+1
				err = l.step(x)
			}
			if err != nil {
				return nil, nil, err
			}
			h.records = append(h.records, r)
			h.ports = append(h.ports, uint8(h.step.feeders[l.number/x.layout.Partitions].port))
		}
		if first := h.queue[0]; first.at.compare(h.edge.frontier) > 0 {
			h.edge.frontier.set(first.at)
		}
		h.edge.watermark = h.reachable()
		x.changed = true
		if len(h.records) > 0 {
			x.noteTraffic()
		}
	}
	h.order.Frontier = h.edge.frontier
	return h.records, &h.order, nil
}

func (h *Shuffle) unpack(u *unpacker, arena *record.Arena) (*record.Record, error) {
	base := record.Record{Time: u.time, Watermark: h.edge.watermark, SourceWatermark: u.sourceWatermark, Origin: u.origin, Line: u.line, Tick: h.order.Add(u.seq)}
	if u.hasExtra {
		h.extras = append(h.extras, u.extra)
		base.Extra = &h.extras[len(h.extras)-1]
	}
	return arena.Build(append(arena.Buffer(), u.payload...), &base)
}
