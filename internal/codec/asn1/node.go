package asn1

import (
	"maps"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/codec/asn1/schema"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A node is a type, ready for decoding.
type node struct {
	shape shape
	// tag is unset for a choice and an open type.
	tag schema.Tag
	// inner is what an explicit tag wraps, or a list's element.
	inner *node
	*structure
	// spell is set for a primitive or a string.
	spell speller
	// segment is the tag of a string's parts, though some encoders give them the type's universal one.
	segment, universal schema.Tag
}

type shape uint8

const (
	primitiveShape shape = iota
	// stringShape may come in segments.
	stringShape
	explicitShape
	objectShape
	listShape
	choiceShape
	openShape
	opaqueShape
)

// A structure is the members of a SEQUENCE, SET or CHOICE, and how to find one by its tag.
type structure struct {
	members []member
	// ordered is true of a SEQUENCE.
	ordered, extensible bool
	// byTag and byLargeTag give the first member that may start with a tag.
	byTag      []*member
	byLargeTag map[schema.Tag]*member
	// positional says that it takes a member's place, besides its tag, to tell which it is.
	positional bool
	// open is the member that takes any tag, if there is one and places do not matter.
	open *member
	// expected lists the members that are required or have a default.
	expected []*member
}

type member struct {
	*node
	name string
	// lead is `,"name":`.
	lead     string
	index    int
	required bool
	// fallback is the JSON of its default, or nil.
	fallback []byte
}

// smallTags are looked up in a slice.
const smallTags = 4096

func (s *structure) first(tag schema.Tag) *member {
	if int(tag) < len(s.byTag) {
		return s.byTag[tag]
	}
	return s.byLargeTag[tag]
}

// find returns the member that a tag starts, given the index of the one that could come next, or nil.
func (s *structure) find(tag schema.Tag, next int) *member {
	for i := next; s.positional && i < len(s.members); i++ {
		m := &s.members[i]
		if m.accepts(tag) {
			return m
		}
		if m.required {
			break
		}
	}
	m := s.first(tag)
	switch {
	case m == nil:
		return s.open
	case s.ordered && m.index < next && s.extensible && tag.Class() == schema.Universal:
		return nil // a later version may have added another of that type
	}
	return m
}

func (s *structure) named(name string) *member {
	if i := slices.IndexFunc(s.members, func(m member) bool { return m.name == fieldName(name) }); i >= 0 {
		return &s.members[i]
	}
	return nil
}

func (s *structure) names() (names []string) {
	for _, m := range s.members {
		names = append(names, m.name)
	}
	return names
}

func (n *node) accepts(tag schema.Tag) bool {
	switch n.shape {
	case choiceShape:
		return n.find(tag, 0) != nil
	case openShape:
		return true
	}
	return n.tag == tag
}

// bare looks through explicit tags.
func (n *node) bare() *node {
	for n.shape == explicitShape {
		n = n.inner
	}
	return n
}

func fieldName(name string) string { return strings.ReplaceAll(name, "-", "_") }

// A compiler makes nodes of types.
type compiler struct {
	readings component.Map[string]
	// used has the readings that apply somewhere.
	used       map[string]bool
	structures map[*schema.Body]*structure
	// unfinished holds the work that waits, so that recursive types and long chains need no recursion.
	unfinished []func()
	bodies     []*schema.Body
	elements   map[*schema.Body]*node
	indexing   map[*structure]bool
}

func compile(root schema.Type, readings component.Map[string]) (_ *node, used map[string]bool, _ error) {
	c := &compiler{readings: readings, used: map[string]bool{}, structures: map[*schema.Body]*structure{}, elements: map[*schema.Body]*node{}, indexing: map[*structure]bool{}}
	n := c.node(root)
	for i := 0; i < len(c.unfinished); i++ {
		c.unfinished[i]()
	}
	for _, body := range c.bodies {
		if err := c.index(c.structures[body], body); err != nil {
			return nil, nil, err
		}
	}
	for _, body := range c.bodies {
		if err := c.structures[body].spellDefaults(body); err != nil {
			return nil, nil, err
		}
	}
	return n, c.used, nil
}

func (c *compiler) node(t schema.Type) *node {
	n := new(node)
	if len(t.Tags) > len(t.Wrappers()) {
		n.tag = t.Tags[len(t.Tags)-1]
	}
	switch t.Kind {
	case schema.Sequence, schema.Set:
		n.shape, n.structure = objectShape, c.structure(t.Body)
	case schema.Choice:
		n.shape, n.structure = choiceShape, c.structure(t.Body)
	case schema.List:
		n.shape, n.inner = listShape, c.element(t.Body)
	case schema.Open:
		n.shape = openShape
	case schema.Opaque:
		n.shape = opaqueShape
	default:
		n.spell, n.segment, n.universal = c.speller(t), segmentOf(t.Kind), t.Universal
		if n.segment != 0 {
			n.shape = stringShape
		}
	}
	for _, tag := range slices.Backward(t.Wrappers()) {
		n = &node{shape: explicitShape, tag: tag, inner: n}
	}
	return n
}

func (c *compiler) element(list *schema.Body) *node {
	if c.elements[list] == nil {
		n := new(node)
		c.elements[list], c.unfinished = n, append(c.unfinished, func() { *n = *c.node(list.Element) })
	}
	return c.elements[list]
}

func (c *compiler) structure(body *schema.Body) *structure {
	if s := c.structures[body]; s != nil {
		return s
	}
	s := &structure{ordered: body.Kind == schema.Sequence, extensible: body.Extensible}
	c.structures[body], c.bodies = s, append(c.bodies, body)
	c.unfinished = append(c.unfinished, func() {
		for i, m := range body.Members {
			t, name := m.Type, fieldName(m.Name)
			t.Names = slices.Concat([]string{m.Name}, t.Names)
			s.members = append(s.members, member{node: c.node(t), name: name, lead: "," + string(record.NameOf(name)), index: i, required: !m.Optional})
		}
	})
	return s
}

// index fills in a structure's tables, after those of the choices that stand in it with no tag.
func (c *compiler) index(s *structure, body *schema.Body) error {
	if s.byLargeTag != nil {
		return nil
	}
	if c.indexing[s] || len(c.indexing) > record.MaxDepth {
		return body.At.Errorf("this CHOICE holds itself, with no tag between")
	}
	c.indexing[s] = true
	defer delete(c.indexing, s)
	tags, names := map[schema.Tag]*member{}, map[string]bool{}
	for i := range s.members {
		m := &s.members[i]
		if names[m.name] {
			return body.At.Errorf("two members are named %s; rename one", m.name)
		}
		names[m.name] = true
		if m.shape == choiceShape {
			if err := c.index(m.structure, body.Members[i].Body); err != nil {
				return err
			}
		}
		if err := s.addTags(m, tags, body.At); err != nil {
			return err
		}
	}
	s.byLargeTag = tags
	for tag, m := range tags {
		if tag < smallTags {
			s.byTag = append(s.byTag, make([]*member, max(int(tag)+1-len(s.byTag), 0))...)
			s.byTag[tag] = m
		}
	}
	return nil
}

func (s *structure) addTags(m *member, tags map[schema.Tag]*member, at schema.Position) error {
	var own []schema.Tag
	isOpen := m.shape == openShape || m.shape == choiceShape && m.open != nil
	switch {
	case isOpen && s.ordered:
		s.positional = true
	case isOpen:
		s.open = m
	}
	if m.shape == choiceShape {
		own = slices.Sorted(maps.Keys(m.byLargeTag))
	} else if !isOpen {
		own = []schema.Tag{m.tag}
	}
	for _, tag := range own {
		rival := tags[tag]
		if rival == nil {
			tags[tag] = m
			continue
		}
		if s.ordered {
			s.positional, rival = true, s.rivalOf(m, tag)
		}
		if rival != nil {
			return at.Errorf("%s and %s both have the tag %v, so they cannot be told apart; correct the module", rival.name, m.name, tag)
		}
	}
	return nil
}

// rivalOf returns an earlier member that could stand with a tag at the same place in a SEQUENCE as m, or nil.
func (s *structure) rivalOf(m *member, tag schema.Tag) *member {
	for i := m.index - 1; i >= 0 && !s.members[i].required; i-- {
		if s.members[i].accepts(tag) {
			return &s.members[i]
		}
	}
	return nil
}

func (s *structure) spellDefaults(body *schema.Body) error {
	for i := range s.members {
		m := &s.members[i]
		if ber := body.Members[i].Default; ber != nil {
			var err error
			if m.fallback, err = new(decoder).appendWhole(nil, m.node, ber); err != nil {
				return body.At.Errorf("the DEFAULT of %s cannot be read: %v", m.name, err)
			}
		}
		if m.required || m.fallback != nil {
			s.expected = append(s.expected, m)
		}
	}
	return nil
}
