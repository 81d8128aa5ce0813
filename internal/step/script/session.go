package script

import (
	"math"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/js/library"
	"github.com/weir-stream/weir/internal/js/value"
	"github.com/weir-stream/weir/internal/record"
)

// A sessionView has the properties of the global `session`.
type sessionView struct {
	*operator
	metaObject value.Value
}

var sessionProperties = []string{"key", "data", "meta", "timeoutAt"}

func (o *operator) newSession() value.Value {
	does := func(f func(value.Args)) func(value.Args) value.Value {
		return func(args value.Args) value.Value {
			f(args)
			return value.Undefined()
		}
	}
	meta := &value.Builtin{Properties: &sessionMeta{forward{o.h, o.openMeta}, o}}
	return (&value.Builtin{Properties: &sessionView{o, meta.Value()}, Members: o.awaitables(hostMethods{
		"push":         does(o.pushMethod("PUSH", false)),
		"flush":        does(o.pushMethod("FLUSH", true)),
		"delete":       does(func(value.Args) { o.ended = true }),
		"clear":        does(o.clearSession),
		"setTimeout":   does(func(args value.Args) { o.now.deadline, o.rearmed = o.deadlineOf(args.At(0)), true }),
		"clearTimeout": does(func(value.Args) { o.now.deadline = noDeadline }),
	})}).Value()
}

func (s *sessionView) Get(name string) value.Value {
	s.mustBeActive()
	switch name {
	case "data":
		return s.data.Root()
	case "meta":
		return s.metaObject
	case "key":
		return s.keyValue()
	case "timeoutAt":
		if s.now.deadline == noDeadline {
			return value.Undefined()
		}
		return s.h.NewDate(float64(s.now.deadline))
	}
	return value.Value{}
}

// Shortcut implements value.Shortcuts.
func (s *sessionView) Shortcut(path []string, _ func() value.Value) func() value.Value {
	o := s.operator
	switch strings.Join(path, "\x00") {
	case "data":
		return func() value.Value {
			if root := o.data.Current(); o.active && !root.IsNothing() {
				return root
			}
			return s.Get("data")
		}
	case "meta\x00count":
		return func() value.Value {
			o.mustBeActive()
			return value.Int(o.now.count)
		}
	case "key", "meta", "timeoutAt":
		return func() value.Value { return s.Get(path[0]) }
	}
	return nil
}

func (s *sessionView) Set(name string, v value.Value) {
	s.mustBeActive()
	if name != "data" {
		s.h.Throw("session.%s cannot be set; a script's own properties go in session.data or session.meta", name)
	} else if s.h.Open(v).Kind() != value.KindPlain {
		s.h.Throw("session.data must be a plain object")
	}
	s.data.Replace(v)
}

func (*sessionView) Has(name string) bool { return slices.Contains(sessionProperties, name) }
func (*sessionView) Delete(string) bool   { return false }
func (*sessionView) Keys() []string       { return sessionProperties }

func (o *operator) keyValue() value.Value {
	part, rest := record.NextKeyPart(o.context.Key)
	if len(rest) == 0 {
		return o.h.FromJSON(part)
	}
	return o.h.FromJSON(record.JSON(appendKey(nil, o.context.Key)))
}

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

func (o *operator) clearSession(value.Args) {
	if lineage := o.out.Lineage; lineage != nil {
		lineage.Restart()
	}
	o.data.Replace(value.Value{})
	o.openMeta().Replace(value.Value{})
	at := value.Millis(o.h.Now)
	o.now = progress{first: at, last: at, deadline: noDeadline}
	o.earlier = o.now
	if o.record != nil {
		o.now.count = 1
	}
	o.data.Changed, o.pushed, o.earlierMeta = false, false, o.earlierMeta[:0]
}

