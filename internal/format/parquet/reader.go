// Package parquet converts between Parquet files and JSON Lines.
package parquet

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/parquet-go/parquet-go"

	"github.com/weir-stream/weir/internal/record"
)

// Magic starts a Parquet file: its name, and the first byte of any page header or footer.
const Magic = "PAR1\x15"

// A Reader gives a Parquet file's rows as JSON Lines, so that a row's number is its line's.
type Reader struct {
	groups []parquet.RowGroup
	// left counts the current group's unread rows.
	left    int64
	columns []*column
	leaves  []*leaf

	// batch is the number of rows to spell at once. It follows their size.
	batch int
	// While current is taken, the next is spelled in the background, which then has the use of the fields above.
	current, next spelled
	taken         int
	spelling      sync.WaitGroup
}

// spelled is some rows, or the error that follows the last.
type spelled struct {
	text []byte
	err  error
}

// A column is a top-level field, and a batch of its values as `"name":value,`.
type column struct {
	*node
	pieces
	coded codedPage
}

// NewReader reads a file's footer.
func NewReader(file io.ReaderAt, size int64) (r *Reader, err error) {
	defer explain(&err)
	f, err := parquet.OpenFile(file, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(64<<10))
	if err != nil {
		return nil, err
	}
	r = &Reader{groups: f.RowGroups(), batch: 16}
	for _, c := range f.Root().Columns() {
		r.columns = append(r.columns, &column{node: newNode(c)})
		r.leaves = append(r.leaves, r.columns[len(r.columns)-1].leaves...)
	}
	if len(r.leaves) == 0 {
		r.groups = nil
	}
	r.spellAhead()
	return r, nil
}

// explain also catches panics, with which the library meets some damage.
func explain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
	if *err != nil {
		*err = fmt.Errorf("the Parquet data is truncated or damaged (%s); get a complete copy of the file", (*err).Error())
	}
}

func (r *Reader) Read(p []byte) (int, error) {
	for r.taken == len(r.current.text) {
		if r.current.err != nil {
			return 0, r.current.err
		}
		r.spelling.Wait()
		if r.current, r.next, r.taken = r.next, r.current, 0; r.current.err == nil {
			r.spellAhead()
		}
	}
	n := copy(p, r.current.text[r.taken:])
	r.taken += n
	return n, nil
}

func (r *Reader) spellAhead() {
	r.spelling.Go(func() { r.next.text, r.next.err = r.nextBatch(r.next.text[:0]) })
}

func (r *Reader) nextBatch(text []byte) ([]byte, error) {
	for r.left <= 0 {
		if len(r.groups) == 0 {
			return nil, io.EOF
		}
		if err := r.nextGroup(); err != nil {
			return nil, err
		}
	}
	rows := int(min(r.left, int64(r.batch)))
	if err := inParallel(len(r.columns), func(i int) error { return r.columns[i].spell(rows) }); err != nil {
		return nil, err
	}
	for row := range rows {
		text = append(text, '{')
		for _, c := range r.columns {
			text = c.appendTo(text, row)
		}
		text = append(text[:len(text)-1], '}', '\n')
	}
	const batchBytes = 1 << 20
	r.left, r.batch = r.left-int64(rows), max(1, min(2*r.batch, int(int64(rows)*batchBytes/int64(len(text)))))
	return text, nil
}

func (r *Reader) nextGroup() (err error) {
	defer explain(&err)
	chunks := r.groups[0].ColumnChunks()
	r.left, r.groups = r.groups[0].NumRows(), r.groups[1:]
	for _, c := range r.columns {
		c.coded.left, c.coded.dictionary = 0, nil
	}
	for _, l := range r.leaves {
		err = errors.Join(err, l.close())
		l.pages = chunks[l.index].Pages()
	}
	return err
}

// Close releases the reader's buffers, but not the file.
func (r *Reader) Close() (err error) {
	r.spelling.Wait()
	for _, l := range r.leaves {
		err = errors.Join(err, l.close())
	}
	return err
}

func (c *column) spell(rows int) (err error) {
	defer explain(&err)
	if c.reset(); c.isFlat() {
		for len(c.ends) <= rows && err == nil {
			err = c.spellFlat(rows + 1 - len(c.ends))
		}
		return err
	}
	text, ends := c.text, c.ends
	for range rows {
		c.limit = len(text) + record.MaxSize
		text = append(c.appendField(append(text, c.lead...), c.node), ',')
		ends = append(ends, len(text))
	}
	c.text, c.ends = text, ends
	for _, l := range c.leaves {
		if l.err != nil {
			return l.err
		}
	}
	return nil
}

// inParallel calls do for each number below count, on all processors, and returns the first error in that order.
func inParallel(count int, do func(int) error) error {
	var next atomic.Int64
	errs := make([]error, count)
	work := func() {
		for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
			errs[i] = do(i)
		}
	}
	var helpers sync.WaitGroup
	for range min(count, runtime.GOMAXPROCS(0)) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
