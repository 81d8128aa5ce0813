// Package record holds what flows through a pipeline: records, the values in
// them, exact numbers, field paths, keys and times.
//
// A record is a view of a row in a batch of input, and stays in the form that it
// was read in: a JSON object, a line of cells, or a place in typed columns. A Schema
// gives a slot to each field that the pipeline names, and the decoder fills the slots.
// An Editor lays changes over that source without touching it. Text is made once,
// by the output, so a field that no step touches keeps its bytes.
package record

import "bytes"

// Limits on one record. A larger or deeper one is rejected.
const (
	MaxSize  = 16 << 20
	MaxDepth = 256
)

// A Record is a JSON object with a time and, optionally, a key and metadata.
// It is read-only once emitted, and its memory is reused after the call that
// received it returns.
type Record struct {
	body  []byte // the source: a JSON object, or a table's row
	spans []Span // by schema slot; nil when nothing downstream reads a field
	view  *view  // nil when body is the payload
	row   uint16 // in typed columns

	// Input is the index of the input that the record came from.
	Input uint16
	// Tick numbers the event in its batch that led to this record.
	Tick int32
	Time Time
	// Watermark is the stream's watermark as this record passes.
	Watermark Time
	// SourceWatermark is that of its own source once it has passed. It means nothing without `time.backlog`.
	SourceWatermark Time
	Origin          *Origin
	Line            int64
	Extra           *Extra
	// Fault is set on input that cannot be processed; body is then its text.
	Fault *Fault
}

// LineBits are those of a Line that count lines. A replay marks records in the others, and steps may store them so.
const LineBits = 44

// SourceLine returns the record's line, without any mark.
func (r *Record) SourceLine() int64 { return r.Line & (1<<LineBits - 1) }

// An Origin is what the records of one file or partition share.
type Origin struct {
	// Source names the file or topic in rejects.
	Source string
	// Meta is a JSON object of metadata, or nil.
	Meta []byte
	// Rows is set for lines of cells, whose spelling alone makes them numbers or text.
	Rows Rows
	// Resume names the step at which mended rejects re-enter the pipeline.
	Resume string
	// Refused is why they were rejected.
	Refused Reason
	// Mends is the id of the reject that a record stands for, if it has one.
	Mends string
}

// Extra is a record's own key and metadata. Records may share one.
type Extra struct {
	// Key is a JSON value, or nil.
	Key []byte
	// Meta is a JSON object, or nil. Its members hide those of Origin.Meta.
	Meta []byte
	// sole spares parsing a Meta that ExtraWith made.
	sole *metaItem
}

type metaItem struct {
	name  string
	value Value
	// keyPart is the value as part of a key.
	keyPart []byte
}

// ExtraWith returns an Extra, not to be changed, with one item of metadata.
func ExtraWith(name string, v Value) *Extra {
	meta := append(v.AppendJSON(AppendName([]byte{'{'}, name)), '}')
	item := &metaItem{name: name, value: JSON(meta).Member(name)}
	if !v.IsNil() {
		item.keyPart = AppendKeyPart(nil, item.value)
	}
	return &Extra{Meta: meta, sole: item}
}

// IsIndexed reports whether the record can be read by field.
func (r *Record) IsIndexed() bool { return r.spans != nil }

// Key returns the key that the record arrived with.
func (r *Record) Key() Value {
	if r.Extra == nil {
		return Value{}
	}
	return JSON(r.Extra.Key)
}

// Meta returns one item of metadata.
func (r *Record) Meta(name string) Value {
	if r.Extra != nil {
		if sole := r.Extra.sole; sole != nil && sole.name == name {
			return sole.value
		}
		if v := JSON(r.Extra.Meta).Member(name); v.Exists() {
			return v
		}
	}
	if r.Origin == nil {
		return Value{}
	}
	return JSON(r.Origin.Meta).Member(name)
}

// AppendMetaKey adds an item of metadata to an encoded key, unless it is missing or null.
func (r *Record) AppendMetaKey(dst []byte, name string) []byte {
	if r.Extra != nil && r.Extra.sole != nil && r.Extra.sole.name == name {
		return append(dst, r.Extra.sole.keyPart...)
	}
	if v := r.Meta(name); !v.IsNil() {
		return AppendKeyPart(dst, v)
	}
	return dst
}

// AppendMeta appends all metadata as a JSON object.
func (r *Record) AppendMeta(dst []byte) []byte {
	var shared, own Value
	if r.Origin != nil {
		shared = JSON(r.Origin.Meta)
	}
	if r.Extra != nil {
		own = JSON(r.Extra.Meta)
	}
	dst = append(dst, '{')
	for name, v := range shared.Members() {
		if !own.Member(name.String()).Exists() {
			dst = AppendMember(dst, name, v)
		}
	}
	for name, v := range own.Members() {
		if !bytes.HasPrefix(name.Bytes(), []byte(notePrefix)) {
			dst = AppendMember(dst, name, v)
		}
	}
	return append(dst, '}')
}

// AppendEnvelope appends the record as {"key", "meta", "payload"}.
func (r *Record) AppendEnvelope(dst []byte) []byte {
	dst = r.Key().AppendJSON(append(dst, `{"key":`...))
	dst = r.AppendMeta(append(dst, `,"meta":`...))
	dst = r.AppendPayload(append(dst, `,"payload":`...))
	return append(dst, '}')
}
