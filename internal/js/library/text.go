package library

import (
	"strings"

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
	methods := value.Methods{"toString": toString, "valueOf": toString}
	addBorrowed(methods, "String.prototype", "codePointAt lastIndexOf normalize search toLocaleLowerCase toLocaleUpperCase")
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
	}, false)
	add(value.Methods{
		"slice": sliceText, "substring": substring, "substr": substr, "indexOf": indexOfText,
		"at": characterAt(true, value.Undefined()), "charAt": characterAt(false, value.Text("")), "charCodeAt": charCodeAt,
		"toUpperCase": changingCase('a'), "toLowerCase": changingCase('A'), "padStart": padding(true), "padEnd": padding(false),
		"trim": trimming(strings.Trim), "trimStart": trimming(strings.TrimLeft), "trimEnd": trimming(strings.TrimRight),
		"localeCompare": localeCompare,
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
	if len(args) != 1 || !args[0].IsText() || args[0].Text() == "" && !this.IsASCII() {
		return value.Value{}
	}
	parts := h.New(value.KindArray, 8)
	for part := range strings.SplitSeq(this.Text(), args[0].Text()) {
		h.Append(parts, this.Part(part))
	}
	return parts.Value()
}

// replacing takes the most replacements to make, or -1.
func replacing(most int) value.Native {
	return func(h *value.Heap, this value.Value, args value.Args) value.Value {
		sought, with := args.At(0), args.At(1)
		switch {
		case !with.IsText() || strings.Contains(with.Text(), "$"):
			return value.Value{}
		case sought.Kind() == value.KindPattern && (most == 1 || isGlobal(sought)):
			return replaceMatches(h, sought, this, with.Text())
		case !sought.IsText() || sought.Text() == "":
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

func sliceText(h *value.Heap, this value.Value, args value.Args) value.Value {
	text := this.Text()
	from, to := position(h, args.At(0), 0, len(text)), position(h, args.At(1), len(text), len(text))
	return this.Part(text[from:max(from, to)])
}

func substring(h *value.Heap, this value.Value, args value.Args) value.Value {
	text := this.Text()
	from, to := max(min(h.Integer(args.At(0)), len(text)), 0), len(text)
	if args.At(1).Kind() != value.KindUndefined {
		to = max(min(h.Integer(args[1]), len(text)), 0)
	}
	return this.Part(text[min(from, to):max(from, to)])
}

func substr(h *value.Heap, this value.Value, args value.Args) value.Value {
	text := this.Text()[position(h, args.At(0), 0, len(this.Text())):]
	if args.At(1).Kind() != value.KindUndefined {
		text = text[:max(min(h.Integer(args[1]), len(text)), 0)]
	}
	return this.Part(text)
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

// changingCase takes the first of the letters that are to change.
func changingCase(first byte) value.Native {
	return func(h *value.Heap, this value.Value, _ value.Args) value.Value {
		text := append(h.Buffer(), this.Text()...)
		for i, c := range text {
			if c-first < 26 {
				text[i] ^= 'a' ^ 'A'
			}
		}
		return h.NewText(text)
	}
}

func padding(atStart bool) value.Native {
	return func(h *value.Heap, this value.Value, args value.Args) value.Value {
		with, lacking := value.Text(" "), h.Integer(args.At(0))-len(this.Text())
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
		return this.Part(trim(this.Text(), " \t\n\v\f\r"))
	}
}

// localeCompare handles text in which the first difference is between digits, or between
// letters that differ in more than case. There Unicode's collation is the alphabet.
func localeCompare(_ *value.Heap, this value.Value, args value.Args) value.Value {
	if !args.At(0).IsASCII() {
		return value.Value{}
	}
	a, b := this.Text(), args[0].Text()
	i := 0
	for i < len(a) && i < len(b) && a[i] == b[i] {
		i++
	}
	isAlphanumeric := func(c byte) bool { return c-'0' < 10 || c|0x20-'a' < 26 }
	switch {
	case i == len(a) && i == len(b):
		return value.Int(0)
	case i == len(a) || i == len(b) || !isAlphanumeric(a[i]) || !isAlphanumeric(b[i]) || a[i]|0x20 == b[i]|0x20:
		return value.Value{}
	case a[i]|0x20 < b[i]|0x20:
		return value.Int(-1)
	}
	return value.Int(1)
}
