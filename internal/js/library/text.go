package library

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/js/value"
)

func newString() value.Value {
	functions := value.Methods{}
	addBorrowed(functions, "String", "fromCharCode fromCodePoint")
	convert := func(h *value.Heap, _ value.Value, args value.Args) value.Value {
		if len(args) == 0 {
			return value.Text("")
		}
		return h.ToText(args[0])
	}
	return (&value.Builtin{Call: convert, Members: functions.Members()}).Value()
}

// CompareText orders text by its UTF-16 units.
func CompareText(h *value.Heap, a, b value.Value) int {
	// UTF-8 has the same order unless both have characters from U+E000 up.
	isHigh := func(r rune) bool { return r >= 0xe000 }
	if !a.IsASCII() && !b.IsASCII() && strings.ContainsFunc(a.Text(), isHigh) && strings.ContainsFunc(b.Text(), isHigh) {
		h.Bail()
	}
	return strings.Compare(a.Text(), b.Text())
}

func textMethods() value.Methods {
	methods := value.Methods{"toString": toString, "valueOf": toString, "matchAll": matchAll, "hasOwnProperty": hasOwnProperty}
	addBorrowed(methods, "String.prototype", "codePointAt normalize search toLocaleLowerCase toLocaleUpperCase")
	add := func(usual value.Methods, needsASCII bool) {
		for name, method := range usual {
			methods[name] = orBorrowed("String.prototype."+name, func(h *value.Heap, this value.Value, args value.Args) value.Value {
				if needsASCII && !this.IsASCII() {
					return value.Value{}
				}
				return method(h, this, args)
			})
		}
	}
	add(value.Methods{
		"includes": textTest(strings.Contains), "startsWith": textTest(strings.HasPrefix), "endsWith": textTest(strings.HasSuffix),
		"split": split, "replace": replacing(1), "replaceAll": replacing(-1), "concat": concatText, "repeat": repeat,
		"slice": sliceText, "substring": substring, "substr": substr, "padStart": padding(true), "padEnd": padding(false),
		"toUpperCase": changingCase('a', unicode.ToUpper), "toLowerCase": changingCase('A', unicode.ToLower),
		"trim": trimming(strings.Trim), "trimStart": trimming(strings.TrimLeft), "trimEnd": trimming(strings.TrimRight),
		"localeCompare": localeCompare,
	}, false)
	add(value.Methods{
		"indexOf": indexOfText, "lastIndexOf": lastIndexOfText,
		"at": characterAt(true, value.Undefined()), "charAt": characterAt(false, value.Text("")), "charCodeAt": charCodeAt,
		"match": func(h *value.Heap, this value.Value, args value.Args) value.Value {
			return matches(h, args.At(0), this)
		},
	}, true)
	return methods
}

// The methods from here on return nothing for what they leave to goja's.

func textTest(test func(text, part string) bool) value.Native {
	return func(_ *value.Heap, this value.Value, args value.Args) value.Value {
		if len(args) != 1 || !args[0].IsText() {
			return value.Value{}
		}
		return value.Bool(test(this.Text(), args[0].Text()))
	}
}

func split(h *value.Heap, this value.Value, args value.Args) value.Value {
	most, isCount := index(args.At(1))
	if len(args) == 1 {
		most, isCount = mostItems, true
	}
	if !isCount || most > mostItems || !args[0].IsText() || args[0].Text() == "" && !this.IsASCII() || len(this.Text()) >= mostItems {
		return value.Value{}
	}
	parts := h.New(value.KindArray, 8)
	for part := range strings.SplitSeq(this.Text(), args[0].Text()) {
		if len(parts.Slots()) == most {
			break
		}
		h.Append(parts, this.Part(part))
	}
	return parts.Value()
}

