package record

import (
	"bytes"
	"math"
	"math/bits"
	"slices"
	"unsafe"
)

// Decimals are one field's numbers in a batch of records, each a coefficient times a power of ten.
type Decimals struct {
	Coefs []int64
	// Exps has NotShort where there is no such number. The coefficient is then 0.
	Exps []int32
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
	all = true
	for row := 0; row < len(records); {
		r, run := records[row], 0
		switch span := f.span(r); {
		case span.maySpellNumber():
			run = f.readSpelled(records[row:], d.Coefs[row:], d.Exps[row:])
		case span.form() == formHeld:
			run = f.readHeld(records[row:], d.Coefs[row:], d.Exps[row:])
		case span.form() == formColumn:
			run = r.view.columns[span.start()].readNumbers(records[row:], d.Coefs[row:], d.Exps[row:])
		}
		if run > 0 {
			row += run
			continue
		}
		if n, isShort := f.ShortNumber(r); isShort {
			d.Set(row, n)
		} else {
			d.Clear(row)
			all = false
		}
		row++
	}
	return all
}

// readSpelledPortably reads the first records, for as long as their text has a usual number, and counts them.
func (f *Field) readSpelledPortably(records []*Record, coefs []int64, exps []int32) int {
	coefs, exps = coefs[:len(records)], exps[:len(records)]
	for i, r := range records {
		span := f.spanOnceFound(r)
		if !span.maySpellNumber() {
			return i
		}
		coefs[i], exps[i] = span.parseWords(r)
		if exps[i] == NotShort {
			return i
		}
	}
	return len(records)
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

// readNumbers reads the first records, for as long as they share a view and have short numbers, and counts them.
func (c *Column) readNumbers(records []*Record, coefs []int64, exps []int32) int {
	shared := records[0].view
	coefs, exps = coefs[:len(records)], exps[:len(records)]
	if codes, values := c.Codes, c.Values; codes != nil {
		for i, r := range records {
			if r.view != shared {
				return i
			}
			v := &values[codes[r.row]]
			if v.form != formDecimal {
				return i
			}
			coefs[i], exps[i] = v.size, v.exp
		}
		return len(records)
	}
	numbers, nulls, exp := c.Numbers, c.Nulls, c.Exponent
	if numbers == nil || c.Times {
		return 0
	}
	for i, r := range records {
		if r.view != shared || nulls != nil && nulls[r.row] {
			return i
		}
		coefs[i], exps[i] = numbers[r.row], exp
	}
	return len(records)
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
	text := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(exps))), 4*len(exps))
	// Mostly each is the same as the next, which is quickest to see by comparing memory.
	if len(exps) > 0 && exps[0] != NotShort && bytes.Equal(text[4:], text[:len(text)-4]) {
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
