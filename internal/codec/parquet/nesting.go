package parquet

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/weir-stream/weir/internal/record"
)

// A node is a field of the schema. Parquet stores only its leaves' values, each
// with two levels: how much of its path is not null, and at which list it starts an item.
type node struct {
	lead                   []byte // `"name":`
	definition, repetition int
	repeated               bool
	shape                  shape
	children               []*node
	leaves                 []*leaf
	// limit is the length of text at which a top-level field's lists are cut
	// short, its row being too large anyway.
	limit int
}

type shape uint8

const (
	scalar shape = iota
	object
	// A wrapper stands for its only child, as the outer levels of a list or map do.
	wrapper
	// A pair is a map's key and value.
	pair
)

// A treeBuilder makes nodes. Positions in state format 1 are in a text that had a few types wrong, so it can spell those as they were.
type treeBuilder struct{ asFormat1, isRespelled bool }

func (b *treeBuilder) spellerOf(t parquet.Type) speller {
	old := format1SpellerOf(t)
	b.isRespelled = b.isRespelled || old != nil
	if old != nil && b.asFormat1 {
		return old
	}
	return spellerOf(t)
}

func (b *treeBuilder) newNode(c *parquet.Column) *node {
	name := record.AppendQuoted(nil, bytes.ToValidUTF8([]byte(c.Name()), []byte("\ufffd")))
	n := &node{lead: append(name, ':'), definition: c.MaxDefinitionLevel(), repetition: c.MaxRepetitionLevel(), repeated: c.Repeated()}
	if c.Leaf() {
		n.leaves = []*leaf{{index: c.Index(), spell: b.spellerOf(c.Type())}}
		return n
	}
	n.shape = object
	for _, child := range c.Columns() {
		if made := b.newNode(child); len(made.leaves) > 0 {
			n.children, n.leaves = append(n.children, made), append(n.leaves, made.leaves...)
		}
	}
	if len(n.children) != 1 || !n.children[0].repeated {
		return n
	}
	switch middle, name := n.children[0], c.Columns()[0].Name(); logicalType(c.Type()).(type) {
	case *meta.ListType:
		// Under these two names, an older layout has a list of one-field objects.
		n.shape = wrapper
		if len(middle.children) == 1 && name != "array" && !strings.HasSuffix(name, "_tuple") {
			middle.shape = wrapper
		}
	case *meta.MapType:
		n.shape = wrapper
		if len(middle.children) == 2 {
			middle.shape = pair
		} else if len(middle.children) == 1 {
			// A map with no values is a list of its keys.
			b.isRespelled = true
			if !b.asFormat1 {
				middle.shape = wrapper
			}
		}
	}
	return n
}

// appendField appends the next value of n, a field under the top-level one.
func (top *node) appendField(dst []byte, n *node) []byte {
	if len(n.leaves) == 0 {
		return append(dst, "null"...)
	}
	first, brackets := n.leaves[0], "[]"
	if n.shape == pair {
		brackets = "{}"
	}
	if v := first.peek(); v == nil || v.DefinitionLevel() < n.definition {
		for _, l := range n.leaves {
			l.take()
		}
		if n.repeated {
			return append(dst, brackets...)
		}
		return append(dst, "null"...)
	}
	if !n.repeated {
		return top.appendValue(dst, n)
	}
	for dst = append(dst, brackets[0]); ; dst = append(dst, ',') {
		before := len(dst)
		dst = top.appendValue(dst, n)
		if before > top.limit {
			dst = dst[:before-1]
		}
		if v := first.peek(); v == nil || v.RepetitionLevel() != n.repetition {
			return append(dst, brackets[1])
		}
	}
}

func (top *node) appendValue(dst []byte, n *node) []byte {
	switch n.shape {
	case scalar:
		if v := n.leaves[0].take(); v != nil {
			return n.leaves[0].spell(dst, v)
		}
		return dst
	case wrapper:
		return top.appendField(dst, n.children[0])
	case pair:
		start := len(dst)
		if dst = top.appendField(dst, n.children[0]); len(dst) > start && dst[start] != '"' {
			dst = record.AppendQuoted(dst[:start], bytes.Clone(dst[start:]))
		}
		return top.appendField(append(dst, ':'), n.children[1])
	default:
		dst = append(dst, '{')
		for _, child := range n.children {
			dst = top.appendField(append(record.AppendComma(dst), child.lead...), child)
		}
		return append(dst, '}')
	}
}

// A leaf reads one column of a row group. A value is valid until the next is asked for.
type leaf struct {
	index int
	spell speller

	pages  parquet.Pages
	page   parquet.Page
	reader parquet.ValueReader
	values []parquet.Value
	next   int
	err    error
}

// peek returns nil at the end, or after an error.
func (l *leaf) peek() *parquet.Value {
	if l.next >= len(l.values) && !l.fill() {
		return nil
	}
	return &l.values[l.next]
}

func (l *leaf) take() *parquet.Value {
	v := l.peek()
	l.next++
	if v == nil && l.err == nil {
		l.err = errTooFew
	}
	return v
}

var errTooFew = errors.New("a column has too few values")

func (l *leaf) fill() bool {
	for !l.readValues() {
		if !l.turnPage() {
			return false
		}
	}
	return true
}

// readValues reports whether the current page had any more.
func (l *leaf) readValues() bool {
	if l.values == nil {
		l.values = make([]parquet.Value, 256)
	}
	l.values, l.next = l.values[:0], 0
	if l.reader == nil || l.err != nil {
		return false
	}
	n, err := l.reader.ReadValues(l.values[:cap(l.values)])
	l.values = l.values[:n]
	if !errors.Is(err, io.EOF) {
		l.err = err
	}
	return n > 0 && l.err == nil
}

// turnPage reports whether there was another.
func (l *leaf) turnPage() bool {
	l.release()
	if l.err != nil {
		return false
	}
	page, err := l.pages.ReadPage()
	if err == nil {
		l.page, l.reader = page, page.Values()
	} else if !errors.Is(err, io.EOF) {
		l.err = err
	}
	return err == nil
}

func (l *leaf) release() {
	if l.page != nil {
		parquet.Release(l.page)
	}
	l.page, l.reader = nil, nil
}

func (l *leaf) close() error {
	pages := l.pages
	l.release()
	l.pages, l.next = nil, len(l.values)
	if pages == nil {
		return nil
	}
	return pages.Close()
}
