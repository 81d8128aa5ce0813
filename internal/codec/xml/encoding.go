package xml

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const utf8Name = "utf-8"

var encodingAttribute = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[^>]*\sencoding\s*=\s*["']([^"']+)`) })

// declaredEncoding returns the usual name for that of the declaration that starts text.
func declaredEncoding(text []byte) (name string, isDeclaration bool) {
	if len(text) <= len("<?xml") || string(text[:len("<?xml")]) != "<?xml" || text[len("<?xml")] > ' ' {
		return "", false
	}
	match := encodingAttribute().FindSubmatch(text)
	if match == nil {
		return utf8Name, true
	}
	name = strings.ToLower(string(match[1]))
	// Text that says so in single bytes is not UTF-16, but was made of a string that was.
	if strings.HasPrefix(name, "utf-16") || strings.HasSuffix(name, "ascii") {
		return utf8Name, true
	}
	if known, err := htmlindex.Get(name); err == nil {
		name, _ = htmlindex.Name(known) // any that it gives has one
	}
	return name, true
}

// Encoding returns that which the start of an XML document shows, or nil for UTF-8 and for any other text.
func Encoding(start []byte) (encoding.Encoding, error) {
	switch name, isDeclaration := declaredEncoding(start); {
	case bytes.HasPrefix(start, []byte("<\x00?\x00")):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), nil
	case bytes.HasPrefix(start, []byte("\x00<\x00?")):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), nil
	case !isDeclaration || name == utf8Name:
		return nil, nil
	default:
		known, err := htmlindex.Get(name)
		if err != nil {
			return nil, fmt.Errorf("it declares the encoding %q, which is not known; convert it to UTF-8, or name its `encoding`", name)
		}
		return known, nil
	}
}

// inUTF8 converts a message.
func inUTF8(body []byte) ([]byte, error) {
	declared, err := Encoding(body)
	switch {
	case err != nil:
		return nil, err
	case declared != nil:
		return declared.NewDecoder().Bytes(body)
	case len(body) == 0 || body[0] < 0xef:
		return body, nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	return text, err
}
