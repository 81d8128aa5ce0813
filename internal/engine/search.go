package engine

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/weir-stream/weir/internal/record"
)

// A Search finds keys as a person would name them: by any of their words, in any letter case, with or without accents.
type Search []string

// NewSearch reads what was typed, which may be a key as the console shows it.
func NewSearch(text string) Search {
	return strings.FieldsFunc(fold(text), func(r rune) bool { return unicode.IsSpace(r) || r == '·' || r == '"' })
}

// Finds reports whether text holds every word.
func (s Search) Finds(text string) bool {
	text = fold(text)
	for _, word := range s {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}

func (s Search) findsKey(key []byte) bool {
	if len(s) == 0 {
		return true
	}
	var text strings.Builder
	for len(key) > 0 {
		var part record.Value
		part, key = record.NextKeyPart(key)
		if part.IsNil() {
			part = record.Text("null")
		}
		text.WriteString(part.String())
		text.WriteByte(' ')
	}
	return s.Finds(text.String())
}

func fold(text string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(text))
}
