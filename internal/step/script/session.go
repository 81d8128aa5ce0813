package script

import (
	"math"
	"slices"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/js/moment"
	"github.com/weir-stream/weir/internal/js/tree"
	"github.com/weir-stream/weir/internal/record"
)

// A sessionView is the global `session`, a goja.DynamicObject.
type sessionView struct {
	*operator
	metaObject *goja.Object
	methods    *goja.Object
}

var sessionProperties = []string{"key", "data", "meta", "timeoutAt"}

func (o *operator) newSession() *goja.Object {
	view := &sessionView{operator: o, metaObject: o.rt.VM.NewDynamicObject(&sessionMeta{forward{o.openMeta}, o})}
	view.methods = o.rt.NewObject(js.Methods{
		"push":   o.awaitable(o.pushMethod("PUSH", false)),
		"flush":  o.awaitable(o.pushMethod("FLUSH", true)),
		"delete": o.awaitable(func(goja.FunctionCall) goja.Value { o.ended = true; return nil }),
		"clear":  o.awaitable(o.clearSession),
		"setTimeout": o.awaitable(func(call goja.FunctionCall) goja.Value {
			o.now.deadline, o.rearmed = o.deadlineOf(call.Argument(0)), true
			return nil
		}),
		"clearTimeout": o.awaitable(func(goja.FunctionCall) goja.Value { o.now.deadline = noDeadline; return nil }),
	})
	return o.rt.VM.NewDynamicObject(view)
}

func (s *sessionView) Get(name string) goja.Value {
	s.mustBeActive()
	switch name {
	case "data":
		return s.data.Root()
	case "meta":
		return s.metaObject
	case "key":
		return s.rt.Value(record.JSON(appendKey(nil, s.context.Key)))
	case "timeoutAt":
		if s.now.deadline == noDeadline {
			return goja.Undefined()
		}
		return s.rt.NewDate(float64(s.now.deadline))
	}
	return s.methods.Get(name)
}

func (s *sessionView) Set(name string, value goja.Value) bool {
	s.mustBeActive()
	object, isObject := value.(*goja.Object)
	if name != "data" {
		s.rt.Throw("session.%s cannot be set; a script's own properties go in session.data or session.meta", name)
	} else if !isObject || s.rt.Classify(object) != js.Plain {
		s.rt.Throw("session.data must be a plain object")
	}
	s.data.Replace(value)
	return true
}

func (s *sessionView) Has(name string) bool { return s.Get(name) != nil }
func (*sessionView) Delete(string) bool     { return false }
func (*sessionView) Keys() []string         { return sessionProperties }

// appendKey appends an encoded key as JSON: text, or an array of it for several fields.
func appendKey(dst, key []byte) []byte {
	part, rest := record.NextKeyPart(key)
	if len(rest) == 0 {
		return part.AppendJSON(dst)
	}
	for dst = append(dst, '['); len(key) > 0; {
		part, key = record.NextKeyPart(key)
		dst = part.AppendJSON(record.AppendComma(dst))
	}
	return append(dst, ']')
}

func (o *operator) clearSession(goja.FunctionCall) goja.Value {
	o.data.Replace(nil)
	o.openMeta().Replace(nil)
	at := js.Millis(o.rt.Now)
	o.now = progress{first: at, last: at, deadline: noDeadline}
	if o.earlier = o.now; o.record != nil {
		o.now.count = 1
	}
	o.data.Changed, o.pushed, o.earlierMeta = false, false, o.earlierMeta[:0]
	return nil
}

func (o *operator) deadlineOf(when goja.Value) int64 {
	const year, farthest = 365 * 24 * 3600e3, 8.64e15
	millis := math.NaN()
	switch _, isObject := when.(*goja.Object); {
	case goja.IsString(when):
		millis = o.rt.Invoke(o.rt.VM.Get("Date").(*goja.Object), "parse", when).ToFloat()
	case isObject || goja.IsNumber(when) && when.ToFloat() > float64(js.Millis(o.rt.Now))-year:
		millis = when.ToFloat()
	}
	if !(math.Abs(millis) <= farthest) {
		o.rt.Throw("setTimeout takes the time of the deadline, such as new Date(Date.now() + 60000), not %s", o.rt.Show(when))
	}
	if o.record == nil && int64(millis) <= o.stored.deadline {
		o.rt.Throw("the new deadline, %s, is not after the one that has just passed, so it would fire for ever", moment.AppendISO(nil, int64(millis)))
	}
	return int64(millis)
}

