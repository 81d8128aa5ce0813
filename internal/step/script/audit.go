package script

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"sync"

	"github.com/weir-stream/weir/internal/js/value"
	"github.com/weir-stream/weir/internal/record"
)

// audits holds each operator's figures, so that workers do not contend for one lock.
type audits struct {
	mu    sync.Mutex
	books []*auditBook
}

type auditBook struct {
	// pending is the current call's, and only its operator uses it. Its names are borrowed.
	pending []figure

	mu     sync.Mutex
	totals map[string]*figure
}

// A figure is a total or, if value is not nil, the value set by the latest event.
type figure struct {
	name   string
	total  record.Number
	value  []byte
	at     record.Time
	source string
	line   int64
}

// mostFigures keeps a name made from records' values from filling memory.
const mostFigures = 10_000

const otherFigures = "(others)"

func (a *audits) newBook() *auditBook {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.books = append(a.books, &auditBook{totals: map[string]*figure{}})
	return a.books[len(a.books)-1]
}

func (o *operator) newAudit() value.Value {
	method := func(read func(value.Value) figure) func(value.Args) value.Value {
		return func(args value.Args) value.Value {
			const longest = 1000
			f := read(args.At(1))
			f.name = o.h.String(args.At(0))
			if len(f.name)+len(f.value) > longest {
				o.h.Throw("an audit's name and value cannot be over %d bytes", longest)
			}
			o.audit.pending = append(o.audit.pending, f)
			return value.Undefined()
		}
	}
	return (&value.Builtin{Members: o.awaitables(hostMethods{
		"count": method(func(value.Value) figure { return figure{total: record.Int(1)} }),
		"sum":   method(func(v value.Value) figure { return figure{total: o.h.Exact(v)} }),
		"set":   method(func(v value.Value) figure { return figure{value: bytes.Clone(o.write("the value", v, false))} }),
	})}).Value()
}

func (b *auditBook) keep(at record.Time, r *record.Record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, f := range b.pending {
		f.at = at
		if r != nil && r.Origin != nil {
			f.source, f.line = r.Origin.Source, r.Line
		}
		merge(b.totals, &f)
	}
	b.pending = b.pending[:0]
}

func merge(totals map[string]*figure, f *figure) {
	name := f.name
	if len(totals) >= mostFigures && totals[name] == nil {
		name = otherFigures
	}
	switch known := totals[name]; {
	case known == nil:
		name = strings.Clone(name)
		totals[name] = new(*f)
		totals[name].name = name
	case f.value == nil:
		known.total = known.total.Add(f.total)
	case known.value == nil || cmp.Or(cmp.Compare(f.at, known.at), cmp.Compare(f.source, known.source), cmp.Compare(f.line, known.line)) >= 0:
		name = known.name
		*known = *f
		known.name = name
	}
}

func (a *audits) figures() map[string]json.RawMessage {
	a.mu.Lock()
	defer a.mu.Unlock()
	totals := map[string]*figure{}
	for _, book := range a.books {
		book.mu.Lock()
		for _, f := range book.totals {
			merge(totals, f)
		}
		book.mu.Unlock()
	}
	spelled := make(map[string]json.RawMessage, len(totals))
	for name, f := range totals {
		spelled[name] = f.value
		if f.value == nil {
			spelled[name] = f.total.Append(nil)
		}
	}
	return spelled
}
