package parquet

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
)

// A file starts and ends with one of these.
const mark, encryptedMark = "PAR1", "PARE"

// A refusal is a cause that is known, as opposed to one of the library's errors.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	errNotParquet refusal = "it is not a Parquet file"
	errNoFooter   refusal = "the Parquet data is truncated or damaged: it does not end with a footer; get a complete copy of the file"
	errEncrypted  refusal = "it is an encrypted Parquet file, which Weir does not read; have it written without encryption"
)

// explain also catches panics, with which the library meets some damage.
func explain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
	_, isRefusal := errors.AsType[refusal](*err)
	_, ofSystem := errors.AsType[*fs.PathError](*err)
	switch {
	case *err == nil || isRefusal || ofSystem:
	case errors.Is(*err, parquet.ErrCorrupted):
		*err = fmt.Errorf("the Parquet data is damaged (%s); get a good copy of the file", (*err).Error())
	default:
		*err = fmt.Errorf("the Parquet data is damaged, or is laid out in a way that Weir does not read (%s); "+
			"get a good copy of the file or, if another program reads it, have that write it again", (*err).Error())
	}
}

func openFile(file *io.SectionReader) (*parquet.File, error) {
	var first, last [4]byte
	_, errFirst := file.ReadAt(first[:], 0)
	_, errLast := file.ReadAt(last[:], max(file.Size()-4, 0))
	switch err := errors.Join(errFirst, errLast); {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case string(first[:]) == encryptedMark:
		return nil, errEncrypted
	case string(first[:]) != mark:
		return nil, errNotParquet
	case string(last[:]) != mark:
		return nil, errNoFooter
	}
	open := func(bufferSize int) (*parquet.File, error) {
		return parquet.OpenFile(file, file.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(bufferSize))
	}
	// Every column has a buffer.
	const usualBuffer, allBuffers = 64 << 10, 16 << 20
	f, err := open(usualBuffer)
	if err != nil && isSigned(err) {
		return nil, errEncrypted
	} else if err != nil {
		return nil, err
	}
	if columns := len(f.Metadata().Schema); columns*usualBuffer > allBuffers {
		return open(max(allBuffers/columns, 512))
	}
	return f, nil
}

// isSigned recognises the error for a file whose columns are encrypted, though its footer is not.
func isSigned(err error) bool { return strings.Contains(err.Error(), "DecryptionConfig") }

// maxPage bounds what is decompressed at once. It is above the largest that DuckDB writes.
const maxPage = 128 << 20

// checkChunk refuses a column of a row group that cannot be read, before any of it is.
func checkChunk(file *io.SectionReader, chunk *meta.ColumnMetaData) error {
	name := strings.Join(chunk.PathInSchema, ".")
	if chunk.Codec == meta.LZO {
		return refusal("the column " + name + " is compressed with LZO, which Weir does not read; have the file written with Snappy or zstd")
	}
	if chunk.TotalUncompressedSize <= maxPage {
		return nil
	}
	for header := range pageHeaders(file, chunk) {
		if header.UncompressedPageSize > maxPage {
			return refusal(fmt.Sprintf("the column %s has a page of over %d MiB; have the file written with smaller pages or values", name, maxPage>>20))
		}
	}
	return nil
}

// pageHeaders stops at the first that cannot be read. With each it yields how much of the chunk follows its page.
func pageHeaders(file *io.SectionReader, chunk *meta.ColumnMetaData) iter.Seq2[*meta.PageHeader, int64] {
	return func(yield func(*meta.PageHeader, int64) bool) {
		start := cmp.Or(chunk.DictionaryPageOffset, chunk.DataPageOffset)
		for left := chunk.TotalCompressedSize; left > 0; {
			var header meta.PageHeader
			source := new(thrift.CompactProtocol).NewReader(bufio.NewReader(io.NewSectionReader(file, start+chunk.TotalCompressedSize-left, left)))
			if thrift.NewDecoder(source).Decode(&header) != nil || header.CompressedPageSize < 0 {
				return
			}
			left -= int64(source.BytesRead()) + int64(header.CompressedPageSize)
			if !yield(&header, left) {
				return
			}
		}
	}
}

// diagnose looks in a row group for a known cause of one of the library's errors, which it otherwise returns.
func diagnose(file *io.SectionReader, group *meta.RowGroup, err error) error {
	for i := range group.Columns {
		chunk := &group.Columns[i].MetaData
		name := strings.Join(chunk.PathInSchema, ".")
		for header, left := range pageHeaders(file, chunk) {
			v2 := header.DataPageHeaderV2
			if left < 0 {
				return refusal("the Parquet data is damaged: the column " + name + " is longer than the footer says; get a good copy of the file, or have a newer program write it")
			}
			if v2.Valid && chunk.Codec == meta.Snappy && header.CompressedPageSize == v2.V.DefinitionLevelsByteLength+v2.V.RepetitionLevelsByteLength {
				return refusal("the column " + name + " has a version 2 page with only nulls and no Snappy data, which Weir does not read; have the file written with version 1 pages")
			}
		}
	}
	return err
}
