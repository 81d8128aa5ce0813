package filesink

import (
	"errors"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

func (s *sink) NewWriter() component.Writer {
	return &writer{sink: s, namer: namer{template: s.template}, byField: s.namesFields(), buckets: map[string]*bucket{}}
}

// A writer sorts a batch by path. It encodes in parallel for the parts that are
// open, and again in turn where that was not the part, or not all of it fits.
type writer struct {
	sink    *sink
	namer   namer
	key     []byte
	buckets map[string]*bucket
	used    []*bucket
	// Unless paths go by field, records that share their metadata, origin and minute share a bucket.
	byField bool
	routes  record.Memo[route]
	// summable holds a batch without the records that cannot be totalled, which are refused.
	summable []*record.Record
	refused  map[*record.Record]*record.Fault
	batch    []*record.Record
}

type route struct {
	bucket *bucket
	origin *record.Origin
	minute record.Time
}

type bucket struct {
	key     string
	records []*record.Record
	// writer is for part. encoded says that it has the records.
	part    *part
	writer  codec.SizedWriter
	encoded bool
}

func (w *writer) Encode(records []*record.Record) {
	w.batch = records
	clear(w.refused)
	if len(w.sink.config.totalFields) > 0 {
		records = w.refuseUnsummable(records)
	}
	if w.sink.isPlain() {
		b := w.bucket([]byte(w.sink.text))
		b.records, w.used = records, append(w.used[:0], b)
	} else {
		w.sort(records)
	}
	for _, b := range w.used {
		p, stream := w.sink.current(b.key)
		b.encoded = p != nil
		if b.encoded {
			b.encode(p, stream, b.records)
		}
	}
}

func (w *writer) refuseUnsummable(records []*record.Record) []*record.Record {
	w.summable = w.summable[:0]
	for _, r := range records {
		if fault, ok := errors.AsType[*record.Fault](w.sink.config.checkTotals(r)); ok {
			w.refuse(r, fault)
		} else {
			w.summable = append(w.summable, r)
		}
	}
	return w.summable
}

func (w *writer) refuse(r *record.Record, fault *record.Fault) {
	if w.refused == nil {
		w.refused = map[*record.Record]*record.Fault{}
	}
	w.refused[r] = fault
}

func (w *writer) sort(records []*record.Record) {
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
		b.records = append(b.records, r)
		if len(b.records) == 1 {
			w.used = append(w.used, b)
		}
	}
}

func (w *writer) bucketOf(r *record.Record) *bucket {
	last, known := w.routes.Of(r.Extra)
	if known && !w.byField && last.origin == r.Origin && uint64(r.Time-last.minute) < uint64(time.Minute) {
		return last.bucket
	}
	w.key = w.namer.appendKey(w.key[:0], r)
	*last = route{w.bucket(w.key), r.Origin, r.Time.Floor(time.Minute)}
	return last.bucket
}

func (w *writer) bucket(key []byte) *bucket {
	b := w.buckets[string(key)]
	if b == nil {
		b = &bucket{key: string(key)}
		w.buckets[b.key] = b
	}
	return b
}

func (b *bucket) encode(p *part, stream *codec.Stream, records []*record.Record) {
	if b.part != p {
		b.part, b.writer = p, stream.NewSizedWriter()
	}
	b.writer.Encode(records)
}

func (w *writer) Write(reject func(*record.Record, *record.Fault)) error {
	for _, b := range w.used {
		if err := w.write(b); err != nil {
			return err
		}
	}
	for i := 0; i < len(w.batch) && len(w.refused) > 0; i++ {
		if fault := w.refused[w.batch[i]]; fault != nil {
			reject(w.batch[i], fault)
		}
	}
	return nil
}

func (w *writer) write(b *bucket) (err error) {
	s := w.sink
	for records := b.records; len(records) > 0; {
		p := s.open[b.key]
		if p == nil {
			if p, err = s.begin(b.key, records[0]); err != nil {
				return w.refuseAll(records, err)
			}
		}
		n, err := w.writeSome(b, p, records)
		if err != nil {
			return err
		}
		records = records[n:]
	}
	return nil
}

// writeSome writes the first few of a bucket's remaining records, and closes the part if they fill it.
func (w *writer) writeSome(b *bucket, p *part, records []*record.Record) (n int, _ error) {
	s, roll := w.sink, &w.sink.config.roll
	if s.config.isFramed() && p.Records == 0 {
		records, b.encoded = records[:1], false
		if err := p.checkFirst(records[0]); err != nil {
			return 1, w.refuseAll(records, err)
		}
	}
	n, refusedBefore := b.encodeWhatFits(p, records), len(w.refused)
	if err := b.writer.Write(w.refuse); err != nil {
		return 0, p.failure(err)
	}
	if s.config.isFramed() {
		w.frame(p, records[:n])
	}
	size, _ := b.writer.Size()
	p.Text += int64(size)
	p.Records += n - (len(w.refused) - refusedBefore)
	p.dirty = p.dirty || size > 0
	if roll.count > 0 && p.Records >= roll.count || roll.size > 0 && p.Text >= int64(roll.size) {
		return n, s.end(p)
	}
	return n, s.hold(size)
}

// frame takes, from records that have just been offered to a part, what its header and trailer need.
func (w *writer) frame(p *part, records []*record.Record) {
	for _, r := range records {
		if len(w.refused) > 0 && w.refused[r] != nil {
			continue
		}
		if p.Frame.First == nil {
			p.Frame.setFirst(r)
		}
		w.sink.config.addTotals(p.totals, r)
	}
}

// encodeWhatFits encodes some of the first records, none of which but the last can end the part.
func (b *bucket) encodeWhatFits(p *part, records []*record.Record) int {
	roll, n := &p.sink.config.roll, len(records)
	if roll.count > 0 {
		n = max(min(n, roll.count-p.Records), 1)
	}
	room := int64(roll.size) - p.Text
	if roll.size > 0 && (!b.encoded || b.part != p) {
		// A guess, so that a small part does not cost encoding the whole batch.
		n = max(min(n, p.Records+1, int(room*int64(p.Records)/max(p.Text, 1))+1), 1)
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

// refuseAll refuses records if err is a fault, and otherwise returns it.
func (w *writer) refuseAll(records []*record.Record, err error) error {
	fault, ok := errors.AsType[*record.Fault](err)
	if !ok {
		return err
	}
	for _, r := range records {
		w.refuse(r, fault)
	}
	return nil
}
