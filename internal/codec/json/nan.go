package json

import (
	"slices"

	"github.com/weir-stream/weir/internal/record"
)

// parse is Arena.Parse for text that may have NaN or Infinity without quotes, as Python and many devices write them.
func parse(text []byte, arena *record.Arena, origin *record.Origin, line int64) *record.Record {
	r := arena.Parse(text, origin, line)
	if r.Fault == nil || r.Fault.Reason != record.Malformed {
		return r
	}
	if quoted := quoteNonNumbers(text); quoted != nil {
		if mended := arena.Parse(quoted, origin, line); mended.Fault == nil {
			return mended
		}
	}
	return r
}

var nonNumbers = []string{"NaN", "nan", "NAN", "-NaN", "-nan", "Infinity", "-Infinity", "+Infinity", "Inf", "-Inf", "+Inf", "inf", "-inf", "INF", "-INF"}

func isInWord(c byte) bool { return c|0x20-'a' < 26 || c-'0' < 10 || c == '-' || c == '+' }

// quoteNonNumbers returns text with those words in quotes, or nil if it has none.
func quoteNonNumbers(text []byte) (quoted []byte) {
	copied := 0
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			i = closingQuote(text, i)
			continue
		}
		start := i
		for i+1 < len(text) && isInWord(text[start]) && isInWord(text[i+1]) {
			i++
		}
		isValue := i+1 < len(text) && text[i+1] != ':'
		if word := text[start : i+1]; isValue && slices.Contains(nonNumbers, string(word)) {
			quoted = record.AppendQuoted(append(quoted, text[copied:start]...), word)
			copied = i + 1
		}
	}
	if quoted == nil {
		return nil
	}
	return append(quoted, text[copied:]...)
}

// closingQuote returns the position of the quote that ends the string at start, or one at or beyond the end of text.
func closingQuote(text []byte, start int) int {
	i := start + 1
	for ; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}
