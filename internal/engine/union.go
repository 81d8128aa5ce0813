package engine

import (
	"math"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// A union makes one stream of several: in order of tick, then of stream.
type union struct {
	inlets []*inlet
	next   stage
	// stamps says that the records need a watermark that holds for all the streams.
	stamps  bool
	ceiling int64

	// held is the memory of the records that wait for another stream to end its batch.
	held    int64
	open    int
	arena   *record.Arena
	records []*record.Record
	ports   []uint8
	marks   marks
	// unmerged are the inlets that have records left.
	unmerged []*inlet
}

// An inlet is one stream's way into a union.
type inlet struct {
	union *union
	entrance
	records []*record.Record
	merged  int
	marks   *marks
}

// An entrance says how a stream leads into a step or output.
type entrance struct {
	port uint8
	// isMended marks the way in for mended rejects. They come straight from the inputs, whose
	// watermark may be far behind the step's, so they go by that of the other streams.
	isMended bool
}

// newUnion returns an inlet for each of some streams.
func newUnion(entrances []entrance, next stage, stamps bool, ceiling int64) (inlets []stage) {
	u := &union{next: next, stamps: stamps, ceiling: ceiling, open: len(entrances), arena: record.NewArena(nil)}
	for _, entrance := range entrances {
		in := &inlet{union: u, entrance: entrance}
		u.inlets, inlets = append(u.inlets, in), append(inlets, in)
	}
	return inlets
}

func (in *inlet) push(b *batch, p part) error {
	u := in.union
	if !p.last {
		return in.hold(p.records)
	}
	in.records, in.marks = append(in.records, p.records...), p.marks
	u.open--
	if u.open > 0 {
		return nil
	}
	return u.flush(b)
}

// hold copies records whose memory is about to be reused.
func (in *inlet) hold(records []*record.Record) error {
	const bytesPerRecord = 300
	u := in.union
	for _, r := range records {
		in.records = append(in.records, u.arena.Clone(r))
	}
	u.held += int64(len(records)) * bytesPerRecord
	if u.held+int64(u.arena.Used()) > u.ceiling*2/3 {
		return errCrowd("where a step or output reads several streams, one move of the watermark or one batch of input gives more records", u.ceiling)
	}
	return nil
}

func (u *union) flush(b *batch) error {
	marks := u.inlets[0].marks
	if u.stamps {
		u.stamp()
		marks = &u.marks
	}
	u.merge()
	err := u.next.push(b, part{records: u.records, ports: u.ports, marks: marks, last: true})
	u.open, u.held = len(u.inlets), 0
	u.arena.Reset()
	return err
}

func (u *union) merge() {
	records, ports, unmerged := u.records[:0], u.ports[:0], u.unmerged[:0]
	for _, in := range u.inlets {
		if len(in.records) > 0 {
			unmerged = append(unmerged, in)
		}
	}
	for len(unmerged) > 0 {
		first, least := 0, int32(math.MaxInt32)
		for i, in := range unmerged {
			if tick := in.records[in.merged].Tick; tick < least {
				first, least = i, tick
			}
		}
		in := unmerged[first]
		records, ports = append(records, in.records[in.merged]), append(ports, in.port)
		in.merged++
		if in.merged == len(in.records) {
			in.records, in.merged = in.records[:0], 0
			unmerged = slices.Delete(unmerged, first, first+1)
		}
	}
	u.records, u.ports, u.unmerged = records, ports, unmerged
}

// stamp gives the united stream the least of its streams' watermarks. Within a
// tick one stream may be ahead of another, so records carry the previous tick's.
// Those of a stream that is united only with mended rejects keep their own.
func (u *union) stamp() {
	var streams []*marks
	var ticks []int32
	unmended := 0
	u.marks = marks{u.marks.changes[:0], record.BeginningOfTime, u.inlets[0].marks.order}
	for _, in := range u.inlets {
		u.marks.latest = max(u.marks.latest, in.marks.latest)
		if in.isMended {
			continue
		}
		unmended++
		if slices.Contains(streams, in.marks) {
			continue
		}
		streams = append(streams, in.marks)
		for _, change := range in.marks.changes {
			ticks = append(ticks, change.tick)
		}
	}
	slices.Sort(ticks)
	for _, tick := range slices.Compact(ticks) {
		least := record.EndOfTime
		for _, m := range streams {
			least = min(least, m.at(tick))
		}
		u.marks.changes = append(u.marks.changes, mark{tick, least})
	}
	for _, in := range u.inlets {
		if unmended == 1 && !in.isMended {
			continue
		}
		for i, r := range in.records {
			in.records[i] = u.arena.Copy(r)
			in.records[i].Watermark = u.marks.at(r.Tick - 1)
		}
	}
}

// A portSorter takes the place of a union of the inputs, which are in order already.
type portSorter struct {
	portOf, ports []uint8
	next          stage
}

func (s *portSorter) push(b *batch, p part) error {
	s.ports = s.ports[:0]
	for _, r := range p.records {
		s.ports = append(s.ports, s.portOf[r.Input])
	}
	p.ports = s.ports
	return s.next.push(b, p)
}
