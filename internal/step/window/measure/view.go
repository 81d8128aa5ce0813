package measure

import (
	"bytes"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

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

	loaded  bool
	numbers []record.Number
	points  []point
	tally   tally

	integers []int64
	scratch  []byte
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
	if v.loaded && max(cap(v.numbers), cap(v.points), cap(v.tally.items)) > mostKept {
		v.numbers, v.points, v.integers, v.tally = nil, nil, nil, tally{}
	}
	v.totals, v.loaded = t, false
}

// load calls read with each chunk, and reports true, the first time for each window.
func (v *view) load(read func(chunk []byte)) bool {
	if v.loaded {
		return false
	}
	v.loaded, v.numbers, v.points = true, v.numbers[:0], v.points[:0]
	v.tally.reset()
	for chunk := range v.held.chunks(v.meter.window.Context, v.source) {
		read(chunk)
	}
	return true
}

// sorted returns the numbers, ascending.
func (v *view) sorted() []record.Number {
	if v.load(func(chunk []byte) {
		v.numbers = slices.Grow(v.numbers, int(v.count)-len(v.numbers))
		for r := record.NewReader(chunk); r.More(); {
			v.numbers = append(v.numbers, r.Number())
		}
	}) {
		v.sortNumbers()
	}
	return v.numbers
}

func (v *view) sortedAt(rank int64) record.Number { return v.sorted()[rank] }

// sortNumbers sorts as integers if the numbers fit one scale, which is several times as fast.
func (v *view) sortNumbers() {
	exp := int32(math.MaxInt32)
	for _, n := range v.numbers {
		exp = min(exp, n.Exponent())
	}
	v.integers = v.integers[:0]
	for _, n := range v.numbers {
		scaled, fits := n.InUnits(exp)
		if !fits {
			slices.SortFunc(v.numbers, record.Number.Cmp)
			return
		}
		v.integers = append(v.integers, scaled)
	}
	slices.Sort(v.integers)
	for i, scaled := range v.integers {
		v.numbers[i] = record.Scaled(scaled, exp)
	}
}

// series returns the points in order of time, and of arrival within one time.
func (v *view) series() []point {
	if v.load(func(chunk []byte) {
		for r := record.NewReader(chunk); r.More(); {
			v.points = append(v.points, point{r.Number(), record.JSON(r.Bytes())})
		}
	}) {
		slices.SortStableFunc(v.points, func(a, b point) int { return a.at.Cmp(b.at) })
	}
	return v.points
}

// occurrences returns each different value once, in no fixed order.
func (v *view) occurrences() []occurrence {
	v.load(v.tally.addStored)
	return v.tally.items
}

// A tally counts values. It borrows their bytes, and is emptied at no cost for its past size.
type tally struct {
	items []occurrence
	// slots is an open-addressed table of positions in items, counted from 1.
	slots []uint32
}

func (t *tally) reset() {
	t.items = t.items[:0]
	t.resize(256)
}

func (t *tally) resize(size int) {
	t.slots = slices.Grow(t.slots[:0], size)[:size]
	clear(t.slots)
	for i := range t.items {
		*t.find(t.items[i].identity) = uint32(i + 1)
	}
}

func (t *tally) find(identity []byte) *uint32 {
	for i := xxh3.Hash(identity); ; i++ {
		if slot := &t.slots[i&uint64(len(t.slots)-1)]; *slot == 0 || bytes.Equal(t.items[*slot-1].identity, identity) {
			return slot
		}
	}
}

func (t *tally) addStored(chunk []byte) {
	for r := record.NewReader(chunk); r.More(); {
		o := readOccurrence(r)
		slot := t.find(o.identity)
		if *slot != 0 {
			t.items[*slot-1].count += o.count
			continue
		}
		t.items = append(t.items, o)
		if *slot = uint32(len(t.items)); 2*len(t.items) > len(t.slots) {
			t.resize(4 * len(t.slots))
		}
	}
}
