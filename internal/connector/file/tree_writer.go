package file

import (
	"errors"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/format"
	"github.com/weir-stream/weir/internal/record"
)

func (t *tree) NewWriter() component.Writer {
	return &treeWriter{tree: t, namer: namer{template: t.template}, byField: t.namesFields(), buckets: map[string]*bucket{}}
}

// A treeWriter sorts a batch by path. It encodes in parallel for the parts that are
// open, and again in turn where that was not the part, or not all of it fits.
type treeWriter struct {
	tree    *tree
	namer   namer
	key     []byte
	buckets map[string]*bucket
	used    []*bucket
	// Unless paths go by field, records that share their metadata, origin and minute share a bucket.
	byField bool
	routes  record.Memo[route]
}

type route struct {
	bucket *bucket
	origin *record.Origin
	minute record.Time
}

func (w *treeWriter) bucketOf(r *record.Record) *bucket {
	last, known := w.routes.Of(r.Extra)
	if known && !w.byField && last.origin == r.Origin && uint64(r.Time-last.minute) < uint64(time.Minute) {
		return last.bucket
	}
	w.key = w.namer.appendKey(w.key[:0], r)
	b := w.buckets[string(w.key)]
	if b == nil {
		b = &bucket{key: string(w.key)}
		w.buckets[b.key] = b
	}
	*last = route{b, r.Origin, r.Time.Floor(time.Minute)}
	return b
}

type bucket struct {
	key     string
	records []*record.Record
	// writer is for part. encoded says that it has the records.
	part    *part
	writer  format.SizedWriter
	encoded bool
}

func (w *treeWriter) Encode(records []*record.Record) {
	const spare = 64
	if len(w.buckets) > 4*len(w.used)+spare {
		clear(w.buckets)
	}
	for _, b := range w.used {
		b.records = b.records[:0]
	}
	w.used = w.used[:0]
	w.namer.reset()
	w.routes.Reset()
	for _, r := range records {
		b := w.bucketOf(r)
		if b.records = append(b.records, r); len(b.records) == 1 {
			w.used = append(w.used, b)
		}
	}
	for _, b := range w.used {
		p, stream := w.tree.current(b.key)
		if b.encoded = p != nil; b.encoded {
			b.encode(p, stream, b.records)
		}
	}
}

func (b *bucket) encode(p *part, stream *format.Stream, records []*record.Record) {
	if b.part != p {
		b.part, b.writer = p, stream.NewSizedWriter()
	}
	b.writer.Encode(records)
}

func (w *treeWriter) Write(reject func(*record.Record, *record.Fault)) error {
	for _, b := range w.used {
		if err := w.write(b, reject); err != nil {
			return err
		}
	}
	return nil
}

func (w *treeWriter) write(b *bucket, reject func(*record.Record, *record.Fault)) (err error) {
	t, roll := w.tree, &w.tree.config.roll
	for records := b.records; len(records) > 0; {
		p := t.open[b.key]
		if p == nil {
			if p, err = t.begin(b.key, records[0]); err != nil {
				return rejectAll(records, err, reject)
			}
		}
		n := b.encodeWhatFits(p, records)
		if err := b.writer.Write(reject); err != nil {
			return err
		}
		size, _ := b.writer.Size()
		p.Text, p.Records, p.dirty, records = p.Text+int64(size), p.Records+n, true, records[n:]
		if roll.count > 0 && p.Records >= roll.count || roll.size > 0 && p.Text >= int64(roll.size) {
			err = t.end(p)
		} else {
			err = t.hold(size)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// encodeWhatFits encodes some of the first records, none of which but the last can end the part.
func (b *bucket) encodeWhatFits(p *part, records []*record.Record) (n int) {
	roll := &p.tree.config.roll
	if n = len(records); roll.count > 0 {
		n = max(min(n, roll.count-p.Records), 1)
	}
	room := int64(roll.size) - p.Text
	if roll.size > 0 && (!b.encoded || b.part != p) {
		// A guess, so that a small part does not cost encoding the whole batch.
		n = min(n, p.Records+1, int(room*int64(p.Records)/max(p.Text, 1))+1)
	}
	for ; ; n /= 2 {
		if !b.encoded || b.part != p || n < len(b.records) {
			b.encode(p, p.stream, records[:n])
		}
		b.encoded = false
		if size, known := b.writer.Size(); roll.size == 0 || n == 1 || known && int64(size) < room {
			return n
		}
	}
}

func rejectAll(records []*record.Record, err error, reject func(*record.Record, *record.Fault)) error {
	fault, ok := errors.AsType[*record.Fault](err)
	if !ok {
		return err
	}
	for _, r := range records {
		reject(r, fault)
	}
	return nil
}
