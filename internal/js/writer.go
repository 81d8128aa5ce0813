package js

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js/moment"
	"github.com/weir-stream/weir/internal/record"
)

// A Writer writes JavaScript values as JSON. It differs from JSON.stringify
// where that would lose something: a BigInt or a Decimal is a number, a Map an
// object and a Set an array, and what JSON cannot hold is thrown as an error.
type Writer struct {
	// Runtime may be nil if the writer is Lenient and meets no objects.
	Runtime *Runtime
	Buffer  []byte
	Path    Path
	// Lenient writes, as text, what it would otherwise refuse.
	Lenient bool

	start int
	open  []any
}

// A Writable is a Go-backed object that writes itself.
type Writable interface{ WriteJSON(w *Writer) }

// Start readies the writer to append to dst a value that messages call name.
func (w *Writer) Start(dst []byte, name string) {
	w.Buffer, w.start, w.Path, w.open = dst, len(dst), append(w.Path[:0], Step{Name: name}), w.open[:0]
}

// Refuse throws for the current value, which is what.
func (w *Writer) Refuse(what string) {
	if !w.Lenient {
		w.Runtime.Throw("%s is %s, which cannot be written as JSON", w.Path, what)
	}
	w.Buffer = record.Text(what).AppendJSON(w.Buffer)
}

// Value writes any value.
func (w *Writer) Value(v goja.Value) {
	switch v := v.(type) {
	case *goja.Object:
		w.object(v)
	case *goja.Symbol:
		w.Refuse("a symbol")
	case goja.String:
		if v.Length() > record.MaxSize {
			w.Refuse(tooLarge)
			return
		}
		w.Buffer = record.Text(v.String()).AppendJSON(w.Buffer)
	default:
		w.scalar(v)
	}
}

func (w *Writer) scalar(v goja.Value) {
	switch {
	case goja.IsUndefined(v):
		w.Buffer = append(w.Buffer, "null"...)
	case w.Runtime.Long(v) != "":
		w.Buffer = append(w.Buffer, w.Runtime.Long(v)...)
	case !goja.IsNumber(v):
		w.Buffer = append(w.Buffer, v.String()...)
	case goja.IsNaN(v) || goja.IsInfinity(v):
		w.Refuse(v.String())
	default:
		if f := v.ToFloat(); f == math.Trunc(f) && math.Abs(f) <= maxExact {
			w.Buffer = strconv.AppendInt(w.Buffer, int64(f), 10)
		} else if size := math.Abs(f); 1e-6 <= size && size < 1e21 {
			w.Buffer = strconv.AppendFloat(w.Buffer, f, 'f', -1, 64)
		} else {
			w.Buffer = append(w.Buffer, v.String()...)
		}
	}
}

// Time writes a time as toISOString does.
func (w *Writer) Time(millis float64) {
	if math.IsNaN(millis) {
		w.Refuse("an invalid date")
		return
	}
	w.Buffer = append(moment.AppendISO(append(w.Buffer, '"'), int64(millis)), '"')
}

func (w *Writer) object(object *goja.Object) {
	rt := w.Runtime
	if t := object.ExportType(); t != nil && t.Kind() == reflect.Pointer && t.Implements(writableType) {
		object.Export().(Writable).WriteJSON(w)
		return
	}
	switch class := rt.Classify(object); class {
	case Date:
		w.Time(rt.DateMillis(object))
	case Moment:
		w.Time(object.Export().(*MomentValue).Millis())
	case Other:
		w.Refuse(rt.Noun(object))
	default:
		if _, converts := goja.AssertFunction(object.Get("toJSON")); converts && !slices.Contains(w.open, any(object)) {
			w.open = append(w.open, object)
			w.Value(rt.Invoke(object, "toJSON"))
			w.open = w.open[:len(w.open)-1]
			return
		}
		w.container(object, class)
	}
}

func (w *Writer) container(object *goja.Object, class Class) {
	isList := class == Array || class == Set
	if !w.Open(object, isList) {
		return
	}
	index := 0
	w.Runtime.Each(object, class, func(key, value goja.Value) {
		if class == Map && !goja.IsString(key) && w.Runtime.Invoke(object, "has", Primitive(w.KeyName(key))).ToBoolean() {
			w.RefuseTwinKey(w.KeyName(key))
		}
		if isList && w.Item(index) || !isList && !goja.IsUndefined(value) && w.Member(w.KeyName(key)) {
			w.Value(value)
		}
		index++
	})
	w.Close(isList)
}

// KeyName spells a Map's key as a member's name.
func (w *Writer) KeyName(key goja.Value) string {
	if _, isObject := key.(*goja.Object); isObject {
		return w.Runtime.Show(key)
	}
	return key.String()
}

// RefuseTwinKey throws for a Map that has a name both as text and as another
// sort of key, since a reader of the object would keep only one of the two.
func (w *Writer) RefuseTwinKey(name string) {
	if !w.Lenient {
		w.Runtime.Throw("%s has two keys that are both written as %.60q; make them all text", w.Path[:len(w.Path)-1], name)
	}
}

var tooLarge = fmt.Sprintf("past the %d MiB that a record may have", record.MaxSize>>20)

// Open starts an array or an object, unless it is inside itself or too deep.
func (w *Writer) Open(identity any, isList bool) bool {
	switch {
	case slices.Contains(w.open, identity):
		w.Refuse("a cycle")
		return false
	case len(w.open) >= record.MaxDepth:
		w.Refuse("nested over " + strconv.Itoa(record.MaxDepth) + " deep")
		return false
	case isList:
		w.Buffer = append(w.Buffer, '[')
	default:
		w.Buffer = append(w.Buffer, '{')
	}
	w.open, w.Path = append(w.open, identity), append(w.Path, Step{})
	return true
}

// Item starts an array's item, unless there is no room for it.
func (w *Writer) Item(index int) bool {
	if w.Path[len(w.Path)-1] = (Step{Index: index, IsIndex: true}); !w.hasRoom() {
		return false
	}
	w.Buffer = record.AppendComma(w.Buffer)
	return true
}

// Member starts an object's member, unless there is no room for it.
func (w *Writer) Member(name string) bool {
	if w.Path[len(w.Path)-1] = (Step{Name: name}); !w.hasRoom() {
		return false
	}
	w.Buffer = record.AppendName(w.Buffer, name)
	return true
}

func (w *Writer) hasRoom() bool {
	hasRoom := len(w.Buffer)-w.start <= record.MaxSize
	if !hasRoom && w.Runtime != nil {
		w.Runtime.Throw("%s is %s", w.Path, tooLarge)
	}
	return hasRoom
}

// Close ends what Open started.
func (w *Writer) Close(isList bool) {
	if w.open, w.Path = w.open[:len(w.open)-1], w.Path[:len(w.Path)-1]; isList {
		w.Buffer = append(w.Buffer, ']')
	} else {
		w.Buffer = append(w.Buffer, '}')
	}
}

// OrderKeys puts names in JavaScript's order: array indexes first, ascending, then the rest as they were.
func OrderKeys[T any](items []T, name func(T) string) {
	rank := func(item T) int64 {
		text := name(item)
		if text == "" || text[0] > '9' || text[0] < '1' && text != "0" {
			return math.MaxUint32
		}
		if n, err := strconv.ParseUint(text, 10, 32); err == nil {
			return int64(n)
		}
		return math.MaxUint32
	}
	slices.SortStableFunc(items, func(a, b T) int { return int(rank(a) - rank(b)) })
}
