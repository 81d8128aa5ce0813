package engine

import (
	"maps"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// An auditor follows each record of one worker's batch to exactly one outcome,
// however the pipeline forks or multiplies it. It does so through taps that are
// wired in beside the real stages; whatever comes of a record carries its tick.
// A nil auditor does nothing.
type auditor struct {
	audit  *audit
	inputs []pipeline.Input
	sink   stage
	arena  *record.Arena

	file           component.FilePart
	input, decoded int
	// fates is by tick, less one.
	fates []fate

	// groups are the names met in this batch. The first stands for none.
	groups  []string
	numbers map[string]int32
	byExtra record.Memo[int32]
	tallies []tally
	latest  []int // by group: its last tally, plus one
	rows    []*record.Record
}

// A fate is what is known of one input record.
type fate struct {
	origin *record.Origin
	line   int64
	// holders has a bit for each step with state that took the record and did not pass it on.
	holders                      uint64
	group                        int32
	input                        uint16
	written, rejected, duplicate bool
}

func (f *fate) outcome() outcome {
	switch {
	case f.rejected:
		return rejected
	case f.duplicate:
		return duplicate
	case f.written || f.holders != 0:
		return accepted
	}
	return filtered
}

// A tally is the outcomes of some records of one file and group.
type tally struct {
	origin       *record.Origin
	input, group string
	lastTick     int32
	totals
}

func newAuditor(e *Engine) *auditor {
	if e.audit == nil {
		return nil
	}
	return &auditor{
		audit: e.audit, inputs: e.plan.Inputs, sink: newSinkStage(e.statistics, nil), arena: record.NewArena(e.plan.Schema), numbers: map[string]int32{},
	}
}

// A tap shows the auditor a stream.
type tap struct {
	*auditor
	see func(*fate, *record.Record)
}

func (t tap) push(_ *batch, p part) error {
	for _, r := range p.records {
		// A timer's output has the tick of a record that it has nothing to do with.
		if i := int(r.Tick) - 1; i >= 0 && i < len(t.fates) && t.fates[i].origin == r.Origin && t.fates[i].line == r.Line {
			t.see(&t.fates[i], r)
		}
	}
	return nil
}

func (a *auditor) watchRejects(rejects stage) stage {
	if a == nil {
		return rejects
	}
	return fork{tap{a, func(f *fate, _ *record.Record) { f.rejected = true }}, rejects}
}

func (a *auditor) watchOutput(s *sinkStage) stage {
	if a != nil {
		s.writer = tappedWriter{s.writer, tap{a, func(f *fate, _ *record.Record) { f.written = true }}}
	}
	return s
}

// A tappedWriter sees the records that pass an output's `when`.
type tappedWriter struct {
	component.Writer
	tap tap
}

func (w tappedWriter) Encode(records []*record.Record) {
	_ = w.tap.push(nil, part{records: records}) // a tap cannot fail
	w.Writer.Encode(records)
}

// watchStep taps a step's sides, and returns the stage that leads into it.
func (a *auditor) watchStep(index int, node *stepNode, out *outlets, step stage) stage {
	if a == nil {
		return step
	}
	watch := func(side int, see func(*fate, *record.Record)) {
		out.sides[side] = append([]stage{tap{a, see}}, out.sides[side]...)
	}
	if node.Duplicates != component.Main {
		watch(int(node.Duplicates), func(f *fate, _ *record.Record) { f.duplicate = true })
	}
	if node.Groups {
		watch(0, func(f *fate, r *record.Record) { f.group = a.groupOf(r) })
	}
	if node.Keyed == nil || node.Keyed.Codec == nil {
		return step
	}
	bit := uint64(1) << (index % 64)
	watch(0, func(f *fate, _ *record.Record) { f.holders &^= bit })
	return fork{tap{a, func(f *fate, _ *record.Record) { f.holders |= bit }}, step}
}

func (a *auditor) groupOf(r *record.Record) int32 {
	number, known := a.byExtra.Of(r.Extra)
	if known {
		return *number
	}
	name := r.Meta("group").Bytes()
	if *number, known = a.numbers[string(name)]; !known {
		*number, a.groups = int32(len(a.groups)), append(a.groups, string(name))
		a.numbers[a.groups[*number]] = *number
	}
	return *number
}

// noteChunk is called before the chunk is merged, after which it may be another worker's.
func (a *auditor) noteChunk(c *chunk) {
	if a != nil {
		a.file, a.input, a.decoded = c.File, c.lane.input, len(c.Records)
	}
}

func (a *auditor) begin(records, faulty []*record.Record) {
	if a == nil {
		return
	}
	count := len(records) + len(faulty)
	a.fates, a.groups = slices.Grow(a.fates[:0], count)[:count], append(a.groups[:0], "")
	clear(a.numbers)
	a.byExtra.Reset()
	for _, list := range [][]*record.Record{records, faulty} {
		for _, r := range list {
			a.fates[r.Tick-1] = fate{origin: r.Origin, line: r.Line, input: r.Input}
		}
	}
}

// end enters the batch in the books, and writes those that it completes.
func (a *auditor) end(b *batch, marks *marks) error {
	if a == nil {
		return nil
	}
	a.count()
	if err := a.audit.turn.take(b.number); err != nil {
		return err
	}
	if a.file.Source != "" {
		a.audit.expect(a.inputs[a.input].Name, a.file, a.decoded)
		a.file = component.FilePart{}
	}
	for i := range a.tallies {
		a.audit.settle(&a.tallies[i])
	}
	var closed []*book
	if !a.awaitsFirstRecord(b) {
		closed = a.audit.close(a.inputs)
	}
	if b.commit != nil && b.commit.storesState {
		b.commit.SetNotes(engineNotes, a.audit.note())
	}
	a.audit.turn.pass()

	a.arena.Reset()
	a.rows = a.rows[:0]
	for _, book := range closed {
		if len(book.Groups) == 0 {
			book.Groups[""] = new(totals)
		}
		base := record.Record{Time: b.now, Origin: &record.Origin{Source: book.Source}}
		for _, group := range slices.Sorted(maps.Keys(book.Groups)) {
			row, err := a.arena.Build(book.appendRow(a.arena.Buffer(), group), &base)
			if err != nil {
				return err
			}
			a.rows = append(a.rows, row)
		}
	}
	return a.sink.push(b, part{records: a.rows, marks: marks, last: true})
}

// awaitsFirstRecord reports whether several inputs may still begin with empty files, which are read in no fixed order.
func (a *auditor) awaitsFirstRecord(b *batch) bool {
	return len(a.inputs) > 1 && b.first == 0 && len(a.fates) == 0 && slices.Contains(b.statuses, behind)
}

func (a *auditor) count() {
	a.tallies, a.latest = a.tallies[:0], append(a.latest[:0], make([]int, len(a.groups))...)
	for i := range a.fates {
		f := &a.fates[i]
		if f.origin == nil {
			continue
		}
		at := a.latest[f.group]
		if at == 0 || a.tallies[at-1].origin != f.origin {
			a.tallies = append(a.tallies, tally{origin: f.origin, input: a.inputs[f.input].Name, group: a.groups[f.group]})
			at, a.latest[f.group] = len(a.tallies), len(a.tallies)
		}
		a.tallies[at-1].totals[f.outcome()]++
		a.tallies[at-1].lastTick = int32(i + 1)
	}
}
