package replay

import (
	"encoding/json"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// A Total is one field's sum on each side.
type Total struct {
	Field string      `json:"field"`
	Old   json.Number `json:"old"`
	New   json.Number `json:"new"`
	Delta json.Number `json:"delta"`
}

// differences has pairs of rows compared in blocks, several at a time, and visits those that differ in order.
type differences struct {
	Compared
	visit   func(row []byte) error
	workers int
	// fields are the numbers that differ in some row, in the order in which they were met.
	fields []string

	filling *differ
	// busy has the oldest first.
	busy []*differ
}

// add takes two rows, of which one may be nil.
func (d *differences) add(key, older, newer []byte) error {
	const blockSize = 256 << 10
	d.filling.pairs = record.AppendBytes(record.AppendBytes(record.AppendBytes(d.filling.pairs, key), older), newer)
	if len(d.filling.pairs) < blockSize {
		return nil
	}
	d.start()
	if len(d.busy) <= d.workers {
		d.filling = new(differ)
		return nil
	}
	d.filling = d.busy[0]
	return d.collect()
}

func (d *differences) start() {
	d.filling.running.Go(d.filling.run)
	d.busy = append(d.busy, d.filling)
}

// collect waits for the oldest block.
func (d *differences) collect() error {
	done := d.busy[0]
	d.busy = d.busy[1:]
	done.running.Wait()
	d.Same, d.Changed, d.Added, d.Removed = d.Same+done.Same, d.Changed+done.Changed, d.Added+done.Added, d.Removed+done.Removed
	for _, field := range done.fields {
		if !slices.Contains(d.fields, field) {
			d.fields = append(d.fields, field)
		}
	}
	for rows := record.NewReader(done.rows); rows.More(); {
		if err := d.visit(rows.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

// finish is called after the last pair.
func (d *differences) finish() error {
	for d.start(); len(d.busy) > 0; {
		if err := d.collect(); err != nil {
			return err
		}
	}
	return nil
}

// totalsOf leaves out what adds up in neither pipeline.
func (d *differences) totalsOf(older, newer *totals) []Total {
	list := []Total{}
	for _, field := range d.fields {
		old, own := older.fields[field], newer.fields[field]
		if (old == nil || !old.addsUp) && (own == nil || !own.addsUp) {
			continue
		}
		was, is := older.of(field).sum.Number(), newer.of(field).sum.Number()
		list = append(list, Total{field, json.Number(was.String()), json.Number(is.String()), json.Number(is.Sub(was).String())})
	}
	return list
}
