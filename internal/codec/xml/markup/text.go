package markup

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"
)

// An Expander replaces the references in text. Its zero value knows only those that XML itself defines.
type Expander struct {
	DTD *DTD
	// Allowance is how many bytes the DTD's entities and defaults may still add.
	Allowance int
}

const deepestEntity = 16

var errAmpersand = errors.New("an & starts no reference; write it as &amp;")

// AppendText appends what a Text or CDATA token says.
func (e *Expander) AppendText(dst []byte, t Token) ([]byte, error) {
	if t.Kind == CDATA {
		return appendLiteral(dst, t.Raw[len(cdataStart):len(t.Raw)-len(cdataEnd)], false), nil
	}
	return e.expand(dst, t.Raw, false, 0)
}

// AppendValue appends what an attribute says.
func (e *Expander) AppendValue(dst []byte, a Attribute) ([]byte, error) {
	return e.expand(dst, a.Value, true, 0)
}

func (e *Expander) expand(dst, text []byte, inAttribute bool, depth int) (_ []byte, err error) {
	for {
		literal, rest, found := bytes.Cut(text, []byte("&"))
		dst = appendLiteral(dst, literal, inAttribute)
		if !found {
			return dst, nil
		}
		var name []byte
		if name, text, found = bytes.Cut(rest, []byte(";")); !found || bytes.ContainsAny(name, Space+"&") {
			return nil, errAmpersand
		}
		if character, ok := characterOf(name); ok {
			dst = utf8.AppendRune(dst, character)
		} else if dst, err = e.appendEntity(dst, name, inAttribute, depth); err != nil {
			return nil, err
		}
	}
}

func (e *Expander) appendEntity(dst, name []byte, inAttribute bool, depth int) ([]byte, error) {
	var text []byte
	if e.DTD != nil {
		text = e.DTD.entities[string(name)]
	}
	e.Allowance -= len(text) + 1
	switch {
	case text == nil:
		return nil, fmt.Errorf("&%.80s; is not a character, nor text that this file defines, and other files are never read; write out what it stands for", name)
	case e.Allowance < 0 || depth == deepestEntity:
		return nil, ErrTooLarge
	case bytes.IndexByte(text, '<') >= 0:
		return nil, fmt.Errorf("&%.80s; stands for elements, and only text is expanded; write out what it stands for", name)
	}
	return e.expand(dst, text, inAttribute, depth+1)
}

// appendLiteral makes each line end a line feed and, in an attribute, that and a tab a space.
func appendLiteral(dst, text []byte, inAttribute bool) []byte {
	start := len(dst)
	for found := true; found; {
		var line []byte
		line, text, found = bytes.Cut(text, []byte("\r"))
		dst = append(dst, line...)
		if found && !bytes.HasPrefix(text, []byte("\n")) {
			dst = append(dst, '\n')
		}
	}
	for i := start; inAttribute && i < len(dst); i++ {
		if isSpace[dst[i]] {
			dst[i] = ' '
		}
	}
	return dst
}

// characterOf takes what stands between & and ;.
func characterOf(name []byte) (rune, bool) {
	switch string(name) {
	case "amp":
		return '&', true
	case "lt":
		return '<', true
	case "gt":
		return '>', true
	case "quot":
		return '"', true
	case "apos":
		return '\'', true
	}
	digits, isNumber := bytes.CutPrefix(name, []byte("#"))
	digits, isHex := bytes.CutPrefix(digits, []byte("x"))
	base := 10
	if isHex {
		base = 16
	}
	code, err := strconv.ParseUint(string(digits), base, 31)
	return rune(code), isNumber && err == nil && utf8.ValidRune(rune(code))
}
