package avro

import (
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/record"
)

// A checker goes through a record to find whether it can be read, so that nothing else need doubt it.
type checker struct {
	data []byte
	// budget is how much more text the record may come to.
	budget int
	fault  *record.Fault
}

func (s *schema) newChecker(data []byte) checker {
	return checker{data: data, budget: typed.Budget(len(data), s.weight)}
}

// verdict takes the position after the record.
func (c *checker) verdict(end int) *record.Fault {
	switch {
	case c.fault != nil:
		return c.fault
	case end > len(c.data):
		return record.Faultf(record.Malformed, "the record is cut short, or was written with another schema")
	case end < len(c.data):
		return record.Faultf(record.Malformed, "%d bytes follow the record, so it was written with another schema", len(c.data)-end)
	}
	return nil
}

func (c *checker) refuse(fault *record.Fault) int {
	c.fault = fault
	return broken
}

func (c *checker) malformed(problem string) int {
	return c.refuse(record.Faultf(record.Malformed, "%s", problem))
}

// value is node.skip, with checks.
func (c *checker) value(n *node, at, depth int) int {
	c.budget -= n.weight
	switch n.kind {
	case stringKind:
		return c.text(at)
	case longKind:
		_, at = readLong(c.data, at)
		return at
	case intKind, enumKind:
		i, end := readLong(c.data, at)
		if n.kind == enumKind && uint64(i) >= uint64(len(n.symbols)) || i != int64(int32(i)) {
			return c.malformed("the number is out of its type's range")
		}
		return end
	case booleanKind:
		if at < len(c.data) && c.data[at] > 1 {
			return c.malformed("the boolean is neither 0 nor 1")
		}
	case bytesKind, fixedKind:
		end := n.skip(c.data, at, depth)
		if n.meaning == decimal && end <= len(c.data) && end-at > typed.MaxDecimalBytes {
			return c.refuse(record.Faultf(record.TooLarge, "the decimal has over %d bytes", typed.MaxDecimalBytes))
		}
		return end
	case unionKind:
		branch, at := n.branchAt(c.data, at)
		if branch == nil {
			return c.malformed("the union has no such branch")
		}
		c.budget += n.weight
		return c.value(branch, at, depth)
	case arrayKind, mapKind, recordKind:
		return c.nested(n, at, depth+1)
	}
	return n.skip(c.data, at, depth)
}

func (c *checker) text(at int) int {
	text, end := readBytes(c.data, at)
	if !utf8.Valid(text) {
		return c.malformed("the text is not UTF-8")
	}
	return end
}

func (c *checker) nested(n *node, at, depth int) int {
	switch {
	case depth > record.MaxDepth:
		return c.refuse(typed.TooDeep())
	case c.budget < 0:
		return c.refuse(typed.Overgrown())
	case n.kind != recordKind:
		return c.items(n, at, depth)
	}
	for i := range n.fields {
		if at = c.value(n.fields[i].node, at, depth); at > len(c.data) {
			c.fault = typed.Within(n.fields[i].name, c.fault)
			break
		}
	}
	return at
}

func (c *checker) items(n *node, at, depth int) int {
	for at <= len(c.data) {
		var count uint64
		if count, at = readCount(c.data, at); count == 0 {
			break
		}
		for ; count > 0 && at <= len(c.data); count-- {
			if n.kind == mapKind {
				if at = c.text(at); at > len(c.data) {
					break
				}
			}
			at = c.value(n.item, at, depth)
			if c.budget < 0 {
				return c.refuse(typed.Overgrown())
			}
		}
	}
	return at
}
