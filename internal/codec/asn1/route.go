package asn1

import (
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A route leads from the values of a file to the records in them.
type route struct {
	root *node
	// path has the member that is taken in each object or choice on the way. Lists are entered.
	path    []*member
	carried []carriedField
	// hasHeaders says that the file is framed as in TS 32.297.
	hasHeaders bool
}

// A carriedField is a part of a member that stands beside path[depth].
type carriedField struct {
	name   record.Name
	depth  int
	member *member
	inside []string
}

// element looks through explicit tags and lists.
func (n *node) element() *node {
	for range record.MaxDepth {
		if n = n.bare(); n.shape != listShape {
			break
		}
		n = n.inner
	}
	return n
}

func splitPath(path string) []string {
	return strings.FieldsFunc(strings.ReplaceAll(strings.TrimPrefix(path, "$"), "[]", ""), func(c rune) bool { return c == '.' })
}

func memberNamed(n *node, name string, at component.Position) (*member, error) {
	if n.structure == nil {
		return nil, at.Errorf("%s cannot be found, because what should hold it is not a SEQUENCE, SET or CHOICE", name)
	}
	if m := n.named(name); m != nil {
		return m, nil
	}
	return nil, at.Unknown("member", name, n.names())
}

func newRoute(root *node, records component.Text, carry component.Map[string]) (*route, error) {
	r := &route{root: root}
	for _, name := range splitPath(records.Value) {
		m, err := memberNamed(r.holder(len(r.path)), name, records.At)
		if err != nil {
			return nil, err
		}
		r.path = append(r.path, m)
	}
	for _, entry := range carry {
		field, err := r.carriedField(entry)
		if err != nil {
			return nil, err
		}
		r.carried = append(r.carried, field)
	}
	return r, nil
}

// holder returns the type of which path[depth] is a member or, past the path, that of a record.
func (r *route) holder(depth int) *node {
	if depth == 0 {
		return r.root.element()
	}
	return r.path[depth-1].element()
}

func (r *route) carriedField(entry component.Entry[string]) (field carriedField, err error) {
	names, depth := splitPath(entry.Value), 0
	for depth < min(len(names), len(r.path)) && fieldName(names[depth]) == r.path[depth].name {
		depth++
	}
	own := r.holder(len(r.path))
	switch {
	case len(r.path) == 0:
		return field, entry.At.Errorf("`carry` copies fields onto the records of a list, which `records` must name")
	case depth == len(names) || depth == len(r.path):
		return field, entry.At.Errorf("%s is in `records`, or holds it; `carry` is for the fields that stand before that list", entry.Value)
	case own.structure == nil && entry.Name == scalarField || own.structure != nil && slices.Contains(own.names(), entry.Name):
		return field, entry.At.Errorf("a record has its own %s; carry that under another name", entry.Name)
	}
	field = carriedField{name: record.NameOf(entry.Name), depth: depth}
	holder := r.holder(depth)
	if field.member, err = memberNamed(holder, names[depth], entry.At); err != nil {
		return field, err
	}
	switch {
	case holder.shape == choiceShape:
		return field, entry.At.Errorf("%s is in another alternative than `records`, so no record would have it", entry.Value)
	case holder.ordered && field.member.index > r.path[depth].index:
		return field, entry.At.Errorf("%s", comesLate(entry.Value))
	}
	m := field.member
	for _, name := range names[depth+1:] {
		if m, err = memberNamed(m.bare(), name, entry.At); err != nil {
			return field, err
		}
		field.inside = append(field.inside, m.name)
	}
	return field, nil
}

func comesLate(path string) string {
	return path + " comes after the records, so it cannot be carried onto them; without `records`, a batch is one record, which `explode` can split"
}

// of returns the field's JSON, or nil, given its member's.
func (f *carriedField) of(json []byte) []byte {
	v := record.JSON(json)
	for _, name := range f.inside {
		v = v.Member(name)
	}
	if !v.Exists() {
		return nil
	}
	return v.AppendJSON(nil)
}
