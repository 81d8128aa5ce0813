package lookup

import (
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/expr"
	"github.com/weir-stream/weir/internal/record"
)

// A joiner is one worker's step.
type joiner struct {
	*config
	// last is the table of the last record, and most likely that of the next.
	last    *table
	added   []*record.Field
	editor  record.Editor
	encoded []byte
	// coming holds the keys that Preview hashed and Process has yet to take. They serve only the table previewed.
	coming    []probe
	previewed *table
	probes    []probe
}

// Preview implements component.Previewer.
func (j *joiner) Preview(records []*record.Record) {
	t := j.last
	j.previewed = nil
	if t == nil || j.byPrefix || !t.isLarge() {
		return
	}
	j.probes, j.encoded = slices.Grow(j.probes[:0], len(records))[:len(records)], j.encoded[:0]
	for i, r := range records {
		p := &j.probes[i]
		p.key, _, p.whole = j.keyOf(r)
		p.hash = xxh3.Hash(p.key)
	}
	j.coming, j.previewed = j.probes, t
}

func (j *joiner) Process(out *component.Emitter, r *record.Record) error {
	t := out.Table.(*table)
	j.last = t
	values, found := j.find(t, r)
	switch {
	case found:
		if j.defaulted {
			if err := j.checkOwnFields(r, t.values(values)); err != nil {
				return err
			}
		}
		return j.emit(out, r, t.values(values))
	case j.missing == "keep":
		out.Count("unmatched", 1)
		out.Pass(component.Main, r)
	case j.missing == "drop":
		out.Drop(string(record.NoMatch))
	default:
		return j.noMatch(r)
	}
	return nil
}

func (j *joiner) emit(out *component.Emitter, r *record.Record, values record.Packed) error {
	j.editor.Start(r)
	for _, field := range j.added {
		var v record.Value
		v, values = values.Next()
		j.editor.Set(field, v)
	}
	_, err := out.EmitEdited(component.Main, &j.editor)
	return err
}

// checkOwnFields refuses to change a value that the record came with.
func (j *joiner) checkOwnFields(r *record.Record, values record.Packed) error {
	for i, field := range j.added {
		own := field.Peek(r)
		if own.IsNil() || len(own.Bytes()) == 0 {
			continue
		}
		var listed record.Value
		for rest, n := values, 0; n <= i; n++ {
			listed, rest = rest.Next()
		}
		if !expr.Equal(own, listed) {
			return record.Faultf(record.BadValue, "%s is %s in the record and %s in %s; list the columns to add in `fields`: with %s to take the table's, or without it to keep the record's",
				field.Name(), own.Excerpt(), listed.Excerpt(), j.name, j.fields[i].column)
		}
	}
	return nil
}

// keyOf returns r's key, and where its last part begins. That part is left open, so that its
// prefixes are keys too. The key is not whole if a part is missing or null.
func (j *joiner) keyOf(r *record.Record) (key []byte, fixed int, whole bool) {
	key, start := j.encoded, len(j.encoded)
	last := len(j.key) - 1
	for _, p := range j.key[:last] {
		v := p.field.Get(r)
		if v.IsNil() {
			return nil, 0, false
		}
		key = record.AppendKeyPart(key, v)
	}
	text, whole := j.key[last].field.Bytes(r)
	if last == 0 {
		return text, 0, whole
	}
	j.encoded = append(key, text...)
	return j.encoded[start:], len(key) - start, whole
}

func (j *joiner) find(t *table, r *record.Record) (values int, found bool) {
	if t == j.previewed {
		p := &j.coming[0]
		t.prefetch(j.coming)
		j.coming = j.coming[1:]
		if !p.whole {
			return 0, false
		}
		return t.inForce(p.key, p.hash, r.Time)
	}
	j.encoded = j.encoded[:0]
	key, fixed, whole := j.keyOf(r)
	if !whole {
		return 0, false
	} else if !j.byPrefix {
		return t.inForce(key, xxh3.Hash(key), r.Time)
	}
	for _, length := range t.lengths {
		if fixed+length <= len(key) {
			prefix := key[:fixed+length]
			if values, found := t.inForce(prefix, xxh3.Hash(prefix), r.Time); found {
				return values, true
			}
		}
	}
	return 0, false
}

func (j *joiner) noMatch(r *record.Record) error {
	var parts []string
	for _, p := range j.key {
		parts = append(parts, p.field.Name()+" "+p.field.Get(r).Excerpt())
	}
	when := ""
	if j.hasTimes() {
		when = " in force at " + j.format.Spell(r.Time)
	}
	return record.Faultf(record.NoMatch, "%s has no row for %s%s", j.name, strings.Join(parts, ", "), when)
}
