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

var codecs = map[string]compress.Codec{"": new(quickSnappy), "gzip": &parquet.Gzip, "zstd": &parquet.Zstd, "none": &parquet.Uncompressed}

const (
	// groupSize is the length of text that makes a row group, which is built in memory.
	groupSize    = 16 << 20
	groupsAtOnce = 4
	// Fields past maxColumns go together, as JSON, in the column otherFields.
	maxColumns  = 2000
	otherFields = "_other"
)

// writeFile takes groups of valid JSON Lines, whose values fit the types.
func (t *table) writeFile(to io.Writer, groups []*io.SectionReader, types []columnType, compression string) error {
	root := orderedGroup{Group: parquet.Group{}}
	fillers := make([]filler, len(t.names))
	for i, name := range t.names {
		var leaf parquet.Node
		leaf, fillers[i] = types[i].leaf()
		if request := &t.surveys[i].request; request.asked != "" && request.asked == types[i].Name {
			fillers[i].request = request
		}
		root.Group[name] = parquet.Optional(leaf)
		root.fields = append(root.fields, field{root.Group[name], name})
	}
	w := parquet.NewWriter(to, parquet.NewSchema("record", root), parquet.Compression(codecs[compression]),
		parquet.DataPageVersion(1), parquet.DictionaryMaxBytes(128<<10), parquet.DefaultEncoding(&parquet.Plain), parquet.MaxRowsPerRowGroup(math.MaxInt32))
	if err := t.writeAll(w.BeginRowGroup, groups, fillers); err != nil {
		return err
	}
	return w.Close()
}

func (t *table) writeAll(begin func() *parquet.ConcurrentRowGroupWriter, groups []*io.SectionReader, fillers []filler) error {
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
					err = t.write(writer, groups[i], fillers)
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

func cutGroups(text *io.SectionReader) (groups []*io.SectionReader, err error) {
	size := text.Size()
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
	names     []string
	index     map[string]int
	surveys   []survey
	requestOf func(name string) request
	// closed says that no more columns are added, and gathers that the last then takes all other fields.
	closed, gathers bool
	// leftOut lists some of the fields that found no column.
	leftOut []string
}

// own returns the names of the columns that are fields.
func (t *table) own() []string {
	if t.gathers {
		return t.names[:len(t.names)-1]
	}
	return t.names
}

// gather ends the table with a column for all other fields, which any field of that column's name then joins.
func (t *table) gather() {
	if at, taken := t.index[otherFields]; taken {
		t.names, t.surveys = slices.Delete(t.names, at, at+1), slices.Delete(t.surveys, at, at+1)
		delete(t.index, otherFields)
		for i, name := range t.names {
			t.index[name] = i
		}
	}
	t.names, t.surveys = append(t.names, otherFields), append(t.surveys, survey{})
	t.closed, t.gathers = true, true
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
	t.index[name], t.names, t.surveys = len(t.names), append(t.names, name), append(t.surveys, survey{request: t.requestOf(name)})
	return len(t.names) - 1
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

func (t *table) write(w *parquet.ConcurrentRowGroupWriter, group *io.SectionReader, fillers []filler) error {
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
				fillers[i].fillColumn(values, cells, i, &scratch)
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
