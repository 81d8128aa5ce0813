package parquet

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"
	"runtime"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/compress/snappy"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/weir-stream/weir/internal/record"
)

var codecs = map[string]compress.Codec{"": new(quickSnappy), "gzip": &parquet.Gzip, "zstd": &parquet.Zstd, "none": &parquet.Uncompressed}

// A fileWriter puts row groups one after another, and then the footer.
type fileWriter struct {
	// to keeps its first error for Flush.
	to     *bufio.Writer
	offset int64
	footer meta.FileMetaData
}

// writeFile takes groups whose values fit the types.
func (t *table) writeFile(to io.Writer, groups []rowGroup, types []columnType, compression string) error {
	f := &fileWriter{to: bufio.NewWriter(to), footer: meta.FileMetaData{Version: 2, CreatedBy: "weir"}}
	f.footer.Schema = append(f.footer.Schema, meta.SchemaElement{Name: "record", NumChildren: thrift.New(int32(len(t.names)))})
	chunks := make([]chunkWriter, len(t.names))
	for i, name := range t.names {
		stored := types[i].stored()
		if request := &t.surveys[i].request; request.asked != "" && request.asked == types[i].Name {
			stored.request = request
		}
		chunks[i] = chunkWriter{name: name, stored: stored, codec: codecs[compression]}
		f.footer.Schema, f.footer.ColumnOrders = append(f.footer.Schema, stored.element(name)), append(f.footer.ColumnOrders, *stored.ColumnOrder())
	}
	f.write([]byte(mark))
	if err := t.writeGroups(f, groups, chunks); err != nil {
		return err
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &f.footer)
	f.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), mark...))
	return cmp.Or(err, f.to.Flush())
}

func (f *fileWriter) write(data []byte) {
	_, _ = f.to.Write(data)
	f.offset += int64(len(data))
}

func (f *fileWriter) addGroup(chunks []chunkWriter) error {
	group := meta.RowGroup{NumRows: chunks[0].about.NumValues, FileOffset: f.offset, Ordinal: int16(len(f.footer.RowGroups))}
	for i := range chunks {
		w := &chunks[i]
		group.Columns = append(group.Columns, w.placedAt(f.offset))
		group.TotalByteSize += w.about.TotalUncompressedSize
		f.write(w.head)
		f.write(w.pages)
	}
	group.TotalCompressedSize = f.offset - group.FileOffset
	f.footer.RowGroups = append(f.footer.RowGroups, group)
	f.footer.NumRows += group.NumRows
	return f.to.Flush()
}

// writeGroups has each goroutine take every so many groups, and add one to the file when the one before it is there.
func (t *table) writeGroups(f *fileWriter, groups []rowGroup, blank []chunkWriter) error {
	const mostAtOnce = 4
	writers := min(len(groups), mostAtOnce, runtime.GOMAXPROCS(0))
	done, errs := make([]sync.WaitGroup, len(groups)+1), make([]error, len(groups)+1)
	for i := range groups {
		done[i+1].Add(1)
	}
	var running sync.WaitGroup
	for first := range writers {
		running.Go(func() {
			var err error
			chunks := append([]chunkWriter(nil), blank...)
			for i := first; i < len(groups); i += writers {
				if err == nil {
					err = t.encodeGroup(chunks, groups[i])
				}
				done[i].Wait()
				if err = cmp.Or(errs[i], err); err == nil {
					err = f.addGroup(chunks)
				}
				errs[i+1] = err
				done[i+1].Done()
			}
		})
	}
	running.Wait()
	return errs[len(groups)]
}

func (t *table) encodeGroup(chunks []chunkWriter, group rowGroup) error {
	splitter := t.newSplitter(func(name []byte) int {
		if i, known := t.index[string(name)]; known {
			return i
		}
		return -1
	})
	for i := range chunks {
		chunks[i].begin()
	}
	var cells []record.Value
	takeLines := func(lines []byte) {
		for len(lines) > 0 {
			for cells = cells[:0]; len(lines) > 0 && len(cells) < batchRows*len(chunks); {
				cells, lines = splitter.split(cells, lines)
			}
			for i := range chunks {
				chunks[i].add(cells[i:], len(chunks))
			}
		}
	}
	takeBlock := func(b *block) { t.encodeBlock(chunks, b) }
	if t.gathers {
		takeBlock = nil
	}
	err := group.each(takeLines, takeBlock)
	for i := range chunks {
		err = cmp.Or(err, chunks[i].end())
	}
	return err
}

func (t *table) encodeBlock(chunks []chunkWriter, b *block) {
	columns := make([]blockColumn, len(chunks))
	for _, c := range b.columns {
		if i, known := t.index[string(c.name)]; known {
			columns[i] = c
		}
	}
	for i := range chunks {
		chunks[i].addColumn(&columns[i], b.rows)
	}
}

// quickSnappy compresses twice as fast as the library's, and nearly as well.
type quickSnappy struct{ snappy.Codec }

func (*quickSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}
