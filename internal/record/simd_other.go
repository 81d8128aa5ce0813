//go:build !amd64 || purego

package record

import "unsafe"

func follow(p unsafe.Pointer, i int, previous *lead, known *knownLeads, spans []Span) (int, *lead) {
	return followPortably(p, i, previous, known, spans)
}

func (f *Field) readSpelled(records []*Record, coefs []int64, exps []int32) int {
	return f.readSpelledPortably(records, coefs, exps)
}

func (t *interner) recall(f *Field, records []*Record, codes []int32) int {
	return t.recallPortably(f, records, codes)
}
