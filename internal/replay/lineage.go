package replay

import (
	"encoding/binary"
	"math"
	"sync/atomic"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/state"
)

// In a trace each record has an id in its Line, which every step already carries along and stores. A result made
// of other records gets an id of its own. Each shard of a keyed step logs what it took and what it gave, and
// the logs are then read backwards, from the rows that were asked about to the input.

// An id is twice the number of an input record, or that of a result and one more.
type id int64

// none is the id of a record from before the journal.
const none id = -1

func inputID(number int64) id { return id(2 * number) }

func (i id) isInput() bool { return i%2 == 0 }
func (i id) number() int64 { return int64(i / 2) }

// ownLine is what a trace leaves of a record's Line.
const ownLine = 1<<component.OwnLineBits - 1

func idOf(line int64) id {
	if line >= 0 {
		return none
	}
	return id(line & math.MaxInt64 >> component.OwnLineBits)
}

func (i id) in(line int64) int64 {
	return math.MinInt64 | int64(i)<<component.OwnLineBits | line&ownLine
}

func numberInput(first, _ int64, records []*record.Record) {
	for _, r := range records {
		r.Line = inputID(first + int64(r.Tick) - 1).in(r.Line)
	}
}

// A taking is a record that a step accepted.
type taking struct {
	key          uint64
	id           id
	at           record.Time
	has, settles uint32
	// restarts says that nothing earlier is in the cell, and repeats that the record was a duplicate.
	restarts, repeats bool
}

// A stored taking is flags, the key, the id and the time, and then has and settles if it has readings. Fixed sizes are quickest.
const (
	restartsFlag = 1 << iota
	repeatsFlag
	readingsFlag
	timeFlag

	idSize = 5
)

func (t *taking) append(dst []byte, withTime bool) []byte {
	flags := uint64(0)
	if t.restarts {
		flags |= restartsFlag
	}
	if t.repeats {
		flags |= repeatsFlag
	}
	if t.has != 0 {
		flags |= readingsFlag
	}
	if withTime {
		flags |= timeFlag
	}
	dst = binary.LittleEndian.AppendUint64(dst, flags|uint64(t.id+1)<<8)[:len(dst)+1+idSize]
	dst = binary.LittleEndian.AppendUint64(dst, t.key)
	if withTime {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(t.at))
	}
	if t.has != 0 {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(t.has)<<32|uint64(t.settles))
	}
	return dst
}

func (t *taking) read(stored []byte) (rest []byte) {
	head := binary.LittleEndian.Uint64(stored)
	*t = taking{id: id(head>>8&(1<<(8*idSize)-1)) - 1, restarts: head&restartsFlag != 0, repeats: head&repeatsFlag != 0}
	t.key, rest = binary.LittleEndian.Uint64(stored[1+idSize:]), stored[1+idSize+8:]
	if head&timeFlag != 0 {
		t.at, rest = record.Time(binary.LittleEndian.Uint64(rest)), rest[8:]
	}
	if head&readingsFlag != 0 {
		both := binary.LittleEndian.Uint64(rest)
		t.has, t.settles, rest = uint32(both>>32), uint32(both), rest[8:]
	}
	return rest
}

// A giving is a result that a step made.
type giving struct {
	id  id
	key uint64
	// taken counts the shard's takings that it can have come from.
	taken int64
	component.Basis
}

func (g *giving) append(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(binary.AppendVarint(dst, int64(g.id)), g.key)
	for _, n := range [...]int64{g.taken, int64(g.Period.Start), int64(g.Period.End), int64(g.Carried), int64(g.Baselines), int64(len(g.Lines))} {
		dst = binary.AppendVarint(dst, n)
	}
	for _, line := range g.Lines {
		dst = binary.AppendVarint(dst, int64(idOf(line)))
	}
	return dst
}

// read leaves ids in Lines.
func (g *giving) read(stored []byte) (rest []byte) {
	number, size := binary.Varint(stored)
	g.id, g.key = id(number), binary.LittleEndian.Uint64(stored[size:])
	r := record.NewReader(stored[size+8:])
	g.taken = r.Int()
	g.Basis = component.Basis{Period: record.Period{Start: r.Time(), End: r.Time()}, Carried: uint32(r.Int()), Baselines: uint32(r.Int()), Lines: g.Lines[:0]}
	for range r.Int() {
		g.Lines = append(g.Lines, r.Int())
	}
	return r.Rest()
}

// A shardLog is what one shard took and gave.
type shardLog struct {
	takings, givings spool
	taken            int64
	// findsRepeats says that the step passes records on, and sets their duplicates aside.
	findsRepeats bool
}

