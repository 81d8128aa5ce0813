package schema

import (
	"cmp"
	"slices"
)

type tagging uint8

const (
	explicitTags tagging = iota
	implicitTags
	automaticTags
)

type module struct {
	name string
	at   Position
	// rank is that of its source. A module hides those of its name that have a greater one.
	rank       int
	tagging    tagging
	extensible bool
	// imports has the name of the module that each symbol comes from.
	imports     map[string]string
	definitions map[string]*definition
	// scope is the one with no parameters.
	scope scope
}

// A definition is an assignment, of a type, a value or a class.
type definition struct {
	module     *module
	parameters []string
	// syntax is the type, or that of the value.
	syntax *syntax
	value  []token
	// fields holds, for a class, what follows the name of each.
	fields map[string][]token
	// err is why it could not be parsed.
	err error
	// tokens is all of it, to tell a repetition from a conflict.
	tokens []token
}

// parseModules passes over any text between modules.
func parseModules(file, text string) (modules []*module) {
	c := &cursor{file: file, tokens: tokenise(text)}
	for start := 0; c.more(); {
		if !c.is("DEFINITIONS") {
			c.next()
			continue
		}
		m := &module{name: nameBefore(c.tokens[start:c.at]), at: c.place(), imports: map[string]string{}, definitions: map[string]*definition{}}
		m.scope.module = m
		if m.parseHeader(c) {
			m.parseImports(c)
			m.parseDefinitions(c)
			modules = append(modules, m)
		}
		start = c.at
	}
	return modules
}

// nameBefore finds a module's name, which its identifiers may follow.
func nameBefore(tokens []token) string {
	depth := 0
	for _, t := range slices.Backward(tokens) {
		depth += nesting(t)
		if depth == 0 && t.isName() {
			return t.text
		}
	}
	return ""
}

func (m *module) parseHeader(c *cursor) bool {
	for c.next(); ; {
		switch {
		case c.take("EXPLICIT", "TAGS"):
		case c.take("IMPLICIT", "TAGS"):
			m.tagging = implicitTags
		case c.take("AUTOMATIC", "TAGS"):
			m.tagging = automaticTags
		case c.take("EXTENSIBILITY", "IMPLIED"):
			m.extensible = true
		case c.ahead(1).text == "INSTRUCTIONS":
			c.at += 2
		default:
			return c.take("::=", "BEGIN")
		}
	}
}

func (m *module) parseImports(c *cursor) {
	if c.take("EXPORTS") {
		for isInList(c) && !c.is("IMPORTS") {
			c.next()
		}
		c.take(";")
	}
	if !c.take("IMPORTS") {
		return
	}
	var symbols []string
	for isInList(c) {
		if !c.take("FROM") {
			symbols = append(symbols, c.next().text)
			continue
		}
		from := c.next().text
		for _, symbol := range symbols {
			m.imports[symbol] = cmp.Or(m.imports[symbol], from)
		}
		symbols = nil
		if c.is("{") {
			c.bracketed()
			c.err = nil // the worst that follows is a name that is not found
		}
	}
	c.take(";")
}

// isInList allows for a list of symbols that lacks its semicolon.
func isInList(c *cursor) bool {
	return c.more() && !c.is(";") && !c.is("END") && c.ahead(1).text != "::="
}

func (m *module) parseDefinitions(c *cursor) {
	for c.more() && !c.take("END") && !c.take("ENCODING-CONTROL") {
		start, name, at := c.at, c.peek().text, c.place()
		d := m.parseDefinition(c)
		if c.err != nil {
			d.err, c.err, c.depth = c.err, nil, 0
			c.at = nextDefinition(c.tokens, start)
		}
		d.tokens = c.tokens[start:c.at]
		switch other := m.definitions[name]; {
		case other == nil || other.err != nil && !hasAssignment(other.tokens):
			m.definitions[name] = d
		case hasAssignment(d.tokens) && !slices.EqualFunc(other.tokens, d.tokens, func(a, b token) bool { return a.text == b.text }):
			other.err = at.Errorf("%s is defined again, in another way; remove one of the two", name)
		}
	}
}

func hasAssignment(tokens []token) bool {
	return slices.ContainsFunc(tokens, func(t token) bool { return t.text == "::=" })
}

// nextDefinition finds where to go on after an error: at the module's end, or on the next line that leads to a ::=.
func nextDefinition(tokens []token, start int) int {
	lineStart := start
	for i := start + 1; i < len(tokens); i++ {
		switch t := tokens[i]; {
		case t.text == "END":
			return i
		case t.text == "::=" && lineStart > start:
			return lineStart
		case t.text != "::=" && t.line > tokens[i-1].line:
			lineStart = i
		}
	}
	return len(tokens)
}

func (m *module) parseDefinition(c *cursor) *definition {
	d, isType := &definition{module: m}, c.peek().isUpper()
	c.name()
	if c.take("MACRO", "::=", "BEGIN") {
		d.err = c.place().Errorf("this is a macro, which is not read")
		for c.more() && !c.take("END") {
			c.next()
		}
		return d
	}
	if c.is("{") {
		for _, parameter := range splitAtCommas(c.bracketed()) {
			d.parameters = append(d.parameters, parameter[len(parameter)-1].text)
		}
	}
	switch {
	case c.take("::=", "CLASS"):
		d.fields = parseClass(c)
	case c.take("::="):
		d.syntax = parseType(c)
	default:
		d.syntax = parseType(c)
		c.expect("::=")
		// A set of values stands for their type.
		if isType && !c.is("{") {
			c.unexpected("{")
		}
		d.value = parseValue(c)
	}
	return d
}

func parseClass(c *cursor) map[string][]token {
	fields := map[string][]token{}
	for _, field := range splitAtCommas(c.bracketed()) {
		fields[field[0].text] = field[1:]
	}
	if c.take("WITH", "SYNTAX") {
		c.bracketed()
	}
	return fields
}

// parseValue only finds a value's end, since what it means depends on its type.
func parseValue(c *cursor) []token {
	start := c.at
	for isPart := true; isPart; isPart = c.take(":") {
		c.take("-")
		switch t := c.peek(); {
		case t.text == "{":
			c.bracketed()
		case t.isName():
			for c.next(); c.take("."); {
				c.next()
			}
			if c.is("{") {
				c.bracketed()
			}
		case t.isNumber() || len(t.text) > 1 && (t.text[0] == '"' || t.text[0] == '\''):
			c.next()
		default:
			c.unexpected("a value")
		}
	}
	return c.tokens[start:c.at]
}
