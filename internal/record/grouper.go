package record

import "slices"

// A Grouper numbers the records of a batch by key, a field at a time. Records in one
// group have the same key, but one key may have several groups, as when it is spelled
// in two ways. It serves one goroutine.
type Grouper struct {
	fields []fieldCoder
	groups []int32
	count  int
	pairs  Interner
	dense  []int32
}

// A fieldCoder gives each record the number of its value in one field.
type fieldCoder struct {
	codes  []int32
	values Interner
	// ofEntry has one more than the number of each entry of dictionary that has been seen.
	dictionary *Column
	ofEntry    []int32

	texts     [gatheredAtOnce]InlineText
	selection selection
}

// MostGroups is how many groups a batch may have.
const MostGroups = 2048

// Group returns each record's group, numbered from 0 in order of first appearance, and how many there are.
// It gives up, and returns nil, once there are more than most. It calls alongside for one block
// of the records after another, while that is in the nearest cache, with the index of the block's first.
func (g *Grouper) Group(key Key, records []*Record, most int, alongside func(first int, block []*Record)) (groups []int32, count int) {
	most = min(most, MostGroups)
	g.fields = slices.Grow(g.fields[:0], len(key))[:len(key)]
	for i := range g.fields {
		g.fields[i].begin(len(records))
	}
	size := gatheredAtOnce
	if len(records) > 0 && records[0].body == nil {
		size = len(records) // typed columns are read without their records
	}
	for first := 0; first < len(records); first += size {
		block := records[first:min(first+size, len(records))]
		for i, f := range key {
			if c := &g.fields[i]; !c.encode(f, block, c.codes[first:], most) {
				return nil, 0
			}
		}
		alongside(first, block)
	}
	if len(key) == 0 {
		g.groups = zeros(g.groups, len(records))
		return g.groups, 1
	}
	g.groups, g.fields[0].codes, g.count = g.fields[0].codes, g.groups, g.fields[0].values.Len()
	for i := 1; i < len(key); i++ {
		if !g.refine(&g.fields[i], most) {
			return nil, 0
		}
	}
	return g.groups, g.count
}

// refine splits the groups by a field's codes.
func (g *Grouper) refine(by *fieldCoder, most int) bool {
	codes := by.codes[:len(g.groups)]
	if width := by.values.Len(); g.count*width <= 2*len(codes) {
		g.dense = zeros(g.dense, g.count*width)
		groups, dense, count := g.groups, g.dense, int32(0)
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

// zeros returns so many, in the memory of a list.
func zeros(list []int32, size int) []int32 {
	list = slices.Grow(list[:0], size)[:size]
	clear(list)
	return list
}

func (c *fieldCoder) begin(records int) {
	c.codes, c.dictionary = slices.Grow(c.codes[:0], records)[:records], nil
	c.values.Reset()
}

// encode reports whether the values are still few enough.
func (c *fieldCoder) encode(f *Field, records []*Record, codes []int32, most int) bool {
	for i := 0; i < len(records) && c.values.Len() <= most; {
		r := records[i]
		switch span := f.span(r); {
		case span.canGather(r, ownText):
			i += c.encodeTexts(f, records[i:], codes[i:], most)
		case span.form() == formColumn && r.view.columns[span.start()].isSmallDictionary(len(c.codes)):
			i += c.encodeEntries(&r.view.columns[span.start()], records[i:], codes[i:], most)
		default:
			codes[i] = c.internValue(f.Get(r))
			i++
		}
	}
	return c.values.Len() <= most
}

// encodeTexts encodes some of the first records, whose values are short text, and counts them.
func (c *fieldCoder) encodeTexts(f *Field, records []*Record, codes []int32, most int) int {
	count := f.gather(c.texts[:], records[:min(len(records), gatheredAtOnce)], ownText, alignedLeft)
	texts := c.texts[:count]
	for i := 0; c.values.Len() <= most; i++ {
		i += c.values.Recall(texts[i:], codes[i:])
		if i == count {
			break
		}
		codes[i] = c.values.Intern(texts[i])
	}
	return count
}

func (c *Column) isSmallDictionary(rows int) bool { return c.Codes != nil && c.entries() <= rows }

// encodeEntries encodes the first records, for as long as they share a view, and counts them.
func (c *fieldCoder) encodeEntries(column *Column, records []*Record, codes []int32, most int) int {
	rows := c.selection.of(records)
	codes = codes[:len(rows)]
	pick(codes, column.Codes, rows)
	if column != c.dictionary {
		c.dictionary = column
		c.ofEntry = zeros(c.ofEntry, column.entries())
	}
	for i := 0; c.values.Len() <= most; {
		i += renumber(codes[i:], c.ofEntry)
		if i == len(codes) {
			break
		}
		c.ofEntry[codes[i]] = 1 + c.internValue(column.entry(int(codes[i])))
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

func (c *fieldCoder) internValue(v Value) int32 {
	if v.form == formDecimal || v.form <= formTrue || v.form == formTime {
		return c.values.Intern(InlineText{uint64(v.size), isNoText | uint64(v.form)<<32 | uint64(uint32(v.exp))})
	}
	var buf [64]byte
	part := AppendKeyPart(buf[:0], v)
	return c.values.InternText(part[:len(part)-1])
}
