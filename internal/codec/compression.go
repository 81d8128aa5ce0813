package codec

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	gzipped    = "gzip"
	zstdPacked = "zstd"
)

var compressionByExtension = map[string]string{".gz": gzipped, ".gzip": gzipped, ".zst": zstdPacked, ".zstd": zstdPacked}

var (
	gzipMagic = []byte{0x1f, 0x8b}
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
)

// maxZstdWindow is the memory that a file may ask for. It is also the limit of the zstd command.
const maxZstdWindow = 128 << 20

func decompress(raw io.Reader) (_ io.ReadCloser, wasCompressed bool, err error) {
	buffered := bufio.NewReaderSize(raw, peekSize)
	magic, err := buffered.Peek(1)
	if len(magic) > 0 && (magic[0] == gzipMagic[0] || magic[0] == zstdMagic[0]) {
		magic, err = buffered.Peek(len(zstdMagic))
	}
	switch {
	case bytes.HasPrefix(magic, gzipMagic):
		z, err := gzip.NewReader(bufio.NewReaderSize(buffered, 64<<10))
		if err != nil {
			return nil, false, damaged(gzipped, err)
		}
		return readCloser{explained{z, gzipped}, z}, true, nil
	case bytes.HasPrefix(magic, zstdMagic):
		z, err := zstd.NewReader(buffered, zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, false, err
		}
		return readCloser{explained{z, zstdPacked}, z.IOReadCloser()}, true, nil
	case err != nil && !errors.Is(err, io.EOF):
		return nil, false, err
	case len(magic) > 0 && (bytes.HasPrefix(gzipMagic, magic) || bytes.HasPrefix(zstdMagic, magic)):
		return nil, false, damaged("compressed", io.ErrUnexpectedEOF)
	}
	return io.NopCloser(buffered), false, nil
}

// explained says what a decompressor's errors mean.
type explained struct {
	io.Reader
	compression string
}

func (e explained) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		err = fmt.Errorf("it needs a zstd window of over %d MiB; compress it without --long", maxZstdWindow>>20)
	} else if err != nil && !errors.Is(err, io.EOF) {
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
