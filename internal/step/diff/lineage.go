package diff

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// everyRecord is the series that each of a key's records is a reading of. The counters have the bits below it.
const everyRecord = 1 << 31

// cite says that a difference is measured from each counter's last reading that was not held, and from those held since.
func (o *operator) cite(lineage component.Lineage) {
	var has, settles uint32
	for i := range o.judgements {
		bit := uint32(1) << (i % 31)
		switch o.judgements[i].verdict {
		case absent:
		case suspected:
			has |= bit
		default:
			has, settles = has|bit, settles|bit
		}
	}
	baselines := has
	if len(o.previous) > 0 || has == 0 {
		baselines |= everyRecord
	}
	lineage.Reads(has|everyRecord, settles|everyRecord)
	lineage.Cite(component.Basis{Baselines: baselines})
}

// Forget implements component.Holder. A reading in doubt keeps its record only to be rejected with it.
func (c *config) Forget(v component.Value, matches func(payload []byte) bool) (forgotten int) {
	s, arena := v.(*series), record.NewArena(nil)
	for i := range s.counters {
		t := s.counters[i].trouble
		if t == nil {
			continue
		}
		if r := record.NewReader(t.doubt.record).Record(arena); r != nil && matches(r.Payload(nil)) {
			t.doubt = doubt{}
			forgotten++
		}
	}
	return forgotten
}
