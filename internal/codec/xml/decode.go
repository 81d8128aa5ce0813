package xml

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/codec/csv"
	"github.com/weir-stream/weir/internal/codec/xml/markup"
	"github.com/weir-stream/weir/internal/record"
)

// shapes is the settings `lists` and `types`.
type shapes struct {
	lists []path
	types []typedPath
}

type typedPath struct {
	path
	kind string
}

// A decoder spells an element as JSON. It serves one goroutine.
type decoder struct {
	shapes
	markup.Expander
	rest []byte
	// names are the local names of the open elements, whose members and text so far are on the other two stacks.
	names   [][]byte
	members []member
	text    []byte

	attributes []markup.Attribute
	scratch    []byte
}

// A member is `,"name":value` in the JSON so far.
type member struct {
	name              []byte
	start, value, end int32
	// first is the index of the first one with its name.
	first  int32
	isList bool
}

const (
	// maxMembers bounds those of the open elements, which take far more memory than their tags.
	maxMembers = 500_000
	// A DTD may add baseAllowance bytes to a record, and allowanceFactor times its size.
	baseAllowance, allowanceFactor = 8 << 10, 4
)

var (
	textName = []byte("value")

	errTooLarge = fmt.Errorf("it is over %d MiB, or has over %d elements side by side", record.MaxSize>>20, maxMembers)
	errTooDeep  = fmt.Errorf("it is nested over %d levels deep", record.MaxDepth)
	errNotText  = errors.New("it is not UTF-8 text; name the file's `encoding`, such as windows-1252")
	errType     = errors.New("as `types` says")
)

// appendWhole takes an element, from its start tag to its end.
func (d *decoder) appendWhole(dst, element []byte, dtd *markup.DTD) ([]byte, error) {
	if len(element) > record.MaxSize {
		return nil, errTooLarge
	}
	if !utf8.Valid(element) || bytes.IndexByte(element, 0) >= 0 {
		return nil, errNotText
	}
	d.Expander = markup.Expander{DTD: dtd, Allowance: min(baseAllowance+allowanceFactor*len(element), record.MaxSize)}
	d.rest, d.names, d.members, d.text = element, d.names[:0], d.members[:0], d.text[:0]
	tag := d.next()
	if tag.Kind == markup.Short {
		return nil, errors.New("its tag, or a quote in that, is not closed")
	}
	d.names = append(d.names, tag.Local())
	dst, err := d.appendElement(dst, tag)
	if err == nil && len(d.rest) > 0 {
		err = errors.New("it has an end tag too many")
	}
	return dst, err
}

func (d *decoder) next() markup.Token {
	t := markup.Next(d.rest)
	d.rest = d.rest[len(t.Raw):]
	return t
}

func (d *decoder) appendElement(dst []byte, tag markup.Token) (_ []byte, err error) {
	start, firstMember, textStart := len(dst), len(d.members), len(d.text)
	if dst, err = d.appendAttributes(dst, tag); err != nil {
		return nil, err
	}
	if tag.Kind == markup.Start {
		if dst, err = d.appendContent(dst, tag); err != nil {
			return nil, err
		}
	}
	text := markup.Trim(d.text[textStart:])
	d.text = d.text[:textStart]
	if len(d.members) == firstMember {
		return d.appendCell(dst, text)
	}
	if len(text) > 0 {
		m := beginMember(&dst, textName)
		if dst, err = d.appendCell(dst, text); err != nil {
			return nil, err
		}
		m.end = int32(len(dst))
		d.members = append(d.members, m)
	}
	dst = d.gatherLists(dst, d.members[firstMember:])
	d.members = d.members[:firstMember]
	dst[start] = '{'
	return append(dst, '}'), nil
}

func (d *decoder) appendContent(dst []byte, tag markup.Token) (_ []byte, err error) {
	for err == nil {
		switch t := d.next(); {
		case t.Kind == markup.Text || t.Kind == markup.CDATA:
			d.text, err = d.AppendText(d.text, t)
		case t.Opens() && len(d.names) == record.MaxDepth:
			err = errTooDeep
		case t.Opens():
			m := d.enter(&dst, t.Local())
			if dst, err = d.appendElement(dst, t); err == nil {
				err = d.leave(m, len(dst))
			}
		case t.Closes(tag.Name()):
			return dst, nil
		case t.Kind == markup.End || t.Kind == markup.Short:
			err = fmt.Errorf("<%.80s> is not closed before %.80s", tag.Name(), cmp.Or(string(markup.Trim(t.Raw)), "the end"))
		case t.Kind != markup.Remark:
			err = errors.New("a < starts no tag; write it as &lt;")
		}
	}
	return nil, err
}

