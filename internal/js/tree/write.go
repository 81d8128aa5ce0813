package tree

import (
	"slices"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/record"
)

// WriteJSON writes the tree. Between calls it needs no runtime.
func (v *Value) WriteJSON(w *js.Writer) {
	switch {
	case v.value != nil:
		w.Value(v.value)
	case v.node != nil:
		v.node.write(w)
	default:
		w.Buffer = append(w.Buffer, "{}"...)
	}
}

func (n *node) write(w *js.Writer) {
	switch leaf := n.leaf.(type) {
	case float64:
		w.Time(leaf)
	case js.MomentValue:
		w.Time(leaf.Millis())
	case js.LongNumber:
		w.Buffer = append(w.Buffer, leaf...)
	case record.Number:
		w.Buffer = leaf.Append(w.Buffer)
	default:
		if isList := n.class == js.Array || n.class == js.Set; w.Open(n, isList) {
			n.writeContent(w, isList)
			w.Close(isList)
		}
	}
}

func (n *node) writeContent(w *js.Writer, isList bool) {
	var few [16]int
	order := few[:0]
	for i := 0; i < len(n.places); i += n.width() {
		if !n.places[i].IsZero() {
			order = append(order, i)
		}
	}
	if n.class == js.Plain && slices.ContainsFunc(n.names, func(name string) bool { return name < ":" }) {
		js.OrderKeys(order, func(i int) string { return n.names[i] })
	}
	for count, i := range order {
		v := &n.places[i+n.width()-1]
		if isList && w.Item(count) || !isList && !goja.IsUndefined(v.value) && w.Member(n.memberName(w, i)) {
			v.WriteJSON(w)
		}
	}
}

func (n *node) memberName(w *js.Writer, i int) string {
	if n.class == js.Plain {
		return n.names[i]
	}
	if key := &n.places[i]; key.value == nil {
		spelling := js.Writer{Runtime: w.Runtime, Lenient: true}
		key.WriteJSON(&spelling)
		return string(spelling.Buffer)
	}
	name := w.KeyName(n.places[i].value)
	if !goja.IsString(n.places[i].value) && n.find(lookupName(js.Primitive(name))) >= 0 {
		w.RefuseTwinKey(name)
	}
	return name
}
