package measure

import (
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

func (v *view) reset(t *totals) {
	// One huge window must not set the memory of all that follow.
	const mostKept = 1 << 16
	if v.loaded && max(cap(v.sorted.units), cap(v.points), cap(v.tally.items)) > mostKept {
		v.sorted, v.points, v.differences, v.tally = numberList{}, nil, nil, tally{}
	}
	v.totals, v.loaded = t, false
}

// load calls read with each chunk of the held readings.
func (v *view) load(read func(chunk []byte)) {
	v.loaded = true
	for chunk := range v.held.chunks(v.meter.window.Context, v) {
		read(chunk)
	}
}

// sortedAt returns the number that has a rank, from 0.
func (v *view) sortedAt(rank int64) record.Number {
	if !v.loaded {
		v.sorted.reset(int(v.count))
		v.load(v.sorted.addStored)
		v.sorted.sort()
	}
	return v.sorted.at(rank)
}

// series returns the points in order of time, and of arrival within one time.
func (v *view) series() []point {
	if !v.loaded {
		v.points = slices.Grow(v.points[:0], int(v.count))
		v.load(func(chunk []byte) {
			for r := record.NewReader(chunk); r.More(); {
				v.points = append(v.points, point{r.Number(), record.JSON(r.Bytes())})
			}
		})
		slices.SortStableFunc(v.points, func(a, b point) int { return a.at.Cmp(b.at) })
	}
	return v.points
}

// occurrences returns each different value once, in no fixed order.
func (v *view) occurrences() []occurrence {
	if !v.loaded {
		v.tally.reset()
		v.load(v.tally.addStored)
	}
	return v.tally.items
}
