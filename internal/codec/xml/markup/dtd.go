package markup

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// A DTD is what a DOCTYPE declares in the file itself. What it names elsewhere is never read.
type DTD struct {
	// entities has nil for one that is in another file.
	entities map[string][]byte
	// defaults has, for each element's name, the attributes that it has unless it says otherwise.
	defaults map[string][]Attribute
}

const maxDoctype = 1 << 20

// ParseDTD returns nil if the DOCTYPE declares nothing that changes a value.
func ParseDTD(doctype Token) (*DTD, error) {
	if len(doctype.Raw) > maxDoctype {
		return nil, fmt.Errorf("its DOCTYPE is over %d MiB", maxDoctype>>20)
	}
	if !utf8.Valid(doctype.Raw) {
		return nil, errors.New("its DOCTYPE is not UTF-8 text; name the file's `encoding`, such as windows-1252")
	}
	d := &DTD{entities: map[string][]byte{}, defaults: map[string][]Attribute{}}
	for rest := bytes.Clone(doctype.Raw[1:]); ; {
		t := Next(rest)
		if t.Kind == Short {
			break
		}
		rest = rest[len(t.Raw):]
		if t.Kind != Declaration {
			continue
		}
		switch words := wordsOf(t.Raw[:len(t.Raw)-1]); {
		case len(words) < 3:
		case string(words[0]) == "<!ENTITY":
			d.addEntity(string(words[1]), words[2])
		case string(words[0]) == "<!ATTLIST":
			d.addDefaults(string(words[1]), words[2:])
		}
	}
	if len(d.entities)+len(d.defaults) == 0 {
		return nil, nil
	}
	return d, nil
}

// wordsOf takes what is in quotes or parentheses for one word.
func wordsOf(text []byte) (words [][]byte) {
	for text = Trim(text); len(text) > 0; text = Trim(text) {
		end := bytes.IndexAny(text, Space)
		switch text[0] {
		case '"', '\'':
			end = bytes.IndexByte(text[1:], text[0]) + len(`""`)
		case '(':
			end = bytes.IndexByte(text, ')') + 1
		}
		if end <= 0 {
			end = len(text)
		}
		words, text = append(words, text[:end]), text[end:]
	}
	return words
}

// addEntity replaces numbered characters at once, and other references only when the entity is used.
func (d *DTD) addEntity(name string, value []byte) {
	if _, isKnown := d.entities[name]; isKnown || name == "%" {
		return
	}
	inside, _, isHere := cutQuoted(value)
	if !isHere {
		d.entities[name] = nil
		return
	}
	parts := bytes.Split(inside, []byte("&"))
	text := append([]byte{}, parts[0]...)
	for _, part := range parts[1:] {
		reference, rest, isClosed := bytes.Cut(part, []byte(";"))
		if character, ok := characterOf(reference); ok && isClosed && reference[0] == '#' {
			text = append(utf8.AppendRune(text, character), rest...)
		} else {
			text = append(append(text, '&'), part...)
		}
	}
	d.entities[name] = text
}

// addDefaults takes each attribute's name, type and default.
func (d *DTD) addDefaults(element string, words [][]byte) {
	words = slices.DeleteFunc(words, func(word []byte) bool { return string(word) == "NOTATION" || string(word) == "#FIXED" })
	for ; len(words) >= 3; words = words[3:] {
		if value, _, hasDefault := cutQuoted(words[2]); hasDefault {
			d.defaults[element] = append(d.defaults[element], attributeNamed(words[0], value))
		}
	}
}

// AppendDefaults adds to a tag's attributes those that the DTD gives it.
func (e *Expander) AppendDefaults(attributes []Attribute, tag Token) ([]Attribute, error) {
	if e.DTD == nil {
		return attributes, nil
	}
	for _, a := range e.DTD.defaults[string(tag.Name())] {
		// Looking for it is charged too, so that the work is bounded as the text is.
		e.Allowance -= len(a.Local) + len(a.Value) + len(attributes)
		if e.Allowance < 0 {
			return nil, ErrTooLarge
		}
		isSame := func(own Attribute) bool { return bytes.Equal(own.Local, a.Local) && bytes.Equal(own.Prefix, a.Prefix) }
		if !slices.ContainsFunc(attributes, isSame) {
			attributes = append(attributes, a)
		}
	}
	return attributes, nil
}
