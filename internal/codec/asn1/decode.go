package asn1

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/weir-stream/weir/internal/codec/asn1/schema"
	"github.com/weir-stream/weir/internal/record"
)

// A decoder spells BER as JSON. It serves one goroutine.
type decoder struct {
	depth int
	// seen has a bit for each member of each object that is open, and unknown has the numbers of their unknown tags.
	seen    []uint64
	unknown []int
	// joined holds the segments of a string.
	joined []byte
}

// maxUnknown bounds the unknown tags of one object, each of which is compared with the others.
const maxUnknown = 256

var (
	errTooLarge = fmt.Errorf("it is over %d MiB as JSON", record.MaxSize>>20)
	errTooDeep  = fmt.Errorf("it is nested over %d levels deep", record.MaxDepth)
)

// A memberError is an error inside a member.
type memberError struct {
	path string
	error
}

func (e *memberError) Error() string { return e.path + ": " + e.error.Error() }

func (e *memberError) Unwrap() error { return e.error }

func within(name string, err error) error {
	if inner, ok := errors.AsType[*memberError](err); ok {
		inner.path = name + "." + inner.path
		return inner
	}
	if errors.Is(err, errTooDeep) {
		return err
	}
	return &memberError{name, err}
}

// appendWhole takes one value, which only fill may follow.
func (d *decoder) appendWhole(dst []byte, n *node, ber []byte) ([]byte, error) {
	d.depth, d.seen, d.unknown = 0, d.seen[:0], d.unknown[:0]
	c := contents{data: ber}
	h, err := c.header()
	if err != nil {
		return nil, err
	}
	if !n.accepts(h.tag) && (n.shape != choiceShape || !n.extensible) {
		return nil, fmt.Errorf("its tag is %v, which `type` does not have there; check `type`, and the modules' release", h.tag)
	}
	if dst, err = d.appendValue(dst, n, h, &c); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(c.data, func(octet byte) bool { return octet != 0 && octet != 0xff }) {
		return nil, errors.New("other octets follow its end")
	}
	return dst, nil
}

// appendNext takes the next value, which must be an n.
func (d *decoder) appendNext(dst []byte, n *node, c *contents) ([]byte, error) {
	h, err := c.header()
	if err != nil {
		return nil, err
	}
	if h.tag != n.tag && n.shape != choiceShape && n.shape != openShape {
		return nil, fmt.Errorf("the tag is %v, where the module has %v", h.tag, n.tag)
	}
	return d.appendValue(dst, n, h, c)
}

// appendValue takes the value that h starts, whose tag is not looked at again unless n is a choice.
func (d *decoder) appendValue(dst []byte, n *node, h header, c *contents) ([]byte, error) {
	if n.spell != nil && !h.constructed {
		octets := c.data[h.size : h.size+h.length]
		c.data = c.data[h.size+h.length:]
		return n.spell(dst, octets)
	}
	switch n.shape {
	case primitiveShape:
		return nil, errors.New("it is constructed, where the module has a primitive; check whether its tag should be EXPLICIT")
	case openShape:
		whole, _, err := c.skip(h)
		return appendHex(dst, whole), err
	case opaqueShape:
		_, inside, err := c.skip(h)
		return appendHex(dst, inside), err
	}
	if d.depth == record.MaxDepth {
		return nil, errTooDeep
	}
	d.depth++
	dst, err := d.appendNested(dst, n, h, c)
	d.depth--
	return dst, err
}

func (d *decoder) appendNested(dst []byte, n *node, h header, c *contents) (_ []byte, err error) {
	if n.shape == choiceShape {
		return d.appendChoice(dst, n, h, c)
	}
	if !h.constructed {
		return nil, errors.New("it is primitive, where the module has a constructed value; check the module's release")
	}
	inner := h.enter(c.data)
	switch n.shape {
	case objectShape:
		dst, err = d.appendObject(dst, n.structure, &inner)
	case listShape:
		dst, err = d.appendList(dst, n.inner, &inner)
	case stringShape:
		dst, err = d.appendSegments(dst, n, &inner)
	default:
		dst, err = d.appendNext(dst, n.inner, &inner)
		if err == nil && inner.more() {
			err = errors.New("an explicit tag holds more than one value")
		}
	}
	if err != nil {
		return nil, err
	}
	c.leave(h, inner)
	return dst, nil
}

func (d *decoder) appendChoice(dst []byte, n *node, h header, c *contents) (_ []byte, err error) {
	start := len(dst)
	if m := n.find(h.tag, 0); m == nil {
		dst, err = appendUnknown(dst, h, 0, c)
	} else if dst, err = d.appendValue(append(dst, m.lead...), m.node, h, c); err != nil {
		err = within(m.name, err)
	}
	if err != nil {
		return nil, err
	}
	return closed(dst, start, '{', '}'), nil
}

