package engine

import (
	"bytes"
	"encoding/base64"
	"strconv"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// reject emits the row that reports r. The row keeps the fault, for the summary.
func reject(e *component.Emitter, side component.Side, r *record.Record, fault *record.Fault, step string) {
	row := append(e.Buffer(), '{')
	text := func(name, value string) {
		row = record.AppendQuoted(record.AppendName(row, name), bytes.ToValidUTF8([]byte(value), []byte("\ufffd")))
	}
	text("reason", string(fault.Reason))
	text("detail", fault.Detail)
	text("step", step)
	if r.Origin != nil {
		text("source", r.Origin.Source)
		row = strconv.AppendInt(record.AppendName(row, "line"), r.Line, 10)
	} else {
		row = append(row, `,"source":null,"line":null`...)
	}
	if fault.Unparsed {
		original := r.AppendPayload(nil)
		if text("record", string(original)); !utf8.Valid(original) {
			text("base64", base64.StdEncoding.EncodeToString(original))
		}
	} else {
		row = r.AppendPayload(record.AppendName(row, "record"))
	}
	row = append(row, '}')

	// Not Emit, which would hold the row to the limits that the record may have just met.
	e.Arena.Keep(row)
	rejected := e.Arena.Indexed(row, nil, r.Origin, r.Line)
	rejected.Time, rejected.Watermark, rejected.Tick, rejected.Fault = r.Time, r.Watermark, r.Tick, fault
	e.Pass(side, rejected)
}

// A rejectSampler gives the summary the first few rejects.
type rejectSampler struct{ ledger *ledger }

func (s *rejectSampler) push(b *batch, p part) error {
	if len(p.records) > 0 {
		s.ledger.sampleRejects(b.number, p.records)
	}
	return nil
}
