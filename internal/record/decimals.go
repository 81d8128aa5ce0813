package record

import (
	"math"
	"math/bits"
	"slices"
)

// Decimals are one field's numbers in a batch of records, each a coefficient times a power of ten.
type Decimals struct {
	Coefs []int64
	// Exps has NotShort where there is no such number. The coefficient is then 0.
	Exps []int32

	texts     [gatheredAtOnce]InlineText
	selection selection
}

// NotShort stands in place of an exponent.
const NotShort = math.MinInt32

// Resize makes room for so many numbers, which must then all be set.
func (d *Decimals) Resize(count int) {
	d.Coefs = slices.Grow(d.Coefs[:0], count)[:count]
	d.Exps = slices.Grow(d.Exps[:0], count)[:count]
}

// Set takes a number that IsShort.
func (d *Decimals) Set(row int, n Number) { d.Coefs[row], d.Exps[row] = n.coef, n.exp }

// Clear leaves a row with no number.
func (d *Decimals) Clear(row int) { d.Coefs[row], d.Exps[row] = 0, NotShort }

// At returns the number in a row that has one.
func (d *Decimals) At(row int) Number { return Number{coef: d.Coefs[row], exp: d.Exps[row]} }

// Read is ShortNumber for each record. It reports whether they all had one.
func (d *Decimals) Read(f *Field, records []*Record) (all bool) {
	d.Resize(len(records))
	return d.ReadBlock(0, f, records)
}

// ReadBlock is Read for the records of some of the rows, from the first.
func (d *Decimals) ReadBlock(first int, f *Field, records []*Record) (all bool) {
	all = true
	for row := first; row < first+len(records); {
		rest, coefs, exps := records[row-first:], d.Coefs[row:], d.Exps[row:]
		run, areRead := 0, true
		switch span := f.span(rest[0]); {
		case span.maySpellNumber():
			run = f.gather(d.texts[:], rest[:min(len(rest), gatheredAtOnce)], numberText, alignedRight)
			areRead = parseNumbers(d.texts[:run], coefs, exps)
		case span.form() == formHeld:
			run = f.readHeld(rest, coefs, exps)
		case span.form() == formColumn:
			rows := d.selection.of(rest)
			run, areRead = len(rows), rest[0].view.columns[span.start()].readNumbers(rows, coefs, exps)
		}
		if run > 0 {
			all = all && areRead
			row += run
			continue
		}
		if n, isShort := f.ShortNumber(rest[0]); isShort {
			d.Set(row, n)
		} else {
			d.Clear(row)
			all = false
		}
		row++
	}
	return all
}

// readHeld reads the first records, for as long as a step has given them short numbers, and counts them.
func (f *Field) readHeld(records []*Record, coefs []int64, exps []int32) int {
	coefs, exps = coefs[:len(records)], exps[:len(records)]
	for i, r := range records {
		span := f.spanOnceFound(r)
		if span.form() != formHeld {
			return i
		}
		v := r.view.held(span)
		if v.form != formDecimal {
			return i
		}
		coefs[i], exps[i] = v.size, v.exp
	}
	return len(records)
}

// readNumbers reads some rows, and reports whether they all have short numbers.
func (c *Column) readNumbers(rows []uint16, coefs []int64, exps []int32) (all bool) {
	coefs, exps = coefs[:len(rows)], exps[:len(rows)]
	if c.Numbers != nil && c.Nulls == nil && !c.Times {
		c.pickNumbers(coefs, rows)
		fill(exps, c.Exponent)
		return true
	}
	all = true
	for i, row := range rows {
		n, isShort := c.shortNumber(row)
		if !isShort {
			n, all = Number{exp: NotShort}, false
		}
		coefs[i], exps[i] = n.coef, n.exp
	}
	return all
}

// fill copies ever longer pieces, which is quicker than a loop.
func fill[T any](list []T, item T) {
	list[0] = item
	for filled := 1; filled < len(list); filled *= 2 {
		copy(list[filled:], list[:filled])
	}
}

// Align brings the numbers to one exponent, and returns it with the most bits that any of their coefficients then has.
// If one would not fit, it changes nothing and reports false.
func (d *Decimals) Align() (exp int32, size int, fits bool) {
	var sizes int64
	for _, coef := range d.Coefs {
		sizes |= coef ^ coef>>63
	}
	size = bits.Len64(uint64(sizes)) + 1
	exp, greatest := d.exponents()
	if exp == greatest {
		return exp, size, true
	}
	spread := uint32(greatest - exp)
	if spread > 18 || size+bits.Len64(powersOfTen[spread]) > 63 {
		return 0, 0, false
	}
	coefs := d.Coefs[:len(d.Exps)]
	for i, own := range d.Exps {
		if places := uint32(own - exp); places <= 18 {
			coefs[i] *= int64(powersOfTen[places])
			d.Exps[i] = exp
		}
	}
	return exp, size + bits.Len64(powersOfTen[spread]), true
}

// exponents returns zeros if there are no numbers.
func (d *Decimals) exponents() (least, greatest int32) {
	exps := d.Exps
	// Mostly each is the same as the next.
	if len(exps) > 0 && exps[0] != NotShort && areSame(exps[1:], exps[:len(exps)-1]) {
		return exps[0], exps[0]
	}
	// Less one, NotShort wraps around to the greatest of all.
	least, greatest = math.MaxInt32, NotShort
	for _, exp := range exps {
		least, greatest = min(least, exp-1), max(greatest, exp)
	}
	if greatest == NotShort {
		return 0, 0
	}
	return least + 1, greatest
}
