package record

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/cockroachdb/apd/v3"
)

// Kind is a value's JSON type.
type Kind uint8

// The kinds of value. KindMissing is a field that is not there.
const (
	KindMissing Kind = iota
	KindNull
	KindBool
	KindNumber
	KindText
	KindArray
	KindObject
)

// Form is how a value is held.
type Form uint8

// The forms that a Span can have.
const (
	formMissing Form = iota
	FormNull
	formFalse
	formTrue
	FormNumber  // a JSON number, as spelled
	FormPlain   // text that is the same inside JSON quotes and out
	FormEscaped // the inside of a JSON string that has escapes
	FormRaw     // decoded text, which may need escapes
	formArray
	formObject
	formDecimal // a computed number: size is the coefficient
	formBig     // a computed number: data is its *apd.Decimal
	formTime    // text that has yet to be spelled: size is the Time
	// FormCell is FormNumber if it is spelled as one, and otherwise FormPlain.
	// Only a Span has this form, since keys and sums need not tell the two apart.
	FormCell
	// These two are also only for a Span, whose start is then an index among a view's values or columns.
	formHeld
	formColumn
)

var kinds = [16]Kind{
	FormNull: KindNull, formFalse: KindBool, formTrue: KindBool,
	FormNumber: KindNumber, formDecimal: KindNumber, formBig: KindNumber,
	FormPlain: KindText, FormEscaped: KindText, FormRaw: KindText, formTime: KindText,
	formArray: KindArray, formObject: KindObject,
}

// A Span locates a value in a record: offset, length and form. Quotes are left out.
type Span uint64

// NewSpan makes the span of the bytes from start to end.
func NewSpan(start, end int, form Form) Span {
	return Span(start)<<32 | Span(end-start)<<4 | Span(form)
}

// In returns the span's value.
func (s Span) In(text []byte) Value {
	v := s.untyped(text)
	if v.form == FormCell {
		v.form = formOfCell(v.bytes())
	}
	return v
}

// Of returns the span's bytes.
func (s Span) Of(text []byte) []byte { return text[s.start():][:s.size()] }

// Len counts the span's bytes.
func (s Span) Len() int { return s.size() }

// AppendScanned appends the values of spans that a Scanner found in text.
func AppendScanned(dst []Value, spans []Span, text []byte) []Value {
	start := len(dst)
	dst = slices.Grow(dst, len(spans))[:start+len(spans)]
	values := dst[start:][:len(spans)]
	for i, span := range spans {
		values[i] = span.untyped(text)
	}
	return dst
}

func formOfCell(text []byte) Form {
	if IsNumberCell(text) {
		return FormNumber
	}
	return FormPlain
}

func (s Span) untyped(text []byte) Value {
	data := unsafe.Add(unsafe.Pointer(unsafe.SliceData(text)), s.start())
	return Value{data: (*byte)(data), size: int64(s.size()), form: s.form()}
}

func (s Span) start() int { return int(s >> 32) }
func (s Span) size() int  { return int(uint32(s) >> 4) }
func (s Span) form() Form { return Form(s & 15) }

// quoted returns the bounds of the value's JSON text, quotes included.
func (s Span) quoted() (start, end int) {
	start, end = s.start(), s.start()+s.size()
	if kinds[s.form()] == KindText {
		return start - 1, end + 1
	}
	return start, end
}

// A Value is a JSON value that borrows its bytes, so it lives no longer than
// the record it came from. The zero Value is a missing field.
type Value struct {
	data *byte
	size int64
	exp  int32
	form Form
}

// Null returns the null value.
func Null() Value { return Value{form: FormNull} }

// Bool returns true or false.
func Bool(b bool) Value {
	if b {
		return Value{form: formTrue}
	}
	return Value{form: formFalse}
}

// Text returns text as a value. It must be valid UTF-8.
func Text(s string) Value {
	return Value{data: unsafe.StringData(s), size: int64(len(s)), form: FormRaw}
}

// TextBytes is Text for bytes, which it borrows.
func TextBytes(b []byte) Value { return borrow(b, FormRaw) }

// Value returns t as text in RFC 3339 and UTC, which is not spelled until that is needed.
func (t Time) Value() Value { return Value{size: int64(t), form: formTime} }

// JSON returns the value that valid JSON text spells. Empty text is a missing value.
func JSON(text []byte) Value {
	if len(text) == 0 {
		return Value{}
	}
	if text[0] == '{' && text[len(text)-1] == '}' {
		return borrow(text, formObject)
	}
	v, _ := nextValue(text, 0)
	return v
}

// Spelled returns the value that some text is known to spell in a form. It borrows the text.
func Spelled(text []byte, form Form) Value { return borrow(text, form) }

func borrow(b []byte, form Form) Value {
	return Value{data: unsafe.SliceData(b), size: int64(len(b)), form: form}
}

func (v Value) bytes() []byte { return unsafe.Slice(v.data, v.size) }

func (v Value) borrows() bool { return v.data != nil && v.form != formBig }

func (v Value) big() Number { return Number{big: (*apd.Decimal)(unsafe.Pointer(v.data))} }

