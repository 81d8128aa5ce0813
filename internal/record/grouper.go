package record

import "slices"

// A Grouper numbers the records of a batch by key, a field at a time. Records in one
// group have the same key, but one key may have several groups, as when it is spelled
// in two ways. It serves one goroutine.
type Grouper struct {
	groups, codes []int32
	count         int
	values, pairs Interner
	// dense numbers the entries of dictionary.
	dense      []int32
	dictionary *Column

	texts     [gatheredAtOnce]InlineText
	selection selection
}

// MostGroups is how many groups a batch may have.
const MostGroups = 2048

// Group returns each record's group, numbered from 0 in order of first appearance, and
// how many there are. It gives up, and returns nil, once there are more than most.
func (g *Grouper) Group(key Key, records []*Record, most int) (groups []int32, count int) {
	most = min(most, MostGroups)
	g.groups, g.count = slices.Grow(g.groups[:0], len(records))[:len(records)], 1
	if len(key) == 0 {
		clear(g.groups)
	}
	for i, f := range key {
		g.codes = slices.Grow(g.codes[:0], len(records))[:len(records)]
		g.values.Reset()
		g.dictionary = nil
		if !g.encode(f, records, most) {
			return nil, 0
		}
		if i == 0 {
			g.groups, g.codes, g.count = g.codes, g.groups, g.values.Len()
		} else if !g.refine(most) {
			return nil, 0
		}
	}
	return g.groups, g.count
}

// refine splits the groups by the codes.
func (g *Grouper) refine(most int) bool {
	codes := g.codes[:len(g.groups)]
	if width := g.values.Len(); g.count*width <= 2*len(codes) {
		groups, dense, count := g.groups, g.blankDense(g.count*width), int32(0)
		for i, group := range groups {
			number := &dense[int(group)*width+int(codes[i])]
			if *number == 0 {
				count++
				*number = count
			}
			groups[i] = *number - 1
		}
		g.count = int(count)
		return g.count <= most
	}
	g.pairs.Reset()
	for i, group := range g.groups {
		g.groups[i] = g.pairs.Intern(InlineText{uint64(group), uint64(codes[i])})
		if g.pairs.Len() > most {
			return false
		}
	}
	g.count = g.pairs.Len()
	return true
}

func (g *Grouper) blankDense(size int) []int32 {
	g.dense = slices.Grow(g.dense[:0], size)[:size]
	clear(g.dense)
	return g.dense
}

// encode gives each record the number of its value in a field.
func (g *Grouper) encode(f *Field, records []*Record, most int) bool {
	codes := g.codes[:len(records)]
	for i := 0; i < len(records) && g.values.Len() <= most; {
		r := records[i]
		switch span := f.span(r); {
		case span.canGather(r, ownText):
			i += g.encodeTexts(f, records[i:], codes[i:], most)
		case span.form() == formColumn && r.view.columns[span.start()].isSmallDictionary(len(records)):
			i += g.encodeEntries(&r.view.columns[span.start()], records[i:], codes[i:], most)
		default:
			codes[i] = g.internValue(f.Get(r))
			i++
		}
	}
	return g.values.Len() <= most
}

// encodeTexts encodes some of the first records, whose values are short text, and counts them.
func (g *Grouper) encodeTexts(f *Field, records []*Record, codes []int32, most int) int {
	count := f.gather(g.texts[:], records[:min(len(records), gatheredAtOnce)], ownText, alignedLeft)
	texts := g.texts[:count]
	for i := 0; g.values.Len() <= most; i++ {
		i += g.values.Recall(texts[i:], codes[i:])
		if i == count {
			break
		}
		codes[i] = g.values.Intern(texts[i])
	}
	return count
}

func (c *Column) isSmallDictionary(rows int) bool { return c.Codes != nil && c.entries() <= rows }

// encodeEntries encodes the first records, for as long as they share a view, and counts them.
func (g *Grouper) encodeEntries(column *Column, records []*Record, codes []int32, most int) int {
	rows := g.selection.of(records)
	codes = codes[:len(rows)]
	pick(codes, column.Codes, rows)
	if column != g.dictionary {
		g.dictionary = column
		g.blankDense(column.entries())
	}
	for i := 0; g.values.Len() <= most; {
		i += renumber(codes[i:], g.dense)
		if i == len(codes) {
			break
		}
		g.dense[codes[i]] = 1 + g.internValue(column.entry(int(codes[i])))
	}
	return len(rows)
}

// renumber replaces the first codes, for as long as each has a number from 1, and counts them.
func renumber(codes, numbers []int32) int {
	for i, code := range codes {
		number := numbers[code]
		if number == 0 {
			return i
		}
		codes[i] = number - 1
	}
	return len(codes)
}

func (g *Grouper) internValue(v Value) int32 {
	if v.form == formDecimal || v.form <= formTrue || v.form == formTime {
		return g.values.Intern(InlineText{uint64(v.size), isNoText | uint64(v.form)<<32 | uint64(uint32(v.exp))})
	}
	var buf [64]byte
	part := AppendKeyPart(buf[:0], v)
	return g.values.InternText(part[:len(part)-1])
}
