package avro

import (
	"github.com/twmb/avro"

	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/record"
)

// A decoder makes each record a row of a table, in which only the fields that the pipeline names are read.
type decoder struct {
	*schema
	// table is nil unless the schema is that of a record.
	table *record.Table
	// slots has each field's slot or -1, and named counts those that have one.
	slots []int
	named int
}

func newDecoder(s *schema, pipeline *record.Schema) *decoder {
	d := &decoder{schema: s}
	if s.root.kind != recordKind {
		return d
	}
	var names []string
	for _, f := range s.root.fields {
		slot := pipeline.SlotOf(f.name)
		names, d.slots = append(names, f.name), append(d.slots, slot)
		if slot >= 0 {
			d.named++
		}
	}
	d.table = record.NewTable(pipeline, names, d)
	return d
}

// Decode implements typed.Decoder.
func (d *decoder) Decode(data []byte, arena *record.Arena, origin *record.Origin, line int64) (*record.Record, *record.Fault) {
	c := d.newChecker(data)
	if d.table == nil {
		if fault := c.verdict(c.value(d.root, 0, 0)); fault != nil {
			return nil, fault
		}
		value, _ := d.root.appendJSON(nil, data, 0)
		return typed.Build(value, arena, origin, line)
	}
	row, at := arena.BinaryRow(d.table, data, d.named, origin, line), 0
	for i, slot := range d.slots {
		f, start := &d.root.fields[i], at
		if at = c.value(f.node, at, 1); at > len(data) {
			return nil, typed.Within(f.name, c.verdict(at))
		}
		if slot >= 0 {
			v, _ := f.read(data, start, arena)
			row.Fill(slot, v)
		}
	}
	if at < len(data) {
		return nil, c.verdict(at)
	}
	return row.Record, nil
}

// AppendCells implements record.Rows.
func (d *decoder) AppendCells(dst []record.Value, r *record.Record) []record.Value {
	data, _ := r.Row()
	at := 0
	for i := range d.root.fields {
		var v record.Value
		v, at = d.root.fields[i].read(data, at, nil)
		dst = append(dst, v)
	}
	return dst
}

// A resolver reads records of another version of a schema, by Avro's rules for defaults, aliases and wider types.
type resolver struct {
	written  *schema
	resolved *avro.Schema
	wanted   *decoder
}

// Decode implements typed.Decoder.
func (r *resolver) Decode(data []byte, arena *record.Arena, origin *record.Origin, line int64) (*record.Record, *record.Fault) {
	c := r.written.newChecker(data)
	if fault := c.verdict(c.value(r.written.root, 0, 0)); fault != nil {
		return nil, fault
	}
	var value any
	_, err := r.resolved.Decode(data, &value, avro.TaggedUnions())
	if err == nil {
		data, err = r.wanted.AppendEncode(arena.Buffer(), value)
	}
	if err != nil {
		return nil, record.Faultf(record.Malformed, "the record cannot be read as `schema` says: %v", err)
	}
	arena.Keep(data)
	return r.wanted.Decode(data, arena, origin, line)
}