// replacing takes the most replacements to make, or -1.
func replacing(most int) value.Native {
	return func(h *value.Heap, this value.Value, args value.Args) value.Value {
		sought, with := args.At(0), args.At(1)
		switch {
		case !with.IsText():
			return value.Value{}
		case sought.Kind() == value.KindPattern && (most == 1 || isGlobal(sought)):
			return replaceMatches(h, sought, this, with.Text())
		case !sought.IsText() || sought.Text() == "" || strings.Contains(with.Text(), "$"):
			return value.Value{}
		}
		text, rest := h.Buffer(), this.Text()
		for left := most; left != 0; left-- {
			before, after, found := strings.Cut(rest, sought.Text())
			if !found {
				break
			}
			text, rest = append(append(text, before...), with.Text()...), after
			h.CheckText(len(text))
		}
		return h.NewText(append(text, rest...))
	}
}

func concatText(h *value.Heap, this value.Value, args value.Args) value.Value {
	for _, arg := range args {
		this = h.Concat(this, h.ToText(arg))
	}
	return this
}

func repeat(h *value.Heap, this value.Value, args value.Args) value.Value {
	count, ok := index(args.At(0))
	if !ok || count > mostItems {
		return value.Value{}
	}
	h.CheckText(count * len(this.Text()))
	return h.NewText(appendRepeated(h.Buffer(), this.Text(), count*len(this.Text())))
}

// appendRepeated appends size bytes of a piece over and over.
func appendRepeated(dst []byte, piece string, size int) []byte {
	for ; size > 0; size -= len(piece) {
		dst = append(dst, piece[:min(size, len(piece))]...)
	}
	return dst
}

// cutText takes positions in UTF-16 units, in order and within the text.
func cutText(text value.Value, from, to int) value.Value {
	s := text.Text()
	if text.IsASCII() {
		return text.Part(s[from:to])
	}
	start, units := len(s), 0
	for i, r := range s {
		if units == from {
			start = i
		}
		if units == to {
			return text.Part(s[start:i])
		}
		if r > 0xffff {
			return value.Value{} // a cut may part its two units
		}
		units++
	}
	return text.Part(s[start:])
}

func sliceText(h *value.Heap, this value.Value, args value.Args) value.Value {
	length := this.Length()
	from, to := position(h, args.At(0), 0, length), position(h, args.At(1), length, length)
	return cutText(this, from, max(from, to))
}

func substring(h *value.Heap, this value.Value, args value.Args) value.Value {
	length := this.Length()
	from, to := max(min(h.Integer(args.At(0)), length), 0), length
	if args.At(1).Kind() != value.KindUndefined {
		to = max(min(h.Integer(args[1]), length), 0)
	}
	return cutText(this, min(from, to), max(from, to))
}

func substr(h *value.Heap, this value.Value, args value.Args) value.Value {
	to := this.Length()
	from := position(h, args.At(0), 0, to)
	if args.At(1).Kind() != value.KindUndefined {
		to = from + max(min(h.Integer(args[1]), to-from), 0)
	}
	return cutText(this, from, to)
}

func lastIndexOfText(_ *value.Heap, this value.Value, args value.Args) value.Value {
	if len(args) != 1 || !args[0].IsText() {
		return value.Value{}
	}
	return value.Int(strings.LastIndex(this.Text(), args[0].Text()))
}

func indexOfText(h *value.Heap, this value.Value, args value.Args) value.Value {
	if !args.At(0).IsText() {
		return value.Value{}
	}
	from := max(min(h.Integer(args.At(1)), len(this.Text())), 0)
	i := strings.Index(this.Text()[from:], args[0].Text())
	if i >= 0 {
		i += from
	}
	return value.Int(i)
}

func characterAt(fromEitherEnd bool, otherwise value.Value) value.Native {
	return func(h *value.Heap, this value.Value, args value.Args) value.Value {
		i := h.Integer(args.At(0))
		if i < 0 && fromEitherEnd {
			i += len(this.Text())
		}
		if i < 0 || i >= len(this.Text()) {
			return otherwise
		}
		return charAt(h, this, i)
	}
}

