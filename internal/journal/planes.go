package journal

import "slices"

// In a column of numbers, times or ids, most bits are the same in every value. So values are taken in groups, and
// laid side by side with line feeds after the shorter ones. Each group is stored as its width and then its lanes.

const (
	groupSize = 256
	// widestInPlanes is the size of the longest value that is stored so.
	widestInPlanes = 64
	lanesAtOnce    = 16
)

type (
	group [groupSize]span
	lanes [lanesAtOnce]lane
)

func (w *columnCoder) writePlanes(c *column) (fits bool) {
	for from := 0; from < len(c.values); from += groupSize {
		if !w.addGroup(c, from) {
			return false
		}
	}
	return true
}

// addGroup adds to a column's planes the group that begins with one of its values.
func (w *columnCoder) addGroup(c *column, from int) (fits bool) {
	values := c.values[from:min(from+groupSize, len(c.values))]
	count := len(values)
	if count < groupSize {
		var padded group
		for i := copy(padded[:], values); i < groupSize; i++ {
			padded[i] = values[0]
		}
		values = padded[:]
	}
	width := gather(&w.lanes, w.lines, (*group)(values), 0)
	if width > widestInPlanes {
		return false
	}
	c.planes = append(c.planes, byte(width))
	for offset := 0; offset < width; offset += lanesAtOnce {
		if offset > 0 {
			gather(&w.lanes, w.lines, (*group)(values), offset)
		}
		c.planes = appendLanes(c.planes, w.lanes[:min(width-offset, lanesAtOnce)], count)
	}
	return true
}

func (c *storedColumn) readPlanes(spare *lanes) (ok bool) {
	if len(c.planes) == 0 || c.planes[0] > widestInPlanes {
		return false
	}
	width := int(c.planes[0])
	stride := (width + lanesAtOnce - 1) / lanesAtOnce * lanesAtOnce
	c.own = slices.Grow(c.own[:0], groupSize*stride+overrun)[:groupSize*stride]
	c.from, c.planes = c.own, c.planes[1:]
	var sizes lane
	for offset := 0; offset < width; offset += lanesAtOnce {
		used := min(width-offset, lanesAtOnce)
		if c.planes, ok = readLanes(c.planes, spare[:used], len(c.values)); !ok {
			return false
		}
		scatter(spare, used, c.own[offset:], stride, &sizes)
	}
	if stride == 0 || stride != c.stride || sizes != c.sizes {
		c.stride, c.sizes = stride, sizes
		c.group.layOut(uint32(stride), &sizes)
	}
	return true
}

// layOut puts the values at even distances.
func (g *group) layOut(stride uint32, sizes *lane) {
	const rows = len(lane{})
	for row := range rows {
		start := uint32(row) * stride
		for i, size := range sizes[row].bytes() {
			g[i*rows+row] = span{start, uint32(size)}
			start += uint32(rows) * stride
		}
	}
}

// gatherPortably fills lanes with the values' bytes from an offset on, and returns the size of the longest value.
// The lanes past that mean nothing, nor do any if it is over widestInPlanes. text has room to be overrun.
func gatherPortably(into *lanes, text []byte, values *group, offset int) (width int) {
	for i := range into {
		into[i] = lineFeeds
	}
	for i, v := range values {
		value := v.in(text)
		width, value = max(width, len(value)), value[min(offset, len(value)):]
		for place, b := range value[:min(len(value), lanesAtOnce)] {
			*into[place].at(i) = b
		}
	}
	return width
}

var lineFeeds = func() (l lane) {
	for i := range groupSize {
		*l.at(i) = '\n'
	}
	return l
}()

// scatterPortably writes what the first lanes have of each value at a place of its own in text, where it may write
// lanesAtOnce bytes. The value's size grows by those that are no line feed.
func scatterPortably(from *lanes, used int, text []byte, stride int, sizes *lane) {
	for i := range groupSize {
		for place := range used {
			b := *from[place].at(i)
			text[i*stride+place] = b
			if b != '\n' {
				*sizes.at(i)++
			}
		}
	}
}
