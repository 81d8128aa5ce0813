package json

import (
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Envelopes is an input's `envelope` setting.
type Envelopes struct{ envelope bool }

// Settings declares it.
func (e *Envelopes) Settings() []component.Setting {
	return []component.Setting{{Name: "envelope", Into: &e.envelope, Doc: "Each object is `{\"key\", \"meta\", \"payload\"}`."}}
}

// HasEnvelopes reports whether it is set.
func (e Envelopes) HasEnvelopes() bool { return e.envelope }

// Open returns the record that an object stands for.
func (e Envelopes) Open(r *record.Record, arena *record.Arena) *record.Record {
	if !e.envelope || r.Fault != nil {
		return r
	}
	return OpenEnvelope(r, arena)
}

// OpenEnvelope returns the record that {"key", "meta", "payload"} stands for.
func OpenEnvelope(envelope *record.Record, arena *record.Arena) *record.Record {
	text := envelope.Payload(nil)
	refuse := func(problem string) *record.Record {
		fault := record.Faultf(record.Malformed, "an envelope is {\"key\", \"meta\", \"payload\"}, but %s", problem)
		return arena.Unparsed(text, fault, envelope.Origin, envelope.Line)
	}
	var payload record.Value
	var extra record.Extra
	for name, v := range record.JSON(text).Members() {
		switch name := string(name.Bytes()); {
		case name == "payload":
			payload = v
		case name != "key" && name != "meta":
			return refuse("this has " + record.Text(name).Excerpt())
		case v.IsNil():
		case name == "key":
			extra.Key = v.AppendJSON(nil)
		case v.Kind() == record.KindObject:
			extra.Meta = v.Bytes()
		default:
			return refuse("its meta is not an object")
		}
	}
	if payload.Kind() != record.KindObject {
		return refuse("its payload is not an object")
	}
	r := arena.Parse(payload.Bytes(), envelope.Origin, envelope.Line)
	if extra.Key != nil || extra.Meta != nil {
		r.Extra = &extra
	}
	return r
}
