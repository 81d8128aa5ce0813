package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/record"
)

// A Store is the state that a journal belongs to.
type Store interface {
	// Snapshot writes the steps' state as of the last commit.
	Snapshot(io.Writer) error
	// StoreIndex commits an index by itself.
	StoreIndex(*Index) error
}

// A Writer adds to a journal. Its methods are called in turn. A Checkpoint's may run
// alongside them, and are complete before the next Checkpoint is made.
type Writer struct {
	dir   Dir
	store Store
	keep  time.Duration
	run   Run

	// committed is what the last checkpoint left, and belongs to that until it is complete.
	committed *Index
	current   Segment
	places    []TableExtent
	log       logWriter
	// tables are the rows in force.
	tables []*Table
	// isBegun says that the current segment has the run and its tables.
	isBegun bool

	// tick is the last batch if nothing happened in it, and lastTick is when one was last written.
	tick     Content
	lastTick record.Time
}

// segmentsKept is into how many parts a journal's length is cut. One more is on its way out.
const segmentsKept = 4

// NewWriter goes on from a state's index, or begins a journal if that is nil or has ended.
// before is the greatest time that the state has seen.
func NewWriter(dir Dir, store Store, x *Index, keep time.Duration, run Run, before record.Time) (*Writer, error) {
	if x == nil || x.Ended {
		first := Segment{Number: 1, Before: before, From: record.BeginningOfTime, To: record.BeginningOfTime}
		if x != nil {
			first.Number = x.last().Number + 1
		}
		x = &Index{Segments: []Segment{first}}
	}
	w := &Writer{dir: dir, store: store, keep: keep, run: run, committed: x}
	if err := w.tidy(); err != nil {
		return nil, err
	}
	w.current, w.places = *x.last(), slices.Clone(x.Tables)
	if err := dir.Settle(x); err != nil {
		return nil, err
	}
	return w, w.openLog()
}

// openLog cuts off what was written and never committed.
func (w *Writer) openLog() (err error) {
	name, size := w.current.logName(), w.current.Size
	w.log.size, w.log.records = size, w.current.Records
	if size == 0 {
		w.log.file, err = w.dir.Create(name)
		return err
	}
	info, err := w.dir.fs.Stat(w.dir.pathOf(name))
	switch {
	case err != nil:
		return errDamaged(name, err)
	case info.Size() < size:
		return errDamaged(name, fmt.Errorf("it has %d of its %d bytes", info.Size(), size))
	case info.Size() > size:
		if err := w.dir.fs.Truncate(w.dir.pathOf(name), size); err != nil {
			return err
		}
	}
	w.log.file, err = w.dir.fs.OpenAppend(w.dir.pathOf(name), false)
	return err
}

// tidy takes a new segment's snapshot, and lets old segments go. The state must be as the index left it.
func (w *Writer) tidy() (err error) {
	x := w.committed
	last := x.last()
	isNew := last.Size == 0 && last.Snapshot == 0
	if isNew {
		if last.Snapshot, err = w.dir.write(last.snapshotName(), w.store.Snapshot); err != nil {
			return err
		}
	}
	if dropped := x.expire(w.keep); !isNew && !dropped {
		return w.dir.Publish(x)
	}
	if err := w.store.StoreIndex(x); err != nil {
		return err
	}
	return w.dir.Settle(x)
}

// SetTable says what rows a table has for the batches that follow. They must not change afterwards.
func (w *Writer) SetTable(t *Table) error {
	i := slices.IndexFunc(w.tables, func(other *Table) bool { return other.TableName == t.TableName })
	if i < 0 {
		w.tables = append(w.tables, t)
		return w.writeTable(t, nil)
	}
	earlier := w.tables[i]
	w.tables[i] = t
	return w.writeTable(t, earlier)
}

