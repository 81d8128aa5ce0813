package js

import "github.com/dop251/goja"

// Clone is structuredClone.
func (rt *Runtime) Clone(v goja.Value) goja.Value {
	return rt.clone(v, map[*goja.Object]goja.Value{}, 0)
}

// clone keeps in made the copy of each object met so far.
func (rt *Runtime) clone(v goja.Value, made map[*goja.Object]goja.Value, depth int) goja.Value {
	object, ok := v.(*goja.Object)
	if !ok {
		return v
	}
	if known := made[object]; known != nil {
		return known
	}
	if depth > maxCallDepth {
		rt.Throw("the value is nested too deep to be cloned")
	}
	var twin *goja.Object
	class := rt.Classify(object)
	switch class {
	case Date:
		twin = rt.NewDate(rt.DateMillis(object))
	case Moment:
		twin = rt.Moments().Object(*object.Export().(*MomentValue))
	case Decimal:
		twin = object
	case Map, Set:
		twin = rt.NewCollection(class)
	case Array:
		twin = rt.VM.NewArray()
	case Plain:
		twin = rt.VM.NewObject()
	default:
		rt.Throw("%s cannot be cloned", rt.Noun(object))
	}
	made[object] = twin
	rt.Each(object, class, func(key, value goja.Value) {
		switch value = rt.clone(value, made, depth+1); class {
		case Map:
			rt.Invoke(twin, "set", rt.clone(key, made, depth+1), value)
		case Set:
			rt.Invoke(twin, "add", value)
		case Array:
			rt.Invoke(twin, "push", value)
		default:
			rt.Define(twin, key.String(), value)
		}
	})
	return twin
}