// A lineage has a trace's logs.
type lineage struct {
	// logs are in the order of the steps.
	logs    []*shardLog
	results atomic.Int64
}

// follow has the keyed steps that lead to one keep logs.
func (l *lineage) follow(plan *pipeline.Pipeline, last int) {
	for i, leads := range leadingTo(plan, last) {
		step := &plan.Steps[i]
		if !leads || step.Keyed == nil {
			continue
		}
		step.Keyed = wrap(step.Keyed, func(inner component.Operator) (component.Operator, error) {
			log := &shardLog{findsRepeats: step.Duplicates != component.Main}
			l.logs = append(l.logs, log)
			return &logger{wrapper: newWrapper(inner, step), lineage: l, log: log, merges: merges(step), duplicates: step.Duplicates}, nil
		})
		step.Keyed.NewCombiner = nil
	}
}

func (l *lineage) close() {
	for _, log := range l.logs {
		log.takings.close()
		log.givings.close()
	}
}

// A logger stands around one shard's operator, and is its component.Lineage.
type logger struct {
	wrapper
	lineage    *lineage
	log        *shardLog
	merges     bool
	duplicates component.Side
	// nextResult and lastResult bound the numbers that it may give.
	nextResult, lastResult int64

	// The call in progress.
	context *component.Context
	current taking
	// restartAt is how much had been emitted when the cell restarted.
	restartAt int
	citations []citation
}

// A citation is the basis of the emissions from one on.
type citation struct {
	from int
	key  uint64
	component.Basis
}

func (o *logger) Cite(basis component.Basis) {
	c := o.context
	o.citations = append(o.citations, citation{len(c.Emitted), state.Hash(c.Key), basis})
}

func (o *logger) Reads(has, settles uint32) { o.current.has, o.current.settles = has, settles }
func (o *logger) Restart()                  { o.restartAt = min(o.restartAt, len(o.context.Emitted)) }

func (o *logger) begin(c *component.Context) (emitted int) {
	o.context, c.Lineage = c, o
	o.current, o.restartAt, o.citations = taking{key: state.Hash(c.Key), id: none}, math.MaxInt, o.citations[:0]
	return len(c.Emitted)
}

func (o *logger) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	before := o.begin(c)
	o.current.id, o.current.at, o.current.restarts = idOf(r.Line), r.Time, cell != nil && cell.Value == nil
	if err := o.inner.Process(c, r, cell); err != nil {
		return err
	}
	if o.log.findsRepeats {
		o.current.repeats = len(c.Emitted) > before && c.Emitted[before].Side == o.duplicates
		o.take()
		return nil
	}
	earlier := o.log.taken
	o.take()
	o.give(before, earlier)
	return nil
}

func (o *logger) Timer(c *component.Context, cell *component.Cell) error {
	before := o.begin(c)
	if err := o.inner.Timer(c, cell); err != nil {
		return err
	}
	o.give(before, o.log.taken)
	return nil
}

func (o *logger) take() {
	takings := &o.log.takings
	takings.block = o.current.append(takings.block, o.merges)
	takings.endEntry()
	o.log.taken++
}

// give logs the call's results, which begin at from. earlier counts the takings before the call.
func (o *logger) give(from int, earlier int64) {
	c, cited := o.context, o.citations
	var basis *citation
	for i := from; i < len(c.Emitted); i++ {
		o.restartBefore(i)
		for ; len(cited) > 0 && cited[0].from <= i; cited = cited[1:] {
			basis = &cited[0]
		}
		e := &c.Emitted[i]
		passes := basis == nil && !o.merges && e.Record.Line != 0
		if passes || e.Side == o.rejects {
			continue
		}
		g := giving{id: o.newID(), key: o.current.key, taken: o.log.taken}
		if basis != nil {
			g.key, g.Basis = basis.key, basis.Basis
		}
		if g.Earlier {
			g.taken = earlier
		}
		o.log.givings.block = g.append(o.log.givings.block)
		o.log.givings.endEntry()
		e.Record = c.Copy(e.Record)
		e.Record.Line = g.id.in(e.Record.Line)
	}
	o.restartBefore(len(c.Emitted))
}

func (o *logger) restartBefore(emission int) {
	if o.restartAt <= emission {
		o.restartAt, o.current.restarts = math.MaxInt, true
		o.take()
	}
}

func (o *logger) newID() id {
	const atOnce = 4096
	if o.nextResult == o.lastResult {
		o.lastResult = o.lineage.results.Add(atOnce)
		o.nextResult = o.lastResult - atOnce
	}
	o.nextResult++
	return inputID(o.nextResult-1) + 1
}