// closed puts brackets around what was appended from start on, each part of which begins with a comma.
func closed(dst []byte, start int, opener, closer byte) []byte {
	if len(dst) == start {
		return append(dst, opener, closer)
	}
	dst[start] = opener
	return append(dst, closer)
}

func (d *decoder) appendList(dst []byte, element *node, c *contents) (_ []byte, err error) {
	start := len(dst)
	for c.more() {
		if dst, err = d.appendNext(append(dst, ','), element, c); err != nil {
			return nil, err
		}
		if len(dst) > record.MaxSize {
			return nil, errTooLarge
		}
	}
	return closed(dst, start, '[', ']'), nil
}

func (d *decoder) appendObject(dst []byte, s *structure, c *contents) ([]byte, error) {
	start, seen, unknown := len(dst), len(d.seen), len(d.unknown)
	d.seen = append(d.seen, make([]uint64, len(s.members)/64+1)...)
	for next := 0; c.more(); {
		h, err := c.header()
		if err != nil {
			return nil, err
		}
		m := s.find(h.tag, next)
		if m == nil {
			if dst, err = d.appendUnknownMember(dst, h, unknown, c); err != nil {
				return nil, err
			}
			continue
		}
		word, bit := &d.seen[seen+m.index/64], uint64(1)<<(m.index%64)
		if *word&bit != 0 {
			return nil, within(m.name, errors.New("it comes twice"))
		}
		*word |= bit
		next = m.index + 1
		if dst, err = d.appendValue(append(dst, m.lead...), m.node, h, c); err != nil {
			return nil, within(m.name, err)
		}
	}
	for _, m := range s.expected {
		switch {
		case d.seen[seen+m.index/64]&(1<<(m.index%64)) != 0:
		case m.required:
			return nil, within(m.name, errors.New("it is missing; if the sender may leave it out, make it OPTIONAL in the module"))
		default:
			dst = append(append(dst, m.lead...), m.fallback...)
		}
	}
	if len(dst) > record.MaxSize {
		return nil, errTooLarge
	}
	d.seen, d.unknown = d.seen[:seen], d.unknown[:unknown]
	return closed(dst, start, '{', '}'), nil
}

// appendUnknownMember takes where the object's own unknown tags begin.
func (d *decoder) appendUnknownMember(dst []byte, h header, first int, c *contents) ([]byte, error) {
	if len(d.unknown)-first == maxUnknown {
		return nil, fmt.Errorf("over %d members have tags that the module lacks; check `type`", maxUnknown)
	}
	repeats := 0
	for _, number := range d.unknown[first:] {
		if number == h.tag.Number() {
			repeats++
		}
	}
	d.unknown = append(d.unknown, h.tag.Number())
	return appendUnknown(dst, h, repeats, c)
}

func appendUnknown(dst []byte, h header, repeats int, c *contents) ([]byte, error) {
	dst = strconv.AppendInt(append(dst, `,"tag_`...), int64(h.tag.Number()), 10)
	if repeats > 0 {
		dst = strconv.AppendInt(append(dst, '_'), int64(repeats+1), 10)
	}
	_, inside, err := c.skip(h)
	return appendHex(append(dst, `":`...), inside), err
}

const bitStringTag, octetStringTag = 3, 4

// segmentOf returns the tag of the parts in which a kind may come, or 0.
func segmentOf(kind schema.Kind) schema.Tag {
	switch {
	case kind == schema.BitString:
		return schema.NewTag(schema.Universal, bitStringTag)
	case kind == schema.OctetString || kind >= schema.Text && kind <= schema.GeneralizedTime:
		return schema.NewTag(schema.Universal, octetStringTag)
	}
	return 0
}

func (d *decoder) appendSegments(dst []byte, n *node, c *contents) ([]byte, error) {
	d.joined = d.joined[:0]
	if n.segment.Number() == bitStringTag {
		d.joined = append(d.joined, 0)
	}
	if err := d.join(n, c, d.depth); err != nil {
		return nil, err
	}
	return n.spell(dst, d.joined)
}

func (d *decoder) join(n *node, c *contents, depth int) error {
	for c.more() {
		h, err := c.header()
		switch {
		case err != nil:
			return err
		case depth == record.MaxDepth:
			return errTooDeep
		case h.tag != n.segment && h.tag != n.universal:
			return fmt.Errorf("it holds a value tagged %v, where the module has a string; check whether its tag should be EXPLICIT", h.tag)
		}
		inner := h.enter(c.data)
		switch {
		case h.constructed:
			err = d.join(n, &inner, depth+1)
		case n.segment.Number() != bitStringTag:
			d.joined = append(d.joined, inner.data...)
		case len(inner.data) == 0 || d.joined[0] != 0:
			err = errBits
		default:
			d.joined[0] = inner.data[0]
			d.joined = append(d.joined, inner.data[1:]...)
		}
		if err != nil {
			return err
		}
		c.leave(h, inner)
	}
	return nil
}
