package measure

import (
	"iter"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// A view is one source in the window being evaluated. It arranges the held
// readings once, for all the measures that use them.
type view struct {
	*totals
	meter  *Meter
	source *source
	// records is the totals of the view that has no source.
	records totals

	loaded bool
	sorted numberList
	points []point
	tally  tally
	// counted has, for each number of occurrences, how many values have it.
	counted buckets

	differences []record.Number
	scratch     []byte
}

// A point is a value with its time, or with the number that it is paired with.
type point struct {
	at    record.Number
	value record.Value
}

func (p point) number() record.Number {
	n, _, _ := p.value.Number() // it was checked when it was read
	return n
}

func (v *view) reset(t *totals) { v.totals, v.loaded, v.counted = t, false, nil }

// free lets go of a large window's arrangements.
func (v *view) free() { v.sorted, v.points, v.differences, v.tally = numberList{}, nil, nil, tally{} }

// About what a held reading takes while measures are worked out from it, beyond its own bytes.
const (
	bytesPerUnit       = 8
	bytesPerDecimal    = 56
	bytesPerPoint      = 160
	bytesPerOccurrence = 100
)

// load arranges the held readings as a measure needs them. It reports false if they do not fit in memory.
func (v *view) load(m *Measure) bool {
	switch {
	case m.kind.byFrequency:
		return v.counted != nil || v.countFrequencies()
	case v.loaded:
		return true
	case v.source.take == nil:
		v.loaded = v.loadNumbers()
	case v.source.holdsPoints():
		v.loaded = v.loadPoints()
	default:
		v.loaded = v.loadOccurrences(0, 1)
	}
	return v.loaded
}

func (v *view) chunks() iter.Seq[[]byte] { return v.held.chunks(v.meter.window.Context, v) }

func (v *view) loadNumbers() bool {
	if !v.meter.spend(v.count * bytesPerUnit) {
		return false
	}
	v.sorted.reset(int(v.count))
	for chunk := range v.chunks() {
		if !v.sorted.addStored(chunk, func() bool { return v.meter.spend(v.count * bytesPerDecimal) }) {
			return false
		}
	}
	v.sorted.sort()
	return true
}

func (v *view) loadPoints() bool {
	if !v.meter.spend(v.count * bytesPerPoint) {
		return false
	}
	v.points = slices.Grow(v.points[:0], int(v.count))
	for chunk := range v.chunks() {
		if !v.meter.spend(2 * int64(len(chunk))) { // a row may spell them all again
			return false
		}
		for r := record.NewReader(chunk); r.More(); {
			v.points = append(v.points, point{r.Number(), record.JSON(r.Bytes())})
		}
	}
	slices.SortStableFunc(v.points, func(a, b point) int { return a.at.Cmp(b.at) })
	return true
}

// loadOccurrences counts the values in one of some equal shares of them, and gives back its memory if they do not fit.
func (v *view) loadOccurrences(share, shares uint64) bool {
	v.tally.reset(share, shares, len(v.held.lists) > 0)
	before := v.meter.spent
	for chunk := range v.chunks() {
		v.tally.addStored(chunk)
		v.meter.spent = before
		if !v.meter.spend(v.tally.size()) {
			v.meter.spent = before
			return false
		}
	}
	return true
}

// countFrequencies goes through values that do not fit in memory together a share at a time.
func (v *view) countFrequencies() bool {
	const mostShares = 64
	before := v.meter.spent
	for shares := uint64(1); shares <= mostShares; shares *= 2 {
		v.counted = nil
		share := uint64(0)
		for ; share < shares; share++ {
			if !v.loaded {
				v.meter.spent = before
				if !v.loadOccurrences(share, shares) {
					break
				}
			}
			v.tally.countFrequencies(&v.counted)
		}
		if share == shares {
			v.loaded = shares == 1
			return true
		}
	}
	return false
}

// sortedAt returns the number that has a rank, from 0.
func (v *view) sortedAt(rank int64) record.Number { return v.sorted.at(rank) }

// series returns the points in order of time, and of arrival within one time.
func (v *view) series() []point { return v.points }

// occurrences returns each different value once, in no fixed order.
func (v *view) occurrences() []occurrence { return v.tally.items }
