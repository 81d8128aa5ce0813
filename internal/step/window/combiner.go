package window

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/window/measure"
)

// A combiner sums up the records of a batch that are on time and go to the same cell.
//
// The first of them goes through the operator as any record does, and the sum of the others
// is added just after it. That is earlier than their own turns, but no timer can read the cell
// in between: it would have made them late. Records that are late, or that lack a value, go
// through one by one.
type combiner struct {
	key record.Key
	// spanOf returns the times that share a record's cell, or an error if it has none.
	spanOf  func(r *record.Record) (record.Period, error)
	sliding bool

	grouper  record.Grouper
	folder   *measure.Folder
	current  []openPane
	combined []component.Combined
	// leaders has, for each pane, the index in combined of its first record.
	leaders []int
	// pause counts the batches to leave alone, and is longer after each in a row that had too many keys.
	pause, nextPause int
}

// An openPane is where a key's records are going.
type openPane struct {
	record.Period
	number int32
}

const (
	// leastGain is how many records a cell must have, on average, to repay combining them.
	leastGain    = 3
	longestPause = 64
)

func (c *config) newCombiner(route func([]byte, *record.Record) ([]byte, component.Sub, error)) component.Combiner {
	var key []byte
	spanOf := func(r *record.Record) (_ record.Period, err error) {
		var sub component.Sub
		key, sub, err = route(key[:0], r)
		if at := record.Time(sub.ID); sub.Kind == paneCell {
			return record.Period{Start: at, End: c.grid.(steady).paneAfter(at)}, err
		} else if err == nil {
			return record.Period{Start: c.grid.startOf(key, at), End: at}, nil
		}
		return record.Period{}, err
	}
	return &combiner{key: c.key, spanOf: spanOf, sliding: c.sliding != nil, folder: c.plan.NewFolder()}
}

// combines reports whether a record that is on time changes only its own cell, and only by sums and ranges.
func (c *config) combines() bool {
	return c.plan.Folds() && c.session == nil && c.expected == nil && (c.sliding == nil || c.sliding.hop <= c.sliding.size)
}

func (m *combiner) Combine(records []*record.Record) []component.Combined {
	if m.pause > 0 {
		m.pause--
		m.folder.ReadEach(records)
		return nil
	}
	m.folder.Begin(len(records))
	panes, keys := m.grouper.Group(m.key, records, len(records)/leastGain, m.folder.Read)
	if panes == nil {
		m.backOff()
		m.folder.ReadEach(records)
		return nil
	}
	m.folder.Exclude(panes)
	m.assign(records, panes, keys)
	sums := m.folder.Fold(panes, len(m.leaders))
	for i, leader := range m.leaders {
		m.combined[leader].Others = &sums[i]
	}
	if len(m.combined)*leastGain > len(records) {
		m.backOff()
	} else {
		m.nextPause = 0
	}
	return m.combined
}

func (m *combiner) backOff() {
	m.pause, m.nextPause = m.nextPause, min(2*m.nextPause+1, longestPause)
}

// assign replaces each record's key in panes with its pane, and lists the records that have none.
func (m *combiner) assign(records []*record.Record, panes []int32, keys int) {
	m.current = append(m.current[:0], make([]openPane, keys)...)
	m.combined, m.leaders = m.combined[:0], m.leaders[:0]
	for i := 0; i < len(records); i++ {
		i += m.assignOpen(records[i:], panes[i:])
		if i == len(records) {
			return
		}
		if r, key := records[i], panes[i]; key != measure.NoPane {
			if span, err := m.spanOf(r); err == nil && isOnTime(r, span.End, m.sliding) {
				m.current[key] = openPane{span, int32(len(m.leaders))}
				m.leaders = append(m.leaders, len(m.combined))
			}
		}
		panes[i] = measure.NoPane
		m.combined = append(m.combined, component.Combined{Index: int32(i)})
	}
}

// assignOpen assigns the first records, for as long as they go to panes that are open, and counts them.
func (m *combiner) assignOpen(records []*record.Record, panes []int32) int {
	current := m.current
	panes = panes[:len(records)]
	for i, r := range records {
		key := uint(panes[i])
		if key >= uint(len(current)) {
			return i
		}
		open := &current[key]
		if !open.Holds(r.Time) || !isOnTime(r, open.End, m.sliding) {
			return i
		}
		panes[i] = open.number
	}
	return len(records)
}

func isOnTime(r *record.Record, end record.Time, isSliding bool) bool {
	if isSliding {
		return r.Time >= r.Watermark
	}
	return end > r.Watermark
}

// Absorb does for one record, where keys are too many to combine, what Combine does for those after a cell's first.
func (m *combiner) Absorb(v component.Value, r *record.Record, index int32, sub component.Sub) bool {
	w := v.(*window)
	return w.Records > 0 && isOnTime(r, record.Time(sub.ID), m.sliding) && m.folder.Add(&w.Pane, int(index))
}

// addRead gives a pane the record that was last read, and any that were combined with it.
func (r *reporter) addRead(c *component.Context, w *window, at record.Time) {
	r.meter.Add(c, &w.Pane, at)
	if others, ok := c.Others.(*measure.Pane); ok {
		r.meter.Merge(&w.Pane, others)
	}
}
