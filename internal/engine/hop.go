package engine

import (
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/exchange"
	"github.com/weir-stream/weir/internal/record"
)

// A hopStage sends a step's records to the partitions that have their keys, and
// gives the step those that have come here.
type hopStage struct {
	hop   *exchange.Hop
	next  stage
	ended int
	arena *record.Arena
	marks marks
}

type hopPort struct {
	*exchange.Port
	stage *hopStage
}

// newHop returns a hop's ports.
func newHop(hop *exchange.Hop, next stage, schema *record.Schema) (ports []stage) {
	h := &hopStage{hop: hop, next: next, arena: record.NewArena(schema)}
	for _, port := range hop.Ports {
		ports = append(ports, hopPort{port, h})
	}
	return ports
}

func (p hopPort) push(b *batch, in part) error {
	if p.Send(in.records, in.marks.order); !in.last {
		return nil
	}
	p.Advance(in.marks.order.Frontier, in.marks.final())
	if p.stage.ended++; p.stage.ended < len(p.stage.hop.Ports) {
		return nil
	}
	return p.stage.release(b)
}

func (h *hopStage) release(b *batch) error {
	h.arena.Reset()
	h.marks.start(h.hop.Watermark())
	records, order, err := h.hop.Release(h.arena)
	if err != nil {
		return err
	}
	for _, r := range records {
		h.marks.advance(r.Tick, r.Watermark)
	}
	h.marks.advance(int32(len(records)+1), h.hop.Watermark())
	h.ended, h.marks.order = 0, order
	return h.next.push(b, part{records: records, ports: h.hop.ReleasedPorts(), marks: &h.marks, last: true})
}

// A placer gives a keyed step's output new ticks, so that each timer has a place
// of its own. Where in a batch a timer fires depends on which other keys are here.
type placer struct {
	step  int
	lag   time.Duration
	arena *record.Arena
	order exchange.Order
	marks marks
	begun bool
	tick  int32
}

// begin readies the placer for emissions that are sent together.
func (p *placer) begin(in *marks) {
	if p.arena.Reset(); !p.begun {
		p.order.Reset(in.order.At(0))
		p.marks.start(in.changes[0].watermark)
		p.begun, p.tick = true, 0
	}
}

// place takes the next emission, and its timer if it came of one.
func (p *placer) place(e *component.Emission, t *timer, in *marks) {
	if t == nil {
		p.tick = p.order.Add(in.order.At(e.Record.Tick))
	} else {
		p.tick = p.order.AddTimer(t.due.Add(p.lag), p.step, t.rank, t.key, t.sub)
	}
	e.Record = p.arena.Copy(e.Record) // other steps may have it too
	e.Record.Tick = p.tick
	p.marks.advance(p.tick, e.Record.Watermark)
}

// end returns the marks to send the emissions with.
func (p *placer) end(in *marks, last bool) *marks {
	if p.begun = !last; last {
		p.marks.advance(p.tick+1, in.final())
	}
	p.order.Frontier, p.marks.order = in.order.Frontier, &p.order
	return &p.marks
}
