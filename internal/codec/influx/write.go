package influx

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

type writer struct {
	measurement component.Text
	tags        []*record.Field
	integers    []string

	// notFields are the names that go elsewhere in a line.
	notFields map[string]bool
	// ownMeasurement and ownTime are the fields that the reader gives.
	ownMeasurement, ownTime *record.Field
	windowStart             *record.Field
	timing                  component.Timing
}

func (w *writer) Settings() []component.Setting {
	return []component.Setting{
		{Name: "measurement", Into: &w.measurement, Doc: "Line protocol: the measurement's name. The default is each record's field `measurement`."},
		{Name: "tags", Into: &w.tags, Doc: "Line protocol: the fields to write as tags."},
		{Name: "integers", Into: &w.integers, Doc: "Line protocol: the fields to write as integers. All other numbers are floats."},
	}
}

func (w *writer) Prepare(setup format.Setup) error {
	w.timing, w.notFields = setup.Timing, map[string]bool{timeName: true}
	w.ownTime, w.windowStart = setup.Schema.Literal(timeName), setup.Schema.Literal("window_start")
	if w.measurement.Value == "" {
		w.ownMeasurement, w.notFields[measurementName] = setup.Schema.Literal(measurementName), true
	} else if _, fault := appendMeasurement(nil, record.Text(w.measurement.Value)); fault != nil {
		return w.measurement.At.Errorf("%v", fault)
	}
	if w.timing.Field != nil {
		w.notFields[w.timing.Field.Name()] = true
	}
	// Servers take tags fastest in this order.
	w.tags = slices.SortedFunc(slices.Values(w.tags), func(a, b *record.Field) int { return strings.Compare(a.Label(), b.Label()) })
	for i, tag := range w.tags {
		_, fault := appendEscaped(nil, []byte(tag.Label()), inName)
		if fault != nil || tag.Label() == timeName || i > 0 && tag.Label() == w.tags[i-1].Label() {
			return setup.At.Errorf("%s cannot be a tag, or is listed twice; remove it from `tags`, or rename it", tag.Name())
		}
		w.notFields[tag.Name()] = true
	}
	return nil
}

func (w *writer) NewFile(format.FileOptions) format.File {
	return format.AppendRecord(func(dst []byte, r *record.Record) ([]byte, *record.Fault) {
		dst, fault := w.AppendMessage(dst, r)
		return append(dst, '\n'), fault
	})
}

func (*writer) MediaType() string { return "text/plain; charset=utf-8" }

func (*writer) AppendBatch(dst []byte, messages [][]byte) []byte {
	for _, message := range messages {
		dst = append(append(dst, message...), '\n')
	}
	return dst
}

func (*writer) Recover(body []byte) ([]byte, record.Extra) {
	object, fault := new(parser).appendPoint(nil, body)
	if fault != nil {
		object = typed.Opaque(body)
	}
	return object, record.Extra{}
}

func (w *writer) AppendMessage(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	dst, fault := w.appendSeries(dst, r)
	if fault == nil {
		dst, fault = w.appendFields(dst, r)
	}
	if fault != nil {
		return nil, fault
	}
	at, fault := w.timeOf(r)
	return strconv.AppendInt(append(dst, ' '), int64(at), 10), fault
}

func (w *writer) appendSeries(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	name := record.Text(w.measurement.Value)
	if w.ownMeasurement != nil {
		name = w.ownMeasurement.Peek(r)
	}
	dst, fault := appendMeasurement(dst, name)
	if fault != nil {
		return nil, fault
	}
	for _, tag := range w.tags {
		value, _ := tag.Bytes(r)
		if len(value) == 0 {
			continue
		}
		dst, _ = appendEscaped(append(dst, ','), []byte(tag.Label()), inName) // Prepare has checked it
		if dst, fault = appendEscaped(append(dst, '='), value, inName); fault != nil {
			return nil, typed.Within(tag.Name(), fault)
		}
	}
	return dst, nil
}

func appendMeasurement(dst []byte, name record.Value) ([]byte, *record.Fault) {
	if name.IsNil() {
		return nil, record.Faultf(record.BadValue, "the record has no field `measurement`; give the output a `measurement`")
	}
	if text := name.Bytes(); len(text) > 0 && text[0] != '#' {
		return appendEscaped(dst, text, inMeasurement)
	}
	return nil, record.Faultf(record.BadValue, "%s cannot be a measurement's name", name.Excerpt())
}

