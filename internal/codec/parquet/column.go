package parquet

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"

	"github.com/weir-stream/weir/internal/record"
)

// A column reads a top-level field. Most are flat, with one value or null for each row, and
// are taken from their pages as they are. The others are put together as JSON.
type column struct {
	*node
	name string
	// decode is nil for a type that is only spelled.
	decode decoder

	// taken counts the rows of a flat column's page that have been.
	taken int
	// entries holds the members of dictionary, and last a null.
	dictionary parquet.Dictionary
	entries    vector

	// text has a nested column's next values, and ends says where they do.
	text []byte
	ends []int
}

func (c *column) isFlat() bool { return c.shape == scalar && !c.repeated }

// prepare makes at least one row ready. A nested column stops at so many, or past share bytes.
func (c *column) prepare(rows, share int) error {
	if !c.isFlat() {
		return c.assemble(rows, share)
	}
	for l := c.leaves[0]; c.ready() == 0; c.taken = 0 {
		if !l.turnPage() {
			return cmp.Or(l.err, errTooFew)
		}
	}
	return nil
}

func (c *column) ready() int {
	switch {
	case !c.isFlat():
		return len(c.ends)
	case c.leaves[0].page == nil:
		return 0
	}
	return int(c.leaves[0].page.NumValues()) - c.taken
}

func (c *column) assemble(rows, share int) error {
	for len(c.ends) < rows && len(c.text) <= share {
		c.limit = len(c.text) + record.MaxSize
		c.text = c.appendField(c.text, c.node)
		c.ends = append(c.ends, len(c.text))
	}
	for _, l := range c.leaves {
		if l.err != nil {
			return l.err
		}
	}
	return nil
}

// take fills a vector with rows that are ready.
func (c *column) take(v *vector, rows int) error {
	if !c.isFlat() {
		c.takeAssembled(v, rows)
		return nil
	}
	v.page = c.leaves[0].page.Slice(int64(c.taken), int64(c.taken+rows))
	c.taken += rows
	var err error
	if v.page.Dictionary() != nil {
		err = c.takeCodes(v)
	} else {
		err = c.takeValues(v, v.page)
	}
	if err != nil {
		return err
	}
	if v.page.NumNulls() > 0 {
		v.spreadNulls(v.page.DefinitionLevels(), byte(c.definition))
	}
	if v.Len() != rows {
		return errTooFew
	}
	// A page that goes back at once stays with this core, which can then quickly unpack another into it.
	if v.Numbers != nil && v.Codes == nil {
		v.releasePage()
	}
	return nil
}

func (c *column) takeAssembled(v *vector, rows int) {
	size := c.ends[rows-1]
	v.text = append(v.text, c.text[:size]...)
	v.holdSpelled(c.ends[:rows])
	c.text, c.ends = slices.Delete(c.text, 0, size), slices.Delete(c.ends, 0, rows)
	for i := range c.ends {
		c.ends[i] -= size
	}
}

// takeValues fills a vector with the values of a page that are not null.
func (c *column) takeValues(v *vector, page parquet.Page) error {
	if c.decode != nil && c.decode(v, page.Data()) {
		return nil
	}
	var values [256]parquet.Value
	var ends []int
	for reader := page.Values(); ; {
		n, err := reader.ReadValues(values[:])
		for i := range values[:n] {
			if !values[i].IsNull() {
				v.text = c.leaves[0].spell(v.text, &values[i])
				ends = append(ends, len(v.text))
			}
		}
		if errors.Is(err, io.EOF) || err == nil && n == 0 {
			v.holdSpelled(ends)
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (c *column) takeCodes(v *vector) error {
	if dictionary := v.page.Dictionary(); dictionary != c.dictionary {
		if err := c.loadDictionary(dictionary); err != nil {
			return err
		}
	}
	// The library has checked that each code is in the dictionary.
	data, entries := v.page.Data(), &c.entries
	v.Column, v.longest, v.isOdd = entries.Column, entries.longest, entries.isOdd
	v.Codes = data.Int32()
	if v.page.NumNulls() == 0 {
		v.Nulls = nil
	}
	return nil
}

// loadDictionary takes new memory, since slabs may still be using the last one's.
func (c *column) loadDictionary(dictionary parquet.Dictionary) error {
	c.dictionary, c.entries = dictionary, vector{}
	if err := c.takeValues(&c.entries, dictionary.Page()); err != nil {
		return err
	}
	if numbers := c.entries.Numbers; numbers != nil {
		c.entries.Numbers = append(numbers, 0)
		c.entries.Nulls = append(make([]bool, len(numbers), len(numbers)+1), true)
		return nil
	}
	c.entries.Values = append(c.entries.Values, record.Null())
	return nil
}

// holdSpelled makes values of the JSON in the vector's text.
func (v *vector) holdSpelled(ends []int) {
	v.Values, v.isOdd = resized(&v.values, len(ends)), !utf8.Valid(v.text)
	start := 0
	for i, end := range ends {
		text := v.text[start:end]
		v.longest, start = max(v.longest, len(text)), end
		if len(text) >= 2*record.MaxDepth && bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) >= record.MaxDepth {
			v.isOdd = true
		}
		v.Values[i] = record.JSON(text)
	}
}

// spreadNulls moves the values to their rows, of which those below a definition level are null.
func (v *vector) spreadNulls(levels []byte, present byte) {
	switch {
	case v.page.Dictionary() != nil:
		null := int32(v.page.Dictionary().Len())
		v.Codes = spread(resized(&v.codes, len(levels)), v.Codes, levels, present, null)
	case v.Numbers != nil:
		v.Numbers = spread(resized(&v.numbers, len(levels)), v.Numbers, levels, present, 0)
		v.Nulls = resized(&v.nulls, len(levels))
		for i, level := range levels {
			v.Nulls[i] = level < present
		}
	default:
		v.Values = spread(resized(&v.values, len(levels)), v.Values, levels, present, record.Null())
	}
}

// spread goes backwards, so rows may begin with dense itself.
func spread[T any](rows, dense []T, levels []byte, present byte, null T) []T {
	next := len(dense)
	for i, level := range slices.Backward(levels) {
		if level < present {
			rows[i] = null
		} else {
			next--
			rows[i] = dense[next]
		}
	}
	return rows
}