func (o *operator) pushMethod(usualType string, ends bool) func(goja.FunctionCall) goja.Value {
	return func(call goja.FunctionCall) goja.Value {
		flushType := usualType
		if goja.IsString(call.Argument(0)) {
			o.rt.Throw("the flush type is the second argument, as in (false, %q)", call.Argument(0).String())
		} else if _, isObject := call.Argument(0).(*goja.Object); isObject {
			o.rt.Throw("a session sends its own data; to send any other record, call push(record)")
		}
		if given := call.Argument(1); given.ToBoolean() {
			flushType = given.String()
		} else if o.hasCustomMeta() {
			if own := (forward{o.openMeta}).Get("flushType"); own != nil && own.ToBoolean() {
				flushType = own.String()
			}
		}
		if !o.ended {
			o.pushSession(call.Argument(0).ToBoolean(), flushType)
			o.ended = ends
		}
		return nil
	}
}

// pushSession emits the session's data. The metadata is from before this record if earlier is set.
func (o *operator) pushSession(earlier bool, flushType string) {
	const usualSize = 160
	extra := appendKey(make([]byte, 0, usualSize), o.context.Key)
	keySize, p := len(extra), &o.now
	if earlier {
		p = &o.earlier
	}
	extra = p.appendMembers(append(extra, '{'))
	extra = record.Text(flushType).AppendJSON(append(extra, `,"flushType":`...))
	if o.hasCustomMeta() {
		o.openMeta()
		custom := o.earlierMeta
		if !earlier {
			custom = o.write("session.meta", o.customMeta, false)
		}
		for name, value := range record.JSON(custom).Members() {
			if name.String() != "flushType" {
				extra = record.AppendMember(extra, name, value)
			}
		}
	}
	extra = append(extra, '}')

	payload := o.write("session.data", o.data, false)
	o.emit(payload).Extra = &record.Extra{Key: extra[:keySize:keySize], Meta: extra[keySize:]}
	if o.data.HoldsObjects {
		o.lastPush = append(o.lastPush[:0], payload...)
	}
	o.pushed, o.now.unsent, o.data.Changed = o.data.HoldsObjects, false, false
}

func (o *operator) hasCustomMeta() bool {
	return o.metaOpen || o.stored != nil && !o.stored.meta.IsZero()
}

func (o *operator) openMeta() *tree.Editor {
	if o.mustBeActive(); o.metaOpen {
		return o.customMeta
	}
	var root tree.Value
	if o.earlierMeta = o.earlierMeta[:0]; o.stored != nil && !o.stored.meta.IsZero() {
		root = o.stored.meta
		o.earlierMeta = describe(o.earlierMeta, &root)
	}
	o.metaOpen = true
	o.customMeta.Open(root)
	return o.customMeta
}

// A sessionMeta is `session.meta`: the session's progress, and the script's own properties.
type sessionMeta struct {
	forward
	*operator
}

var progressProperties = []string{"count", "firstEvent", "lastEvent"}

func (m *sessionMeta) Get(name string) goja.Value {
	switch name {
	case "count":
		return m.rt.Integer(m.now.count)
	case "firstEvent":
		return js.Primitive(string(moment.AppendISO(nil, m.now.first)))
	case "lastEvent":
		return js.Primitive(string(moment.AppendISO(nil, m.now.last)))
	}
	return m.forward.Get(name)
}

func (m *sessionMeta) Set(name string, value goja.Value) bool {
	if slices.Contains(progressProperties, name) {
		m.rt.Throw("session.meta.%s cannot be set; session.clear() starts it again", name)
	}
	return m.forward.Set(name, value)
}

func (m *sessionMeta) Has(name string) bool {
	return slices.Contains(progressProperties, name) || m.forward.Has(name)
}

func (m *sessionMeta) Keys() []string { return slices.Concat(progressProperties, m.forward.Keys()) }

// A forward is a goja.DynamicObject that stands for a tree, which is opened when it is first used.
type forward struct{ open func() *tree.Editor }

func (f forward) root() goja.DynamicObject           { return f.open().Root().Export().(goja.DynamicObject) }
func (f forward) Get(name string) goja.Value         { return f.root().Get(name) }
func (f forward) Set(name string, v goja.Value) bool { return f.root().Set(name, v) }
func (f forward) Has(name string) bool               { return f.root().Has(name) }
func (f forward) Delete(name string) bool            { return f.root().Delete(name) }
func (f forward) Keys() []string                     { return f.root().Keys() }
