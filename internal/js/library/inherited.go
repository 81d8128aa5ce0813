package library

import (
	"strings"
	"sync/atomic"

	"github.com/weir-stream/weir/internal/js/value"
)

// IsInherited reports whether plain objects inherit a member of this name.
func IsInherited(name string) bool {
	switch name {
	case "constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString", "toString", "valueOf",
		"__proto__", "__defineGetter__", "__defineSetter__", "__lookupGetter__", "__lookupSetter__":
		return true
	}
	return false
}

// prototypes names, by kind, the classes of the values that a record may have where an object was expected.
var prototypes = [value.Kinds]string{value.KindBool: "Boolean", value.KindNumber: "Number", value.KindText: "String", value.KindArray: "Array"}

// prototypeNames has, once goja has been asked, the members of each of those prototypes.
var prototypeNames [value.Kinds]atomic.Pointer[map[string]bool]

// isSureToLack reports whether such a value has no member of a name.
func isSureToLack(h *value.Heap, v value.Value, name string) bool {
	kind := v.Kind()
	mayBeIndex := name != "" && name[0] <= '9'
	if prototypes[kind] == "" || kind == value.KindArray && v.Object().Bare || mayBeIndex || IsInherited(name) {
		return false
	}
	names := prototypeNames[kind].Load()
	if names == nil {
		names = &map[string]bool{}
		for _, own := range h.Borrow("(() => Object.getOwnPropertyNames("+prototypes[kind]+".prototype))", value.Undefined()).Object().Slots() {
			(*names)[strings.Clone(own.Text())] = true
		}
		prototypeNames[kind].Store(names)
	}
	return !(*names)[name]
}
