package engine

import (
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/exchange"
	"github.com/weir-stream/weir/internal/record"
)

// A shuffleStage sends a step's records to the partitions that have their keys, and
// gives the step those that have come here.
type shuffleStage struct {
	shuffle *exchange.Shuffle
	next    stage
	ended   int
	arena   *record.Arena
	marks   marks
}

type shufflePort struct {
	*exchange.Port
	stage *shuffleStage
}

// newShuffle returns a shuffle's ports.
func newShuffle(shuffle *exchange.Shuffle, next stage, schema *record.Schema) (ports []stage) {
	h := &shuffleStage{shuffle: shuffle, next: next, arena: record.NewArena(schema)}
	for _, port := range shuffle.Ports {
		ports = append(ports, shufflePort{port, h})
	}
	return ports
}

func (p shufflePort) push(b *batch, in part) error {
	p.Send(in.records, in.marks.order)
	if !in.last {
		return nil
	}
	p.Advance(in.marks.order.Frontier, in.marks.final())
	p.stage.ended++
	if p.stage.ended < len(p.stage.shuffle.Ports) {
		return nil
	}
	return p.stage.release(b)
}

func (h *shuffleStage) release(b *batch) error {
	h.arena.Reset()
	h.marks.start(h.shuffle.Watermark())
	records, order, err := h.shuffle.Release(h.arena)
	if err != nil {
		return err
	}
	for _, r := range records {
		h.marks.advance(r.Tick, r.Watermark)
	}
	h.marks.advance(int32(len(records)+1), h.shuffle.Watermark())
	h.ended, h.marks.order = 0, order
	return h.next.push(b, part{records: records, ports: h.shuffle.ReleasedPorts(), marks: &h.marks, last: true})
}

// A renumberer gives a keyed step's output new ticks, so that each timer has a sequence number
// of its own. Where in a batch a timer fires depends on which other keys are here.
type renumberer struct {
	step  int
	lag   time.Duration
	arena *record.Arena
	order exchange.Order
	marks marks
	begun bool
	tick  int32
}

// begin readies the renumberer for emissions that are sent together.
func (p *renumberer) begin(in *marks) {
	p.arena.Reset()
	if !p.begun {
		p.order.Reset(in.order.At(0))
		p.marks.start(in.changes[0].watermark)
		p.begun, p.tick = true, 0
	}
}

// assign takes the next emission, and its timer if it came of one.
func (p *renumberer) assign(e *component.Emission, t *timer, in *marks) {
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
func (p *renumberer) end(in *marks, last bool) *marks {
	p.begun = !last
	if last {
		p.marks.advance(p.tick+1, in.final())
	}
	p.order.Frontier, p.marks.order = in.order.Frontier, &p.order
	return &p.marks
}
