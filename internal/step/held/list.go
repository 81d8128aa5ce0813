package held

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// A List gives records back in the order in which they were added, and can be read without
// taking them out. It is part of a cell's value, and the zero List is empty.
type List struct {
	// tail has the newest records. Once full it becomes the page numbered tailPage.
	tail     Page
	tailPage int64
	front    Cursor
}

// A Cursor is a record's place in a list. It is valid until the list changes.
type Cursor struct {
	Page  int64
	Index int
}

// Front returns the first record's place.
func (l *List) Front() Cursor { return l.front }

// IsEnd reports whether a cursor is past the last record.
func (l *List) IsEnd(c Cursor) bool { return c.Page >= l.tailPage && c.Index >= len(l.tail.slots) }

// IsEmpty reports whether there are no records.
func (l *List) IsEmpty() bool { return l.IsEnd(l.front) }

// Latest returns the time of the last record, which must exist.
func (l *List) Latest() record.Time { return l.tail.slots[len(l.tail.slots)-1].Time }

// Push adds a copy of a record.
func (l *List) Push(shelf *Shelf, r Record, sequence uint64) {
	switch {
	case l.IsEmpty():
		l.tail.clear()
		l.tailPage, l.front = 0, Cursor{}
	case l.front.Page == l.tailPage && l.front.Index > len(l.tail.slots)/2:
		l.tail.slots = slices.Delete(l.tail.slots, 0, l.front.Index)
		l.tail.compact(&shelf.scratch)
		l.front.Index = 0
	case l.tail.size() >= pageSize:
		shelf.store(l.tailPage, l.tail.copyOf(l.tail.slots))
		l.tail.clear()
		l.tailPage++
	}
	l.tail.add(r, sequence)
}

// At returns the record at a cursor, which is valid until the next Push, with its sequence number and the next cursor.
func (l *List) At(shelf *Shelf, c Cursor) (r Record, sequence uint64, next Cursor) {
	page := &l.tail
	next = Cursor{c.Page, c.Index + 1}
	if c.Page < l.tailPage {
		page = shelf.page(c.Page, c.Index)
		if next.Index == len(page.slots) {
			next = Cursor{Page: c.Page + 1}
		}
	}
	s := &page.slots[c.Index]
	return page.record(s), s.Sequence, next
}

// First returns the position of the first record, or the end of time if there is none.
func (l *List) First(shelf *Shelf) Position {
	if l.IsEmpty() {
		return Position{Time: record.EndOfTime}
	}
	r, sequence, _ := l.At(shelf, l.front)
	return Position{r.Time, sequence}
}

// Pop removes the first record, which must exist, and returns it as At does.
func (l *List) Pop(shelf *Shelf) Record {
	r, _, next := l.At(shelf, l.front)
	if next.Page > l.front.Page {
		shelf.store(l.front.Page, nil)
	}
	l.front = next
	return r
}

// Locate is as for a Queue.
func (l *List) Locate() (slots, start, end uintptr) { return l.tail.locate() }

// Newest yields the records that are not in pages.
func (l *List) Newest() iter.Seq[Record] {
	if l.front.Page == l.tailPage {
		return l.tail.records(l.tail.slots[l.front.Index:])
	}
	return l.tail.records(l.tail.slots)
}

// AppendState appends the stored form, less the pages.
func (l *List) AppendState(dst []byte) []byte {
	if l.IsEmpty() {
		l = new(List)
	}
	return l.tail.AppendState(l.front.AppendState(binary.AppendVarint(dst, l.tailPage)))
}

// Decode reverses AppendState.
func (l *List) Decode(r *record.Reader) {
	l.tailPage, l.front = r.Int(), DecodeCursor(r)
	l.tail.decode(r)
}

// AppendState appends the stored form.
func (c Cursor) AppendState(dst []byte) []byte {
	return binary.AppendUvarint(binary.AppendVarint(dst, c.Page), uint64(c.Index))
}

// DecodeCursor reverses AppendState.
func DecodeCursor(r *record.Reader) Cursor { return Cursor{r.Int(), int(r.Uint() % pageSize)} }
