package order

import (
	"bytes"

	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/held"
)

// A page is records in order of time. first.Body is nil once all are gone.
type page struct {
	first held.Record
	rest  []byte
}

func newPage(stored []byte) *page {
	p := &page{rest: bytes.Clone(stored)}
	p.pop()
	return p
}

func (p *page) peek() *held.Record {
	if p.first.Body == nil {
		return nil
	}
	return &p.first
}

func (p *page) pop() {
	r := record.NewReader(p.rest)
	p.first.Advance(r)
	p.rest = r.Rest()
}

func (p *page) AppendState(dst []byte) []byte {
	return record.AppendBytes(dst, append(p.first.AppendAfter(nil, &held.Record{}), p.rest...))
}

func decodePage(r *record.Reader) (*page, error) {
	stored := r.Bytes()
	records := record.NewReader(stored)
	for h := (held.Record{}); records.More(); {
		h.Advance(records)
	}
	return newPage(stored), records.Err()
}
