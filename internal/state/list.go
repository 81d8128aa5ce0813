package state

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A list is a tail page, which takes new items, and full pages before it. Only
// the tail is ever rewritten, so a commit costs no more for a long list.
type listPage struct {
	// full counts the list's full pages. It is kept in the tail.
	full  uint32
	items []byte
}

const listPageSize = 8 << 10

func (p *listPage) AppendState(dst []byte) []byte {
	return record.AppendBytes(binary.AppendUvarint(dst, uint64(p.full)), p.items)
}

func decodeListPage(r *record.Reader) *listPage {
	return &listPage{full: uint32(r.Uint()), items: bytes.Clone(r.Bytes())}
}

// Append implements component.State.
func (s *Shard) Append(key []byte, sub component.Sub, item []byte) {
	e := s.touch(s.entry(key, subkeyOf(sub, tailPage)))
	tail, _ := e.Value.(*listPage)
	if tail == nil {
		tail = new(listPage)
		e.Value = tail
	}
	if len(tail.items) > 0 && len(tail.items)+len(item) >= listPageSize {
		s.fullPage(key, sub, tail.full, false).Value = &listPage{items: tail.items}
		tail.full, tail.items = tail.full+1, make([]byte, 0, listPageSize+binary.MaxVarintLen32)
	}
	tail.items = record.AppendBytes(tail.items, item)
}

// fullPage returns a page's entry, to be overwritten, without reading the store.
func (s *Shard) fullPage(key []byte, sub component.Sub, number uint32, exists bool) *Entry {
	sk := subkeyOf(sub, firstFullPage+number)
	hash := entryHash(Hash(key), sk)
	e := s.cells.find(key, hash, sk)
	if e == nil {
		e = s.cells.insert(key, hash, sk)
		if exists {
			e.flags |= stored
		}
	}
	return s.touch(e)
}

// Items implements component.State. Pages that are not in memory are not brought into it.
func (s *Shard) Items(key []byte, sub component.Sub) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		tail, _ := s.entry(key, subkeyOf(sub, tailPage)).Value.(*listPage)
		if tail == nil {
			return
		}
		for number := range tail.full + 1 {
			page := tail
			if number < tail.full {
				page = s.readPage(key, subkeyOf(sub, firstFullPage+number))
			}
			for r := record.NewReader(page.items); r.More(); {
				if !yield(r.Bytes()) {
					return
				}
			}
		}
	}
}

func (s *Shard) readPage(key []byte, sk subkey) *listPage {
	var value component.Value
	if e := s.cells.find(key, entryHash(Hash(key), sk), sk); e != nil {
		value = e.Value
	} else if data, err := s.step.store.get(s.cellKey(key, sk)); err != nil {
		s.fail(err)
	} else if value, _, err = s.step.decode(sk, data); err != nil {
		s.fail(s.step.store.damaged(err))
	}
	if page, ok := value.(*listPage); ok {
		return page
	}
	return &listPage{}
}

// Clear implements component.State.
func (s *Shard) Clear(key []byte, sub component.Sub) {
	e := s.touch(s.entry(key, subkeyOf(sub, tailPage)))
	if tail, _ := e.Value.(*listPage); tail != nil {
		for number := range tail.full {
			s.fullPage(key, sub, number, true).Value = nil
		}
		e.Value = nil
	}
}