func (d *decoder) appendAttributes(dst []byte, tag markup.Token) (_ []byte, err error) {
	if d.attributes, err = tag.AppendAttributes(d.attributes[:0]); err != nil {
		return nil, err
	}
	if d.attributes, err = d.AppendDefaults(d.attributes, tag); err != nil {
		return nil, err
	}
	for _, a := range d.attributes {
		if !isData(a) {
			continue
		}
		m := d.enter(&dst, a.Local)
		if dst, err = d.appendAttribute(dst, a); err != nil {
			return nil, err
		}
		if err := d.leave(m, len(dst)); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

func (d *decoder) appendAttribute(dst []byte, a markup.Attribute) (_ []byte, err error) {
	if d.scratch, err = d.AppendValue(d.scratch[:0], a); err != nil {
		return nil, err
	}
	return d.appendCell(dst, markup.Trim(d.scratch))
}

// isData is false of the attributes that speak only to an XML parser.
func isData(a markup.Attribute) bool {
	switch string(a.Local) {
	case "xmlns":
		return false
	case "nil", "schemaLocation", "noNamespaceSchemaLocation", "space":
		return len(a.Prefix) == 0
	}
	return string(a.Prefix) != "xmlns"
}

func (d *decoder) appendCell(dst, text []byte) ([]byte, error) {
	for _, typed := range d.types {
		if !typed.ends(d.names) {
			continue
		}
		v := csv.Typed(text, typed.kind)
		if !v.Exists() {
			return nil, fmt.Errorf("%s: %s is not a %s, %w", typed.path, record.TextBytes(text).Excerpt(), typed.kind, errType)
		}
		return v.AppendJSON(dst), nil
	}
	return record.Cell(text).AppendJSON(dst), nil
}

func beginMember(dst *[]byte, name []byte) member {
	start := len(*dst)
	*dst = append(record.AppendQuoted(append(*dst, ','), name), ':')
	return member{name: name, start: int32(start), value: int32(len(*dst))}
}

// enter begins the member for a child or an attribute.
func (d *decoder) enter(dst *[]byte, name []byte) member {
	d.names = append(d.names, name)
	m := beginMember(dst, name)
	m.isList = slices.ContainsFunc(d.lists, func(p path) bool { return p.ends(d.names) })
	return m
}

func (d *decoder) leave(m member, end int) error {
	if end > record.MaxSize || len(d.members) == maxMembers {
		return errTooLarge
	}
	m.end = int32(end)
	d.names, d.members = d.names[:len(d.names)-1], append(d.members, m)
	return nil
}

// gatherLists rewrites the members with which dst ends, so that those of one name are a list in the place of the first.
func (d *decoder) gatherLists(dst []byte, members []member) []byte {
	if !markRepeats(members) {
		return dst
	}
	start := members[0].start
	d.scratch, dst = append(d.scratch[:0], dst[start:]...), dst[:start]
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(a.first, b.first) })
	for i, m := range members {
		lead, value := d.scratch[m.start-start:m.value-start], d.scratch[m.value-start:m.end-start]
		switch {
		case i > 0 && members[i-1].first == m.first:
			dst[len(dst)-1] = ','
			dst = append(append(dst, value...), ']')
		case m.isList:
			dst = append(append(append(append(dst, lead...), '['), value...), ']')
		default:
			dst = append(append(dst, lead...), value...)
		}
	}
	return dst
}

// markRepeats sets each member's first, and reports whether there is any list.
func markRepeats(members []member) (hasList bool) {
	const fewEnoughToSearch = 32
	var index map[string]int
	if len(members) > fewEnoughToSearch {
		index = map[string]int{}
	}
	for i := range members {
		m := &members[i]
		first, isKnown := index[string(m.name)]
		if index == nil {
			for !bytes.Equal(members[first].name, m.name) {
				first++
			}
		} else if !isKnown {
			first, index[string(m.name)] = i, i
		}
		m.first = int32(first)
		members[first].isList = members[first].isList || first < i
		hasList = hasList || members[first].isList
	}
	return hasList
}
