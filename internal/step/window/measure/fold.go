package measure

import (
	"math"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// Folds reports whether the measures need only counts, sums and ranges. Those are exact and
// come out the same in any order, so records can be summed up before their key's state is reached.
func (p *Plan) Folds() bool {
	return !slices.ContainsFunc(p.sources, func(s *source) bool { return s.needs&^(needsSum|needsSquares|needsRange) != 0 })
}

// A Folder sums a batch of records up into panes, a source at a time. It serves one goroutine.
type Folder struct {
	plan    *Plan
	columns []column
	reading reading
	panes   []Pane
	// totals and bounds are the memory of the panes.
	totals []totals
	bounds [][2]record.Number
	units  []int64
	runs   []run
}

// A column is one source's readings in a batch.
type column struct {
	numbers []record.Number
	present []bool
}

// NewFolder returns a folder for a plan that Folds.
func (p *Plan) NewFolder() *Folder { return &Folder{plan: p, columns: make([]column, len(p.sources))} }

// Read takes the readings of some records. In panes, which has an item for each, it puts
// NoPane for those that must go through a Meter, since they are rejected or counted as skipped.
func (f *Folder) Read(records []*record.Record, panes []int32) {
	for i, s := range f.plan.sources {
		c := &f.columns[i]
		c.numbers = slices.Grow(c.numbers[:0], len(records))[:len(records)]
		c.present = slices.Grow(c.present[:0], len(records))[:len(records)]
		if !s.plain {
			clear(c.present)
		} else if s.field.ShortNumbers(records, c.numbers, c.present) {
			continue
		}
		for row, r := range records {
			if !c.present[row] && !f.read(s, r, c, row) {
				panes[row] = NoPane
			}
		}
	}
}

// NoPane is the pane of a record that is in none.
const NoPane = -1

func (f *Folder) read(s *source, r *record.Record, c *column, row int) (folds bool) {
	if err := s.read(r, &f.reading); err != nil {
		return false
	}
	c.numbers[row], c.present[row] = f.reading.number, f.reading.present
	if f.reading.present || s.billed == nil {
		return true
	}
	wanted, _ := s.wants(r) // read has met any error
	return !wanted
}

// Fold adds each record that was read to the one of count panes that it is given. They are valid until the next call.
func (f *Folder) Fold(panes []int32, count int) []Pane {
	sources := len(f.plan.sources)
	f.panes = slices.Grow(f.panes[:0], count)[:count]
	f.totals = slices.Grow(f.totals[:0], count*sources)[:count*sources]
	f.bounds = slices.Grow(f.bounds[:0], count*sources)[:count*sources]
	clear(f.panes)
	clear(f.totals)
	for _, pane := range panes {
		if pane != NoPane {
			f.panes[pane].Records++
		}
	}
	for i, s := range f.plan.sources {
		f.foldColumn(s, i, panes)
	}
	for i := range f.panes {
		if own := f.totals[i*sources:][:sources]; sources > 0 {
			f.panes[i].first, f.panes[i].rest = own[0], own[1:]
		}
	}
	return f.panes
}

func (f *Folder) foldColumn(s *source, index int, panes []int32) {
	c := &f.columns[index]
	numbers, present := c.numbers[:len(panes)], c.present[:len(panes)]
	f.units = slices.Grow(f.units[:0], len(panes))[:len(panes)]
	if exp, fits := record.InCommonUnits(numbers, f.units); fits && s.needs&needsSquares == 0 {
		for pane, run := range f.foldUnits(panes, present) {
			if run.count > 0 {
				t := f.totalsOf(s, index, pane, record.Scaled(run.least, exp), record.Scaled(run.greatest, exp))
				t.add(record.Scaled(run.sum, exp), s.needs&needsSum)
				t.count = run.count
			}
		}
		return
	}
	for row, pane := range panes {
		if pane != NoPane && present[row] {
			n := numbers[row]
			f.totalsOf(s, index, int(pane), n, n).add(n, s.needs)
		}
	}
}

// totalsOf returns a pane's totals of a source. If they are empty, it starts their range.
func (f *Folder) totalsOf(s *source, index, pane int, least, greatest record.Number) *totals {
	at := pane*len(f.plan.sources) + index
	t := &f.totals[at]
	if t.count == 0 && s.needs&needsRange != 0 {
		f.bounds[at] = [2]record.Number{least, greatest}
		t.bounds = &f.bounds[at]
	}
	return t
}

// A run sums up a pane's readings, where they are whole numbers of one unit.
type run struct{ count, sum, least, greatest int64 }

func (f *Folder) foldUnits(panes []int32, present []bool) []run {
	f.runs = f.runs[:0]
	for range f.panes {
		f.runs = append(f.runs, run{least: math.MaxInt64, greatest: math.MinInt64})
	}
	runs, units, present := f.runs, f.units[:len(panes)], present[:len(panes)]
	for row, pane := range panes {
		if pane != NoPane && present[row] {
			r, n := &runs[pane], units[row]
			r.count++
			r.sum += n
			r.least, r.greatest = min(r.least, n), max(r.greatest, n)
		}
	}
	return runs
}
