package avro

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

// An unpacker decompresses a block into a buffer's room.
type unpacker func(buffer, block []byte) ([]byte, error)

var errBlockTooLarge = fmt.Errorf("it comes to over %d MiB", maxBlock>>20)

// unpackerOf returns nil for blocks that are not compressed.
func unpackerOf(codec string) (unpacker, error) {
	switch codec {
	case "", "null":
		return nil, nil
	case "deflate":
		z := flate.NewReader(nil)
		return func(buffer, block []byte) ([]byte, error) {
			_ = z.(flate.Resetter).Reset(bytes.NewReader(block), nil) // it cannot fail
			return readBlock(buffer, z)
		}, nil
	case "bzip2":
		return func(buffer, block []byte) ([]byte, error) {
			return readBlock(buffer, bzip2.NewReader(bytes.NewReader(block)))
		}, nil
	case "snappy":
		return unpackSnappy, nil
	case "zstandard":
		return func(buffer, block []byte) ([]byte, error) { return zstdReader().DecodeAll(block, buffer) }, nil
	}
	return nil, fmt.Errorf("its Avro blocks are compressed with %.20q; write it with deflate, snappy, zstandard or bzip2", codec)
}

var zstdReader = sync.OnceValue(func() *zstd.Decoder {
	z, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxBlock)) // the options are valid
	return z
})

func readBlock(buffer []byte, from io.Reader) ([]byte, error) {
	block := bytes.NewBuffer(buffer)
	n, err := block.ReadFrom(io.LimitReader(from, maxBlock+1))
	if n > maxBlock {
		return nil, errBlockTooLarge
	}
	return block.Bytes(), err
}

func unpackSnappy(buffer, block []byte) ([]byte, error) {
	end := max(len(block)-crc32.Size, 0)
	size, err := snappy.DecodedLen(block[:end])
	if err != nil {
		return nil, err
	}
	if size > maxBlock {
		return nil, errBlockTooLarge
	}
	buffer, err = snappy.Decode(buffer[:cap(buffer)], block[:end])
	if err == nil && crc32.ChecksumIEEE(buffer) != binary.BigEndian.Uint32(block[end:]) {
		err = errors.New("its checksum is wrong")
	}
	return buffer, err
}
