package library

import (
	"sync"

	"github.com/weir-stream/weir/internal/js/value"
)

// errorClasses has the constructors of errors, by name.
var errorClasses = sync.OnceValue(func() map[string]*value.Builtin {
	classes := map[string]*value.Builtin{}
	for _, name := range []string{"Error", "TypeError", "RangeError", "SyntaxError"} {
		class := &value.Builtin{Makes: value.KindBuiltin, Parent: classes["Error"]}
		// An error has only these two members. Any other use of it is left to goja.
		class.Construct = func(h *value.Heap, _ value.Value, args value.Args) value.Value {
			message := value.Text("")
			if args.At(0).Kind() != value.KindUndefined {
				message = h.ToText(args[0])
			}
			return (&value.Builtin{Parent: class, Members: map[string]value.Value{"name": value.Text(name), "message": message}}).Value()
		}
		class.Call, classes[name] = class.Construct, class
	}
	return classes
})

// InstanceOf is the operator instanceof.
func InstanceOf(h *value.Heap, v, class value.Value) bool {
	if class.Kind() != value.KindBuiltin {
		h.Bail()
	}
	kind := v.Filled().Kind()
	switch makes := class.Builtin().Makes; {
	case makes == value.KindNothing || kind == value.KindHoles:
		h.Bail()
	case makes == value.KindBuiltin:
		return kind == value.KindBuiltin && !v.IsCallable() && descends(v.Builtin(), class.Builtin())
	case makes != value.KindPlain:
		return kind == makes
	case kind == value.KindDecimal || kind > value.KindDate:
		h.Bail()
	}
	return !v.IsPrimitive() && (kind != value.KindPlain || !v.Object().Bare)
}

func descends(b, class *value.Builtin) bool {
	for b != nil && b != class {
		b = b.Parent
	}
	return b != nil
}
