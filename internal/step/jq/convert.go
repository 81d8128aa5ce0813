package jq

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/itchyny/gojq"

	"github.com/weir-stream/weir/internal/record"
)

// programOrder is what a program says about the order of fields, which gojq's objects do not keep.
type programOrder struct {
	// literals holds the names of each object that the program spells out.
	literals [][]string
	// names is every name in the program.
	names []string
}

func orderOf(query *gojq.Query) *programOrder {
	o := new(programOrder)
	nameOf := func(plain string, quoted *gojq.String) string {
		if quoted != nil {
			return quoted.Str
		}
		return strings.TrimPrefix(plain, "$")
	}
	walk(query, func(node any) {
		switch node := node.(type) {
		case *gojq.Index:
			o.names = append(o.names, nameOf(node.Name, node.Str))
		case *gojq.Object:
			var names []string
			for _, member := range node.KeyVals {
				if name := nameOf(member.Key, member.KeyString); !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
			o.literals, o.names = append(o.literals, names), append(o.names, names...)
		}
	})
	return o
}

// A converter turns one record's values into gojq's and back.
type converter struct {
	program *programOrder
	record  *record.Record
	scratch []byte
	// size counts the values that have been decoded.
	size int
	// decoded holds any key or metadata, and originals finds one of their
	// objects, or the payload's, by its map, which gojq never changes.
	decoded   []record.Value
	originals map[unsafe.Pointer]record.Value
	// ranks orders the record's names. It is filled when first needed.
	ranks map[string]int
	// partials are objects that lack members, and so never reach a result. The first few are in use.
	partials     []map[string]any
	usedPartials int
	// width is the number of fields that the last whole object had.
	width int
}

func newConverter(program *programOrder) *converter {
	return &converter{program: program, originals: map[unsafe.Pointer]record.Value{}, ranks: map[string]int{}}
}

func (c *converter) reset(r *record.Record) {
	const usual = 256
	if len(c.originals) > usual || len(c.ranks) > usual {
		*c = *newConverter(c.program) // clearing a large map costs its size each time
	}
	c.record, c.size = r, 0
	c.decoded, c.usedPartials = c.decoded[:0], 0
	clear(c.originals)
	clear(c.ranks)
}

// textOf copies nothing, so what is decoded must be a copy that is never changed.
func textOf(v record.Value) string {
	text := v.Bytes()
	return unsafe.String(unsafe.SliceData(text), len(text))
}

func (c *converter) payload() record.Value { return record.JSON(c.record.Payload(&c.scratch)) }

// decode returns a key or metadata, which must last until the next reset.
func (c *converter) decode(v record.Value) any {
	c.decoded = append(c.decoded, v)
	return c.decodePart(v, wholeValue)
}

// decodePart returns as much of a value as is within reach.
func (c *converter) decodePart(v record.Value, within *reach) any {
	switch kind := v.Kind(); {
	case kind == record.KindObject && !within.whole:
		object := c.partialObject(within)
		for name, member := range v.Members() {
			if known, r := within.of(name.Borrowed()); r != nil {
				if known == "" {
					known = name.String()
				}
				object[known] = c.decodePart(member, r)
			}
		}
		return object
	case kind == record.KindArray && within.each != nil:
		items := []any{}
		for item := range v.Elements() {
			items = append(items, c.decodePart(item, within.each))
		}
		c.size += len(items)
		return items
	}
	decoded := c.decodeWhole(v.Clone(), c.width)
	if object, ok := decoded.(map[string]any); ok {
		const widest = 256
		c.width = min(len(object), widest)
	}
	return decoded
}

func (c *converter) partialObject(within *reach) map[string]any {
	const kept = 64
	if within.each != nil || c.usedPartials == kept {
		return map[string]any{}
	}
	if c.usedPartials == len(c.partials) {
		c.partials = append(c.partials, map[string]any{})
	}
	object := c.partials[c.usedPartials]
	c.usedPartials++
	clear(object)
	return object
}

func (c *converter) decodeWhole(v record.Value, width int) any {
	c.size++
	switch v.Kind() {
	case record.KindBool:
		return v.IsTrue()
	case record.KindNumber:
		return json.Number(textOf(v))
	case record.KindText:
		return textOf(v)
	case record.KindArray:
		items := []any{}
		for item := range v.Elements() {
			items = append(items, c.decodeWhole(item, 0))
		}
		return items
	case record.KindObject:
		object := make(map[string]any, width)
		c.originals[reflect.ValueOf(object).UnsafePointer()] = v
		for name, member := range v.Members() {
			object[textOf(name)] = c.decodeWhole(member, 0)
		}
		return object
	default:
		return nil
	}
}

func (c *converter) encode(dst []byte, v any, depth int) (_ []byte, err error) {
	switch {
	case len(dst) > record.MaxSize:
		return nil, record.Oversized()
	case depth > record.MaxDepth+1:
		return nil, record.Faultf(record.TooLarge, "the result is over %d levels deep", record.MaxDepth)
	}
	switch v := v.(type) {
	case json.Number:
		return append(dst, v...), nil
	case int:
		return record.Int(int64(v)).Append(dst), nil
	case string:
		return record.Text(strings.ToValidUTF8(v, "\ufffd")).AppendJSON(dst), nil
	case []any:
		dst = append(dst, '[')
		for _, item := range v {
			if dst, err = c.encode(record.AppendComma(dst), item, depth+1); err != nil {
				return nil, err
			}
		}
		return append(dst, ']'), nil
	case map[string]any:
		if original, ok := c.originals[reflect.ValueOf(v).UnsafePointer()]; ok {
			return original.AppendJSON(dst), nil
		}
		dst = append(dst, '{')
		for _, name := range c.namesOf(v) {
			if dst, err = c.encode(record.AppendName(dst, name), v[name], depth+1); err != nil {
				return nil, err
			}
		}
		return append(dst, '}'), nil
	}
	text, err := gojq.Marshal(v)
	return append(dst, text...), err
}

func (c *converter) namesOf(object map[string]any) []string {
	lacks := func(name string) bool {
		_, has := object[name]
		return !has
	}
	for _, names := range c.program.literals {
		if len(names) == len(object) && !slices.ContainsFunc(names, lacks) {
			return names
		}
	}
	if len(c.ranks) == 0 {
		c.rankNames()
	}
	unranked := len(c.ranks) + 1
	return slices.SortedFunc(maps.Keys(object), func(a, b string) int {
		return cmp.Or(cmp.Or(c.ranks[a], unranked)-cmp.Or(c.ranks[b], unranked), strings.Compare(a, b))
	})
}

func (c *converter) rankNames() {
	c.rankNamesIn(c.payload())
	for _, v := range c.decoded {
		c.rankNamesIn(v)
	}
	for _, name := range c.program.names {
		if c.ranks[name] == 0 {
			c.ranks[name] = len(c.ranks) + 1
		}
	}
}

// rankNamesIn puts an object's own names before those within it.
func (c *converter) rankNamesIn(v record.Value) {
	for name := range v.Members() {
		if c.ranks[name.Borrowed()] == 0 {
			c.ranks[name.String()] = len(c.ranks) + 1
		}
	}
	for _, member := range v.Members() {
		c.rankNamesIn(member)
	}
	for item := range v.Elements() {
		c.rankNamesIn(item)
	}
}
