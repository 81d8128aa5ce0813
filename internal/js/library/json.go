package library

import (
	"encoding/json"
	"math"
	"strings"
	"unsafe"

	"github.com/weir-stream/weir/internal/js/value"
	"github.com/weir-stream/weir/internal/record"
)

func newJSON() value.Value {
	return (&value.Builtin{Members: value.Methods{"parse": parseJSON, "stringify": stringify}.Members()}).Value()
}

func parseJSON(h *value.Heap, _ value.Value, args value.Args) value.Value {
	text := strings.Trim(h.String(args.At(0)), " \t\r\n")
	spelled := unsafe.Slice(unsafe.StringData(text), len(text))
	h.Spend(len(text) / 16)
	// An escape may give half of a surrogate pair.
	if len(args) > 1 || strings.Contains(text, `\ud`) || strings.Contains(text, `\uD`) {
		h.Bail()
	}
	if !json.Valid(spelled) {
		throwSyntaxError(h, args.At(0))
	}
	return h.Parsed(record.JSON(spelled))
}

// throwSyntaxError has goja word the error for text that is not JSON.
func throwSyntaxError(h *value.Heap, text value.Value) {
	const function = "((text) => { try { JSON.parse(text) } catch (e) { if (e instanceof SyntaxError) return e.message } })"
	message := h.Borrow(function, value.Undefined(), text)
	if !message.IsText() {
		h.Bail()
	}
	panic(value.Bailout{Thrown: errorClasses()["SyntaxError"].Construct(h, value.Undefined(), value.Args{message})})
}

func stringify(h *value.Heap, _ value.Value, args value.Args) value.Value {
	if len(args) == 0 || !args.At(1).IsNullish() {
		h.Bail()
	}
	if args[0].Kind() == value.KindUndefined {
		return args[0]
	}
	// Opening `payload` may make text, so the arena's buffer cannot be used meanwhile.
	var room [256]byte
	text := appendJSON(h, room[:0], args[0], 0)
	compact := h.NewText(append(h.Buffer(), text...))
	if indent := args.At(2); !indent.IsNullish() {
		return h.Borrow("((text, indent) => JSON.stringify(JSON.parse(text), null, indent))", value.Undefined(), compact, indent)
	}
	return compact
}

func appendJSON(h *value.Heap, dst []byte, v value.Value, depth int) []byte {
	const deepest = 100
	h.Spend(1)
	h.CheckText(len(dst))
	if depth > deepest {
		h.Bail()
	}
	switch v = h.Open(v); v.Kind() {
	case value.KindUndefined, value.KindNull:
		return append(dst, "null"...)
	case value.KindBool:
		return h.AppendString(dst, v)
	case value.KindNumber:
		if !isFinite(v.Float()) {
			return append(dst, "null"...)
		}
		return h.AppendString(dst, v)
	case value.KindText:
		return appendQuoted(h, dst, v.Text())
	case value.KindDecimal:
		return append(h.AppendString(append(dst, '"'), v), '"')
	case value.KindDate, value.KindMoment:
		if math.IsNaN(h.Millis(v)) {
			return append(dst, "null"...)
		}
		return append(value.AppendISO(append(dst, '"'), int64(h.Millis(v))), '"')
	case value.KindArray:
		dst = append(dst, '[')
		for _, item := range v.Object().Slots() {
			dst = appendJSON(h, record.AppendComma(dst), item, depth+1)
		}
		return append(dst, ']')
	case value.KindPlain:
		return appendMembers(h, dst, v.Object(), depth)
	}
	h.Bail()
	return dst
}

func appendMembers(h *value.Heap, dst []byte, o *value.Object, depth int) []byte {
	var few [16]int
	dst = append(dst, '{')
	for _, i := range o.Order(few[:0]) {
		if member := o.Slots()[i]; member.Kind() != value.KindUndefined {
			dst = append(appendQuoted(h, record.AppendComma(dst), o.Name(i)), ':')
			dst = appendJSON(h, dst, member, depth+1)
		}
	}
	return append(dst, '}')
}

func appendQuoted(h *value.Heap, dst []byte, text string) []byte {
	// JavaScript has short escapes for these two, and Weir's records do not.
	if strings.ContainsAny(text, "\b\f") {
		h.Bail()
	}
	return record.Text(text).AppendJSON(dst)
}
