package journal

import (
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/weir-stream/weir/internal/record"
)

// These options are valid, so neither call can fail.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		z, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false))
		return z
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		z, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0))
		return z
	})
)

type packer struct{ scratch []byte }

func (p *packer) pack(dst []byte, c Content) []byte {
	p.scratch = compressor().EncodeAll(c.head, p.scratch[:0])
	return compressor().EncodeAll(c.lines, record.AppendBytes(dst, p.scratch))
}

type unpacker struct{}

func (*unpacker) unpack(packed []byte, into *Content) (err error) {
	r := record.NewReader(packed)
	if into.head, err = decompressor().DecodeAll(r.Bytes(), into.head); err != nil {
		return err
	}
	into.lines, err = decompressor().DecodeAll(r.Rest(), into.lines)
	return err
}