func charAt(h *value.Heap, text value.Value, i int) value.Value {
	if !text.IsASCII() {
		return h.Borrow("String.prototype.charAt", text, value.Int(i))
	}
	return text.Part(text.Text()[i : i+1])
}

func charCodeAt(h *value.Heap, this value.Value, args value.Args) value.Value {
	if i := h.Integer(args.At(0)); i >= 0 && i < len(this.Text()) {
		return value.Int(int(this.Text()[i]))
	}
	return value.NaN()
}

// changingCase takes the first of the letters that are to change in ASCII, and the function that changes others.
func changingCase(first byte, change func(rune) rune) value.Native {
	return func(h *value.Heap, this value.Value, _ value.Args) value.Value {
		if !this.IsASCII() {
			return changeEach(h, this.Text(), change)
		}
		text := append(h.Buffer(), this.Text()...)
		for i, c := range text {
			if c-first < 26 {
				text[i] ^= 'a' ^ 'A'
			}
		}
		return h.NewText(text)
	}
}

// changeEach handles the Latin and Cyrillic letters whose other case is one letter, whatever is around them.
func changeEach(h *value.Heap, text string, change func(rune) rune) value.Value {
	changed := h.Buffer()
	for _, r := range text {
		if r >= 'ſ' && (r < 'Ѐ' || r > 'џ') || r == 'ß' || r == 'İ' || r == 'ŉ' {
			return value.Value{}
		}
		changed = utf8.AppendRune(changed, change(r))
	}
	return h.NewText(changed)
}

func padding(atStart bool) value.Native {
	return func(h *value.Heap, this value.Value, args value.Args) value.Value {
		with, lacking := value.Text(" "), h.Integer(args.At(0))-this.Length()
		if args.At(1).Kind() != value.KindUndefined {
			with = h.ToText(args[1])
		}
		if !with.IsASCII() || with.Text() == "" || lacking > mostItems {
			return value.Value{}
		}
		if atStart {
			return h.NewText(append(appendRepeated(h.Buffer(), with.Text(), lacking), this.Text()...))
		}
		return h.NewText(appendRepeated(append(h.Buffer(), this.Text()...), with.Text(), lacking))
	}
}

func trimming(trim func(text, cutset string) string) value.Native {
	return func(_ *value.Heap, this value.Value, _ value.Args) value.Value {
		trimmed := trim(this.Text(), " \t\n\v\f\r")
		if !this.IsASCII() && strings.TrimFunc(trimmed, mayBeSpace) != trimmed {
			return value.Value{}
		}
		return this.Part(trimmed)
	}
}

func mayBeSpace(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u180e' }

// localeCompare handles text in which the first difference, other than of case, is between digits or
// English letters. There Unicode's collation is the alphabet. Case decides last, with small letters first.
func localeCompare(_ *value.Heap, this value.Value, args value.Args) value.Value {
	if !args.At(0).IsText() {
		return value.Value{}
	}
	const small = 0x20
	isAlphanumeric := func(text string) bool { return text[0]-'0' < 10 || text[0]|small-'a' < 26 }
	a, b, byCase := this.Text(), args[0].Text(), 0
	for ; a != "" && b != ""; a, b = a[1:], b[1:] {
		switch {
		case a[0] == b[0]:
		case !isAlphanumeric(a) || !isAlphanumeric(b):
			return value.Value{}
		case a[0]|small != b[0]|small:
			return value.Int(cmp.Compare(a[0]|small, b[0]|small))
		case byCase == 0:
			byCase = cmp.Compare(b[0], a[0])
		}
	}
	switch {
	case a == "" && b == "":
		return value.Int(byCase)
	case a == "" && isAlphanumeric(b):
		return value.Int(-1)
	case b == "" && isAlphanumeric(a):
		return value.Int(1)
	}
	return value.Value{}
}