// writeTable leaves out what the segment has.
func (w *Writer) writeTable(t, earlier *Table) error {
	if !w.isBegun {
		return nil
	}
	i := slices.IndexFunc(w.places, func(p TableExtent) bool { return p.Step == t.Step })
	if i < 0 {
		i, w.places = len(w.places), append(w.places, TableExtent{TableName: t.TableName})
	}
	place, hash := &w.places[i], xxh3.Hash(t.Rows)
	if place.Segment == w.current.Number && place.Source == t.Source && place.Hash == hash {
		return nil
	}
	if earlier != nil {
		t = t.since(earlier.Rows)
	}
	w.keepTick()
	if err := w.log.flush(); err != nil {
		return err
	}
	place.Hash = hash
	if !t.Changes {
		place.Source, place.Segment, place.Offset = t.Source, w.current.Number, w.log.size
	}
	return w.log.add(OfTable, t.content())
}

func (w *Writer) begin() error {
	if w.isBegun {
		return nil
	}
	w.isBegun = true
	about, _ := json.Marshal(w.run) // it holds only text and numbers
	w.run.Continues = true
	err := w.log.add(OfRun, Content{head: about})
	for _, t := range w.tables {
		err = errors.Join(err, w.writeTable(t, nil))
	}
	return err
}

// Append adds the batch that an encoder holds. at is the stream's time after it.
func (w *Writer) Append(e *Encoder, at record.Time) error {
	if err := w.begin(); err != nil {
		return err
	}
	if w.current.From == record.BeginningOfTime {
		w.current.From = at
	}
	w.current.To = max(w.current.To, at)
	w.current.Rejects = w.current.Rejects || e.hasRejects
	w.current.Mended = w.current.Mended || e.hasMended
	w.keepTick()
	return w.log.addBatch(e)
}

// Tick is Append for a batch in which nothing happened but that time passed. Of a row of those, the last
// does all that the others did. One a minute is kept for other pipelines, in which more may happen.
func (w *Writer) Tick(e *Encoder, now record.Time) error {
	if now < w.lastTick || now > w.lastTick.Add(time.Minute) {
		w.lastTick = now
		w.keepTick()
	}
	w.tick.head = append(w.tick.head[:0], e.content.head...)
	return w.begin()
}

func (w *Writer) keepTick() {
	if len(w.tick.head) > 0 {
		w.log.bundle.add(0, w.tick)
		w.tick.reset()
	}
}

// Finish says that the steps have been drained.
func (w *Writer) Finish() error {
	if err := w.begin(); err != nil {
		return err
	}
	w.keepTick()
	return w.log.add(OfFinish, Content{})
}

// IsFull reports whether the segment has its share of the journal's length.
func (w *Writer) IsFull() bool {
	s := &w.current
	return s.From != record.BeginningOfTime && s.To > s.From.Add(w.keep/segmentsKept)
}

// A Checkpoint is the journal's part in a commit: Sync, then Index is stored with all other state, then Publish.
type Checkpoint struct {
	Index         *Index
	Sync, Publish func() error
}

// Checkpoint covers all that was added. If it rolls, a new segment follows, and latest is the greatest time so far.
func (w *Writer) Checkpoint(rolls bool, latest record.Time) (Checkpoint, error) {
	w.keepTick()
	if err := w.log.complete(); err != nil {
		return Checkpoint{}, err
	}
	x, file := w.committed.clone(), w.log.file
	isUnchanged := w.log.size == x.last().Size
	w.current.Size, w.current.Records, w.current.Snapshot = w.log.size, w.log.records, x.last().Snapshot
	w.places = slices.DeleteFunc(w.places, func(p TableExtent) bool { return p.Segment < x.Segments[0].Number })
	*x.last(), x.Tables, w.committed = w.current, slices.Clone(w.places), x
	switch {
	case isUnchanged && !rolls:
		return Checkpoint{Index: x}, nil
	case !rolls:
		return Checkpoint{x, file.Sync, w.tidy}, nil
	}
	w.current = Segment{Number: w.current.Number + 1, Before: latest, From: w.current.To, To: w.current.To}
	x.Segments, w.isBegun = append(x.Segments, w.current), false
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		w.log.file = nil
		return Checkpoint{}, err
	}
	return Checkpoint{Index: x, Publish: w.tidy}, w.openLog()
}

// Close releases the journal. What no checkpoint covered does not count.
func (w *Writer) Close() error {
	if w.log.file == nil {
		return nil
	}
	return w.log.file.Close()
}
