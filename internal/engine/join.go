package engine

import (
	"cmp"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// A join makes one stream of several: in order of tick, then of port.
type join struct {
	ports []*port
	next  stage
	// stamps says that what follows reads the watermark.
	stamps  bool
	ceiling int64

	// held is the memory of the records that wait for another stream to end its batch.
	held    int64
	open    int
	arena   *record.Arena
	records []*record.Record
	marks   marks
}

type port struct {
	join    *join
	records []*record.Record
	marks   *marks
}

// newJoin returns a join's ports.
func newJoin(ports int, next stage, stamps bool, ceiling int64) []stage {
	j := &join{next: next, stamps: stamps, ceiling: ceiling, open: ports, arena: record.NewArena(nil)}
	stages := make([]stage, ports)
	for i := range stages {
		j.ports = append(j.ports, &port{join: j})
		stages[i] = j.ports[i]
	}
	return stages
}

func (p *port) push(b *batch, in part) error {
	j := p.join
	if !in.last {
		for _, r := range in.records {
			p.records = append(p.records, j.arena.Clone(r))
		}
		const bytesPerRecord = 300
		j.held += int64(len(in.records)) * bytesPerRecord
		if j.held+int64(j.arena.Used()) > j.ceiling*2/3 {
			return errCrowd("where `from` lists several streams, one move of the watermark or one batch of input gives more records", j.ceiling)
		}
		return nil
	}
	p.records, p.marks = append(p.records, in.records...), in.marks
	if j.open--; j.open > 0 {
		return nil
	}
	return j.flush(b)
}

func (j *join) flush(b *batch) error {
	j.open, j.records, j.held = len(j.ports), j.records[:0], 0
	var streams []*marks
	for _, p := range j.ports {
		j.records, p.records = append(j.records, p.records...), p.records[:0]
		if j.stamps && !slices.Contains(streams, p.marks) {
			streams = append(streams, p.marks)
		}
	}
	slices.SortStableFunc(j.records, func(a, b *record.Record) int { return cmp.Compare(a.Tick, b.Tick) })
	if j.stamps {
		j.stamp(streams)
	}
	err := j.next.push(b, part{j.records, &j.marks, true})
	j.arena.Reset()
	return err
}

// stamp gives the joined stream the least of its streams' watermarks. Within a
// tick one stream may be ahead of another, so records carry the previous tick's.
func (j *join) stamp(streams []*marks) {
	var ticks []int32
	j.marks = marks{j.marks.changes[:0], record.BeginningOfTime, streams[0].order}
	for _, m := range streams {
		for _, change := range m.changes {
			ticks = append(ticks, change.tick)
		}
		j.marks.latest = max(j.marks.latest, m.latest)
	}
	slices.Sort(ticks)
	for _, tick := range slices.Compact(ticks) {
		least := record.EndOfTime
		for _, m := range streams {
			least = min(least, m.at(tick))
		}
		j.marks.changes = append(j.marks.changes, mark{tick, least})
	}
	for i, r := range j.records {
		j.records[i] = j.arena.Copy(r)
		j.records[i].Watermark = j.marks.at(r.Tick - 1)
	}
}
