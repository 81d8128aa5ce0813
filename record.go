package weir

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/record"
)

// A Record is a JSON object with a time. It is lent for one call, and panics if
// it is used later; whatever its methods return is yours to keep.
type Record struct {
	loan   *loan
	serial uint64
}

// A loan is the record that one worker is lending, whose memory it will reuse.
type loan struct {
	record  *record.Record
	serial  uint64
	scratch []byte
	// indexer is for a record that comes without its fields indexed, as a reject does.
	indexer *record.Arena
}

func (l *loan) begin(r *record.Record) Record {
	l.record = r
	return Record{l, l.serial}
}

func (l *loan) end() { l.serial++ }

func (r Record) lent() *record.Record {
	if r.loan == nil || r.loan.serial != r.serial {
		panic("weir: a Record was used after the call that received it; keep what its methods return instead")
	}
	return r.loan.record
}

func (r Record) indexed() *record.Record {
	lent := r.lent()
	if !lent.IsIndexed() {
		arena := r.loan.indexer
		arena.Reset()
		indexed, err := arena.Build(lent.AppendPayload(arena.Buffer()), lent)
		if err != nil { // the row of a reject that was itself at the limits
			indexed, _ = arena.Build(append(arena.Buffer(), "{}"...), lent)
			return indexed
		}
		r.loan.record = indexed
	}
	return r.loan.record
}

// Time returns the record's time, in UTC: that of the pipeline's `time`, or else its arrival.
func (r Record) Time() time.Time { return r.lent().Time.UTC() }

// AppendJSON appends the record, on one line.
func (r Record) AppendJSON(dst []byte) []byte { return r.lent().AppendPayload(dst) }

// String returns the record as JSON.
func (r Record) String() string { return string(r.payload()) }

func (r Record) payload() []byte { return r.lent().Payload(&r.loan.scratch) }

// Decode is [json.Unmarshal], which is much slower than reading a few fields.
// Its error rejects the record.
func (r Record) Decode(into any) error {
	if err := json.Unmarshal(r.payload(), into); err != nil {
		return Reject("%v", err)
	}
	return nil
}

// Has reports whether a field is there and is not null.
func (r Record) Has(f Field) bool { return f.field != nil && !f.field.Peek(r.indexed()).IsNil() }

// Text returns a field's text, the JSON of any other value, or "" if it is missing or null.
func (r Record) Text(f Field) string { return string(r.text(f)) }

// AppendText is Text without the allocation.
func (r Record) AppendText(dst []byte, f Field) []byte { return append(dst, r.text(f)...) }

func (r Record) text(f Field) []byte {
	if f.field != nil {
		if v := f.field.Get(r.indexed()); !v.IsNil() {
			return v.Bytes()
		}
	}
	return nil
}

// Number returns a field's number, which may be written as text. For any other
// value, or none, it returns an error that rejects the record.
func (r Record) Number(f Field) (Number, error) {
	if f.field == nil {
		return Number{}, Reject("no field was named for a number")
	}
	n, present, err := f.field.Number(r.indexed())
	if err == nil && !present {
		err = Reject("%s has no value", f.field.Name())
	}
	return numberOf(n), err
}

// Reject returns an error that costs only one record, which goes to the
// pipeline's rejects as bad_value. Any other error stops the run.
func Reject(format string, args ...any) error { return record.Faultf(record.BadValue, format, args...) }

// A Field is a place in a record, from a setting or [Setup.Field]. It serves
// only the component that it was given to. The zero Field, which a setting that
// was left out has, is in no record, and a change to it does nothing.
type Field struct{ field *record.Field }

// Name returns the field as the pipeline spells it.
func (f Field) Name() string {
	if f.field == nil {
		return ""
	}
	return f.field.Name()
}

// A Change gives a field a value, or removes it, in a record that an [Emitter] sends.
type Change struct {
	field *record.Field
	// value is missing for a removal, and is a number of nanoseconds if isTime.
	value  record.Value
	isTime bool
	err    error
}

// Text sets the field to text.
func (f Field) Text(text string) Change {
	return Change{field: f.field, value: record.Text(strings.ToValidUTF8(text, "\ufffd"))}
}

// Number sets the field to a number.
func (f Field) Number(n Number) Change {
	exact, err := n.exact.Limited()
	return Change{field: f.field, value: exact.Value(), err: err}
}

// Bool sets the field to true or false.
func (f Field) Bool(b bool) Change { return Change{field: f.field, value: record.Bool(b)} }

// Time sets the field to a time, spelled as Weir spells the stream's times.
func (f Field) Time(t time.Time) Change {
	return Change{field: f.field, value: record.Int(int64(timeOf(t))).Value(), isTime: true}
}

// Remove takes the field out.
func (f Field) Remove() Change { return Change{field: f.field} }

// timeOf keeps a time within the years that Weir has, clear of the values that stand for no time.
func timeOf(t time.Time) record.Time {
	const earliest, latest = -8_520_336_000, 8_835_955_200 // 1700 and 2250, in seconds
	if seconds := t.Unix(); seconds < earliest || seconds > latest {
		t = time.Unix(min(max(seconds, earliest), latest), 0)
	}
	return record.Time(t.UnixNano())
}
