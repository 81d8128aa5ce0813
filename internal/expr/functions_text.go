package expr

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"github.com/weir-stream/weir/internal/record"
)

var textFunctions = []Function{
	{Usage: "string(x)", Doc: "Any value as text.", prepare: textual(func(s string, _ arguments) string { return s })},
	{Usage: "len(x)", Doc: "The characters in text, or the items in a list or object.", prepare: plain(length)},
	{Usage: "lower(text)", Doc: "In lower case.", prepare: textual(func(s string, _ arguments) string { return strings.ToLower(s) })},
	{Usage: "upper(text)", Doc: "In upper case.", prepare: textual(func(s string, _ arguments) string { return strings.ToUpper(s) })},
	{Usage: "trim(text, characters?)", Doc: "Without space, or the given characters, at either end.", prepare: textual(trim)},
	{Usage: "trimPrefix(text, prefix)", Doc: "Without the prefix, if it has it.",
		prepare: textual(func(s string, args arguments) string { return strings.TrimPrefix(s, textOr(args[1], "")) })},
	{Usage: "trimSuffix(text, suffix)", Doc: "Without the suffix, if it has it.",
		prepare: textual(func(s string, args arguments) string { return strings.TrimSuffix(s, textOr(args[1], "")) })},
	{Usage: "padLeft(x, width, with?)", Doc: "With spaces, or the character `with`, before it up to `width` characters. It is never cut, and a sign stays before zeros.", prepare: plain(padLeft)},
	{Usage: "padRight(x, width, with?)", Doc: "The same, with the padding after it.", prepare: plain(padRight)},
	{Usage: "hasPrefix(text, prefix)", Doc: "The same as `startsWith`.", takesNil: true, prepare: ofRelation(textTest(bytes.HasPrefix))},
	{Usage: "hasSuffix(text, suffix)", Doc: "The same as `endsWith`.", takesNil: true, prepare: ofRelation(textTest(bytes.HasSuffix))},
	{Usage: "indexOf(text, part)", Doc: "The position of the first match, from 0, or -1.", prepare: plain(indexOf)},
	{Usage: "replace(text, old, new)", Doc: "With every `old` replaced.", prepare: plain(replace)},
	{Usage: "replaceRegex(text, regex, new)", Doc: "With every match replaced. `${1}` in `new` is a group.", prepare: prepareReplaceRegex},
	{Usage: "capture(text, regex, group?)", prepare: prepareCapture,
		Doc: "A group of the first match, by number or name (default: the first group, or the whole match), or nil."},
	{Usage: "split(text, separator, limit?)", Doc: "A list of the pieces, at most `limit` of them.", prepare: plain(split)},
	{Usage: "join(list, separator?)", Doc: "The items as one text. Nil is skipped.", prepare: plain(join)},
	{Usage: "keys(object)", Doc: "A list of the names.", prepare: plain(keys)},
	{Usage: "has(field)", Doc: "Whether the record has the field, even if it is null. It also declares the field [optional](../pipelines.md#mistaken-fields).", takesNil: true, testsPresence: true,
		prepare: plain(func(args arguments) (record.Value, error) { return record.Bool(args[0].Exists()), nil })},
	{Usage: "type(x)", Doc: "`nil`, `bool`, `number`, `string`, `array` or `map`.", takesNil: true, prepare: plain(typeName)},
	{Usage: "toJSON(x)", Doc: "JSON text.", takesNil: true,
		prepare: plain(func(args arguments) (record.Value, error) { return record.TextBytes(args[0].AppendJSON(nil)), nil })},
	{Usage: "fromJSON(text)", Doc: "The value that JSON text spells.", prepare: plain(fromJSON)},
	{Usage: "sha256(text)", Doc: "The SHA-256 hash, in hexadecimal.", prepare: textual(func(s string, _ arguments) string {
		sum := sha256.Sum256([]byte(s))
		return hex.EncodeToString(sum[:])
	})},
}

func textual(f func(s string, args arguments) string) func(*compiler, []ast.Node) (implementation, error) {
	return plain(func(args arguments) (record.Value, error) { return record.Text(f(args[0].Borrowed(), args)), nil })
}

