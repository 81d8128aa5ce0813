package held

// A forgotten record keeps its place, since others' are counted from it, but its body is all zeros.

// Forget erases the record if its payload matches, and counts it.
func (h *Record) Forget(matches func(payload []byte) bool) int {
	if h.IsForgotten() || !matches(h.Payload()) {
		return 0
	}
	clear(h.Body)
	return 1
}

// IsForgotten reports whether the record is to be passed over.
func (h *Record) IsForgotten() bool { return len(h.Body) > 0 && h.Body[len(h.Body)-1] == 0 }

// Forget erases the records whose payloads match, and counts them.
func (p *Page) Forget(matches func(payload []byte) bool) (count int) {
	for i := range p.slots {
		r := p.record(&p.slots[i])
		count += r.Forget(matches)
	}
	return count
}

// Forget is Page.Forget for the records that are in no page.
func (q *Queue) Forget(matches func(payload []byte) bool) int { return q.head.Forget(matches) }

// Forget is Page.Forget for the records that are in no page.
func (l *List) Forget(matches func(payload []byte) bool) int { return l.tail.Forget(matches) }
