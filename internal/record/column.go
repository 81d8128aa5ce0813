package record

import "bytes"

// A Column is a field's values in a batch of typed rows. Its entries are either Values, or
// Numbers, each times 10^Exponent or, if Times is set, a Time.
type Column struct {
	// Codes has the index of each row's entry. If it is nil, each row has an entry of its own.
	// Entries that have codes never change, and their memory is not used again while anything points to it.
	Codes    []int32
	Values   []Value
	Numbers  []int64
	Exponent int32
	Times    bool
	// Padded numbers are spelled with all the decimals that Exponent gives them.
	Padded bool
	// Nulls, unless it is nil, marks the Numbers that stand for null. No number is math.MinInt64.
	Nulls []bool
}

// At returns the value in a row.
func (c *Column) At(row int) Value { return c.entry(c.indexOf(row)) }

func (c *Column) indexOf(row int) int {
	if c.Codes != nil {
		return int(c.Codes[row])
	}
	return row
}

func (c *Column) entry(index int) Value {
	switch {
	case c.Numbers == nil:
		return c.Values[index]
	case c.isNull(index):
		return Null()
	case c.Times:
		return Time(c.Numbers[index]).Value()
	case c.Padded && c.Numbers[index]%10 == 0:
		return padded(c.Numbers[index], c.Exponent)
	}
	return Value{size: c.Numbers[index], exp: c.Exponent, form: formDecimal}
}

func (c *Column) isNull(index int) bool { return c.Nulls != nil && c.Nulls[index] }

func padded(coef int64, exp int32) Value {
	text := Number{coef: coef, exp: exp}.Append(make([]byte, 0, 24))
	point := bytes.IndexByte(text, '.')
	if point < 0 {
		point, text = len(text), append(text, '.')
	}
	return borrow(appendZeros(text, point+1-int(exp)-len(text)), FormNumber)
}

func (c *Column) shortNumber(row uint16) (Number, bool) {
	index := c.indexOf(int(row))
	if c.Numbers != nil {
		return Number{coef: c.Numbers[index], exp: c.Exponent}, !c.Times && !c.isNull(index)
	}
	v := &c.Values[index]
	return Number{coef: v.size, exp: v.exp}, v.form == formDecimal
}

// pickNumbers copies the Numbers of some rows.
func (c *Column) pickNumbers(dst []int64, rows []uint16) {
	if c.Codes == nil {
		pick(dst, c.Numbers, rows)
		return
	}
	codes, numbers := c.Codes, c.Numbers
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = numbers[codes[row]]
	}
}

func (c *Column) entries() int { return max(len(c.Numbers), len(c.Values)) }

// Len counts the rows.
func (c *Column) Len() int {
	if c.Codes != nil {
		return len(c.Codes)
	}
	return c.entries()
}

// Slice returns some of the rows.
func (c *Column) Slice(from, to int) Column {
	part := *c
	switch {
	case c.Codes != nil:
		part.Codes = c.Codes[from:to]
	case c.Numbers == nil:
		part.Values = c.Values[from:to]
	case c.Nulls != nil:
		part.Numbers, part.Nulls = c.Numbers[from:to], c.Nulls[from:to]
	default:
		part.Numbers = c.Numbers[from:to]
	}
	return part
}