// appendEscaped appends a name or a tag's value. The protocol cannot escape a backslash there, or a line end anywhere.
func appendEscaped(dst, text []byte, escaped string) ([]byte, *record.Fault) {
	for i, c := range text {
		if c < ' ' || c == '\\' && (i+1 == len(text) || strings.IndexByte(inName, text[i+1]) >= 0) {
			return nil, record.Faultf(record.BadValue, "%s has a control character, or a backslash at its end or before a separator, "+
				"which line protocol cannot hold in a name or a tag; replace it in a `set` step", excerpt(text))
		}
		if isMark[c] && strings.IndexByte(escaped, c) >= 0 {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return dst, nil
}

func (w *writer) appendFields(dst []byte, r *record.Record) (_ []byte, fault *record.Fault) {
	separator := byte(' ')
	for member, v := range record.JSON(r.Payload(nil)).Members() {
		name := member.Bytes()
		if string(name) == timeName && w.timing.Field != nil && w.timing.Field.Name() != timeName {
			name = []byte("field_" + timeName) // servers keep that name for the point's own
		}
		if v.IsNil() || w.notFields[string(name)] || isNoNumber(v) {
			continue
		}
		if len(name) == 0 {
			return nil, record.Faultf(record.BadValue, "a field has no name")
		}
		if dst, fault = appendEscaped(append(dst, separator), name, inName); fault != nil {
			return nil, fault
		}
		if dst, fault = appendValue(append(dst, '='), v, slices.Contains(w.integers, string(name))); fault != nil {
			return nil, typed.Within(string(name), fault)
		}
		separator = ','
	}
	if separator == ' ' {
		return nil, record.Faultf(record.BadValue, "the record has no value besides its tags and time, and a point needs one")
	}
	return dst, nil
}

// isNoNumber reports the text that a reader gives for NaN. As a string it would change its field's type.
func isNoNumber(v record.Value) bool {
	return v.Kind() == record.KindText && string(v.Bytes()) == "NaN"
}

func appendValue(dst []byte, v record.Value, isInteger bool) ([]byte, *record.Fault) {
	switch {
	case isInteger:
		n, fault := typed.ToInt(v, 64)
		if fault != nil {
			fault = record.Faultf(record.BadValue, "%s is not a whole number of 64 bits, as `integers` asks", v.Excerpt())
		}
		return append(strconv.AppendInt(dst, n, 10), 'i'), fault
	case v.Kind() == record.KindNumber:
		return appendFloat(dst, v)
	case v.Kind() == record.KindBool:
		return v.AppendJSON(dst), nil
	}
	text := v.Bytes()
	if bytes.IndexByte(text, '\n') >= 0 {
		return nil, record.Faultf(record.BadValue, "%s has a line end, which line protocol cannot hold; replace it in a `set` step", v.Excerpt())
	}
	dst = append(dst, '"')
	for _, c := range text {
		if c == '"' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '"'), nil
}

func appendFloat(dst []byte, v record.Value) ([]byte, *record.Fault) {
	n, _, err := v.Number()
	f := n.Float64()
	if err != nil || math.IsInf(f, 0) {
		return nil, record.Faultf(record.BadValue, "%s is too large for a float", v.Excerpt())
	}
	if whole, fits := n.Int64(); fits && (f >= math.MaxInt64 || int64(f) != whole) {
		return nil, record.Faultf(record.BadValue, "%s would be rounded as a float; list the field in `integers`", v.Excerpt())
	}
	return v.AppendJSON(dst), nil
}

// timeOf returns the time that a record shows. In the stream, a difference or a window's row is placed at its last instant.
func (w *writer) timeOf(r *record.Record) (record.Time, *record.Fault) {
	field, spelling := cmp.Or(w.timing.Field, w.ownTime), w.timing.Format()
	v := field.Peek(r)
	switch {
	case v.IsNil():
		if start, err := (record.TimeFormat{Unit: spelling.Unit}).Parse(w.windowStart.Peek(r)); err == nil {
			return start, nil
		}
		return r.Time, nil
	case field != w.ownTime:
		if shown, err := spelling.Parse(v); err == nil && shown == r.Time+1 {
			return shown, nil
		}
		return r.Time, nil
	}
	at, err := record.TimeFormat{Unit: "ns"}.Parse(v)
	if err != nil || at == record.EndOfTime {
		return 0, record.Faultf(record.BadTime, "time: %s is not a time in nanoseconds; say how to read it with the pipeline's `time`", v.Excerpt())
	}
	return at, nil
}
