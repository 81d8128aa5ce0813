package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/zstd"

	"github.com/weir-stream/weir/internal/record"
)

// A stream is stored as its coding, its size and, as bytes, its coded form. The numbers are part of the state format.
const (
	asItIs = iota
	oneByte
	huffman
	zstandard
	decimal
	hexadecimal
)

// These options are valid, so neither call can fail.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		z, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20))
		return z
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		z, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
		return z
	})
)

type streamWriter struct {
	codes  huff0.Scratch
	coded  []byte
	frames int
	// repeats says, by column, that looking for repeats was last found to be worth its time.
	repeats [mostColumns]bool
}

func appendStream(dst []byte, coding byte, size int, coded []byte) []byte {
	return record.AppendBytes(binary.AppendUvarint(append(dst, coding), uint64(size)), coded)
}

// appendText adds a stream that may have long repeats.
func (w *streamWriter) appendText(dst, text []byte) []byte {
	if w.coded = compressor().EncodeAll(text, w.coded[:0]); len(w.coded) < len(text) {
		return appendStream(dst, zstandard, len(text), w.coded)
	}
	return appendStream(dst, asItIs, len(text), text)
}

// appendBytes adds one in which only some bytes are more usual than others.
func (w *streamWriter) appendBytes(dst, data []byte) []byte {
	if len(data) > 0 && bytes.Equal(data[1:], data[:len(data)-1]) {
		return appendStream(dst, oneByte, len(data), data[:1])
	}
	w.codes.Reuse = huff0.ReusePolicyNone
	switch coded, _, err := huff0.Compress4X(data, &w.codes); {
	case err == nil:
		return appendStream(dst, huffman, len(data), coded)
	case errors.Is(err, huff0.ErrTooBig):
		return w.appendText(dst, data)
	}
	return appendStream(dst, asItIs, len(data), data)
}

// appendValues adds a column's, in whichever way suits it. That is tried out now and then.
func (w *streamWriter) appendValues(dst, values []byte, column int) []byte {
	const framesPerTrial = 64
	if w.frames%framesPerTrial == 0 {
		asText, asBytes := len(w.appendText(dst, values))-len(dst), len(w.appendBytes(dst, values))-len(dst)
		w.repeats[column] = 2*asText < asBytes
	}
	if w.repeats[column] {
		return w.appendText(dst, values)
	}
	for _, coding := range [...]byte{decimal, hexadecimal} {
		var fits bool
		if w.coded, fits = appendNibbles(w.coded[:0], values, coding); fits {
			return appendStream(dst, coding, len(values), w.coded)
		}
	}
	return w.appendBytes(dst, values)
}

type streamReader struct{ codes *huff0.Scratch }

// read fills an empty slice with the next stream.
func (s *streamReader) read(into []byte, r *record.Reader) (data []byte, err error) {
	coding, size, coded := r.Uint(), r.Uint(), r.Bytes()
	if r.Err() != nil || size >= largestContent {
		return nil, record.ErrDamaged
	}
	into = slices.Grow(into, int(size)+overrun)
	switch coding {
	case asItIs:
		data = append(into, coded...)
	case oneByte:
		data = append(into, bytes.Repeat(coded[:min(len(coded), 1)], int(size))...)
	case decimal, hexadecimal:
		data = appendSpelled(into, coded, int(size), byte(coding))
	case zstandard:
		data, err = decompressor().DecodeAll(coded, into)
	case huffman:
		if s.codes, coded, err = huff0.ReadTable(coded, s.codes); err == nil {
			data, err = s.codes.Decoder().Decompress4X(into[:0:size], coded)
			data = into[:len(data)]
		}
	}
	if err == nil && len(data) != int(size) {
		err = record.ErrDamaged
	}
	return data, err
}
