// Package rejects reads the rows that report rejected records, once they have been mended.
package rejects

import (
	"bytes"
	"errors"

	"github.com/weir-stream/weir/internal/codec/csv"
	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/json"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the format.
var Spec = format.Spec{Name: "rejects", ReadFiles: func() format.FileReader { return new(reader) }}

// A reader has the settings with which a record that never parsed is read again.
type reader struct {
	envelopes json.Envelopes
	tables    csv.Tables
}

func (r *reader) Settings() []component.Setting {
	return append(r.envelopes.Settings(), r.tables.Settings()...)
}

func (r *reader) Prepare(setup format.Setup) error { return r.tables.Prepare(setup) }

func (r *reader) Open(in *format.Input) (format.Chunks, error) {
	head, err := in.Head()
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(bytes.TrimPrefix(head.Start(), []byte{'"'}), []byte("reason")) {
		return nil, errors.New("it is CSV, and mended rejects are read as JSON Lines; " +
			"convert it to a .jsonl file through the step jq: '(.record, .meta) |= (fromjson? // .)'")
	}
	return in.Stream(format.Layout{Framing: &framing{json.LineFraming{Origin: in.Origin}, r}}), nil
}

// A framing gives back the rows' records. Each is from the rejects file, so that a second reject points there.
type framing struct {
	json.LineFraming
	reader *reader
}

func (l *framing) Decode(data []byte, line int64, into *component.Decoded) {
	first := len(into.Records)
	l.LineFraming.Decode(data, line, into)
	origins := map[originKey]*record.Origin{}
	for i, row := range into.Records[first:] {
		if row.Fault == nil {
			into.Records[first+i] = l.open(row, into.Arena, origins)
		}
	}
}

type originKey struct {
	source, step string
	reason       record.Reason
}

func (l *framing) open(row *record.Record, arena *record.Arena, origins map[originKey]*record.Origin) *record.Record {
	text := row.Payload(nil)
	var payload, reason, source, step, port, at, key, meta, id record.Value
	members := map[string]*record.Value{"record": &payload, "reason": &reason, "source": &source, "step": &step, "port": &port, "time": &at, "key": &key, "meta": &meta, "id": &id}
	for name, v := range record.JSON(text).Members() {
		if member := members[string(name.Bytes())]; member != nil {
			*member = v
		}
	}
	refuse := func(problem string) *record.Record {
		return arena.Unparsed(text, record.Faultf(record.Malformed, "this is not a row of a rejects file: %s", problem), l.Origin, row.Line)
	}
	switch {
	case payload.Kind() != record.KindObject && payload.Kind() != record.KindText:
		return refuse("it has no `record`")
	case !meta.IsNil() && meta.Kind() != record.KindObject:
		return refuse("its `meta` is not an object")
	}
	var from originKey
	if source.Kind() == record.KindText {
		from.source = source.String()
	}
	// What could not be read has been through no step.
	if payload.Kind() == record.KindObject && step.Kind() == record.KindText && reason.String() != string(record.Malformed) {
		from.step, from.reason = step.String(), record.Reason(reason.String())
		if port.Kind() == record.KindText {
			from.step += "." + port.String()
		}
	}
	if origins[from] == nil {
		origins[from] = &record.Origin{Source: l.Origin.Source, Resume: from.step, Refused: from.reason}
		if from.source != "" {
			origins[from].Meta = format.FileOrigin(from.source).Meta
		}
	}
	origin := *origins[from]
	if !id.IsNil() {
		origin.Mends = id.String()
	}
	if !meta.IsNil() {
		origin.Meta = nil // the row has all that the record had
	}
	r := l.parse(payload, arena, &origin, row.Line)
	r.Time = record.BeginningOfTime
	if !at.IsNil() {
		var err error
		if r.Time, err = (record.TimeFormat{}).Parse(at); err != nil {
			return refuse("its `time`, " + err.Error())
		}
	}
	if !meta.IsNil() || !key.IsNil() {
		r.Extra = new(record.Extra)
	}
	if !key.IsNil() {
		r.Extra.Key = key.AppendJSON(nil)
	}
	if !meta.IsNil() {
		r.Extra.Meta = meta.Bytes()
	}
	return r
}

// parse reads a record, which is text if it never parsed: JSON or, given `columns`, a row.
func (l *framing) parse(payload record.Value, arena *record.Arena, origin *record.Origin, line int64) *record.Record {
	text := bytes.Clone(payload.Bytes())
	isJSON := bytes.HasPrefix(bytes.TrimSpace(text), []byte{'{'})
	if !isJSON && l.reader.tables.NamesColumns() {
		rows := component.Decoded{Arena: arena}
		if layout, err := l.reader.tables.Layout(origin, format.Head{Text: text, Ended: true}); err == nil {
			layout.Decode(text, line, &rows)
		}
		if len(rows.Records) == 1 && rows.Records[0].Fault != nil {
			return rows.Records[0]
		} else if len(rows.Records) == 1 {
			return arena.Parse(rows.Records[0].AppendPayload(nil), origin, line)
		}
	}
	if !isJSON {
		return arena.Unparsed(text, record.Faultf(record.Malformed, "the `record` is text, but not JSON or one row; write it as an object, or give the input's `columns`"), origin, line)
	}
	r := arena.Parse(text, origin, line)
	if payload.Kind() == record.KindText {
		return l.reader.envelopes.Open(r, arena)
	}
	return r
}
