package value

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/record"
)

// A Writer writes values as JSON. It differs from JSON.stringify where that would
// lose something: a BigInt or a Decimal is a number, a Map an object and a Set an
// array, and what JSON cannot hold is thrown as an error.
type Writer struct {
	// Heap may be nil if the writer is Lenient and is given a tree between calls.
	Heap   *Heap
	Buffer []byte
	// Lenient writes, as text, what it would otherwise refuse.
	Lenient bool

	start int
	path  path
	open  []Value
}

// Writable Properties write themselves.
type Writable interface{ WriteJSON(w *Writer, self Value) }

// Start readies the writer to append to dst a value that messages call name.
func (w *Writer) Start(dst []byte, name string) {
	w.Buffer, w.start, w.path, w.open = dst, len(dst), append(w.path[:0], step{name: name}), w.open[:0]
}

func (w *Writer) refuse(what string) {
	if !w.Lenient {
		w.Heap.Throw("%s is %s, which cannot be written as JSON", w.path, what)
	}
	w.Buffer = record.Text(what).AppendJSON(w.Buffer)
}

// Value writes any value. Nothing is an empty object.
func (w *Writer) Value(v Value) {
	switch v.Kind() {
	case KindText:
		if len(v.Text()) > record.MaxSize && v.Length() > record.MaxSize {
			w.refuse(tooLarge())
		} else {
			w.Buffer = record.Text(v.Text()).AppendJSON(w.Buffer)
		}
	case KindNumber:
		w.number(v)
	case KindDecimal:
		w.Buffer = v.Decimal().Append(w.Buffer)
	case KindNothing:
		w.Buffer = append(w.Buffer, "{}"...)
	case KindUndefined, KindNull:
		w.Buffer = append(w.Buffer, "null"...)
	case KindBool, KindBigInt:
		w.Buffer = appendPrimitive(w.Buffer, v)
	case KindPlain, KindArray, KindMap, KindSet:
		w.container(v, v.Object())
	case KindDate, KindMoment:
		w.time(w.Heap.Millis(v))
	default:
		w.other(v)
	}
}

func (w *Writer) number(v Value) {
	switch f := v.Float(); {
	case v.ptr != nil:
		w.Buffer = append(w.Buffer, v.Digits()...)
	case math.Abs(f) <= math.MaxFloat64:
		w.Buffer = AppendFloat(w.Buffer, f)
	default:
		w.refuse(string(AppendFloat(nil, f)))
	}
}

func (w *Writer) time(millis float64) {
	if math.IsNaN(millis) {
		w.refuse("an invalid date")
		return
	}
	w.Buffer = append(AppendISO(append(w.Buffer, '"'), int64(millis)), '"')
}

func (w *Writer) other(v Value) {
	h := w.Heap
	if v.Kind() == KindBuiltin {
		if own, ok := v.Builtin().Properties.(Writable); ok {
			own.WriteJSON(w, v)
			return
		}
	}
	if v.Kind() == KindForeign && !slices.Contains(w.open, v) {
		if convert, _ := h.Interpreter().ToJSON(v); !convert.IsNothing() && len(w.open) < record.MaxDepth {
			w.open = append(w.open, v)
			w.Value(h.Call(convert, v, nil))
			w.open = w.open[:len(w.open)-1]
			return
		}
	}
	switch opened := h.Open(v); {
	case opened == v:
		w.refuse(h.Noun(v))
	case opened.HasObject() && opened.Kind() <= KindSet:
		w.container(v, opened.Object())
	default:
		w.Value(opened)
	}
}

func (w *Writer) container(identity Value, o *Object) {
	isList := o.kind == KindArray || o.kind == KindSet
	if !w.Open(identity, isList) {
		return
	}
	if o.kind == KindPlain && o.shape.plain && !o.shape.numbered {
		w.plainMembers(o)
	} else {
		w.entries(o, isList)
	}
	w.Close(isList)
}

// plainMembers is entries for the usual object, whose names can be written as they are.
func (w *Writer) plainMembers(o *Object) {
	for i, name := range o.shape.names {
		if v := o.slots[i]; v.Kind() > KindUndefined && w.hasRoomFor(name) {
			w.Buffer = append(append(append(record.AppendComma(w.Buffer), '"'), name...), '"', ':')
			w.Value(v)
		}
	}
}

