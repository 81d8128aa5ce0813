package window

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/step/window/measure"
)

// read gives the meter a record.
func (r *reporter) read(c *component.Context, from *record.Record) error {
	if c.Lineage != nil {
		return r.readTraced(c.Lineage, from)
	}
	if m, isRead := c.Others.(*combiner); isRead && r.meter.Take(m.folder, int(c.Index)) {
		return nil
	}
	return r.meter.Read(from)
}

func (r *reporter) readTraced(lineage component.Lineage, from *record.Record) error {
	err := r.meter.Read(from)
	_, read := r.meter.Series()
	lineage.Reads(read, read)
	return err
}

// cite says that a row comes from its window's records, and from the last values before it that some measures start from.
func (r *reporter) cite(lineage component.Lineage, view *measure.Window) {
	period := record.Period{Start: view.Start, End: view.End}
	if r.session != nil {
		period.End++ // a session's bounds are its own records' times
	}
	carried, _ := r.meter.Series()
	lineage.Cite(component.Basis{Period: period, Carried: carried})
}

// Span implements component.Spanner.
func (c *config) Span(key []byte, sub component.Sub, v component.Value) (component.Span, bool) {
	at := record.Time(sub.ID)
	switch v := v.(type) {
	case *session:
		return component.Span{From: v.first.Add(-c.session.gap), Records: v.Records}, v.Records > 0
	case *window:
		if sub.Kind == paneCell {
			return component.Span{From: at, Records: v.Records, Reported: true}, true // its open windows have cells of their own
		}
		if sub.Kind == windowCell {
			return component.Span{From: c.grid.startOf(key, at), Records: v.Records, Reported: v.reported}, true
		}
	}
	return component.Span{}, false
}
