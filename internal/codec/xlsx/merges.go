package xlsx

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// An area is cells that are shown as one, with the value of the first.
type area struct{ top, bottom, left, right int32 }

// readMerges returns a sheet's, in order of their top rows. They follow its rows, so this also
// verifies the checksum of the sheet before any record is made of it.
func (b *workbook) readMerges(s sheet) (merges []area, _ error) {
	p, err := b.open(s.part)
	if err != nil {
		return nil, err
	}
	if err := p.SkipTo("mergeCells"); err != nil {
		return nil, damaged(err)
	}
	err = p.each(func(p *part) error {
		if !p.opens("mergeCell") {
			return nil
		}
		first, last, _ := bytes.Cut(p.raw("ref"), []byte(":"))
		left, top, hasFirst := parseReference(first)
		if right, bottom, hasLast := parseReference(last); hasFirst && hasLast {
			merges = append(merges, area{int32(top), int32(bottom), int32(left), int32(right)})
		}
		return p.keep()
	})
	slices.SortStableFunc(merges, func(a, b area) int { return cmp.Compare(a.top, b.top) })
	return merges, err
}

// dropTitles empties the rows, above the first that has several values, whose only value is merged across the page.
func dropTitles(rows [][]record.Value, merges []area) {
	hasSeveral := func(row []record.Value) bool {
		return slices.IndexFunc(row, func(v record.Value) bool { return !v.IsNil() }) < len(row)-1
	}
	table := slices.IndexFunc(rows, hasSeveral)
	for _, a := range merges {
		for number := int(a.top); a.left < a.right && number <= min(int(a.bottom), table) && len(rows[number-1]) == int(a.left)+1; number++ {
			rows[number-1] = nil
		}
	}
}

// joinHeadings makes one row of a header that has several, and reports whether it had. Such a header has a name that is
// merged down beside a heading that is merged across, and a column under that heading is named by both, as in "kWh night".
func joinHeadings(rows [][]record.Value, header int, merges []area) bool {
	i := slices.IndexFunc(merges, func(a area) bool {
		isBesideHeader := a.top < a.bottom && int(a.top) <= header && header <= int(a.bottom) && int(a.bottom) <= len(rows)
		return isBesideHeader && int(a.left) < len(rows[a.top-1]) && !rows[a.top-1][a.left].IsNil()
	})
	if i < 0 {
		return false
	}
	top, bottom := int(merges[i].top), int(merges[i].bottom)
	var names [][]byte
	for number := top; number <= bottom; number++ {
		row := spreadAcross(rows[number-1], number, merges)
		for column, cell := range row {
			if column == len(names) {
				names = append(names, nil)
			}
			// What is merged down has been filled in.
			if !cell.IsNil() && !bytes.HasSuffix(append([]byte(" "), names[column]...), cell.AppendBytes([]byte(" "))) {
				names[column] = bytes.TrimSpace(cell.AppendBytes(append(names[column], ' ')))
			}
		}
		rows[number-1] = nil
	}
	for _, name := range names {
		cell := record.Null()
		if name != nil {
			cell = record.TextBytes(name)
		}
		rows[bottom-1] = append(rows[bottom-1], cell)
	}
	return true
}

// spreadAcross gives a short heading to each column that it stands over.
func spreadAcross(row []record.Value, number int, merges []area) []record.Value {
	const longestHeading = 256
	for _, a := range merges {
		if int(a.top) != number || a.top != a.bottom || int(a.left) >= len(row) || len(row[a.left].Bytes()) > longestHeading {
			continue
		}
		for len(row) <= int(a.right) {
			row = append(row, record.Null())
		}
		for column := a.left + 1; column <= a.right && row[column].IsNil(); column++ {
			row[column] = row[a.left]
		}
	}
	return row
}

// A label is text that is merged down over several rows, and so belongs to each. A number does not, since it would be counted again.
type label struct {
	column, bottom int
	text           record.Value
}

// longestLabel keeps a note that is merged over the page from being taken for one.
const longestLabel = 1 << 10
