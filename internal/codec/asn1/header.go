package asn1

import (
	"errors"

	"github.com/weir-stream/weir/internal/codec/asn1/schema"
)

// A header is the tag and length that start a value.
type header struct {
	tag         schema.Tag
	constructed bool
	// size is the header's own, and length that of the contents, or indefinite.
	size, length int
}

const (
	indefinite = -1
	// maxLength is far beyond any file, and far from overflowing.
	maxLength = 1 << 56
	// endOfContents is the tag of the two zero octets that end an indefinite length.
	endOfContents schema.Tag = 0
)

var (
	errShort      = errors.New("a value is longer than what holds it")
	errLongTag    = errors.New("a tag has over 28 bits")
	errLongLength = errors.New("a length is impossibly large")
	errIndefinite = errors.New("a primitive value has an indefinite length")
	errZeroTag    = errors.New("there is a zero where a tag should be")
)

// readHeader returns errShort if data ends inside the header. The contents need not be there.
func readHeader(data []byte) (h header, err error) {
	const longForm, more = 0x1f, 0x80
	if len(data) < 2 {
		return h, errShort
	}
	number, i := int(data[0]&longForm), 1
	if number == longForm {
		number = 0
		for isLast := false; !isLast; i++ {
			if i+1 >= len(data) {
				return h, errShort
			}
			number, isLast = number<<7|int(data[i]&^more), data[i] < more
			if number > schema.MaxTagNumber || i > 8 {
				return h, errLongTag
			}
		}
	}
	h = header{schema.NewTag(schema.Class(data[0]>>6), number), data[0]&0x20 != 0, i + 1, int(data[i])}
	switch {
	case h.tag == endOfContents && (data[0] != 0 || h.length != 0):
		return h, errZeroTag
	case h.length < more:
		return h, nil
	case h.length == more && !h.constructed:
		return h, errIndefinite
	case h.length == more:
		h.length = indefinite
		return h, nil
	case h.length == 0xff:
		return h, errLongLength
	}
	h.size, h.length = h.size+h.length-more, 0
	if h.size > len(data) {
		return h, errShort
	}
	for _, octet := range data[i+1 : h.size] {
		if h.length >= maxLength>>8 {
			return h, errLongLength
		}
		h.length = h.length<<8 | int(octet)
	}
	return h, nil
}

// extent returns the size of the value that starts data. If its length is definite, that may be beyond the data.
func (h header) extent(data []byte) (int, error) {
	if h.length != indefinite {
		return h.size + h.length, nil
	}
	end := h.size
	for depth := 1; depth > 0; {
		inner, err := readHeader(data[min(end, len(data)):])
		switch {
		case err != nil:
			return 0, err
		case inner.length == indefinite:
			depth++
		case inner.tag == endOfContents:
			depth--
		}
		end += inner.size + max(inner.length, 0)
	}
	return end, nil
}

// contents goes through the values in a constructed one.
type contents struct {
	// data starts at the next value. If the length is indefinite it runs on to the end of whatever holds it.
	data       []byte
	indefinite bool
}

// enter takes data that starts with h, and has all of a definite length.
func (h header) enter(data []byte) contents {
	if h.length == indefinite {
		return contents{data[h.size:], true}
	}
	return contents{data: data[h.size : h.size+h.length]}
}

func (c *contents) more() bool {
	if c.indefinite {
		return len(c.data) < 2 || c.data[0] != 0 || c.data[1] != 0
	}
	return len(c.data) > 0
}

// header reads that of the next value, and checks that its contents are there.
func (c *contents) header() (header, error) {
	h, err := readHeader(c.data)
	switch {
	case err != nil:
		return h, err
	case h.tag == endOfContents:
		return h, errZeroTag
	case h.length > len(c.data)-h.size:
		return h, errShort
	}
	return h, nil
}

// leave moves past the value that starts with h, whose contents have all been read.
func (c *contents) leave(h header, inner contents) {
	if inner.indefinite {
		c.data = inner.data[2:]
	} else {
		c.data = c.data[h.size+h.length:]
	}
}

// skip moves past the value that starts with h, and returns it whole and its contents.
func (c *contents) skip(h header) (whole, inside []byte, err error) {
	end, err := h.extent(c.data)
	if err != nil {
		return nil, nil, err
	}
	whole, c.data = c.data[:end], c.data[end:]
	if h.length == indefinite {
		end -= 2
	}
	return whole, whole[h.size:end], nil
}
