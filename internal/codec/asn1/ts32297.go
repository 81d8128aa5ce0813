package asn1

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/weir-stream/weir/internal/codec/format"
)

// 3GPP TS 32.297 puts a header before the file, and one before each record.
const (
	// shortestFileHeader runs to the length of the routing filter, and longestFileHeader has the most that may follow that.
	shortestFileHeader, longestFileHeader = 50, 54 + 2*math.MaxUint16
	recordCountAt                         = 18
	// unstated is the length or count of a file that was not closed.
	unstated = math.MaxUint32
)

// A fileHeader is what a file has promised. The zero value is that before the first.
type fileHeader struct {
	start, size, length int64
	records, seen       int64
}

func readFileHeader(data []byte, offset int64) (f fileHeader, ok bool) {
	number := func(at int) int64 { return int64(binary.BigEndian.Uint32(data[at:])) }
	f = fileHeader{start: offset, length: number(0), size: number(4), records: number(recordCountAt)}
	return f, f.size >= shortestFileHeader && f.size <= min(f.length, longestFileHeader)
}

func (f *fileHeader) end() int64 {
	if f.length == unstated {
		return math.MaxInt64
	}
	return f.start + f.length
}

// check is called where the file ends.
func (f *fileHeader) check(offset int64) error {
	switch {
	case f.size == 0:
		return errors.New("it is empty, where a file header should be; get a complete copy of the file")
	case f.length != unstated && offset < f.end():
		return fmt.Errorf("its header says that it has %d bytes, so it has been cut short; get a complete copy of the file", f.length)
	case f.records != unstated && f.seen < f.records:
		return fmt.Errorf("its header says that it has %d records, but it has %d", f.records, f.seen)
	}
	return nil
}

// recordHeader returns the size of that which starts data, and the length and encoding of its record.
func recordHeader(data []byte) (size, length int, encoding byte) {
	const laterRelease = 7
	size = 4
	if data[2]>>5 == laterRelease {
		size++
	}
	return size, int(binary.BigEndian.Uint16(data)), data[3] >> 5
}

const berEncoding = 1

// advanceFramed takes a file's header, which comes again where files were joined, or a record with its own.
func (w *walker) advanceFramed(data []byte, room format.Room) (step, error) {
	if w.offset == w.file.end() {
		return w.advanceFileHeader(data, room)
	}
	if len(data) < 4 {
		return step{}, errShort
	}
	size, length, encoding := recordHeader(data)
	s := step{size: size + length, node: w.root, start: size}
	if w.offset+int64(s.size) > w.file.end() {
		return step{}, errors.New("a record runs past the length that the file's header gives")
	}
	if err := s.fits(data, room); err != nil {
		return s, err
	}
	w.file.seen++
	switch {
	case encoding > berEncoding:
		s.problem = errors.New("its header says that it is in PER or XER, and only BER is read")
	case len(w.path) > 0 || w.root.bare().shape == listShape:
		return w.enter(frame{node: w.open[0].node}, header{size: size, length: length})
	}
	return s, nil
}

func (w *walker) advanceFileHeader(data []byte, room format.Room) (step, error) {
	s := step{size: shortestFileHeader}
	if err := s.fits(data, room); err != nil {
		return step{}, err
	}
	next, ok := readFileHeader(data, w.offset)
	switch {
	case !ok && w.offset == 0:
		return step{}, errors.New("it does not start with the header of TS 32.297; remove `framing`")
	case !ok:
		return step{}, errors.New("it goes on past the length that its header gives")
	case w.offset > 0:
		if err := w.file.check(w.offset); err != nil {
			return step{}, err
		}
	}
	w.file, w.skipTo = next, w.offset+next.size
	return s, nil
}

// looksFramed reports whether a file starts with such headers. Read without them it would be fill and nonsense.
func looksFramed(start []byte) bool {
	if len(start) < shortestFileHeader {
		return false
	}
	f, ok := readFileHeader(start, 0)
	if !ok || f.size+4 > int64(len(start)) {
		return ok && f.length == int64(len(start))
	}
	size, length, encoding := recordHeader(start[f.size:])
	h, err := readHeader(start[min(int(f.size)+size, len(start)):])
	return encoding == berEncoding && err == nil && (h.length == indefinite || h.size+h.length == length)
}
