package window

import (
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A grid is windows whose bounds do not depend on the records. Each is named by its end.
type grid interface {
	startOf(key []byte, end record.Time) record.Time
	// before and after return the ends of the neighbouring windows.
	before(key []byte, end record.Time) record.Time
	after(key []byte, end record.Time) record.Time
	// endsAround returns the ends of the first window that ends after t, and of the last that starts by t.
	endsAround(key []byte, t record.Time) (first, last record.Time)
	// longest is no less than the length of any window.
	longest() time.Duration
	// bounds has those of every key.
	bounds() *component.Bounds
}

// mostWindowsPerRecord bounds both the rows that one record can cause and the panes in a row.
const mostWindowsPerRecord = 10_000

type sliding struct{ size, hop time.Duration }

func (s *sliding) Settings() []component.Setting {
	return []component.Setting{
		{Name: "size", Into: &s.size, Required: true, Positive: true, ShapesState: true, Doc: "The length of each window: at most 10,000 hops."},
		{Name: "hop", Into: &s.hop, Required: true, Positive: true, ShapesState: true, Doc: "The time from one window's start to the next."},
	}
}

// steady is windows of one size that start every hop.
type steady struct{ size, hop, offset time.Duration }

func (g steady) startOf(_ []byte, end record.Time) record.Time { return end.Add(-g.size) }
func (g steady) after(_ []byte, end record.Time) record.Time   { return end.Add(g.hop) }
func (g steady) before(_ []byte, end record.Time) record.Time  { return end.Add(-g.hop) }
func (g steady) longest() time.Duration                        { return g.size }

func (g steady) endsAround(_ []byte, t record.Time) (first, last record.Time) {
	return g.firstEndAfter(t), g.lastStart(t).Add(g.size)
}

func (g steady) bounds() *component.Bounds {
	return &component.Bounds{Zone: time.UTC, After: g.paneAfter}
}

// lastStart returns the last start that is not after t.
func (g steady) lastStart(t record.Time) record.Time {
	return t.Add(-g.offset).Floor(g.hop).Add(g.offset)
}

// firstEndAfter returns the first end that is after t.
func (g steady) firstEndAfter(t record.Time) record.Time {
	return g.lastStart(t.Add(-g.size)).Add(g.hop).Add(g.size)
}

// paneAt returns the start of t's pane. Panes run from each start or end of a
// window to the next, so a hop has at most two, however the size divides.
func (g steady) paneAt(t record.Time) record.Time {
	start := g.lastStart(t)
	if cut := start.Add(g.size % g.hop); t >= cut {
		return cut
	}
	return start
}

// paneAfter returns the start of the next pane.
func (g steady) paneAfter(pane record.Time) record.Time {
	return min(g.lastStart(pane).Add(g.hop), g.firstEndAfter(pane))
}
