// Package held keeps records in a keyed step's state until their time comes.
package held

import (
	"encoding/binary"
	"math/bits"

	"github.com/weir-stream/weir/internal/record"
)

// A Record is a record that waits. Its line, key, metadata and payload are packed in Body.
type Record struct {
	Time   record.Time
	Origin *record.Origin
	Body   []byte
}

// AppendBody appends the Body of r.
func AppendBody(dst []byte, r *record.Record) []byte {
	dst = binary.AppendVarint(dst, r.Line)
	if r.Extra == nil {
		return r.AppendPayload(append(dst, 0, 0))
	}
	return r.AppendPayload(record.AppendBytes(record.AppendBytes(dst, r.Extra.Key), r.Extra.Meta))
}

func (h *Record) unpack() (line int64, key, meta, payload []byte) {
	// Most records have no key or metadata, and a line of up to four bytes, which one word holds.
	if len(h.Body) >= 8 {
		word := binary.LittleEndian.Uint64(h.Body)
		size := bits.TrailingZeros64(^word&0x80808080)/8 + 1
		if size <= 4 && uint16(word>>(8*size)) == 0 {
			word &= 1<<(8*size) - 1
			zigzag := word&0x7f | word&0x7f00>>1 | word&0x7f0000>>2 | word&0x7f000000>>3
			return int64(zigzag>>1) ^ -int64(zigzag&1), nil, nil, h.Body[size+2:]
		}
	}
	body := record.NewReader(h.Body)
	return body.Int(), body.Bytes(), body.Bytes(), body.Rest()
}

// Payload returns the record's JSON object.
func (h *Record) Payload() []byte {
	_, _, _, payload := h.unpack()
	return payload
}

// Line returns the record's line.
func (h *Record) Line() int64 {
	line, _, _, _ := h.unpack()
	return line
}

// Restore makes the record again, with the watermark and tick of base.
func (h *Record) Restore(a *record.Arena, base *record.Record) (*record.Record, error) {
	r, err := h.Edited(a, base, func(dst, payload []byte) []byte { return append(dst, payload...) })
	if err != nil {
		return nil, record.ErrDamaged
	}
	return r, nil
}

// Edited is Restore with the payload that edit appends. It returns a fault if that is beyond a record's limits.
func (h *Record) Edited(a *record.Arena, base *record.Record, edit func(dst, payload []byte) []byte) (*record.Record, error) {
	line, key, meta, payload := h.unpack()
	r, err := a.Build(edit(a.Buffer(), payload), base)
	if err != nil {
		return nil, err
	}
	r.Time, r.Origin, r.Line = h.Time, h.Origin, line
	if len(key)+len(meta) > 0 {
		r.Extra = &record.Extra{Key: append([]byte(nil), key...), Meta: append([]byte(nil), meta...)}
	}
	return r, nil
}

// How a stored record gives its origin.
const (
	sameOrigin = iota
	noOrigin
	newOrigin
)

// AppendAfter appends the stored form of h, which leaves out what it shares with the record before.
func (h *Record) AppendAfter(dst []byte, before *Record) []byte {
	dst = binary.AppendVarint(dst, int64(h.Time-before.Time))
	switch {
	case isSame(h.Origin, before.Origin):
		dst = append(dst, sameOrigin)
	case h.Origin == nil:
		dst = append(dst, noOrigin)
	default:
		dst = record.AppendBytes(record.AppendBytes(append(dst, newOrigin), []byte(h.Origin.Source)), h.Origin.Meta)
	}
	return record.AppendBytes(dst, h.Body)
}

func isSame(a, b *record.Origin) bool {
	return a == b || a != nil && b != nil && a.Source == b.Source && string(a.Meta) == string(b.Meta)
}

// Advance turns h into the record that was stored after it. Body borrows from r.
func (h *Record) Advance(r *record.Reader) {
	h.Time += r.Time()
	switch r.Uint() {
	case noOrigin:
		h.Origin = nil
	case newOrigin:
		h.Origin = &record.Origin{Source: string(r.Bytes()), Meta: append([]byte(nil), r.Bytes()...)}
	}
	h.Body = r.Bytes()
}
