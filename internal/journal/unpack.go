package journal

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/weir-stream/weir/internal/record"
)

// An unpacker reverses a packer. It serves one goroutine.
type unpacker struct {
	text      []byte
	stretches []stretch
	columns   []storedColumn
	lanes     lanes
}

// A storedLead is a lead, and the column of the value after it, if any. The assembly knows its layout.
type storedLead struct {
	// text has room to be overrun.
	text []byte
	// from and values are the column's, from the first line that is being written.
	from   []byte
	values []span
	column *storedColumn
}

// largestContent is beyond any batch or table.
const largestContent = 1 << 31

func (u *unpacker) unpack(packed []byte, into *Content) error {
	frame := record.NewReader(packed)
	size := frame.Uint()
	if err := u.readText(frame); err != nil {
		return err
	}
	r := record.NewReader(u.text)
	into.head = append(into.head, r.Bytes()...)
	shapes := r.Bytes()
	u.stretches = u.stretches[:0]
	for n := r.Uint(); n > 0 && r.Err() == nil; n-- {
		u.stretches = append(u.stretches, stretch{int(min(r.Uint(), mostTemplates+1)), int(min(r.Uint(), size))})
	}
	loose, columns := r.Bytes(), r.Uint()
	if r.Err() != nil || size >= largestContent || columns > mostColumns {
		return record.ErrDamaged
	}
	u.columns = slices.Grow(u.columns[:0], int(columns))[:columns]
	text, planes := r.Rest(), frame.Rest()
	for i := range u.columns {
		var ok bool
		if text, planes, ok = u.columns[i].open(text, planes); !ok {
			return record.ErrDamaged
		}
	}
	templates, err := u.readTemplates(shapes)
	if err != nil {
		return err
	}
	into.lines = slices.Grow(into.lines, int(size)+overrun)[:size]
	return u.join(into.lines, templates, loose)
}

func (u *unpacker) readText(frame *record.Reader) (err error) {
	size, stored := frame.Uint(), frame.Bytes()
	if frame.Err() != nil || size >= largestContent {
		return record.ErrDamaged
	}
	u.text = slices.Grow(u.text[:0], int(size)+overrun)
	if len(stored) == int(size) {
		u.text = append(u.text, stored...)
		return nil
	}
	if u.text, err = decompressor().DecodeAll(stored, u.text); err == nil && len(u.text) != int(size) {
		err = record.ErrDamaged
	}
	u.text = slices.Grow(u.text, overrun)
	return err
}

func (u *unpacker) readTemplates(shapes []byte) (templates [][]storedLead, _ error) {
	r := record.NewReader(shapes)
	for r.More() {
		var leads []storedLead
		for values := r.Uint(); r.Err() == nil; values-- {
			leads = append(leads, storedLead{text: slices.Grow(r.Bytes(), overrun)})
			if values == 0 {
				break
			}
			number := r.Uint()
			if number >= uint64(len(u.columns)) {
				return nil, record.ErrDamaged
			}
			leads[len(leads)-1].column = &u.columns[number]
		}
		templates = append(templates, leads)
	}
	return templates, r.Err()
}

// join fills lines, which has room to be overrun.
func (u *unpacker) join(lines []byte, templates [][]storedLead, loose []byte) error {
	at := 0
	for _, s := range u.stretches {
		switch {
		case s.template > len(templates):
			return record.ErrDamaged
		case s.template == 0:
			for range s.lines {
				size := bytes.IndexByte(loose, '\n') + 1
				at, loose = at+copy(lines[at:], loose[:size]), loose[size:]
			}
		default:
			if at = u.fill(lines, at, templates[s.template-1], s.lines); at < 0 {
				return record.ErrDamaged
			}
		}
	}
	if len(lines)-at != len(loose) {
		return record.ErrDamaged
	}
	copy(lines[at:], loose)
	return nil
}

// fill writes some lines of one template, and returns their end, or -1.
func (u *unpacker) fill(lines []byte, at int, leads []storedLead, count int) int {
	valued := leads[:len(leads)-1]
	for count > 0 && at >= 0 {
		ready := count
		for i := range valued {
			l, c := &valued[i], valued[i].column
			if len(c.values) == 0 && !c.readGroup(&u.lanes) {
				return -1
			}
			l.from, l.values, ready = c.from, c.values, min(ready, len(c.values))
		}
		for i := range valued {
			l := &valued[i]
			l.column.values = l.values[ready:]
		}
		at, count = interleave(lines, at, leads, ready), count-ready
	}
	return at
}

// interleavePortably writes each line's leads and values, and returns the end of the last, or -1 if there is no room.
// lines has room to be overrun.
func interleavePortably(lines []byte, at int, leads []storedLead, count int) int {
	last, leads := leads[len(leads)-1].text, leads[:len(leads)-1]
	for line := range count {
		for i := range leads {
			l := &leads[i]
			v := l.values[line]
			if len(l.text)+int(v.size) > len(lines)-at {
				return -1
			}
			at = put(lines, at, l.text, 0, len(l.text))
			at = put(lines, at, l.from, int(v.start), int(v.size))
		}
		if len(last) > len(lines)-at {
			return -1
		}
		at = put(lines, at, last, 0, len(last))
	}
	return at
}

// put copies bytes that are known to be within both slices, in blocks that overrun them, and returns where they end.
func put(dst []byte, at int, src []byte, start, size int) int {
	const block = 16
	to, from := unsafe.Add(unsafe.Pointer(unsafe.SliceData(dst)), at), unsafe.Add(unsafe.Pointer(unsafe.SliceData(src)), start)
	*(*[block]byte)(to) = *(*[block]byte)(from)
	for i := block; i < size; i += block {
		*(*[block]byte)(unsafe.Add(to, i)) = *(*[block]byte)(unsafe.Add(from, i))
	}
	return at + size
}
