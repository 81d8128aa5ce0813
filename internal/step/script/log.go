package script

import (
	"context"
	"log/slog"
	"strings"

	"github.com/weir-stream/weir/internal/js/value"
)

// A logLine waits for its compiled call to succeed, since goja would otherwise log it again.
type logLine struct {
	level slog.Level
	text  string
}

func (o *operator) newLog() value.Value {
	return (&value.Builtin{Members: value.Methods{
		"debug": o.logAt(slog.LevelDebug), "log": o.logAt(slog.LevelInfo), "info": o.logAt(slog.LevelInfo),
		"warn": o.logAt(slog.LevelWarn), "warning": o.logAt(slog.LevelWarn), "error": o.logAt(slog.LevelError),
	}.Members()}).Value()
}

func (o *operator) logAt(level slog.Level) value.Native {
	const longest, mostWaiting = 100_000, 1000
	return func(h *value.Heap, _ value.Value, args value.Args) value.Value {
		if !o.build.Log.Enabled(context.Background(), level) {
			return value.Undefined()
		}
		if h.Mode() == value.Loading || len(o.logged) == mostWaiting {
			h.Bail()
		}
		text := o.format(args)
		if !o.runner.Repeating {
			o.logged = append(o.logged, logLine{level, strings.ToValidUTF8(text[:min(len(text), longest)], "")})
		}
		if h.Mode() == value.Interpreted {
			o.keepLog()
		}
		return value.Undefined()
	}
}

func (o *operator) keepLog() {
	for _, line := range o.logged {
		o.build.Log.Log(context.Background(), line.level, line.text)
	}
	o.logged = o.logged[:0]
}

// format fills the placeholders in a first argument that is text, and appends the other arguments.
func (o *operator) format(args value.Args) string {
	var text strings.Builder
	if args.At(0).IsText() {
		layout := args[0].Text()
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
		text.WriteString(o.h.Show(arg))
	}
	return text.String()
}

func (o *operator) spell(verb byte, v value.Value) string {
	switch {
	case verb == 'j':
		return string(o.write("", v, true))
	case v.IsText() && strings.IndexByte("dif", verb) >= 0:
		v = value.Number(o.h.Float(v))
	}
	return o.h.Show(v)
}
