package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-stream/weir/internal/format/parquet"
)

// Unpack returns a stream's text, decompressed, in UTF-8 and without a byte-order mark.
// A Parquet file's text is JSON Lines. Closing the result does not close raw.
func (r *Reading) Unpack(raw io.Reader) (io.ReadCloser, error) {
	unpacked, err := decompress(raw)
	if err != nil {
		return nil, err
	}
	text := bufio.NewReaderSize(unpacked, peekSize)
	first, err := text.Peek(1)
	if len(first) > 0 && first[0] == parquet.Magic[0] {
		first, err = text.Peek(len(parquet.Magic))
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, errors.Join(err, unpacked.Close())
	case string(first) == parquet.Magic:
		defer unpacked.Close()
		return openParquet(raw, text)
	case r.encoding != nil && r.encoding != unicode.UTF8:
		return readCloser{transform.NewReader(text, unicode.BOMOverride(r.encoding.NewDecoder())), unpacked}, nil
	case len(first) == 0 || first[0] < 0xef:
		// A decoder copies all text twice, so it is used only where there is something to decode.
		return readCloser{text, unpacked}, nil
	}
	return readCloser{transform.NewReader(text, unicode.BOMOverride(transform.Nop)), unpacked}, nil
}

// peekSize is bufio's smallest buffer, which larger reads bypass.
const peekSize = 16

type readCloser struct {
	io.Reader
	io.Closer
}

var (
	gzipMagic = []byte{0x1f, 0x8b}
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
)

func decompress(raw io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(raw, peekSize)
	magic, err := buffered.Peek(1)
	if len(magic) > 0 && (magic[0] == gzipMagic[0] || magic[0] == zstdMagic[0]) {
		magic, err = buffered.Peek(len(zstdMagic))
	}
	switch {
	case bytes.HasPrefix(magic, gzipMagic):
		z, err := gzip.NewReader(bufio.NewReaderSize(buffered, 64<<10))
		if err != nil {
			return nil, damaged(gzipped, err)
		}
		return readCloser{explained{z, gzipped}, z}, nil
	case bytes.HasPrefix(magic, zstdMagic):
		z, err := zstd.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		return readCloser{explained{z, zstdPacked}, z.IOReadCloser()}, nil
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case len(magic) > 0 && (bytes.HasPrefix(gzipMagic, magic) || bytes.HasPrefix(zstdMagic, magic)):
		return nil, damaged("compressed", io.ErrUnexpectedEOF)
	}
	return io.NopCloser(buffered), nil
}

// explained says what a decompressor's errors mean.
type explained struct {
	io.Reader
	compression string
}

func (e explained) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(e.compression, err)
	}
	return n, err
}

func damaged(compression string, cause error) error {
	return fmt.Errorf("the %s data is truncated or damaged (%s); get a complete copy of the file", compression, cause.Error())
}

var (
	gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
	zstdWriter  = sync.OnceValue(func() *zstd.Encoder {
		z, _ := zstd.NewWriter(nil, zstd.WithZeroFrames(true)) // the options are valid
		return z
	})
)

// appendCompressed appends text as one gzip member or zstd frame. A file may be
// any number of these, so it can be compressed in parallel and cut between them.
func appendCompressed(dst, text []byte, compression string) []byte {
	if compression == zstdPacked {
		return zstdWriter().EncodeAll(text, dst)
	}
	buf, z := bytes.NewBuffer(dst), gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(z)
	z.Reset(buf)
	_, _ = z.Write(text) // writing to memory cannot fail
	_ = z.Close()
	return buf.Bytes()
}
