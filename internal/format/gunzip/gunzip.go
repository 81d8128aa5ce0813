// Package gunzip reads gzip (RFC 1952) and the DEFLATE data in it (RFC 1951).
//
// A gzip file cannot be unpacked in parallel, so unpacking sets the pace of a
// whole run. The libraries take their input a byte at a time, in order never to
// read past a stream's end. This reader owns its source, and takes words.
package gunzip

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
)

// What can be wrong with the data, besides io.ErrUnexpectedEOF.
var (
	errHeader   = errors.New("invalid header")
	errChecksum = errors.New("invalid checksum")
	errCorrupt  = errors.New("invalid compressed block")
	// errStarved undoes a step that needs more input than has been read.
	errStarved = errors.New("more input is needed")
)

const (
	inputSize  = 64 << 10
	outputSize = 128 << 10
	// history is how far back a match can reach.
	history = 32 << 10
	// slack lets words be read and written beyond what counts, and a whole match be begun at the last byte.
	slack = 512
)

// A Reader unpacks any number of gzip members as one stream. It waits for its
// source only when it has nothing to give.
type Reader struct {
	source io.Reader
	// step does the next piece of work, and sets the one after it.
	step func(*Reader) error
	err  error

	// in holds input up to bit end, of which that before bit at has been used.
	in      [inputSize + slack]byte
	at, end uint
	// out holds output up to written, of which that before taken has been given.
	out            [history + outputSize + slack]byte
	taken, written int

	// The member's output begins at start or, if that is 0, perhaps earlier.
	start     int
	sum, size uint32
	block
}

// NewReader returns a reader of source's unpacked text. It reads source ahead.
func NewReader(source io.Reader) *Reader { return &Reader{source: source, step: (*Reader).header} }

func (r *Reader) Read(p []byte) (int, error) {
	for r.taken == r.written {
		if r.err != nil {
			return 0, r.err
		}
		r.advance()
	}
	n := copy(p, r.out[r.taken:r.written])
	r.taken += n
	return n, nil
}

func (r *Reader) advance() {
	if r.written >= history+outputSize {
		r.start = max(r.start-(r.written-history), 0)
		r.written = copy(r.out[:], r.out[r.written-history:r.written])
		r.taken = r.written
	}
	r.err = r.step(r)
	fresh := r.out[r.taken:r.written]
	r.sum, r.size = crc32.Update(r.sum, crc32.IEEETable, fresh), r.size+uint32(len(fresh))
	if errors.Is(r.err, errStarved) {
		if r.err = nil; len(fresh) == 0 {
			r.err = unexpected(r.fill())
		}
	}
}

// fill reads at least one more byte.
func (r *Reader) fill() error {
	kept := copy(r.in[:], r.in[r.at/8:r.end/8])
	n, err := io.ReadAtLeast(r.source, r.in[kept:inputSize], 1)
	r.at, r.end = r.at%8, 8*uint(kept+n)
	return err
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// bytes waits for the next n whole bytes, which last until the next call.
func (r *Reader) bytes(n uint) ([]byte, error) {
	for r.at = (r.at + 7) &^ 7; r.end-r.at < 8*n; {
		if err := r.fill(); err != nil {
			return nil, unexpected(err)
		}
	}
	r.at += 8 * n
	return r.in[r.at/8-n : r.at/8], nil
}

// header begins a member, or ends the stream.
func (r *Reader) header() (err error) {
	const magic, hasSum, hasExtra, hasName, hasComment = "\x1f\x8b\x08", 2, 4, 8, 16
	if r.at == r.end {
		if err := r.fill(); err != nil {
			return err
		}
	}
	var sum uint32
	// next gives zeros after an error.
	next := func(n uint) (data []byte) {
		if err == nil {
			data, err = r.bytes(n)
		}
		if err != nil {
			return make([]byte, n)
		}
		sum = crc32.Update(sum, crc32.IEEETable, data)
		return data
	}
	fixed := next(10)
	flags := fixed[len(magic)]
	if err == nil && string(fixed[:len(magic)]) != magic {
		return errHeader
	}
	if flags&hasExtra != 0 {
		next(uint(binary.LittleEndian.Uint16(next(2))))
	}
	for _, text := range []byte{hasName, hasComment} {
		for more := flags&text != 0; more; {
			more = next(1)[0] != 0
		}
	}
	if want := uint16(sum); flags&hasSum != 0 && binary.LittleEndian.Uint16(next(2)) != want && err == nil {
		return errHeader
	}
	r.start, r.sum, r.size, r.step = r.written, 0, 0, (*Reader).blockHeader
	return err
}

func (r *Reader) trailer() error {
	trailer, err := r.bytes(8)
	if err == nil && binary.LittleEndian.Uint64(trailer) != uint64(r.size)<<32|uint64(r.sum) {
		return errChecksum
	}
	r.step = (*Reader).header
	return err
}