func ofRelation(holds relation) func(*compiler, []ast.Node) (implementation, error) {
	return plain(func(args arguments) (record.Value, error) {
		result, err := holds(args[0], args[1])
		return record.Bool(result), err
	})
}

func count(n int) record.Value { return record.Int(int64(n)).Value() }

func length(args arguments) (record.Value, error) {
	if args[0].Kind() >= record.KindArray {
		return count(args[0].Len()), nil
	}
	return count(utf8.RuneCount(args[0].Bytes())), nil
}

func trim(s string, args arguments) string {
	if args[1].IsNil() {
		return strings.TrimSpace(s)
	}
	return strings.Trim(s, args[1].Borrowed())
}

func indexOf(args arguments) (record.Value, error) {
	before, _, found := bytes.Cut(args[0].Bytes(), args[1].Bytes())
	if !found || args[1].IsNil() {
		return count(-1), nil
	}
	return count(utf8.RuneCount(before)), nil
}

func replace(args arguments) (record.Value, error) {
	text, old, replacement := args[0].Borrowed(), textOr(args[1], ""), textOr(args[2], "")
	if strings.Count(text, old)*len(replacement) > record.MaxSize {
		return record.Null(), record.Oversized()
	}
	return record.Text(strings.ReplaceAll(text, old, replacement)), nil
}

func prepareCapture(_ *compiler, nodes []ast.Node) (implementation, error) {
	pattern, err := regexpOf(nodes[1])
	return func(args arguments) (record.Value, error) { return capture(pattern, args) }, err
}

func capture(pattern *regexp.Regexp, args arguments) (record.Value, error) {
	group, err := pattern.SubexpIndex(textOr(args[2], "")), error(nil)
	if group < 0 {
		group, err = wholeNumber(args[2], min(pattern.NumSubexp(), 1))
	}
	if err != nil || group < 0 || group > pattern.NumSubexp() {
		return record.Null(), badValue("the regular expression has no group %s", args[2].Excerpt())
	}
	text := args[0].Bytes()
	if bounds := pattern.FindSubmatchIndex(text); bounds != nil && bounds[2*group] >= 0 {
		return record.TextBytes(text[bounds[2*group]:bounds[2*group+1]]), nil
	}
	return record.Null(), nil
}

func split(args arguments) (record.Value, error) {
	limit, err := wholeNumber(args[2], -1)
	if err != nil {
		return record.Null(), err
	}
	texts := strings.SplitN(args[0].Borrowed(), textOr(args[1], ""), limit)
	pieces := make([]record.Value, len(texts))
	for i, text := range texts {
		pieces[i] = record.Text(text)
	}
	return array(pieces)
}

// piece is split(text, separator)[position], which makes no list. The position is not negative.
func piece(args arguments) (record.Value, error) {
	if args[0].IsNil() {
		return record.Value{}, nil
	}
	position, err := wholeNumber(args[2], 0)
	for text := range strings.SplitSeq(args[0].Borrowed(), textOr(args[1], "")) {
		if position == 0 {
			return record.Text(text), err
		}
		position--
	}
	return record.Value{}, err
}

func join(args arguments) (record.Value, error) {
	if args[0].Kind() != record.KindArray {
		return record.Null(), badValue("%s is not a list", args[0].Excerpt())
	}
	joined, separator := make([]byte, 0, len(args[0].Bytes())), ""
	for item := range args[0].Elements() {
		if !item.IsNil() {
			joined, separator = item.AppendBytes(append(joined, separator...)), textOr(args[1], "")
		}
	}
	return record.TextBytes(joined), nil
}

func keys(args arguments) (record.Value, error) {
	var names []record.Value
	for name := range args[0].Members() {
		names = append(names, name)
	}
	return array(names)
}

func typeName(args arguments) (record.Value, error) {
	return record.Text([...]string{"nil", "nil", "bool", "number", "string", "array", "map"}[args[0].Kind()]), nil
}

func fromJSON(args arguments) (record.Value, error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, args[0].Bytes()); err != nil {
		return record.Null(), badValue("%s is not JSON", args[0].Excerpt())
	}
	return record.JSON(compact.Bytes()), nil
}
