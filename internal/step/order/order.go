// Package order is the `order` step.
//
// It is an external merge sort, in which the engine's timers do the merging.
// New records wait in one cell, the head. When that is full they are sorted and
// sealed into pages, which are cells too and so can spill. Every cell's timer is
// the time of its first record. Timers that tie fire by Sub: pages in the order
// in which they were sealed, then the head, so equal times keep their order.
package order

import (
	"strconv"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/held"
)

// Spec declares the step.
var Spec = component.Spec[component.Step]{
	Kind:    "order",
	Summary: "Releases records in time order.",
	Doc: "A record is held until the watermark passes its time or, with `lateness` unset, until the run finishes. " +
		"Records with equal times keep their order. One that is already behind the watermark is rejected as `late`. " +
		"What does not fit in memory is held on disk.",
	Example: `
time: {field: read_at, lateness: 10m}
steps:
  - order: {}
  - diff: {key: meter, counters: kwh}`,
	New: func() component.Builder[component.Step] { return new(config) },
}

// The kinds of cell.
const (
	pageKind uint8 = iota
	headKind
)

type config struct {
	key    record.Key
	format record.TimeFormat
	sizes  sizes
}

func (c *config) Settings() []component.Setting {
	return []component.Setting{
		{Name: "key", Into: &c.key, ShapesState: true,
			Doc: "Put only each key's records in order, so that workers share the work and, with `time.backlog`, no source waits for another."},
	}
}

func (c *config) Build(b *component.Build) (component.Step, error) {
	if b.Timing.Field == nil {
		return component.Step{}, b.At.Errorf("`order` needs the records' times; set `time`")
	}
	c.format = b.Timing.Format()
	scope := component.OwnKey
	c.sizes = sizesOfManyKeys
	if len(c.key) == 0 {
		scope, c.sizes = component.SoleKey, sizesOfOneKey
	}
	return component.Step{Flow: component.Flow{Kind: component.Edits, Keys: c.key}, Keyed: &component.Keyed{
		Routes: []component.Route{func(dst []byte, r *record.Record) ([]byte, component.Sub, error) {
			key, _ := c.key.Append(dst, r)
			return key, component.Sub{Kind: headKind}, nil
		}},
		NewOperator: func() (component.Operator, error) { return c, nil },
		Scope:       scope,
		Timers:      component.ByWatermark,
		Contents:    component.Contents{Codec: c, KeyNames: c.key.Labels(), Nouns: map[uint8]string{pageKind: "pages of records", headKind: "pages of records"}},
	}}, nil
}

func (c *config) Process(ctx *component.Context, r *record.Record, cell *component.Cell) error {
	if r.Time < ctx.Watermark {
		return record.Faultf(record.Late, "this record is from %s, and those before %s have been released; raise `lateness`",
			c.format.Spell(r.Time), c.format.Spell(ctx.Watermark))
	}
	h, _ := cell.Value.(*head)
	if h == nil {
		h = new(head)
		cell.Value = h
	}
	if h.isFull(c.sizes) {
		h.seal(c.sizes.page, func(number int64, p *page) {
			sealed := ctx.State.Cell(ctx.Key, component.Sub{Kind: pageKind, ID: number})
			sealed.Value, sealed.Due = p, p.first.Time
		})
	}
	h.add(r)
	cell.Due = h.peek().Time
	return nil
}

// A queue is held records, earliest first.
type queue interface {
	// peek returns nil if there are none.
	peek() *held.Record
	pop()
}

func (*config) Timer(ctx *component.Context, cell *component.Cell) error {
	q := cell.Value.(queue)
	for next := q.peek(); next != nil; next = q.peek() {
		if next.Time > ctx.Now {
			cell.Due = next.Time
			return nil
		}
		if next.IsForgotten() {
			q.pop()
			continue
		}
		r, err := next.Restore(ctx.Arena, ctx.Base)
		if err != nil {
			return err
		}
		ctx.Pass(component.Main, r)
		q.pop()
	}
	// A head that has sealed pages outlives its records, because it numbers them.
	if h, isHead := q.(*head); !isHead || h.pages == 0 || ctx.Finishing {
		cell.Value = nil
	}
	return nil
}

// Forget implements component.Holder.
func (*config) Forget(v component.Value, matches func(payload []byte) bool) (count int) {
	switch v := v.(type) {
	case *head:
		for i := range v.records {
			count += v.records[i].Forget(matches)
		}
	case *page:
		for rest := *v; rest.peek() != nil; rest.pop() {
			count += rest.peek().Forget(matches)
		}
	}
	return count
}

func (*config) Decode(sub component.Sub, r *record.Reader) (component.Value, error) {
	if sub.Kind == headKind {
		return decodeHead(r)
	}
	return decodePage(r)
}

func (c *config) Describe(dst, _ []byte, _ component.Sub, v component.Value) []byte {
	count := 0
	switch v := v.(type) {
	case *head:
		count = len(v.heap)
	case *page:
		for rest := *v; rest.peek() != nil; rest.pop() {
			count++
		}
	}
	dst = strconv.AppendInt(record.AppendName(dst, "records"), int64(count), 10)
	if first := v.(queue).peek(); first != nil {
		dst = c.format.Append(record.AppendName(dst, "earliest"), first.Time)
	}
	return dst
}