// Clone returns a copy that owns its bytes.
func (v Value) Clone() Value {
	if !v.borrows() {
		return v
	}
	return borrow(bytes.Clone(v.bytes()), v.form)
}

// Kind returns the value's type.
func (v Value) Kind() Kind { return kinds[v.form&15] }

// Exists reports whether the field is there, if only as null.
func (v Value) Exists() bool { return v.form != formMissing }

// IsNil reports whether the value is missing or null.
func (v Value) IsNil() bool { return v.form <= FormNull }

// IsTime reports whether the value came from Time.Value.
func (v Value) IsTime() bool { return v.form == formTime }

// IsTrue reports whether the value is the boolean true.
func (v Value) IsTrue() bool { return v.form == formTrue }

// Bytes returns decoded text, or the JSON spelling of any other value. The
// result is read-only and may be borrowed.
func (v Value) Bytes() []byte {
	if v.form&^1 == FormNumber { // or FormPlain, in a way that is small enough to be inlined
		return unsafe.Slice(v.data, v.size)
	}
	return v.otherBytes()
}

func (v Value) otherBytes() []byte {
	switch v.form {
	case FormRaw, formArray, formObject:
		return v.bytes()
	case FormEscaped:
		return appendUnescaped(make([]byte, 0, v.size), v.bytes(), false)
	case formTime:
		return Time(v.size).appendText(nil)
	default:
		return v.AppendJSON(nil)
	}
}

// AppendBytes appends what Bytes returns.
func (v Value) AppendBytes(dst []byte) []byte {
	switch v.form {
	case FormPlain, FormRaw:
		return append(dst, v.bytes()...)
	case FormEscaped:
		return appendUnescaped(dst, v.bytes(), false)
	case formTime:
		return Time(v.size).appendText(dst)
	}
	return v.AppendJSON(dst)
}

// Borrowed is Bytes as a string, which lives no longer than the value.
func (v Value) Borrowed() string {
	text := v.Bytes()
	return unsafe.String(unsafe.SliceData(text), len(text))
}

// String returns a copy of Bytes.
func (v Value) String() string { return string(v.Bytes()) }

// AppendJSON appends the value as JSON. A missing value is written as null.
func (v Value) AppendJSON(dst []byte) []byte {
	switch v.form {
	case formMissing, FormNull:
		return append(dst, "null"...)
	case formFalse:
		return append(dst, "false"...)
	case formTrue:
		return append(dst, "true"...)
	case FormPlain, FormEscaped:
		return append(append(append(dst, '"'), v.bytes()...), '"')
	case FormRaw:
		return AppendQuoted(dst, v.bytes())
	case formDecimal:
		return Number{coef: v.size, exp: v.exp}.Append(dst)
	case formBig:
		return v.big().Append(dst)
	case formTime:
		return append(Time(v.size).appendText(append(dst, '"')), '"')
	default:
		return append(dst, v.bytes()...)
	}
}

// Excerpt spells the value for a message, cut short if it is long.
func (v Value) Excerpt() string {
	const limit = 60
	text := v.AppendJSON(nil)
	if len(text) <= limit {
		return string(text)
	}
	end := limit
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return string(text[:end]) + "..."
}

// Number reads the value where a number is needed. Numeric text is a number.
// Null and the usual spellings of "no value" are not present. Anything else is
// a bad_value fault.
func (v Value) Number() (n Number, present bool, err error) {
	switch v.form {
	case formDecimal:
		return Number{coef: v.size, exp: v.exp}, true, nil
	case formBig:
		return v.big(), true, nil
	case FormNumber:
		if n, ok := parseShort(v.bytes()); ok {
			return n, true, nil
		}
	}
	return v.unusualNumber()
}

func (v Value) unusualNumber() (n Number, present bool, err error) {
	switch kind := v.Kind(); {
	case v.IsNil():
		return n, false, nil
	case kind == KindNumber || kind == KindText:
		text := bytes.TrimSpace(v.Bytes())
		if meansNoNumber(text) {
			return n, false, nil
		}
		n, err = ParseNumber(text)
	default:
		err = errNotNumber
	}
	if text := v.Bytes(); err != nil && bytes.IndexByte(text, ',') > 0 && len(bytes.Trim(text, "0123456789-,. ")) == 0 {
		return n, false, Faultf(BadValue, "%s %v as it stands, since a comma may mark decimals or thousands; "+
			"on a CSV or Excel input, set `decimal` to \",\" or \".\", and make a quoted column a number in `types`", v.Excerpt(), err)
	} else if err != nil {
		return n, false, Faultf(BadValue, "%s %v", v.Excerpt(), err)
	}
	return n, true, nil
}

// MayBeNumber reports whether Number would succeed, without the cost of its error.
func (v Value) MayBeNumber() bool {
	text := bytes.TrimSpace(v.Bytes())
	if meansNoNumber(text) {
		return true
	}
	_, err := ParseNumber(text)
	return err == nil
}

func meansNoNumber(text []byte) bool {
	if len(text) == 0 {
		return true
	}
	if len(text) > 4 || text[0]|0x20 != 'n' && text[0] != '-' {
		return false
	}
	switch strings.ToUpper(string(text)) {
	case "NULL", "NA", "N/A", "NAN", "-NAN":
		return true
	}
	return false
}
