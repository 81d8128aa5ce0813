package measure

import (
	"fmt"
	"sync"

	"github.com/dustin/go-humanize"
)

// large lets only one window of many values be worked out at a time in the process, so that each may use all the memory for that.
var large sync.Mutex

// spend reports whether the current window may take more memory.
func (m *Meter) spend(bytes int64) bool {
	const small = 4 << 20
	m.spent += bytes
	if m.spent <= small || m.window.Context == nil {
		return true
	}
	if !m.isLarge {
		large.Lock()
		m.isLarge = true
	}
	return m.spent <= m.window.Context.Memory
}

// release ends an evaluation.
func (m *Meter) release() {
	m.spent = 0
	if !m.isLarge {
		return
	}
	for i := range m.views {
		m.views[i].free()
	}
	m.text, m.isLarge = nil, false
	large.Unlock()
}

func (m *Meter) tooMany(measure *Measure, v *view) error {
	advice := "use shorter windows"
	if approximate := measure.kindName + "_approx"; kinds[approximate] != nil {
		advice = "use " + approximate
	}
	return fmt.Errorf("the measure %s has %s values in the window that ends at %s, which is more than fit in memory; run again with a larger --memory, or from now on %s",
		measure.name, humanize.Comma(v.count), m.plan.clock.format.Spell(m.window.End), advice)
}
