package journal

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// An unpacker reverses a packer. It serves one goroutine.
type unpacker struct {
	text, numbers []byte
	columns       []columnReader
	streams       streamReader
}

type columnReader struct {
	sizes, rests []byte
	// These count what has been read of those.
	sizesRead, restsRead int
	// start and size are the last value's.
	start, size int
}

// A storedLead is a lead, and the column of the value after it, if any.
type storedLead struct {
	// text has room to be overrun.
	text   []byte
	column *columnReader
}

// largestContent is beyond any batch or table.
const largestContent = 1 << 31

func (u *unpacker) unpack(packed []byte, into *Content) (err error) {
	r := record.NewReader(packed)
	size, columns := r.Uint(), r.Uint()
	if size >= largestContent || columns > mostColumns {
		return record.ErrDamaged
	}
	read := func(into *[]byte) {
		if err == nil {
			*into, err = u.streams.read((*into)[:0], r)
			*into = slices.Grow(*into, overrun)
		}
	}
	read(&u.text)
	read(&u.numbers)
	u.columns = slices.Grow(u.columns[:0], int(columns))[:columns]
	for i := range u.columns {
		c := &u.columns[i]
		*c = columnReader{sizes: c.sizes, rests: c.rests}
		read(&c.sizes)
		read(&c.rests)
	}
	if err != nil {
		return err
	}
	text := record.NewReader(u.text)
	into.head = append(into.head, text.Bytes()...)
	templates, err := u.readTemplates(text.Bytes())
	if err := cmp.Or(err, text.Err()); err != nil {
		return err
	}
	into.lines = slices.Grow(into.lines, int(size)+overrun)[:size]
	return u.join(into.lines, templates, text.Rest())
}

func (u *unpacker) readTemplates(shapes []byte) (templates [][]storedLead, _ error) {
	r := record.NewReader(shapes)
	for r.More() {
		var leads []storedLead
		for values := r.Uint(); r.Err() == nil; values-- {
			leads = append(leads, storedLead{text: slices.Grow(slices.Clone(r.Bytes()), overrun)})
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
	for _, number := range u.numbers {
		switch {
		case int(number) > len(templates):
			return record.ErrDamaged
		case number == 0:
			size := bytes.IndexByte(loose, '\n') + 1
			at, loose = at+copy(lines[at:], loose[:size]), loose[size:]
		default:
			if at = fill(lines, at, templates[number-1]); at < 0 {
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

// shortSizes has what each byte of a column's sizes stands for.
var shortSizes = func() (sizes [256]struct{ shared, rest uint8 }) {
	for i := range sizes {
		sizes[i].shared, sizes[i].rest = uint8(i/(mostRest+1)), uint8(i%(mostRest+1))
	}
	return sizes
}()

// fill writes one line, and returns its end, or -1.
func fill(lines []byte, at int, leads []storedLead) int {
	for i := range leads {
		l := &leads[i]
		if len(l.text) > len(lines)-at {
			return -1
		}
		if len(l.text) <= 16 {
			*(*[16]byte)(lines[at : at+16]) = [16]byte(l.text[:16])
		} else {
			copy(lines[at:], l.text)
		}
		at += len(l.text)
		c := l.column
		if c == nil {
			break
		}
		if c.sizesRead >= len(c.sizes) {
			return -1
		}
		sizes := c.sizes[c.sizesRead]
		c.sizesRead++
		shared, rest := int(shortSizes[sizes].shared), int(shortSizes[sizes].rest)
		if sizes == longSizes {
			shared, rest = c.readSize(), c.readSize()
		}
		if shared > c.size || shared+rest > len(lines)-at || rest > len(c.rests)-c.restsRead {
			return -1
		}
		if sizes == longSizes {
			copy(lines[at:], lines[c.start:c.start+shared])
			copy(lines[at+shared:], c.rests[c.restsRead:c.restsRead+rest])
		} else {
			*(*[16]byte)(lines[at : at+16]) = [16]byte(lines[c.start : c.start+16])
			*(*[16]byte)(lines[at+shared : at+shared+16]) = [16]byte(c.rests[c.restsRead : c.restsRead+16])
		}
		c.start, c.size, c.restsRead = at, shared+rest, c.restsRead+rest
		at += c.size
	}
	return at
}

// readSize gives one that is too large for anything if there is none.
func (c *columnReader) readSize() int {
	size, n := binary.Uvarint(c.sizes[c.sizesRead:])
	if n <= 0 || size >= largestContent/2 {
		return largestContent/2 - 1
	}
	c.sizesRead += n
	return int(size)
}
