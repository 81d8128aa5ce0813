package parquet

import (
	"cmp"
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// Most columns are flat: one value or null for each row. Their pages mostly
// hold numbers in a dictionary, whose entries need be spelled only once.

// pieces is some texts, one after another.
type pieces struct {
	text []byte
	// ends begins with 0.
	ends []int
}

func (p *pieces) reset() { p.text, p.ends = p.text[:0], append(p.ends[:0], 0) }

// drop removes the first pieces.
func (p *pieces) drop(count int) {
	size := p.ends[count]
	p.text, p.ends = p.text[:copy(p.text, p.text[size:])], p.ends[:copy(p.ends, p.ends[count:])]
	for i := range p.ends {
		p.ends[i] -= size
	}
}

// appendTo appends one of the pieces. Most are short, and a copy of fixed size is faster.
func (p *pieces) appendTo(dst []byte, i int) []byte {
	const block = 32
	piece := p.text[p.ends[i]:p.ends[i+1]]
	if len(piece) > block || cap(piece) < block || cap(dst)-len(dst) < block {
		return append(dst, piece...)
	}
	// The compiler calls a function to copy more than half a block.
	to, from := (*[block]byte)(dst[len(dst):][:block]), (*[block]byte)(piece[:block])
	*(*[block / 2]byte)(to[:]) = [block / 2]byte(from[:])
	*(*[block / 2]byte)(to[block/2:]) = [block / 2]byte(from[block/2:])
	return dst[:len(dst)+len(piece)]
}

// A codedPage is what is left of a page of a flat column that has a dictionary.
type codedPage struct {
	left int
	// levels is empty if the column has no nulls.
	levels  []byte
	numbers []int32

	dictionary parquet.Dictionary
	// entries holds the dictionary's members, and last the one for null.
	entries pieces
	longest int
}

func (c *column) isFlat() bool { return c.shape == scalar && !c.repeated }

// appendMember appends `"name":value,` for a flat column. A nil v is null.
func (c *column) appendMember(dst []byte, v *parquet.Value) []byte {
	if dst = append(dst, c.lead...); v == nil {
		return append(dst, "null,"...)
	}
	return append(c.leaves[0].spell(dst, v), ',')
}

// spellFlat spells up to rows more values of the current page, or else turns to the next.
// It stops once the text is about share bytes.
func (c *column) spellFlat(rows, share int) error {
	l := c.leaves[0]
	switch {
	case c.coded.left > 0:
		return c.spellCoded(min(rows, c.coded.left, share/c.coded.longest+1))
	case l.next < len(l.values) || l.readValues():
		values, text := l.values[l.next:min(l.next+rows, len(l.values))], c.text
		for i := range values {
			v := &values[i]
			if v.DefinitionLevel() < c.definition {
				v = nil
			}
			text = c.appendMember(text, v)
			c.ends = append(c.ends, len(text))
			l.next++
			if len(text) > share {
				break
			}
		}
		c.text = text
	case !l.turnPage():
		return cmp.Or(l.err, errTooFew)
	case l.page.Dictionary() != nil:
		c.beginCoded(l.page)
		l.reader = nil
	}
	return nil
}

func (c *column) beginCoded(page parquet.Page) {
	p, data := &c.coded, page.Data()
	p.left, p.levels, p.numbers = int(page.NumValues()), page.DefinitionLevels(), data.Int32()
	if p.dictionary == page.Dictionary() {
		return
	}
	p.dictionary = page.Dictionary()
	p.entries.reset()
	for i := range p.dictionary.Len() {
		v := p.dictionary.Index(int32(i))
		p.entries.text = c.appendMember(p.entries.text, &v)
		p.entries.ends = append(p.entries.ends, len(p.entries.text))
	}
	p.entries.text = c.appendMember(p.entries.text, nil)
	p.entries.ends = append(p.entries.ends, len(p.entries.text))
	p.longest = 0
	for i, end := range p.entries.ends[1:] {
		p.longest = max(p.longest, end-p.entries.ends[i])
	}
}

func (c *column) spellCoded(rows int) error {
	p := &c.coded
	text, ends, null, taken := c.text, slices.Grow(c.ends, rows), len(p.entries.ends)-2, 0
	for row := range rows {
		entry := null
		if len(p.levels) == 0 || int(p.levels[row]) >= c.definition {
			if entry, taken = int(p.numbers[taken]), taken+1; uint(entry) >= uint(null) {
				return errors.New("a value is not in its dictionary")
			}
		}
		text = p.entries.appendTo(text, entry)
		ends = append(ends, len(text))
	}
	c.text, c.ends = text, ends
	p.left, p.levels, p.numbers = p.left-rows, p.levels[min(rows, len(p.levels)):], p.numbers[taken:]
	return nil
}
