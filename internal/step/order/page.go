package order

import (
	"bytes"
	"encoding/binary"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A held record has its line, key, metadata and payload packed in body.
type held struct {
	time   record.Time
	origin *record.Origin
	body   []byte
}

func appendBody(dst []byte, r *record.Record) []byte {
	var extra record.Extra
	if r.Extra != nil {
		extra = *r.Extra
	}
	dst = record.AppendBytes(record.AppendBytes(binary.AppendVarint(dst, r.Line), extra.Key), extra.Meta)
	return r.AppendPayload(dst)
}

func (h *held) release(ctx *component.Context) error {
	body := record.NewReader(h.body)
	line, key, meta := body.Int(), body.Bytes(), body.Bytes()
	r, err := ctx.Emit(component.Main, append(ctx.Buffer(), body.Rest()...))
	if err != nil {
		return record.ErrDamaged
	}
	r.Time, r.Origin, r.Line = h.time, h.origin, line
	if len(key)+len(meta) > 0 {
		r.Extra = &record.Extra{Key: append([]byte(nil), key...), Meta: append([]byte(nil), meta...)}
	}
	return nil
}

// How a stored record gives its origin.
const (
	sameOrigin = iota
	noOrigin
	newOrigin
)

// appendAfter appends the stored form of h, which leaves out what it shares with the record before.
func (h *held) appendAfter(dst []byte, before *held) []byte {
	switch dst = binary.AppendVarint(dst, int64(h.time-before.time)); h.origin {
	case before.origin:
		dst = append(dst, sameOrigin)
	case nil:
		dst = append(dst, noOrigin)
	default:
		dst = record.AppendBytes(record.AppendBytes(append(dst, newOrigin), []byte(h.origin.Source)), h.origin.Meta)
	}
	return record.AppendBytes(dst, h.body)
}

// advance turns h into the record that was stored after it.
func (h *held) advance(r *record.Reader) {
	switch h.time += r.Time(); r.Uint() {
	case noOrigin:
		h.origin = nil
	case newOrigin:
		h.origin = &record.Origin{Source: string(r.Bytes()), Meta: append([]byte(nil), r.Bytes()...)}
	}
	h.body = r.Bytes()
}

// A page is records in order of time. first.body is nil once all are gone.
type page struct {
	first held
	rest  []byte
}

// pageSize bounds the memory of a merge, which needs one page of each sealed head.
const pageSize = 16 << 10

func newPage(stored []byte) *page {
	p := &page{rest: bytes.Clone(stored)}
	p.pop()
	return p
}

func (p *page) peek() *held {
	if p.first.body == nil {
		return nil
	}
	return &p.first
}

func (p *page) pop() {
	r := record.NewReader(p.rest)
	p.first.advance(r)
	p.rest = r.Rest()
}

func (p *page) AppendState(dst []byte) []byte {
	return record.AppendBytes(dst, append(p.first.appendAfter(nil, &held{}), p.rest...))
}

func decodePage(r *record.Reader) (*page, error) {
	stored := r.Bytes()
	records := record.NewReader(stored)
	for h := (held{}); records.More(); {
		h.advance(records)
	}
	return newPage(stored), records.Err()
}
