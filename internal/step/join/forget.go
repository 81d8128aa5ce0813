package join

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/step/held"
)

// Forget implements component.Holder.
func (*config) Forget(v component.Value, matches func(payload []byte) bool) int {
	w, ok := v.(*waiting)
	if !ok {
		return v.(*held.Page).Forget(matches)
	}
	count := w.queues[left].Forget(matches) + w.queues[right].Forget(matches)
	if w.taken != nil {
		count += w.taken.Forget(matches)
	}
	return count
}
