package engine

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strconv"
	"unicode/utf8"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
)

// reject emits the row that reports r. The row keeps the fault, for the summary.
// timing is that of the step's stream, and nil for an input.
func reject(e *component.Emitter, side component.Side, r *record.Record, fault *record.Fault, step string, timing *component.Timing) {
	if aside := asideFor(r, fault.Reason, timing); aside != "" {
		fault = new(*fault)
		fault.Detail += " (" + aside + ")"
	}
	row := append(e.Buffer(), '{')
	text := func(name, value string) {
		row = record.AppendQuoted(record.AppendName(row, name), bytes.ToValidUTF8([]byte(value), []byte("\ufffd")))
	}
	text("reason", string(fault.Reason))
	text("detail", fault.Detail)
	text("step", step)
	if fault.Port != "" {
		text("port", fault.Port)
	}
	if r.Origin != nil && r.Origin.Source != "" {
		text("source", r.Origin.Source)
		row = strconv.AppendInt(record.AppendName(row, "line"), r.SourceLine(), 10)
	} else {
		row = append(row, `,"source":null,"line":null`...)
	}
	if !fault.Unparsed {
		row = appendContext(row, r, timing)
	}
	// The id goes by the record alone, since the rest may say where the project is.
	content := len(row)
	if fault.Unparsed {
		original := r.AppendPayload(nil)
		text("record", string(original))
		if !utf8.Valid(original) {
			text("base64", base64.StdEncoding.EncodeToString(original))
		}
	} else {
		row = r.AppendPayload(record.AppendName(row, "record"))
	}
	row = append(appendDraftID(row, row[content:], r, step), '}')

	// Not Emit, which would hold the row to the limits that the record may have just met.
	e.Arena.Keep(row)
	rejected := e.Arena.Indexed(row, nil, r.Origin, r.Line)
	rejected.Time, rejected.Watermark, rejected.Tick, rejected.Fault = r.Time, r.Watermark, r.Tick, fault
	e.Pass(side, rejected)
}

// asideFor returns what the steps before the one that rejects a record add to its advice, if anything.
func asideFor(r *record.Record, reason record.Reason, timing *component.Timing) string {
	wasSent := r.Origin != nil && r.Origin.Source != ""
	switch {
	case timing == nil, reason == record.Unconfirmed:
	case reason == record.Late && timing.MovedBy != "":
		return fmt.Sprintf("%s may have changed its time; if so, add a `time` step after %[1]s, and give the lateness to that", timing.MovedBy)
	case reason != record.Late && timing.SeenBy != "" && wasSent:
		return timing.SeenBy + " has seen this record and would drop a corrected copy, so mend this one"
	}
	return ""
}

// appendContext adds what a record needs to re-enter the pipeline, where its
// payload and its source do not say.
func appendContext(row []byte, r *record.Record, timing *component.Timing) []byte {
	if needsTime(r, timing) {
		row = record.TimeFormat{}.Append(record.AppendName(row, "time"), r.Time)
	}
	if key := r.Key(); !key.IsNil() {
		row = key.AppendJSON(record.AppendName(row, "key"))
	}
	meta := record.JSON(r.AppendMeta(nil))
	isOfSource := meta.Len() == 2 && r.Origin != nil && meta.Member("path").String() == filepath.ToSlash(r.Origin.Source)
	if meta.Len() > 0 && !isOfSource {
		row = meta.AppendJSON(record.AppendName(row, "meta"))
	}
	return row
}

// needsTime is false if the record's field has its time, so that mending the field mends the time.
func needsTime(r *record.Record, timing *component.Timing) bool {
	switch {
	case timing == nil:
		return r.Origin != nil && r.Origin.Resume != "" && r.Time != unset
	case timing.Field == nil:
		return false
	case !r.IsIndexed():
		return true
	}
	at, err := timing.Format().Parse(timing.Field.Peek(r))
	return err != nil || at != r.Time
}

// reenter readies a mended reject to enter at the step or output that refused
// it. It reports false for one that an input refused, which enters at the start.
func reenter(plan *pipeline.Pipeline, r *record.Record, now record.Time) bool {
	name := r.Origin.Resume
	var matches []*component.Timing
	for i := range plan.Steps {
		step := &plan.Steps[i]
		if step.Ports == nil && step.Name == name {
			matches = append(matches, &step.Timing)
		}
		for port := range step.Ports {
			if step.PortName(port) == name {
				matches = append(matches, &step.Ports[port].Timing)
			}
		}
	}
	// An input refuses a whole record only for its time, and may share its name with an output.
	if why := r.Origin.Refused; len(matches) == 0 && (why == record.BadTime || why == record.Future) {
		r.Origin = &record.Origin{Source: r.Origin.Source, Meta: r.Origin.Meta, Mends: r.Origin.Mends}
		return false
	}
	for i := range plan.Outputs {
		if plan.Outputs[i].Name == name {
			matches = append(matches, &plan.Outputs[i].Timing)
		}
	}
	switch {
	case len(matches) != 1:
		r.Fault = record.Faultf(record.BadValue, "the record is to re-enter at %q, and the pipeline has %d steps or outputs of that name; "+
			"set the row's `step` to the name of one (and, for a join, its `port`), or to null for the start", name, len(matches))
	case r.Time != unset:
	case matches[0].Field == nil:
		r.Time = now
	default:
		times := newTimeReader(matches[0])
		if r.Time, r.Fault = times.read(r, now); r.Fault != nil {
			r.Time = unset
		}
	}
	return true
}

// A rejectSampler gives the summary the first few rejects, and a journal or a replay all.
type rejectSampler struct{ engine *Engine }

func (s *rejectSampler) push(b *batch, p part) error {
	if len(p.records) > 0 {
		s.engine.ledger.sampleRejects(b.number, p.records)
		s.engine.journal.noteRejects(b, p.records)
		s.engine.options.Replay.noteRejects(p.records)
	}
	return nil
}
