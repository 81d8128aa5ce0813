package engine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// outlets are where a step's emissions go: its sides, and last its rejects.
type outlets struct {
	name    string
	timing  *component.Timing
	account *account
	// schema is nil if nothing downstream reads a field.
	schema *record.Schema
	sides  [][]stage
	sorted [][]*record.Record
}

// A step's output goes on in parts of about this many bytes or records.
const (
	partBytes   = 2 << 20
	partRecords = 16 << 10
)

func (o *outlets) newEmitter() component.Emitter {
	return component.Emitter{Arena: record.NewArena(o.schema), Report: o.report}
}

func (o *outlets) report(e *component.Emitter, r *record.Record, fault *record.Fault) {
	reject(e, component.Side(len(o.sides)-1), r, fault, o.name, o.timing)
}

func isFull(e *component.Emitter) bool {
	return len(e.Emitted) >= partRecords || e.Arena.Used() >= partBytes
}

func restart(e *component.Emitter) {
	e.Arena.Reset()
	e.Emitted = e.Emitted[:0]
}

// refuse handles a step's error over r, after which it had emitted from before on.
func (o *outlets) refuse(e *component.Emitter, before int, r *record.Record, err error) error {
	fault, ok := errors.AsType[*record.Fault](err)
	switch {
	case ok:
		e.Emitted = e.Emitted[:before]
		o.report(e, r, fault)
		return nil
	case r.Origin != nil:
		return fmt.Errorf("step %s, at %s:%d: %w", o.name, r.Origin.Source, r.Line, err)
	}
	return fmt.Errorf("step %s: %w", o.name, err)
}

// send pushes emissions on, by side.
func (o *outlets) send(b *batch, emitted []component.Emission, marks *marks, last bool) error {
	for side := range o.sorted {
		o.sorted[side] = o.sorted[side][:0]
	}
	main, count := slices.Grow(o.sorted[component.Main], len(emitted))[:len(emitted)], 0
	for i := range emitted {
		if e := &emitted[i]; e.Side == component.Main {
			main[count] = e.Record
			count++
		} else {
			o.sorted[e.Side] = append(o.sorted[e.Side], e.Record)
		}
	}
	o.sorted[component.Main] = main[:count]
	rejects := len(o.sorted) - 1
	o.account.add(len(o.sorted[0]), o.sorted[1:rejects], o.sorted[rejects], nil)
	for side, stages := range o.sides {
		if err := pushAll(stages, b, part{records: o.sorted[side], marks: marks, last: last}); err != nil {
			return err
		}
	}
	return nil
}

// holdBack keeps a stream's watermark behind that of the step before it.
type holdBack struct {
	lag, sourceLag time.Duration
	next           []stage
	arena          *record.Arena
	records        []*record.Record
	marks          marks
}

func (h *holdBack) push(b *batch, p part) error {
	h.arena.Reset()
	h.records, h.marks = h.records[:0], marks{h.marks.changes[:0], p.marks.latest, p.marks.order}
	for _, r := range p.records {
		r = h.arena.Copy(r)
		r.Watermark, r.SourceWatermark = r.Watermark.Add(-h.lag), r.SourceWatermark.Add(-h.sourceLag)
		h.records = append(h.records, r)
	}
	for _, m := range p.marks.changes {
		h.marks.changes = append(h.marks.changes, mark{m.tick, m.watermark.Add(-h.lag)})
	}
	return pushAll(h.next, b, part{records: h.records, marks: &h.marks, last: p.last})
}

// A selector passes some of the inputs' records.
type selector struct {
	keep    func(*record.Record) bool
	next    stage
	records []*record.Record
}

func (s *selector) push(b *batch, p part) error {
	s.records = s.records[:0]
	for _, r := range p.records {
		if s.keep(r) {
			s.records = append(s.records, r)
		}
	}
	return s.next.push(b, part{records: s.records, marks: p.marks, last: p.last})
}

// A fork gives a stream to several stages.
type fork []stage

func (f fork) push(b *batch, p part) error { return pushAll(f, b, p) }
