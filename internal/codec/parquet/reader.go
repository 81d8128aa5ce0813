package parquet

import (
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/parquet-go/parquet-go"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/weir-stream/weir/internal/record"
)

// A rowReader gives a Parquet file's rows as JSON Lines, so that a row's number is its line's.
type rowReader struct {
	file   *io.SectionReader
	groups []parquet.RowGroup
	// about describes those groups, and group the one being read.
	about []meta.RowGroup
	group *meta.RowGroup
	// isRespelled says that state format 1 spelled some of the file's types otherwise.
	isRespelled bool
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

// newRowReader reads a file's footer.
func newRowReader(file *io.SectionReader, asFormat1 bool) (r *rowReader, err error) {
	defer explain(&err)
	f, err := openFile(file)
	if err != nil {
		return nil, err
	}
	r = &rowReader{file: file, groups: f.RowGroups(), about: f.Metadata().RowGroups, batch: 16}
	tree := treeBuilder{asFormat1: asFormat1}
	for _, c := range f.Root().Columns() {
		r.columns = append(r.columns, &column{node: tree.newNode(c)})
		r.leaves = append(r.leaves, r.columns[len(r.columns)-1].leaves...)
	}
	r.isRespelled = tree.isRespelled
	if len(r.leaves) == 0 {
		r.groups = nil
	}
	r.spellAhead()
	return r, nil
}

func (r *rowReader) Read(p []byte) (int, error) {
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

func (r *rowReader) spellAhead() {
	r.spelling.Go(func() { r.next.text, r.next.err = r.nextBatch(r.next.text[:0]) })
}

func (r *rowReader) nextBatch(text []byte) ([]byte, error) {
	for r.left <= 0 {
		if len(r.groups) == 0 {
			return nil, io.EOF
		}
		if err := r.nextGroup(); err != nil {
			return nil, err
		}
	}
	// A batch ends early if a column's values turn out longer than those before them.
	const batchBytes, leastShare = 1 << 20, 8 << 10
	rows, share := int(min(r.left, int64(r.batch))), max(8*batchBytes/len(r.columns), leastShare)
	if err := inParallel(len(r.columns), func(i int) error { return r.columns[i].spell(rows, share) }); err != nil {
		return nil, diagnose(r.file, r.group, err)
	}
	for _, c := range r.columns {
		rows = min(rows, len(c.ends)-1)
	}
	for row := range rows {
		text = append(text, '{')
		for _, c := range r.columns {
			text = c.appendTo(text, row)
		}
		text = append(text[:len(text)-1], '}', '\n')
	}
	for _, c := range r.columns {
		c.drop(rows)
	}
	r.left, r.batch = r.left-int64(rows), max(1, min(2*r.batch, int(int64(rows)*batchBytes/int64(len(text)))))
	return text, nil
}

func (r *rowReader) nextGroup() (err error) {
	defer explain(&err)
	r.group = &r.about[0]
	for i := range r.group.Columns {
		if err := checkChunk(r.file, &r.group.Columns[i].MetaData); err != nil {
			return err
		}
	}
	chunks := r.groups[0].ColumnChunks()
	r.left, r.groups, r.about = r.groups[0].NumRows(), r.groups[1:], r.about[1:]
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
func (r *rowReader) Close() (err error) {
	r.spelling.Wait()
	for _, l := range r.leaves {
		err = errors.Join(err, l.close())
	}
	return err
}

// spell adds values until the column has so many rows, or at least one and more than share bytes.
func (c *column) spell(rows, share int) (err error) {
	defer explain(&err)
	if len(c.ends) == 0 {
		c.reset()
	}
	if c.isFlat() {
		for len(c.ends) <= rows && len(c.text) <= share && err == nil {
			err = c.spellFlat(rows+1-len(c.ends), share)
		}
		return err
	}
	text, ends := c.text, c.ends
	for len(ends) <= rows && len(text) <= share {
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
