package xlsx

import (
	"bytes"
	"fmt"

	"github.com/weir-stream/weir/internal/record"
)

// sharedStrings are the texts that cells give by number. They are held in blocks, so that growing copies little.
type sharedStrings struct {
	blocks []*stringBlock
	count  int
}

type stringBlock struct {
	text []byte
	ends [blockStrings]uint32
}

const (
	blockStrings = 256
	// mostStrings is in bytes, of which each string takes four besides its own.
	mostStrings = 128 << 20
)

func (b *workbook) readStrings() (*sharedStrings, error) {
	s, name := new(sharedStrings), b.partOf("sharedStrings")
	if b.parts[name] == nil {
		return s, nil // a cell that needs one says so
	}
	var text []byte
	size := 0
	err := b.each(name, func(p *part) (err error) {
		if !p.opens("si") {
			return nil
		}
		if s.count%blockStrings == 0 {
			s.endBlock(text)
			s.blocks, text = append(s.blocks, new(stringBlock)), text[:0]
		}
		start := len(text)
		if text, err = p.appendString(text); err != nil {
			return damaged(err)
		}
		s.blocks[len(s.blocks)-1].ends[s.count%blockStrings] = uint32(len(text))
		s.count++
		size += len(text) - start + 4
		if size > mostStrings || len(text) > record.MaxSize {
			return fmt.Errorf("its different texts come to over %d MiB, or are longer than a spreadsheet allows; save the sheet as CSV", mostStrings>>20)
		}
		return nil
	})
	s.endBlock(text)
	return s, err
}

func (s *sharedStrings) endBlock(text []byte) {
	if len(s.blocks) > 0 {
		s.blocks[len(s.blocks)-1].text = bytes.Clone(text)
	}
}

// at takes an index below count.
func (s *sharedStrings) at(index int) []byte {
	block, i := s.blocks[index/blockStrings], index%blockStrings
	if i == 0 {
		return block.text[:block.ends[0]]
	}
	return block.text[block.ends[i-1]:block.ends[i]]
}