func (o *operator) deadlineOf(when value.Value) int64 {
	const year = 365 * 24 * 3600e3
	h, millis := o.h, math.NaN()
	switch {
	case when.Kind() == value.KindDate:
		millis = h.Millis(when)
	case when.IsText():
		millis = library.ParseDate(h, when)
	case !when.IsPrimitive() || when.IsNumber() && when.Float() > float64(value.Millis(h.Now))-year:
		millis = h.Float(when)
	}
	if !(math.Abs(millis) <= value.Farthest) {
		h.Throw("setTimeout takes the time of the deadline, such as new Date(Date.now() + 60000), not %s", h.Show(when))
	}
	if o.record == nil && int64(millis) <= o.stored.deadline {
		h.Throw("the new deadline, %s, is not after the one that has just passed, so it would fire for ever", value.AppendISO(nil, int64(millis)))
	}
	return int64(millis)
}

func (o *operator) pushMethod(usualType string, ends bool) func(value.Args) {
	return func(args value.Args) {
		earlier, flushType := args.At(0), args.At(1)
		if earlier.IsText() {
			o.h.Throw("the flush type is the second argument, as in (false, %q)", earlier.Text())
		} else if !earlier.IsPrimitive() {
			o.h.Throw("a session sends its own data; to send any other record, call push(record)")
		}
		if !flushType.Truthy() && o.hasCustomMeta() {
			flushType = o.openMeta().Root().Object().Get("flushType")
		}
		name := usualType
		if flushType.Truthy() {
			name = o.h.String(flushType)
		}
		if !o.ended {
			o.pushSession(earlier.Truthy(), name)
			o.ended = ends
		}
	}
}

// pushSession emits the session's data. The metadata is from before this record if earlier is set.
func (o *operator) pushSession(earlier bool, flushType string) {
	// One allocation serves the usual key and metadata.
	made := new(struct {
		record.Extra
		room [160]byte
	})
	extra := appendKey(made.room[:0], o.context.Key)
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
			custom = o.write("session.meta", o.customMeta.Current(), false)
		}
		for name, member := range record.JSON(custom).Members() {
			if value.Name(name) != "flushType" {
				extra = record.AppendMember(extra, name, member)
			}
		}
	}
	extra = append(extra, '}')

	payload := o.write("session.data", o.data.Current(), false)
	if lineage := o.out.Lineage; lineage != nil {
		lineage.Cite(component.Basis{Earlier: earlier && !o.data.Changed && !o.data.HoldsObjects})
	}
	made.Key, made.Meta = extra[:keySize:keySize], extra[keySize:]
	o.emit(payload).Extra = &made.Extra
	if o.data.HoldsObjects {
		o.lastPush = append(o.lastPush[:0], payload...)
	}
	o.pushed, o.now.unsent, o.data.Changed = o.data.HoldsObjects, false, false
}

func (o *operator) hasCustomMeta() bool {
	return o.metaOpen || o.stored != nil && !o.stored.meta.IsNothing()
}

func (o *operator) openMeta() *value.Editor {
	o.mustBeActive()
	if o.metaOpen {
		return o.customMeta
	}
	var root value.Value
	o.earlierMeta = o.earlierMeta[:0]
	if o.hasCustomMeta() {
		root = o.stored.meta
		o.earlierMeta = describe(o.earlierMeta, root)
	}
	o.metaOpen = true
	o.customMeta.Open(root)
	return o.customMeta
}

// A sessionMeta is `session.meta`: the session's progress, and the script's own properties.
type sessionMeta struct {
	forward
	o *operator
}

var progressProperties = []string{"count", "firstEvent", "lastEvent"}

func (m *sessionMeta) Get(name string) value.Value {
	switch name {
	case "count":
		return value.Int(m.o.now.count)
	case "firstEvent":
		return m.h.NewText(value.AppendISO(m.h.Buffer(), m.o.now.first))
	case "lastEvent":
		return m.h.NewText(value.AppendISO(m.h.Buffer(), m.o.now.last))
	}
	return m.forward.Get(name)
}

func (m *sessionMeta) Set(name string, v value.Value) {
	if slices.Contains(progressProperties, name) {
		m.h.Throw("session.meta.%s cannot be set; session.clear() starts it again", name)
	}
	m.forward.Set(name, v)
}

func (m *sessionMeta) Has(name string) bool {
	return slices.Contains(progressProperties, name) || m.forward.Has(name)
}

func (m *sessionMeta) Keys() []string { return slices.Concat(progressProperties, m.forward.Keys()) }
