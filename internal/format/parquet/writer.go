package parquet

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/compress/snappy"

	"github.com/weir-stream/weir/internal/record"
)

// Options say how to write a file.
type Options struct {
	// Columns, if set, are the only ones. LeftOut is then told of other fields.
	Columns []string
	LeftOut func(name string)
	// Types holds Text, Decimal or Double for some columns.
	Types map[string]string
	// Compression is gzip, zstd or none. The default is Snappy.
	Compression string
}

var codecs = map[string]compress.Codec{"": new(quickSnappy), "gzip": &parquet.Gzip, "zstd": &parquet.Zstd, "none": &parquet.Uncompressed}

const (
	// groupSize is the length of text that makes a row group, which is built in memory.
	groupSize    = 16 << 20
	groupsAtOnce = 4
	// Fields past maxColumns go together, as JSON, in the column otherFields.
	maxColumns  = 2000
	otherFields = "_other"
)

// Convert writes valid JSON Lines as a Parquet file. It reads them twice, first for the columns' types.
func Convert(to io.Writer, text io.ReaderAt, size int64, options Options) error {
	groups, err := cutGroups(text, size)
	if err != nil {
		return err
	}
	t, err := surveyAll(groups, options)
	if err != nil {
		return err
	}
	root := orderedGroup{Group: parquet.Group{}}
	converters := make([]converter, len(t.names))
	for i, name := range t.names {
		var leaf parquet.Node
		leaf, converters[i] = t.surveys[i].columnType(options.Types[name])
		root.Group[name] = parquet.Optional(leaf)
		root.fields = append(root.fields, field{root.Group[name], name})
	}
	w := parquet.NewWriter(to, parquet.NewSchema("record", root), parquet.Compression(codecs[options.Compression]),
		parquet.DataPageVersion(1), parquet.DictionaryMaxBytes(128<<10), parquet.DefaultEncoding(&parquet.Plain), parquet.MaxRowsPerRowGroup(math.MaxInt32))
	if err := t.writeAll(w.BeginRowGroup, groups, converters); err != nil {
		return err
	}
	return w.Close()
}

func (t *table) writeAll(begin func() *parquet.ConcurrentRowGroupWriter, groups []*io.SectionReader, converters []converter) error {
	writers := make([]*parquet.ConcurrentRowGroupWriter, min(len(groups), groupsAtOnce, runtime.GOMAXPROCS(0)))
	for i := range writers {
		writers[i] = begin()
	}
	// Each writer takes every so many groups, and commits one when the one before it is done.
	done, errs := make([]sync.WaitGroup, len(groups)+1), make([]error, len(groups)+1)
	for i := range groups {
		done[i+1].Add(1)
	}
	var running sync.WaitGroup
	for first, writer := range writers {
		running.Go(func() {
			var err error
			for i := first; i < len(groups); i += len(writers) {
				if err == nil {
					err = t.write(writer, groups[i], converters)
				}
				done[i].Wait()
				if err = cmp.Or(errs[i], err); err == nil {
					_, err = writer.Commit()
				}
				errs[i+1] = err
				done[i+1].Done()
			}
		})
	}
	running.Wait()
	return errs[len(groups)]
}

func cutGroups(text io.ReaderAt, size int64) (groups []*io.SectionReader, err error) {
	buf := make([]byte, 4<<10)
	var end int64
	for start := int64(0); start < size; start = end {
		for end = min(start+groupSize, size); end < size; {
			n, err := text.ReadAt(buf[:min(int64(len(buf)), size-end)], end)
			if n == 0 {
				return nil, err
			}
			if i := bytes.IndexByte(buf[:n], '\n'); i >= 0 {
				end += int64(i) + 1
				break
			}
			end += int64(n)
		}
		groups = append(groups, io.NewSectionReader(text, start, end-start))
	}
	return groups, nil
}

// A table is the columns of a file.
type table struct {
	names   []string
	index   map[string]int
	surveys []survey
	// closed says that no more columns are added, and gathers that the last then takes all other fields.
	closed, gathers bool
	// leftOut lists some of the fields that found no column.
	leftOut []string
}

func newTable(names []string) *table {
	t := &table{index: map[string]int{}}
	for _, name := range names {
		t.column(name)
	}
	t.closed = len(names) > 0
	return t
}

// column returns the index of a name, which it adds if it can, or -1.
func (t *table) column(name string) int {
	i, known := t.index[name]
	switch {
	case known:
		return i
	case t.closed || len(t.names) == maxColumns:
		if len(t.leftOut) < 20 && !slices.Contains(t.leftOut, name) {
			t.leftOut = append(t.leftOut, name)
		}
		return -1
	}
	t.index[name], t.names, t.surveys = len(t.names), append(t.names, name), append(t.surveys, survey{})
	return len(t.names) - 1
}

func surveyAll(groups []*io.SectionReader, options Options) (*table, error) {
	parts := make([]*table, len(groups))
	if err := inParallel(len(groups), func(i int) error {
		parts[i] = newTable(options.Columns)
		return parts[i].survey(groups[i])
	}); err != nil {
		return nil, err
	}
	t := newTable(options.Columns)
	for _, part := range parts {
		for i, name := range slices.Concat(part.names, part.leftOut) {
			if at := t.column(name); at >= 0 && i < len(part.names) {
				t.surveys[at].merge(part.surveys[i])
			}
		}
	}
	switch {
	case len(t.names) == 0:
		t.column("column1") // readers want at least one
	case len(t.leftOut) > 0 && !t.closed:
		// The groups may not have kept the same columns, so they are surveyed again.
		names := slices.DeleteFunc(t.names, func(name string) bool { return name == otherFields })
		t, err := surveyAll(groups, Options{Columns: names, LeftOut: func(string) {}})
		if err == nil {
			t.names, t.surveys, t.gathers = append(t.names, otherFields), append(t.surveys, survey{kinds: 1 << record.KindObject}), true
		}
		return t, err
	}
	for _, name := range t.leftOut {
		options.LeftOut(name)
	}
	return t, nil
}

func (t *table) survey(group *io.SectionReader) error {
	lines := t.newSplitter(func(name []byte) int { return t.column(string(name)) })
	return eachBlock(group, func(block []byte) error {
		for len(block) > 0 {
			var cells []record.Value
			cells, block = lines.split(block)
			for i := range cells {
				t.surveys[i].add(cells[i])
			}
		}
		return nil
	})
}

func (t *table) write(w *parquet.ConcurrentRowGroupWriter, group *io.SectionReader, converters []converter) error {
	const batchRows = 256
	lines := t.newSplitter(func(name []byte) int {
		if i, known := t.index[string(name)]; known {
			return i
		}
		return -1
	})
	var cells []record.Value
	batch := make([]parquet.Value, batchRows)
	var scratch []byte
	err := eachBlock(group, func(block []byte) error {
		for len(block) > 0 {
			for cells = cells[:0]; len(block) > 0 && len(cells) < batchRows*len(t.names); {
				var row []record.Value
				row, block = lines.split(block)
				cells = append(cells, row...)
			}
			for i, column := range w.ColumnWriters() {
				values := batch[:len(cells)/len(t.names)]
				scratch = scratch[:0]
				converters[i].fillColumn(values, cells, i, &scratch)
				if _, err := column.WriteRowValues(values); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return errors.Join(err, w.Flush())
}

// quickSnappy compresses twice as fast as the library's, and nearly as well.
type quickSnappy struct{ snappy.Codec }

func (*quickSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}
