package journal

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Censor takes things out of a journal.
type Censor interface {
	// Record returns a record, or what is to stand in its place. It cannot be read by field.
	Record(r *record.Record, input *Input) *record.Record
	// HasReject reports whether a reject is to go.
	HasReject(row []byte) bool
	// Table changes a table's rows.
	Table(t *Table)
	Snapshot(to io.Writer, from io.Reader) error
}

// Rewrite writes a censored copy of a journal beside it. The copy takes its place once its index is committed and settled.
func (d Dir) Rewrite(ctx context.Context, j *Journal, censor Censor) (_ *Index, err error) {
	x := j.clone()
	for i := range x.Segments {
		old, s := &j.Segments[i], &x.Segments[i]
		s.Number = j.last().Number + 1 + i
		if s.Snapshot > 0 {
			s.Snapshot, err = d.write(s.snapshotName(), func(to io.Writer) error { return censor.Snapshot(to, j.snapshotOf(old)) })
			if err != nil {
				return nil, err
			}
		}
		r := &rewriter{censor: censor, index: x, segment: s, decoded: component.Decoded{Arena: record.NewArena(nil)}}
		if r.log.file, err = d.Create(s.logName()); err != nil {
			return nil, err
		}
		err = r.copy(ctx, j.readerOf([]Segment{*old}))
		if err := errors.Join(err, r.log.complete(), r.log.file.Sync(), r.log.file.Close()); err != nil {
			return nil, err
		}
		s.Size = r.log.size
	}
	return x, nil
}

// A rewriter copies one segment.
type rewriter struct {
	censor  Censor
	index   *Index
	segment *Segment
	log     logWriter
	encoder Encoder
	batch   Batch
	decoded component.Decoded
}

func (r *rewriter) copy(ctx context.Context, from *Reader) error {
	var it Item
	for ctx.Err() == nil {
		err := from.Next(&it)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case it.Kind == OfRun:
			err = r.copyRun(&it)
		case it.Kind == OfTable:
			err = r.copyTable(&it)
		case it.Kind == OfFinish:
			err = r.log.add(OfFinish, Content{})
		default:
			err = r.copyBatch(&it)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (r *rewriter) copyRun(it *Item) error {
	run, err := it.Run()
	if err != nil {
		return err
	}
	r.encoder.Inputs = run.Inputs
	return r.log.add(OfRun, it.content)
}

func (r *rewriter) copyTable(it *Item) error {
	t, err := it.Table()
	if err := errors.Join(err, r.log.flush()); err != nil {
		return err
	}
	r.censor.Table(t)
	if i := slices.IndexFunc(r.index.Tables, func(p TableExtent) bool { return p.TableName == t.TableName }); i >= 0 && !t.Changes {
		// With no hash, the next run writes the table as it then is.
		r.index.Tables[i] = TableExtent{TableName: t.TableName, Segment: r.segment.Number, Offset: r.log.size}
	}
	return r.log.add(OfTable, t.content())
}

func (r *rewriter) copyBatch(it *Item) error {
	r.decoded.Arena.Reset()
	r.decoded.Records = r.decoded.Records[:0]
	if err := it.Batch(&r.batch, &r.decoded); err != nil {
		return err
	}
	records := r.decoded.Records
	for i, each := range records {
		records[i] = r.censor.Record(each, &r.encoder.Inputs[each.Input])
	}
	r.batch.Rejects = slices.DeleteFunc(r.batch.Rejects, func(reject Reject) bool { return r.censor.HasReject(reject.Row) })
	r.encoder.Encode(it.Kind, &r.batch, records, nil)
	return r.log.addBatch(&r.encoder)
}
