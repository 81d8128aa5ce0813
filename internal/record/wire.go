package record

import (
	"encoding/binary"
	"errors"

	"github.com/cockroachdb/apd/v3"
)

// The functions here write the pieces of which stored state is made, and
// Reader reads them back. Integers are binary.AppendVarint and AppendUvarint.

// AppendBytes appends b with its length.
func AppendBytes(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// AppendBool appends one byte.
func AppendBool(dst []byte, b bool) []byte {
	if b {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// AppendBinary appends n's stored form: the exponent with two flag bits, then the coefficient.
func (n Number) AppendBinary(dst []byte) []byte {
	if n.big == nil {
		return binary.AppendVarint(binary.AppendVarint(dst, int64(n.exp)<<2), n.coef)
	}
	head := int64(n.big.Exponent)<<2 | bigFlag
	if n.big.Negative {
		head |= negativeFlag
	}
	return AppendBytes(binary.AppendVarint(dst, head), n.big.Coeff.Bytes())
}

const (
	bigFlag = 1 << iota
	negativeFlag
)

// AppendBinary appends the whole record but for its watermark.
func (r *Record) AppendBinary(dst []byte) []byte {
	var origin Origin
	var extra Extra
	var fault Fault
	if r.Origin != nil {
		origin = *r.Origin
	}
	if r.Extra != nil {
		extra = *r.Extra
	}
	if r.Fault != nil {
		fault = *r.Fault
	}
	dst = binary.AppendVarint(binary.AppendVarint(dst, int64(r.Time)), r.Line)
	for _, text := range [...]string{origin.Source, origin.Resume, string(fault.Reason), fault.Detail} {
		dst = append(binary.AppendUvarint(dst, uint64(len(text))), text...)
	}
	var scratch []byte
	for _, b := range [...][]byte{origin.Meta, extra.Key, extra.Meta, r.Payload(&scratch)} {
		dst = AppendBytes(dst, b)
	}
	return AppendBool(dst, fault.Unparsed)
}

// ErrDamaged means that stored bytes do not hold what they should.
var ErrDamaged = errors.New("a stored value is damaged")

// A Reader reads stored pieces. After an error it returns zero values.
type Reader struct {
	data   []byte
	failed bool
}

// NewReader returns a reader of data, which the results of Bytes borrow.
func NewReader(data []byte) *Reader { return &Reader{data: data} }

// More reports whether anything is left to read.
func (r *Reader) More() bool { return len(r.data) > 0 }

// Rest returns what is left to read.
func (r *Reader) Rest() []byte { return r.data }

// Err reports whether a read went wrong.
func (r *Reader) Err() error {
	if r.failed {
		return ErrDamaged
	}
	return nil
}

func (r *Reader) advance(n int) {
	if n <= 0 {
		r.failed, r.data = true, nil
		return
	}
	r.data = r.data[n:]
}

// Uint reads what binary.AppendUvarint wrote.
func (r *Reader) Uint() uint64 {
	v, n := binary.Uvarint(r.data)
	r.advance(n)
	return v
}

// Int reads what binary.AppendVarint wrote.
func (r *Reader) Int() int64 {
	v, n := binary.Varint(r.data)
	r.advance(n)
	return v
}

// Time reads a time written with binary.AppendVarint.
func (r *Reader) Time() Time { return Time(r.Int()) }

// Bool reads what AppendBool wrote.
func (r *Reader) Bool() bool { return r.Uint() != 0 }

// Bytes reads what AppendBytes wrote.
func (r *Reader) Bytes() []byte {
	size := r.Uint()
	if size > uint64(len(r.data)) {
		r.advance(0)
		return nil
	}
	b := r.data[:size:size]
	r.data = r.data[size:]
	return b
}

// Number reads what Number.AppendBinary wrote.
func (r *Reader) Number() Number {
	head := r.Int()
	if head&bigFlag == 0 {
		return Scaled(r.Int(), int32(head>>2))
	}
	d := &apd.Decimal{Exponent: int32(head >> 2), Negative: head&negativeFlag != 0}
	d.Coeff.SetBytes(r.Bytes())
	return Number{big: d}
}

// Record reads what Record.AppendBinary wrote into an arena. It returns nil after an error.
func (r *Reader) Record(a *Arena) *Record {
	base := Record{Time: r.Time(), Line: r.Int()}
	source, resume, reason, detail := r.Bytes(), r.Bytes(), r.Bytes(), r.Bytes()
	meta, key, ownMeta, payload, unparsed := r.Bytes(), r.Bytes(), r.Bytes(), r.Bytes(), r.Bool()
	if r.failed {
		return nil
	}
	if o := a.lastOrigin; o == nil || o.Source != string(source) || o.Resume != string(resume) || string(o.Meta) != string(meta) {
		a.lastOrigin = &Origin{Source: string(source), Resume: string(resume), Meta: append([]byte(nil), meta...)}
	}
	base.Origin = a.lastOrigin
	if len(key)+len(ownMeta) > 0 {
		base.Extra = &Extra{Key: append([]byte(nil), key...), Meta: append([]byte(nil), ownMeta...)}
	}
	if len(reason) > 0 {
		base.Fault = &Fault{Reason: Reason(reason), Detail: string(detail), Unparsed: unparsed}
		base.body = payload
		return a.Clone(&base)
	}
	built, err := a.Build(append(a.Buffer(), payload...), &base)
	if err != nil {
		r.advance(0)
	}
	return built
}
