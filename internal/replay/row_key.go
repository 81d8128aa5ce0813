package replay

import (
	"slices"
	"strconv"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// A rowKey says which rows of two pipelines are about the same thing.
type rowKey struct {
	schema *record.Schema
	fields []*record.Field
	// isNamed says that the user chose the fields.
	isNamed bool
	// note is set where later steps may take the fields out of a window's rows, which then carry them as metadata.
	note *record.Field
}

func newRowKey(plan *pipeline.Pipeline, names []string) (*rowKey, error) {
	k := &rowKey{schema: record.NewSchema(), isNamed: len(names) > 0}
	for _, name := range names {
		field, err := k.schema.Field(name)
		if err != nil {
			return nil, component.Usagef("--key: %v", err)
		}
		k.fields = append(k.fields, field)
	}
	if !k.isNamed {
		k.followLastGroup(plan)
	}
	return k, nil
}

// followLastGroup takes the key of the last window or, failing that, of the last step that merges records.
func (k *rowKey) followLastGroup(plan *pipeline.Pipeline) {
	leads, last := leadingTo(plan, len(plan.Steps)-1), -1
	isWindow := func(i int) bool { return i >= 0 && plan.Steps[i].Kind == "window" }
	for i, step := range plan.Steps {
		if leads[i] && step.Merges && step.Keyed != nil && (isWindow(i) || !isWindow(last)) {
			last = i
		}
	}
	if last < 0 {
		return
	}
	step := &plan.Steps[last]
	names := step.Keyed.KeyNames
	if isWindow(last) {
		names = slices.Concat([]string{"window_start", "window_end"}, names)
	}
	for _, name := range names {
		k.fields = append(k.fields, k.schema.Literal(name))
	}
	mayLose := func(later pipeline.Step) bool {
		return later.Flow.Kind != component.Edits || len(later.Flow.Removes) > 0
	}
	if !isWindow(last) || !slices.ContainsFunc(plan.Steps[last+1:], mayLose) {
		return
	}
	k.note = k.schema.Note("key")
	step.Keyed = wrap(step.Keyed, func(inner component.Operator) (component.Operator, error) {
		return &keyNoter{wrapper: newWrapper(inner, step), key: k, arena: record.NewArena(k.schema)}, nil
	})
}

// append appends a row's key as an object. Rows that are not made of groups go by their input record.
func (k *rowKey) append(dst []byte, row *record.Record) []byte {
	if k.note != nil {
		if noted := k.note.Peek(row); noted.Exists() {
			return noted.AppendJSON(dst)
		}
	}
	dst = append(dst, '{')
	for _, field := range k.fields {
		if v := field.Get(row); v.Exists() || k.isNamed {
			dst = v.AppendJSON(record.AppendName(dst, field.Label()))
		}
	}
	if k.fields == nil && row.Origin != nil {
		dst = record.Text(row.Origin.Source).AppendJSON(record.AppendName(dst, "source"))
		dst = strconv.AppendInt(record.AppendName(dst, "line"), row.SourceLine(), 10)
	}
	return append(dst, '}')
}

// A keyNoter stands around a window's operator, and notes each row's key on it.
type keyNoter struct {
	wrapper
	key   *rowKey
	arena *record.Arena
}

func (o *keyNoter) Process(c *component.Context, r *record.Record, cell *component.Cell) error {
	before := len(c.Emitted)
	if err := o.inner.Process(c, r, cell); err != nil {
		return err
	}
	return o.note(c.Emitted[before:])
}

func (o *keyNoter) Timer(c *component.Context, cell *component.Cell) error {
	before := len(c.Emitted)
	if err := o.inner.Timer(c, cell); err != nil {
		return err
	}
	return o.note(c.Emitted[before:])
}

func (o *keyNoter) note(emitted []component.Emission) error {
	for _, e := range emitted {
		if e.Side == o.rejects {
			continue
		}
		row, err := reread(e.Record, o.arena)
		if err != nil {
			return err
		}
		extra := &record.Extra{Meta: []byte{'{'}}
		if own := row.Extra; own != nil {
			extra.Key = own.Key
			for name, v := range record.JSON(own.Meta).Members() {
				extra.Meta = record.AppendMember(extra.Meta, name, v)
			}
		}
		row.Extra = nil
		extra.Meta = append(o.key.append(record.AppendName(extra.Meta, record.NoteName("key")), row), '}')
		e.Record.Extra = extra
	}
	return nil
}
