package parquet

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"
	meta "github.com/parquet-go/parquet-go/format"
)

// A cursor goes forwards through a file, reading some of its top-level columns.
type cursor struct {
	file    *io.SectionReader
	columns []*column
	// groups are still to come, and about describes them. group is the one being read.
	groups []parquet.RowGroup
	about  []meta.RowGroup
	group  *meta.RowGroup
	// row counts the rows that have been passed, and left those that the group still has.
	row, left int64
}

func newCursor(file *io.SectionReader, f *parquet.File, columns []*column) *cursor {
	return &cursor{file: file, columns: columns, groups: f.RowGroups(), about: f.Metadata().RowGroups}
}

// slabCells bounds the memory of a slab, beyond that of the pages that it borrows.
const slabCells = 3 << 18

// read fills a slab with up to so many rows, or returns io.EOF.
func (c *cursor) read(s *slab, most int64) error {
	for c.left <= 0 {
		if len(c.groups) == 0 {
			return io.EOF
		}
		if err := c.nextGroup(); err != nil {
			return err
		}
	}
	const nestedBytes, leastShare = 8 << 20, 8 << 10
	width := max(len(c.columns), 1)
	rows, share := int(min(c.left, most, int64(max(slabCells/width, 1)))), max(nestedBytes/width, leastShare)
	err := c.eachColumn(func(i int) error { return c.columns[i].prepare(rows, share) })
	if err != nil {
		return err
	}
	for _, column := range c.columns {
		rows = min(rows, column.ready())
	}
	s.begin(c.row, rows, len(c.columns))
	err = c.eachColumn(func(i int) error { return c.columns[i].take(&s.vectors[i], rows) })
	if err != nil {
		return err
	}
	s.finish()
	c.row, c.left = c.row+int64(rows), c.left-int64(rows)
	if c.left == 0 {
		return c.close()
	}
	return nil
}

func (c *cursor) eachColumn(do func(int) error) error {
	err := inParallel(len(c.columns), func(i int) (err error) {
		defer explain(&err)
		return do(i)
	})
	if err != nil {
		return diagnose(c.file, c.group, err)
	}
	return nil
}

// skipTo reads only what it must of the rows before one.
func (c *cursor) skipTo(row int64) error {
	if c.row+c.left <= row {
		c.row, c.left = c.row+c.left, 0
		for len(c.groups) > 0 && c.row+c.groups[0].NumRows() <= row {
			c.row += c.groups[0].NumRows()
			c.groups, c.about = c.groups[1:], c.about[1:]
		}
	}
	var passed slab
	defer passed.clear()
	for c.row < row {
		if err := c.read(&passed, row-c.row); err != nil {
			return err
		}
	}
	return nil
}

func (c *cursor) nextGroup() (err error) {
	defer explain(&err)
	c.group = &c.about[0]
	chunks := c.groups[0].ColumnChunks()
	c.left, c.groups, c.about = c.groups[0].NumRows(), c.groups[1:], c.about[1:]
	if err := c.close(); err != nil {
		return err
	}
	for _, column := range c.columns {
		for _, l := range column.leaves {
			if err := checkChunk(c.file, &c.group.Columns[l.index].MetaData); err != nil {
				return err
			}
			l.pages = chunks[l.index].Pages()
		}
	}
	return nil
}

// close releases the cursor's buffers, but not the file.
func (c *cursor) close() (err error) {
	for _, column := range c.columns {
		column.dictionary = nil
		for _, l := range column.leaves {
			err = errors.Join(err, l.close())
		}
	}
	return err
}
