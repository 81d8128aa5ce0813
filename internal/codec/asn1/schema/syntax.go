package schema

import (
	"slices"
	"strings"
)

// A syntax is a type as it is written.
type syntax struct {
	form form
	at   Position
	builtin
	unsigned bool

	// inner is a list's element, or what is tagged or selected from.
	inner      *syntax
	components []component
	extensible bool
	numbers    []namedNumber

	class     Class
	tagNumber []token
	// mode is IMPLICIT, EXPLICIT or empty.
	mode string

	// name is that of a reference or of the selected alternative. fields lead from a class to a type.
	module, name string
	arguments    [][]token
	fields       []string
}

type form uint8

const (
	builtinForm form = iota
	taggedForm
	referenceForm
	selectionForm
)

type component struct {
	// name is empty for COMPONENTS OF.
	name                 string
	syntax               *syntax
	optional, isAddition bool
	fallback             []token
}

type namedNumber struct {
	name       string
	value      []token
	isAddition bool
}

// maxNesting bounds how deeply types and values are written in one another, and the length of a chain of references.
const maxNesting = 100

func parseType(c *cursor) *syntax {
	s := &syntax{at: c.place()}
	c.depth++
	if c.depth > maxNesting {
		c.fail("types are nested over %d deep", maxNesting)
		return s
	}
	switch {
	case c.take("["):
		s.parseTag(c)
	case c.take("SEQUENCE"):
		s.parseStructure(c, Sequence, sequenceTag)
	case c.take("SET"):
		s.parseStructure(c, Set, setTag)
	case c.take("CHOICE"):
		s.kind = Choice
		s.parseComponents(c)
	case c.take("ANY", "DEFINED", "BY"):
		s.kind = Open
		c.name()
	case c.take("ANY"):
		s.kind = Open
	case c.take("INSTANCE", "OF"):
		s.builtin = builtin{Opaque, externalTag}
		parseType(c)
	case c.peek().isName() && c.ahead(1).text == "<":
		s.form, s.name = selectionForm, c.name()
		c.next()
		s.inner = parseType(c)
	case s.parseBuiltin(c):
	case c.peek().isName():
		s.parseReference(c)
	default:
		c.unexpected("a type")
	}
	for c.is("(") {
		s.unsigned = isUnsignedRange(c.bracketed()) || s.unsigned
	}
	c.depth--
	return s
}

func isUnsignedRange(constraint []token) bool {
	return len(constraint) == 3 && constraint[0].isNumber() && constraint[1].text == ".."
}

func (s *syntax) parseTag(c *cursor) {
	s.form, s.class = taggedForm, Context
	switch {
	case c.take("UNIVERSAL"):
		s.class = Universal
	case c.take("APPLICATION"):
		s.class = Application
	case c.take("PRIVATE"):
		s.class = Private
	}
	s.tagNumber = parseValue(c)
	c.expect("]")
	if c.is("IMPLICIT") || c.is("EXPLICIT") {
		s.mode = c.next().text
	}
	s.inner = parseType(c)
}

func (s *syntax) parseStructure(c *cursor, kind Kind, tag int) {
	s.builtin = builtin{kind, tag}
	if c.is("{") {
		s.parseComponents(c)
		return
	}
	s.kind = List
	c.take("SIZE")
	if c.is("(") {
		c.bracketed()
	}
	c.expect("OF")
	if after := c.ahead(1).text; c.peek().startsIn('a', 'z') && after != "<" && after != "." {
		c.next() // the elements' name
	}
	s.inner = parseType(c)
}

// parseComponents does not insist on commas, which published modules now and then lack or have too many of.
func (s *syntax) parseComponents(c *cursor) {
	isAddition := false
	for c.expect("{"); c.err == nil && !c.take("}"); {
		switch {
		case c.take(","), c.take("]", "]"):
		case c.take("..."):
			s.extensible, isAddition = true, !isAddition
			skipException(c)
		case c.take("[", "["):
			if c.ahead(1).text == ":" {
				c.at += 2 // the version
			}
		case c.take("COMPONENTS", "OF"):
			s.components = append(s.components, component{syntax: parseType(c), isAddition: isAddition})
		default:
			s.components = append(s.components, parseComponent(c, isAddition))
		}
	}
}

func skipException(c *cursor) {
	if c.take("!") {
		parseValue(c)
	}
}

func parseComponent(c *cursor, isAddition bool) component {
	member := component{isAddition: isAddition}
	// Until 1994 a name could be left out.
	if c.is("[") || c.peek().isUpper() && slices.Contains([]string{",", "}", "OPTIONAL"}, c.ahead(1).text) {
		member.syntax = parseType(c)
		member.name = member.syntax.impliedName()
		if member.name == "" {
			c.fail("a member has no name; give it one")
		}
	} else {
		member.name = c.name()
		member.syntax = parseType(c)
	}
	if c.take("DEFAULT") {
		member.fallback = parseValue(c)
	}
	member.optional = c.take("OPTIONAL") || member.fallback != nil
	return member
}

func (s *syntax) impliedName() string {
	for s.form == taggedForm && s.inner != nil {
		s = s.inner
	}
	if s.name == "" {
		return ""
	}
	return strings.ToLower(s.name[:1]) + s.name[1:]
}

func (s *syntax) parseBuiltin(c *cursor) (ok bool) {
	if s.builtin, ok = builtins[c.peek().text+" "+c.ahead(1).text]; ok {
		c.next()
	} else if s.builtin, ok = builtins[c.peek().text]; !ok {
		return false
	}
	c.next()
	if s.kind == Enumerated || c.is("{") && (s.kind == Integer || s.kind == BitString) {
		s.parseNumbers(c)
	}
	return true
}

func (s *syntax) parseNumbers(c *cursor) {
	for c.expect("{"); c.err == nil && !c.take("}"); {
		switch {
		case c.take(","):
		case c.take("..."):
			s.extensible = true
			skipException(c)
		default:
			number := namedNumber{name: c.name(), isAddition: s.extensible}
			if s.kind != Enumerated || c.is("(") {
				c.expect("(")
				number.value = parseValue(c)
				c.expect(")")
			}
			s.numbers = append(s.numbers, number)
		}
	}
}

func (s *syntax) parseReference(c *cursor) {
	s.form, s.name = referenceForm, c.name()
	if c.is(".") && c.ahead(1).isName() {
		c.next()
		s.module, s.name = s.name, c.name()
	}
	if c.is("{") {
		s.arguments = splitAtCommas(c.bracketed())
	}
	for c.is(".") && c.ahead(1).isField() {
		c.next()
		s.fields = append(s.fields, c.next().text)
	}
}
