package measure

import (
	"slices"
	"sort"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A Mark is a reading with its time. At is that time in the stream's unit, or the reading's `time_column`.
type Mark struct {
	Time      record.Time
	At, Value record.Number
}

// A Past has the readings of c.Key that outlive their windows.
type Past interface {
	// Opening returns the last reading of a track in Carries before a window's start.
	Opening(c *component.Context, t Track, start record.Time) (Mark, bool)
	// Area returns that under a track in Levels, as its value times nanoseconds.
	Area(c *component.Context, t Track, start, end record.Time) (area record.Number, known bool)
}

// Carries lists the sources whose measures start from the reading before the window.
func (p *Plan) Carries() []Track { return p.carries }

// Levels lists the sources whose measures are worked out from a Past alone.
func (p *Plan) Levels() []Track { return p.levels }

func (v *view) trackAmong(tracks []Track) Track {
	return tracks[slices.IndexFunc(tracks, func(t Track) bool { return t.source == v.source.index })]
}

// opening returns the value that the key carried into the window, if the measure takes one.
func (v *view) opening(m *Measure) (Mark, bool) {
	w := v.meter.window
	if !m.carries() {
		return Mark{}, false
	}
	return w.Past.Opening(w.Context, v.trackAmong(v.meter.plan.carries), w.Start)
}

func (m *Measure) carries() bool { return m.edges || m.kind.carries }

// Number returns a track's number in the record that was last read.
func (m *Meter) Number(t Track) (record.Number, bool) {
	return m.readings[t.source].number, m.readings[t.source].present
}

// Mark returns a track's reading in the record that was last read, which is in a period.
func (m *Meter) Mark(t Track, within record.Period) (Mark, bool) {
	in := &m.readings[t.source]
	return m.markOf(in.other, in.number, within), in.present
}

// markOf keeps a mark in its window, wherever a `time_column` would put it.
func (m *Meter) markOf(at, value record.Number, within record.Period) Mark {
	return Mark{min(max(m.plan.clock.time(at), within.Start), within.End-1), at, value}
}

// A Last is a track's last reading before the next window.
type Last struct {
	Track
	Mark
}

func (m *Meter) findLasts() {
	m.Lasts = m.Lasts[:0]
	if m.window.Next == nil {
		return
	}
	for _, t := range m.plan.carries {
		if mark, ok := m.lastBefore(t, *m.window.Next); ok {
			m.Lasts = append(m.Lasts, Last{t, mark})
		}
	}
}

func (m *Meter) lastBefore(t Track, limit record.Time) (Mark, bool) {
	v := &m.views[t.source]
	if !v.loaded {
		return Mark{}, false
	}
	series := v.series()
	count := len(series)
	if limit < m.window.End {
		bound := m.plan.clock.number(limit)
		count = sort.Search(count, func(i int) bool { return series[i].at.Cmp(bound) >= 0 })
	}
	if count == 0 {
		return Mark{}, false
	}
	return m.markOf(series[count-1].at, series[count-1].number(), record.Period{Start: m.window.Start, End: limit}), true
}

func integral(v *view, m *Measure) (record.Number, bool) {
	w := v.meter.window
	area, known := w.Past.Area(w.Context, v.trackAmong(v.meter.plan.levels), w.Start, w.End)
	return area.Quo(record.Int(int64(m.per))), known
}
