package protobuf

import (
	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/record"
)

// A decoder makes each message a row of a table, in which only the fields that the pipeline names are read.
type decoder struct {
	*schema
	table *record.Table
	named []namedField
}

type namedField struct {
	*field
	slot int
}

func newDecoder(s *schema, pipeline *record.Schema) *decoder {
	d := &decoder{schema: s}
	var names []string
	for i := range s.fields {
		f := &s.fields[i]
		names = append(names, f.name)
		if slot := pipeline.SlotOf(f.name); slot >= 0 {
			d.named = append(d.named, namedField{f, slot})
		}
	}
	d.table = record.NewTable(pipeline, names, d)
	return d
}

// Decode implements typed.Decoder.
func (d *decoder) Decode(data []byte, arena *record.Arena, origin *record.Origin, line int64) (*record.Record, *record.Fault) {
	var few [fewFields]extent
	extents, c := d.extents(&few), checker{budget: typed.Budget(len(data), d.weight)}
	if fault := d.scan(data, extents, &c, 1); fault != nil {
		return nil, fault
	}
	if d.form != objectForm {
		return typed.Build(d.appendJSON(nil, data), arena, origin, line)
	}
	row := arena.BinaryRow(d.table, data, len(d.named), origin, line)
	for _, f := range d.named {
		row.Fill(f.slot, f.read(data, extents[f.index], arena))
	}
	return row.Record, nil
}

// AppendCells implements record.Rows.
func (d *decoder) AppendCells(dst []record.Value, r *record.Record) []record.Value {
	var few [fewFields]extent
	extents := d.extents(&few)
	data, _ := r.Row()
	_ = d.scan(data, extents, nil, 0)
	for i := range d.fields {
		dst = append(dst, d.fields[i].read(data, extents[i], nil))
	}
	return dst
}
