package state

import (
	"bytes"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/weir-stream/weir/internal/record"
)

// A pageScanner reads a run's pages in order, and more of them at once the longer it goes on.
type pageScanner struct {
	run  *cellRun
	page int
	// ahead is what has been read from that page on, in buffer.
	ahead, buffer []byte
	err           error
}

// nextPage returns nil at the end, or after an error.
func (s *pageScanner) nextPage() (page []byte) {
	const mostAhead = 128 << 10
	r := s.run
	if s.page == len(r.pages) || s.err != nil {
		return nil
	}
	start := r.startOf(s.page)
	size := int(r.pages[s.page].end - start)
	if len(s.ahead) < size {
		end := min(start+int64(max(size, min(4*len(s.buffer), mostAhead))), r.trailerAt)
		if s.buffer, s.err = r.read(s.buffer, start, end); s.err != nil {
			return nil
		}
		s.ahead = s.buffer
	}
	page, s.err = checked(s.ahead[:size])
	s.page, s.ahead = s.page+1, s.ahead[size:]
	return page
}

// A cursor reads the keys of one run, or else a step's loose keys, in order and without the step's prefix.
type cursor struct {
	pageReader
	pages pageScanner
	loose *pebble.Iterator
	// skip is the length of the step's prefix in a loose key.
	skip int
	// age is least for the cursor that counts, among those at one key.
	age int
}

// advance moves to the next key, if there is one.
func (c *cursor) advance() bool {
	if c.loose != nil {
		return c.loose.Next() && c.takeLoose()
	}
	return c.next() || c.turnPage() && c.next()
}

func (c *cursor) turnPage() bool {
	c.reset(c.pages.nextPage())
	return len(c.rest) > 0
}

func (c *cursor) takeLoose() bool {
	c.key, c.value = c.loose.Key()[c.skip:], c.loose.Value()
	if c.value == nil {
		c.value = []byte{}
	}
	return true
}

func (c *cursor) location() location {
	if c.loose != nil {
		return loose
	}
	return inRun
}

func (c *cursor) err() error {
	switch {
	case c.loose != nil:
		return c.loose.Error()
	case c.damaged:
		return record.ErrDamaged
	}
	return c.pages.err
}

func (c *cursor) before(other *cursor) bool {
	order := bytes.Compare(c.key, other.key)
	return order < 0 || order == 0 && c.age < other.age
}

// A mergingIter gives the newest version of each key in several cursors, which are added newest first.
type mergingIter struct {
	heap []*cursor
	last []byte
	// err ends it, since older cursors would give what the failed one had replaced.
	err error
}

// addRuns is given the oldest first.
func (m *mergingIter) addRuns(runs []*cellRun, from []byte) {
	for _, r := range slices.Backward(runs) {
		c := &cursor{pages: pageScanner{run: r, page: r.pageOf(from, 0)}}
		m.add(c, c.turnPage() && (c.seek(from) || c.advance()))
	}
}

func (m *mergingIter) add(c *cursor, hasKey bool) {
	c.age, m.err = len(m.heap), errors.Join(m.err, c.err())
	if hasKey {
		m.heap = append(m.heap, c)
	}
}

// first returns the cursor that is at the first key, or nil.
func (m *mergingIter) first() *cursor {
	for at := len(m.heap)/2 - 1; at >= 0; at-- {
		m.sink(at)
	}
	if len(m.heap) == 0 || m.err != nil {
		return nil
	}
	return m.heap[0]
}

// next returns the cursor that is at the next key, or nil.
func (m *mergingIter) next() *cursor {
	m.last = append(m.last[:0], m.heap[0].key...)
	for {
		if top := m.heap[0]; !top.advance() {
			m.err = top.err()
			last := len(m.heap) - 1
			m.heap[0], m.heap = m.heap[last], m.heap[:last]
			if last == 0 || m.err != nil {
				return nil
			}
		}
		m.sink(0)
		if !bytes.Equal(m.heap[0].key, m.last) {
			return m.heap[0]
		}
	}
}

func (m *mergingIter) sink(at int) {
	heap, moved := m.heap, m.heap[at]
	for child := 2*at + 1; child < len(heap); child = 2*at + 1 {
		if child+1 < len(heap) && heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(moved) {
			break
		}
		heap[at], at = heap[child], child
	}
	heap[at] = moved
}

// A tableRow is a committed cell or timer. Its key lacks the prefix of the step and the table.
type tableRow struct {
	key, value []byte
	location   location
}

// scanTable visits, in order and as of one commit, the rows of a step's cellTable or timerTable
// whose keys have a prefix and are not before from, until visit returns false or an error.
func (s *Store) scanTable(step []byte, table byte, prefix, from []byte, visit func(tableRow) (bool, error)) error {
	if s.db == nil {
		return nil
	}
	if bytes.Compare(from, prefix) < 0 {
		from = prefix
	}
	prefix, from = append([]byte{table}, prefix...), append([]byte{table}, from...)
	if !bytes.HasPrefix(from, prefix) {
		return nil
	}
	rs, err := s.openRuns(step)
	if err != nil {
		return err
	}
	defer s.readers.release(s.readers.hold())
	iter, err := s.db.NewIter(nil)
	if err != nil {
		return s.explain(err)
	}
	var m mergingIter
	var runs []*cellRun
	if iter.SeekPrefixGE(runListKey(step)) {
		runs, m.err = rs.named(iter.Value())
	}
	m.err = errors.Join(m.err, iter.Error())
	iter.SetBounds(slices.Concat(step, from), after(slices.Concat(step, prefix)))
	unpacked := &cursor{loose: iter, skip: len(step)}
	m.add(unpacked, iter.First() && unpacked.takeLoose())
	m.addRuns(runs, from)
	for c := m.first(); c != nil && bytes.HasPrefix(c.key, prefix); c = m.next() {
		if c.value == nil {
			continue
		}
		var more bool
		if more, err = visit(tableRow{c.key[1:], c.value, c.location()}); err != nil || !more {
			break
		}
	}
	if readErr := errors.Join(m.err, iter.Close()); readErr != nil || errors.Is(err, record.ErrDamaged) {
		return s.explain(errors.Join(readErr, err))
	}
	return err
}