func (w *Writer) entries(o *Object, isList bool) {
	var few [16]int
	for count, i := range o.Order(few[:0]) {
		// A toJSON method may have shortened the container.
		if i >= len(o.slots) {
			break
		}
		v := o.slots[i+o.width()-1]
		if isList && w.item(count) || !isList && v.Kind() > KindUndefined && w.Member(w.memberName(o, i)) {
			w.Value(v)
		}
	}
}

// memberName refuses a Map that has a name both as text and as another sort of
// key, since a reader of the object would keep only one of the two.
func (w *Writer) memberName(o *Object, position int) string {
	if o.kind == KindPlain {
		return o.Name(position)
	}
	key := o.slots[position]
	if key.IsText() {
		return key.Text()
	}
	if !w.Lenient && slices.Contains(w.open, key) {
		w.Heap.Throw("%s has a key that is a cycle, which cannot be written as JSON", w.path[:len(w.path)-1])
	}
	name := w.show(key)
	if !w.Lenient && w.Heap.FindKey(o, Text(name)) >= 0 {
		w.Heap.Throw("%s has two keys that are both written as %.60q; make them all text", w.path[:len(w.path)-1], name)
	}
	return name
}

// Show spells a value for a person: data as JSON, and anything else as JavaScript does.
func (h *Heap) Show(v Value) string { return (&Writer{Heap: h}).show(v) }

func (w *Writer) show(v Value) string {
	switch {
	case v.IsText() && v.Length() > record.MaxSize:
		return "text " + tooLarge()
	case v.IsText():
		return v.Text()
	case v.IsPrimitive():
		return string(appendPrimitive(nil, v))
	case v.Kind() == KindForeign:
		if object, ok := v.Foreign().(*goja.Object); !ok || object.ClassName() == "Error" {
			return v.Foreign().String()
		}
	}
	// A Map may be its own key, so the containers that are open stay so.
	inner := Writer{Heap: w.Heap, Lenient: true, open: slices.Clip(w.open)}
	inner.Value(v)
	return string(inner.Buffer)
}

func tooLarge() string {
	return fmt.Sprintf("past the %d MiB that a record may have", record.MaxSize>>20)
}

// Open starts an array or an object, unless it is inside itself or too deep.
func (w *Writer) Open(identity Value, isList bool) bool {
	switch {
	case slices.Contains(w.open, identity):
		w.refuse("a cycle")
		return false
	case len(w.open) >= record.MaxDepth:
		w.refuse("nested over " + strconv.Itoa(record.MaxDepth) + " deep")
		return false
	case isList:
		w.Buffer = append(w.Buffer, '[')
	default:
		w.Buffer = append(w.Buffer, '{')
	}
	w.open, w.path = append(w.open, identity), append(w.path, step{})
	return true
}

// item starts an array's item, unless there is no room for it.
func (w *Writer) item(index int) bool {
	w.path[len(w.path)-1] = step{index: index, isIndex: true}
	if !w.hasRoom() {
		return false
	}
	w.Buffer = record.AppendComma(w.Buffer)
	return true
}

// Member starts an object's member, unless there is no room for it.
func (w *Writer) Member(name string) bool {
	if !w.hasRoomFor(name) {
		return false
	}
	w.Buffer = record.AppendName(w.Buffer, name)
	return true
}

func (w *Writer) hasRoomFor(name string) bool {
	w.path[len(w.path)-1].name = name
	return len(w.Buffer)-w.start <= record.MaxSize || w.hasRoom()
}

func (w *Writer) hasRoom() bool {
	hasRoom := len(w.Buffer)-w.start <= record.MaxSize
	if !hasRoom && w.Heap != nil {
		w.Heap.Throw("%s is %s", w.path, tooLarge())
	}
	return hasRoom
}

// Close ends what Open started.
func (w *Writer) Close(isList bool) {
	w.open, w.path = w.open[:len(w.open)-1], w.path[:len(w.path)-1]
	if isList {
		w.Buffer = append(w.Buffer, ']')
	} else {
		w.Buffer = append(w.Buffer, '}')
	}
}
