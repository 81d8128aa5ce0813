package format

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// ReplaceHalfPairs changes, in valid JSON, each escape of half of a surrogate pair to that of U+FFFD. Strict readers refuse such halves.
func ReplaceHalfPairs(json []byte) {
	const replacement = `\ufffd`
	const size = len(replacement)
	for {
		i := bytes.IndexByte(json, '\\')
		if i < 0 {
			return
		}
		json = json[i:]
		switch unit := escapedUnit(json); {
		case !utf16.IsSurrogate(unit):
			json = json[len(`\\`):]
		case utf16.DecodeRune(unit, escapedUnit(json[size:])) != utf8.RuneError:
			json = json[2*size:]
		default:
			copy(json, replacement)
			json = json[size:]
		}
	}
}

// escapedUnit returns the number in the \u escape that starts some JSON, or 0 if none does.
func escapedUnit(json []byte) rune {
	digits, isEscape := bytes.CutPrefix(json, []byte(`\u`))
	if !isEscape {
		return 0
	}
	unit, _ := strconv.ParseUint(string(digits[:4]), 16, 16) // the JSON is valid
	return rune(unit)
}
