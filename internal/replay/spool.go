package replay

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
)

// A spool keeps what a replay has too much of for memory. It is written in blocks, each of whole entries.
type spool struct {
	file *os.File
	size int64
	// block has the entries that are yet to be written.
	block []byte
	err   error
}

const spoolBlock = 256 << 10

// endEntry is called after an entry is appended to block.
func (s *spool) endEntry() {
	if len(s.block) >= spoolBlock {
		s.flush()
	}
}

func (s *spool) flush() {
	if s.file == nil && s.err == nil {
		if s.file, s.err = os.CreateTemp("", "weir-replay-"); s.err == nil {
			_ = os.Remove(s.file.Name()) // where an open file can have no name, a killed replay leaves nothing
		}
	}
	for _, piece := range [][]byte{binary.LittleEndian.AppendUint32(nil, uint32(len(s.block))), s.block} {
		if s.err == nil {
			_, s.err = s.file.Write(piece)
			s.size += int64(len(piece))
		}
	}
	s.block = s.block[:0]
}

func (s *spool) close() {
	if s.file != nil {
		_, _ = s.file.Close(), os.Remove(s.file.Name()) // nothing in it is needed
	}
}

// A spoolReader gives a spool's blocks in order.
type spoolReader struct {
	*spool
	offset int64
	buffer []byte
}

// next returns nil after the last block. A block is valid until the next call.
func (r *spoolReader) next() ([]byte, error) {
	switch {
	case r.err != nil:
		return nil, fmt.Errorf("a replay needs room in the temporary folder, which TMPDIR names: %w", r.err)
	case r.offset > r.size:
		return nil, nil
	case r.offset == r.size:
		r.offset++
		return r.block, nil
	}
	var length [4]byte
	from := io.NewSectionReader(r.file, r.offset, r.size-r.offset)
	if _, err := io.ReadFull(from, length[:]); err != nil {
		return nil, err
	}
	size := int(binary.LittleEndian.Uint32(length[:]))
	r.buffer, r.offset = slices.Grow(r.buffer[:0], size)[:size], r.offset+int64(len(length)+size)
	_, err := io.ReadFull(from, r.buffer)
	return r.buffer, err
}

func (s *spool) eachBlock(visit func(block []byte)) error {
	for r := (spoolReader{spool: s}); ; {
		block, err := r.next()
		if block == nil || err != nil {
			return err
		}
		visit(block)
	}
}
