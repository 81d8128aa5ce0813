// Package markup splits XML into tokens, in place and from any point, and reads their text.
//
// Unlike encoding/xml it can go on after a slip, waits for more of a growing file, and bounds a token's size.
package markup

import (
	"bytes"
	"errors"
	"fmt"
)

// A Kind is that of a token.
type Kind uint8

// The kinds.
const (
	// Short means that the data ends inside the token.
	Short Kind = iota
	Text
	CDATA
	Start
	// Empty is a start tag that is also its end.
	Empty
	End
	// Remark is a comment or a processing instruction.
	Remark
	// Declaration is a DOCTYPE, or one of the declarations in it.
	Declaration
	// Stray is a < that starts nothing.
	Stray
)

// A Token is a piece of XML.
type Token struct {
	Kind Kind
	// Raw is all of it.
	Raw []byte
	// nameEnd is where a tag's name ends, and local where the part after its prefix starts.
	nameEnd, local int32
}

const cdataStart, cdataEnd = "<![CDATA[", "]]>"

// Space is what XML counts as such.
const Space = " \t\r\n"

var (
	isSpace  = [256]bool{' ': true, '\t': true, '\r': true, '\n': true}
	endsName = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, '/': true, '>': true, '<': true, '=': true, '"': true, '\'': true, '&': true}
)

func startsName(c byte) bool { return (c|0x20)-'a' < 26 || c == '_' || c == ':' || c >= 0x80 }

// Trim removes the space around text.
func Trim(text []byte) []byte {
	for len(text) > 0 && isSpace[text[0]] {
		text = text[1:]
	}
	for len(text) > 0 && isSpace[text[len(text)-1]] {
		text = text[:len(text)-1]
	}
	return text
}

// Next returns the token that starts data. Text runs to the next tag, or to the end of the data.
func Next(data []byte) Token {
	switch {
	case len(data) > 0 && data[0] != '<':
		if end := bytes.IndexByte(data, '<'); end >= 0 {
			data = data[:end]
		}
		return Token{Kind: Text, Raw: data}
	case len(data) < 2:
		return Token{}
	case data[1] == '/':
		return tag(data, End, len("</"))
	case startsName(data[1]):
		return tag(data, Start, len("<"))
	case data[1] == '?':
		return section(data, Remark, "<?", "?>")
	case data[1] != '!':
		return Token{Kind: Stray, Raw: data[:1]}
	case len(data) < len("<!-"):
		return Token{}
	case data[2] == '-':
		return section(data, Remark, "<!--", "-->")
	case data[2] == '[':
		return section(data, CDATA, cdataStart, cdataEnd)
	case !startsName(data[2]):
		return Token{Kind: Stray, Raw: data[:1]}
	}
	return declaration(data)
}

func section(data []byte, kind Kind, opener, closer string) Token {
	seen := min(len(data), len(opener))
	if string(data[:seen]) != opener[:seen] {
		return Token{Kind: Stray, Raw: data[:1]}
	}
	if length := bytes.Index(data[seen:], []byte(closer)); length >= 0 {
		return Token{Kind: kind, Raw: data[:seen+length+len(closer)]}
	}
	return Token{}
}

// tag ends one that lacks its bracket or a quote where the next begins, so that the slip costs no more.
func tag(data []byte, kind Kind, nameStart int) Token {
	i, local := nameStart, nameStart
	for ; i < len(data) && !endsName[data[i]]; i++ {
		if data[i] == ':' {
			local = i + 1
		}
	}
	t := Token{Kind: kind, nameEnd: int32(i), local: int32(local)}
	var quote byte
	for mayHaveEnded := false; i < len(data) && t.Raw == nil; i++ {
		switch c := data[i]; {
		case c > '>':
		case c == '<' && (quote == 0 || mayHaveEnded):
			t.Raw = data[:i]
		case c == '>' && quote == 0:
			t.Raw = data[:i+1]
		case c == '>':
			mayHaveEnded = true
		case c == quote && quote != 0:
			quote, mayHaveEnded = 0, false
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		}
	}
	switch {
	case t.Raw == nil:
		return Token{}
	case kind == Start && bytes.HasSuffix(Trim(t.Raw), []byte("/>")):
		t.Kind = Empty
	}
	return t
}

// declaration includes those that a DOCTYPE has in brackets.
func declaration(data []byte) Token {
	var quote byte
	for i, depth := 0, 0; i < len(data); i++ {
		switch c := data[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case bytes.HasPrefix(data[i:], []byte("<!--")) || bytes.HasPrefix(data[i:], []byte("<?")):
			remark := Next(data[i:])
			if remark.Kind == Short {
				return remark
			}
			i += len(remark.Raw) - 1
		case c == '<':
			depth++
		case c == '>':
			depth--
			if depth == 0 {
				return Token{Kind: Declaration, Raw: data[:i+1]}
			}
		}
	}
	return Token{}
}

// Opens reports whether the token begins an element.
func (t *Token) Opens() bool { return t.Kind == Start || t.Kind == Empty }

// Name returns a tag's name, with its prefix.
func (t *Token) Name() []byte {
	if t.Kind == End {
		return t.Raw[len("</"):t.nameEnd]
	}
	return t.Raw[len("<"):t.nameEnd]
}

// Local returns a tag's name without its prefix.
func (t *Token) Local() []byte { return t.Raw[t.local:t.nameEnd] }

// Is reports whether the token is a tag with a local name.
func (t *Token) Is(local string) bool { return string(t.Local()) == local }

// Closes reports whether the token is a sound end tag for a name with its prefix.
func (t *Token) Closes(name []byte) bool {
	return t.Kind == End && bytes.Equal(t.Name(), name) && string(Trim(t.Raw[t.nameEnd:])) == ">"
}

// An Attribute has a value as it is spelled.
type Attribute struct {
	Prefix, Local, Value []byte
}

func attributeNamed(name, value []byte) Attribute {
	colon := bytes.LastIndexByte(name, ':')
	return Attribute{Prefix: name[:max(colon, 0)], Local: name[colon+1:], Value: value}
}

// AppendAttributes appends those of a start tag, and checks that the tag is sound.
func (t *Token) AppendAttributes(dst []Attribute) ([]Attribute, error) {
	for rest := t.Raw[t.nameEnd:]; ; {
		if rest = Trim(rest); string(rest) == ">" || string(rest) == "/>" {
			return dst, nil
		}
		end := 0
		for end < len(rest) && !endsName[rest[end]] {
			end++
		}
		a := attributeNamed(rest[:end], nil)
		value, hasSign := bytes.CutPrefix(Trim(rest[end:]), []byte("="))
		var isQuoted bool
		a.Value, rest, isQuoted = cutQuoted(value)
		switch {
		case end == 0 || !hasSign || !isQuoted:
			return dst, fmt.Errorf(`the tag <%.80s> is not closed, or has an attribute that is not written name="value"`, t.Name())
		case len(dst) == maxAttributes:
			return dst, ErrTooLarge
		}
		dst = append(dst, a)
	}
}

const maxAttributes = 100_000

// ErrTooLarge is for a tag or text that is past a limit.
var ErrTooLarge = errors.New("it has too many attributes, or its entities expand too far")

// cutQuoted takes what is in quotes at the start of text.
func cutQuoted(text []byte) (inside, rest []byte, found bool) {
	if text = Trim(text); len(text) == 0 || text[0] != '"' && text[0] != '\'' {
		return nil, text, false
	}
	return bytes.Cut(text[1:], text[:1])
}
