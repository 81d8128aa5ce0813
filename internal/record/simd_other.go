//go:build !amd64 || purego

package record

import "unsafe"

func follow(p unsafe.Pointer, i int, previous *lead, known *knownLeads, spans []Span) (int, *lead) {
	return followPortably(p, i, previous, known, spans)
}

func (f *Field) gather(texts []InlineText, records []*Record, forms formSet, side alignment) int {
	return f.gatherPortably(texts, records, forms, side)
}

func parseNumbers(texts []InlineText, coefs []int64, exps []int32) (all bool) {
	return parsePortably(texts, coefs, exps)
}
