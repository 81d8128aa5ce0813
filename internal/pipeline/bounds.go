package pipeline

import (
	"cmp"

	"github.com/weir-stream/weir/internal/component"
)

// tellBounds tells a window's bounds to the steps before it, as far back as another window.
func (p *Pipeline) tellBounds(bounds *component.Bounds, from From, told map[int]bool) (err error) {
	for _, stream := range from.Streams {
		if told[stream.Step] {
			continue
		}
		told[stream.Step] = true
		step := &p.Steps[stream.Step]
		if step.Precedes != nil {
			err = cmp.Or(err, step.Precedes(bounds))
		}
		if step.Bounds == nil {
			err = cmp.Or(err, p.tellBounds(bounds, step.From, told))
		}
	}
	return err
}
