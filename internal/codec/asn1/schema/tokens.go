package schema

import (
	"slices"
	"strings"
)

// A token is a word, a number, a quoted value or punctuation. Past the end its text is empty.
type token struct {
	text string
	line int
}

func (t token) startsIn(low, high byte) bool {
	return t.text != "" && low <= t.text[0] && t.text[0] <= high
}

func (t token) isUpper() bool { return t.startsIn('A', 'Z') }

func (t token) isField() bool { return t.startsIn('&', '&') }

func (t token) isNumber() bool {
	return t.startsIn('0', '9') && (strings.Trim(t.text, digits) == "" || strings.Contains(t.text, "."))
}

// isName allows a digit first, as in 5gsCause, which the standard does not.
func (t token) isName() bool { return t.text != "" && isWordByte(t.text[0]) && !t.isNumber() }

const digits = "0123456789"

func isWordByte(c byte) bool { return c-'0' < 10 || (c|0x20)-'a' < 26 || c == '_' }

func tokenise(text string) (tokens []token) {
	// Modules are cut out of word processors' documents.
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\u2011", "-", "\ufeff", " ").Replace(text)
	for line := 1; text != ""; {
		size, isToken := nextToken(text)
		if isToken {
			tokens = append(tokens, token{text[:size], line})
		}
		line += strings.Count(text[:size], "\n")
		text = text[size:]
	}
	return tokens
}

func nextToken(text string) (size int, isToken bool) {
	const latin1Space = 0xa0
	switch c := text[0]; {
	case c <= ' ' || c == latin1Space:
		return 1, false
	case strings.HasPrefix(text, "--"):
		return lineComment(text), false
	case strings.HasPrefix(text, "/*"):
		return blockComment(text), false
	case c == '"':
		return quoted(text), true
	case c == '\'':
		return bitsOrHex(text), true
	case isWordByte(c) || c == '&':
		return word(text), true
	}
	long := []string{"::=", "...", ".."}
	if i := slices.IndexFunc(long, func(mark string) bool { return strings.HasPrefix(text, mark) }); i >= 0 {
		return len(long[i]), true
	}
	return 1, true
}

// lineComment takes any run of hyphens for one mark, since rules are drawn with no care for their length.
func lineComment(text string) int {
	rest := strings.TrimLeft(text, "-")
	for rest != "" && rest[0] != '\n' && !strings.HasPrefix(rest, "--") {
		rest = rest[1:]
	}
	return len(text) - len(strings.TrimLeft(rest, "-"))
}

func blockComment(text string) int {
	depth := 0
	for i := 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			depth--
			i++
		}
		if depth == 0 {
			return i + 1
		}
	}
	return len(text)
}

// quoted takes a quote that is never closed for punctuation.
func quoted(text string) int {
	for i := 1; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], `""`):
			i++
		case text[i] == '"':
			return i + 1
		}
	}
	return 1
}

func bitsOrHex(text string) int {
	rest := strings.TrimLeft(text[1:], digits+"ABCDEFabcdef \t\n")
	if strings.HasPrefix(rest, "'B") || strings.HasPrefix(rest, "'H") {
		return len(text) - len(rest) + 2
	}
	return 1
}

func word(text string) int {
	end := 1
	for end < len(text) {
		joins := text[end] == '-' || text[end] == '.' && strings.Trim(text[:end], digits) == ""
		if !isWordByte(text[end]) && (!joins || end+1 == len(text) || !isWordByte(text[end+1])) {
			break
		}
		end++
	}
	return end
}

// A cursor goes through tokens. After its first error it is at their end.
type cursor struct {
	file   string
	tokens []token
	at     int
	err    error
	depth  int
}

func (c *cursor) ahead(n int) token {
	if c.err != nil || c.at+n >= len(c.tokens) {
		return token{}
	}
	return c.tokens[c.at+n]
}

func (c *cursor) peek() token { return c.ahead(0) }

func (c *cursor) is(text string) bool { return c.peek().text == text }

func (c *cursor) more() bool { return !c.is("") }

func (c *cursor) next() token {
	t := c.peek()
	if t.text != "" {
		c.at++
	}
	return t
}

// take moves past some tokens, if those come next.
func (c *cursor) take(texts ...string) bool {
	for i, text := range texts {
		if c.ahead(i).text != text {
			return false
		}
	}
	c.at += len(texts)
	return true
}

func (c *cursor) expect(text string) {
	if !c.take(text) {
		c.unexpected(text)
	}
}

func (c *cursor) name() string {
	if !c.peek().isName() {
		c.unexpected("a name")
	}
	return c.next().text
}

func (c *cursor) place() Position {
	if len(c.tokens) == 0 {
		return Position{c.file, 1}
	}
	return Position{c.file, c.tokens[min(c.at, len(c.tokens)-1)].line}
}

func (c *cursor) fail(format string, args ...any) {
	if c.err == nil {
		c.err = c.place().Errorf(format, args...)
	}
}

func (c *cursor) unexpected(wanted string) {
	if c.more() {
		c.fail("expected %s, not %.40q", wanted, c.peek().text)
	}
	c.fail("expected %s, but the definition ends", wanted)
}

func nesting(t token) int {
	switch t.text {
	case "{", "(", "[":
		return 1
	case "}", ")", "]":
		return -1
	}
	return 0
}

// bracketed moves past the brackets that come next, and returns what is in them.
func (c *cursor) bracketed() []token {
	start := c.at
	for depth := nesting(c.next()); depth > 0; depth += nesting(c.next()) {
		if !c.more() || c.is("::=") {
			c.at = start
			c.fail("a bracket is not closed")
		}
		if c.err != nil {
			return nil
		}
	}
	return c.tokens[min(start+1, c.at):max(c.at-1, min(start+1, c.at))]
}

// splitAtCommas leaves those inside brackets alone, and gives no empty parts.
func splitAtCommas(tokens []token) (parts [][]token) {
	start, depth := 0, 0
	for i, t := range tokens {
		depth += nesting(t)
		if depth == 0 && t.text == "," {
			parts, start = append(parts, tokens[start:i]), i+1
		}
	}
	return slices.DeleteFunc(append(parts, tokens[start:]), func(part []token) bool { return len(part) == 0 })
}
