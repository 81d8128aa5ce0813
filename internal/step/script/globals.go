package script

import (
	"bytes"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/js/value"
	"github.com/weir-stream/weir/internal/record"
)

// newGlobals makes the globals as a timeout's script has them.
func (o *operator) newGlobals() map[string]value.Value {
	log := o.newLog()
	return map[string]value.Value{
		"payload": value.Undefined(), "meta": value.Undefined(), "session": o.newSession(), "push": o.awaitable(o.pushRecord),
		"log": log, "console": log, "audit": o.newAudit(), "store": o.newStore(),
		"state": (&value.Builtin{Properties: forward{o.h, o.openState}}).Value(),
	}
}

func (o *operator) mustBeActive() {
	if !o.active {
		o.refuseInactive()
	}
}

//go:noinline
func (o *operator) refuseInactive() {
	o.h.Throw("there is no record or session yet; an imported file can use them only inside its functions")
}

type hostMethods map[string]func(value.Args) value.Value

// awaitable makes a function that takes effect at once, awaited or not.
//
//go:noinline
func (o *operator) awaitable(f func(value.Args) value.Value) value.Value {
	return (&value.Builtin{Awaitable: true, Call: func(_ *value.Heap, _ value.Value, args value.Args) value.Value {
		o.mustBeActive()
		return f(args)
	}}).Value()
}

func (o *operator) awaitables(methods hostMethods) map[string]value.Value {
	members := map[string]value.Value{}
	for name, method := range methods {
		members[name] = o.awaitable(method)
	}
	return members
}

// write returns a value as JSON, which is valid until the next write.
func (o *operator) write(name string, v value.Value, lenient bool) []byte {
	if o.writing {
		o.h.Throw("nothing can be pushed while a record is being written")
	}
	o.writing = true
	defer func() { o.writing = false }()
	o.writer.Lenient = lenient
	o.writer.Start(o.writer.Buffer[:0], name)
	o.writer.Value(v)
	return o.writer.Buffer
}

func (o *operator) emit(payload []byte) *record.Record {
	if payload[0] != '{' {
		o.h.Throw("a record is an object, not %s", record.JSON(payload).Excerpt())
	}
	if !o.Sends() {
		o.held = o.out.Held()
	}
	var r *record.Record
	err := o.out.CheckExpansion(o.held)
	if err == nil {
		r, err = o.out.Emit(component.Main, append(o.out.Buffer(), payload...))
	}
	if err != nil {
		o.h.Throw("%v", err)
	}
	return r
}

func (o *operator) pushRecord(args value.Args) value.Value {
	var extra *record.Extra
	if o.record != nil && o.meta.mayHaveChanged() {
		extra = &record.Extra{Meta: bytes.Clone(o.write("meta", o.meta.builtin(), false))}
		if o.record.Extra != nil {
			extra.Key = o.record.Extra.Key
		}
	}
	r := o.emit(o.write("record", args.At(0), false))
	if extra != nil {
		r.Extra = extra
	}
	return value.Undefined()
}

// A forward stands for a tree's root, which is opened when it is first used.
type forward struct {
	h    *value.Heap
	open func() *value.Editor
}

func (f forward) root() *value.Object            { return f.open().Root().Object() }
func (f forward) Get(name string) value.Value    { return f.root().Get(name) }
func (f forward) Set(name string, v value.Value) { f.h.Put(f.root(), name, v, value.FromData) }
func (f forward) Has(name string) bool           { return f.root().Find(name) >= 0 }
func (f forward) Keys() []string                 { return f.root().Names() }

func (f forward) Delete(name string) bool {
	if i := f.root().Find(name); i >= 0 {
		f.h.Remove(f.root(), i)
	}
	return true
}
