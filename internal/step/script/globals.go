package script

import (
	"bytes"
	"context"
	"log/slog"
	"strings"

	"github.com/dop251/goja"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/js"
	"github.com/weir-stream/weir/internal/record"
)

// newGlobals makes those globals that both scripts have.
func (o *operator) newGlobals() map[string]goja.Value {
	log := o.rt.NewObject(js.Methods{
		"debug": o.logAt(slog.LevelDebug), "log": o.logAt(slog.LevelInfo), "info": o.logAt(slog.LevelInfo),
		"warn": o.logAt(slog.LevelWarn), "warning": o.logAt(slog.LevelWarn), "error": o.logAt(slog.LevelError),
	})
	return map[string]goja.Value{
		"session": o.newSession(), "push": o.rt.Func(o.awaitable(o.pushRecord)), "log": log, "console": log,
		"audit": o.newAudit(), "store": o.newStore(), "state": o.rt.VM.NewDynamicObject(forward{o.openState}),
	}
}

func (o *operator) mustBeActive() {
	if !o.active {
		o.rt.Throw("there is no record or session yet; an imported file can use them only inside its functions")
	}
}

// awaitable makes a function that takes effect at once. It returns a promise only
// to a script that might call then on it, since await takes any value.
func (o *operator) awaitable(f func(goja.FunctionCall) goja.Value) func(goja.FunctionCall) goja.Value {
	return func(call goja.FunctionCall) goja.Value {
		o.mustBeActive()
		result := f(call)
		if !o.rt.Program.Chains() {
			return result
		}
		promise, resolve, _ := o.rt.VM.NewPromise()
		js.Must(resolve(js.OrUndefined(result)))
		return o.rt.VM.ToValue(promise)
	}
}

// write returns something as JSON, which is valid until the next write.
func (o *operator) write(name string, what js.Writable, lenient bool) []byte {
	if o.writing {
		o.rt.Throw("nothing can be pushed while a record is being written")
	}
	o.writing = true
	defer func() { o.writing = false }()
	o.writer.Lenient = lenient
	o.writer.Start(o.writer.Buffer[:0], name)
	what.WriteJSON(&o.writer)
	return o.writer.Buffer
}

type anyValue struct{ goja.Value }

func (v anyValue) WriteJSON(w *js.Writer) { w.Value(v.Value) }

func (o *operator) emit(payload []byte) *record.Record {
	if payload[0] != '{' {
		o.rt.Throw("a record is an object, not %s", record.JSON(payload).Excerpt())
	}
	if len(o.out.Emitted) == o.emitted {
		o.held = o.out.Held()
	}
	var r *record.Record
	err := o.out.CheckExpansion(o.held)
	if err == nil {
		r, err = o.out.Emit(component.Main, append(o.out.Buffer(), payload...))
	}
	if err != nil {
		o.rt.Throw("%v", err)
	}
	return r
}

func (o *operator) pushRecord(call goja.FunctionCall) goja.Value {
	var extra *record.Extra
	if o.record != nil && o.meta.mayHaveChanged() {
		if extra = (&record.Extra{Meta: bytes.Clone(o.write("meta", o.meta, false))}); o.record.Extra != nil {
			extra.Key = o.record.Extra.Key
		}
	}
	r := o.emit(o.write("record", anyValue{call.Argument(0)}, false))
	if extra != nil {
		r.Extra = extra
	}
	return nil
}

func (o *operator) logAt(level slog.Level) func(goja.FunctionCall) goja.Value {
	const longest = 100_000
	return func(call goja.FunctionCall) goja.Value {
		if log := o.build.Log; log.Enabled(context.Background(), level) {
			text := o.format(call.Arguments)
			log.Log(context.Background(), level, strings.ToValidUTF8(text[:min(len(text), longest)], ""))
		}
		return nil
	}
}

// format fills the placeholders in a first argument that is text, and appends the other arguments.
func (o *operator) format(args []goja.Value) string {
	var text strings.Builder
	if len(args) > 0 && goja.IsString(args[0]) {
		layout := args[0].String()
		for args = args[1:]; layout != ""; {
			switch placeholder := layout[:min(2, len(layout))]; {
			case placeholder == "%%":
				text.WriteByte('%')
			case len(args) == 0 || len(placeholder) < 2 || placeholder[0] != '%' || !strings.Contains("sdifjoO", placeholder[1:]):
				text.WriteByte(layout[0])
				layout = layout[1:]
				continue
			default:
				text.WriteString(o.spell(placeholder[1], args[0]))
				args = args[1:]
			}
			layout = layout[2:]
		}
	}
	for _, arg := range args {
		if text.Len() > 0 {
			text.WriteByte(' ')
		}
		text.WriteString(o.rt.Show(arg))
	}
	return text.String()
}

func (o *operator) spell(verb byte, v goja.Value) string {
	switch {
	case verb == 'j':
		return string(o.write("", anyValue{v}, true))
	case goja.IsString(v) && strings.IndexByte("dif", verb) >= 0:
		return v.ToNumber().String()
	}
	return o.rt.Show(v)
}
