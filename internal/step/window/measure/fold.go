package measure

import (
	"math"
	"math/bits"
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
	// metered lists the records that only a Meter can take. After ReadEach, standing has NoPane for those and any with long readings.
	metered  []int
	standing []int32
	panes    []Pane
	// totals and bounds are the memory of the panes.
	totals []totals
	bounds [][2]record.Number
	// records counts each pane's, as a run does. That and present serve one source at a time.
	records []int64
	run     run
	present []int32
}

// A column is one source's readings in a batch.
type column struct {
	record.Decimals
	// long has those that are not short.
	long []longReading
	// isWhole says that every record has a short one.
	isWhole bool
}

type longReading struct {
	row    int
	number record.Number
}

// NewFolder returns a folder for a plan that Folds.
func (p *Plan) NewFolder() *Folder { return &Folder{plan: p, columns: make([]column, len(p.sources))} }

// Begin makes room for so many records, which must then all be given to Read.
func (f *Folder) Begin(records int) {
	f.metered = f.metered[:0]
	for i := range f.columns {
		c := &f.columns[i]
		c.Resize(records)
		c.long, c.isWhole = c.long[:0], true
	}
}

// Read takes the readings of some of the records, from the first.
func (f *Folder) Read(first int, records []*record.Record) {
	for i, s := range f.plan.sources {
		c := &f.columns[i]
		if s.plain && c.ReadBlock(first, s.field, records) {
			continue
		}
		c.isWhole = false
		for j, r := range records {
			row := first + j
			isRead := s.plain && c.Exps[row] != record.NotShort
			if !isRead && !f.read(s, r, c, row) {
				f.metered = append(f.metered, row)
			}
		}
	}
}

// Exclude puts NoPane in panes for each record that must go through a Meter, since it is rejected or counted as skipped.
func (f *Folder) Exclude(panes []int32) {
	for _, row := range f.metered {
		panes[row] = NoPane
	}
}

// ReadEach reads a whole batch, whose records will be given to Add or Take one by one.
func (f *Folder) ReadEach(records []*record.Record) {
	f.Begin(len(records))
	f.Read(0, records)
	f.standing = blank(f.standing, len(records), 0)
	f.Exclude(f.standing)
	for i := range f.columns {
		for _, long := range f.columns[i].long {
			f.standing[long.row] = NoPane
		}
	}
}

// Add adds one of those records to a pane that has others. If it must go through a Meter, Add changes nothing, and reports false.
func (f *Folder) Add(pane *Pane, row int) bool {
	if f.standing[row] == NoPane {
		return false
	}
	pane.Records++
	sources := f.plan.sources
	for i, s := range sources {
		if c := &f.columns[i]; c.Exps[row] != record.NotShort {
			pane.totalsOf(i, len(sources)).add(c.At(row), s.needs)
		}
	}
	return true
}

// Take is Read for one of the records that a folder has read. It reports false if that is not enough.
func (m *Meter) Take(f *Folder, row int) bool {
	if f.standing[row] == NoPane {
		return false
	}
	m.skipped = m.skipped[:0]
	for i := range m.readings {
		in, c := &m.readings[i], &f.columns[i]
		in.number, in.present = c.At(row), c.Exps[row] != record.NotShort
	}
	return true
}

// NoPane is the pane of a record that is in none.
const NoPane = -1

func (f *Folder) read(s *source, r *record.Record, c *column, row int) (folds bool) {
	c.Clear(row)
	in := &f.reading
	switch err := s.read(r, in); {
	case err != nil:
		return false
	case in.present && in.number.IsShort():
		c.Set(row, in.number)
	case in.present:
		c.long = append(c.long, longReading{row, in.number})
	}
	if in.present || s.billed == nil {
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
	f.records = countEach(blank(f.records, 1+count, 0), panes)
	for i := range f.panes {
		f.panes[i].Records = f.records[1+i]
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
	addOne := func(row int, n record.Number) {
		if pane := panes[row]; pane != NoPane {
			f.totalsOf(s, index, int(pane), n, n).add(n, s.needs)
		}
	}
	exp, size, fits := c.Align()
	if s.needs&needsSquares != 0 {
		size *= 2
	}
	if fits && size+bits.Len(uint(len(panes))) < 64 {
		f.foldAligned(s, index, panes, exp)
	} else {
		for row, exp := range c.Exps {
			if exp != record.NotShort {
				addOne(row, c.At(row))
			}
		}
	}
	for _, long := range c.long {
		addOne(long.row, long.number)
	}
}

// foldAligned takes readings that are counts of 10^exp, and so small that no sum of them can overflow.
func (f *Folder) foldAligned(s *source, index int, panes []int32, exp int32) {
	c, run, size := &f.columns[index], &f.run, len(f.records)
	counts := f.records
	if !c.isWhole {
		panes = f.whereShort(c, panes)
		run.counts = countEach(blank(run.counts, size, 0), panes)
		counts = run.counts
	}
	if s.needs&needsSum != 0 {
		run.sums = sumEach(blank(run.sums, size, 0), panes, c.Coefs)
	}
	if s.needs&needsSquares != 0 {
		run.squares = sumSquares(blank(run.squares, size, 0), panes, c.Coefs)
	}
	run.ranges = blank(run.ranges, size, unitRange{math.MaxInt64, -math.MaxInt64})
	if s.needs&needsRange != 0 {
		widenEach(run.ranges, panes, c.Coefs)
	}
	for at := 1; at < size; at++ {
		if counts[at] == 0 {
			continue
		}
		t := f.totalsOf(s, index, at-1, record.Scaled(run.ranges[at].least, exp), record.Scaled(run.ranges[at].greatest, exp))
		t.count = counts[at]
		if s.needs&needsSum != 0 {
			t.sum.Add(record.Scaled(run.sums[at], exp))
		}
		if s.needs&needsSquares != 0 {
			t.squares.Add(record.Scaled(run.squares[at], 2*exp))
		}
	}
}

// whereShort returns a copy of panes that has NoPane for each record with no short reading.
func (f *Folder) whereShort(c *column, panes []int32) []int32 {
	f.present = append(f.present[:0], panes...)
	present := f.present[:len(c.Exps)]
	for row, exp := range c.Exps {
		pane := present[row]
		if exp == record.NotShort {
			pane = NoPane
		}
		present[row] = pane
	}
	return present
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
