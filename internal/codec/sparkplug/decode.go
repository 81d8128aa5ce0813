package sparkplug

import (
	"errors"
	"fmt"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/codec/typed"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A decoder reads one chunk's messages.
type decoder struct {
	// births has the one that held when each message came. A message is known by the address of its body.
	births    map[*byte]*birth
	heedsGaps bool
}

const rebirthAdvice = "have the node send its births again, by the command `Node Control/Rebirth` or a restart"

// errRefused ends a walk whose message has already been made one reject.
var errRefused = errors.New("refused")

func (d decoder) DecodeMessage(m format.Message, into *component.Decoded) {
	entries := m.Entries(into)
	t, ok := topicOf(m)
	switch {
	case !ok:
		entries.Refuse(record.Faultf(record.Malformed, "the topic is not like %s/GROUP/DDATA/NODE/DEVICE; subscribe to a topic such as %[1]s/#", namespace))
		return
	case !t.isBirth() && !t.isData():
		into.Counted.Add(t.figure(), 1)
		return
	case len(m.Body) == 0:
		return
	}
	known, opening := d.births[&m.Body[0]], t.opening()
	w := walk{known: known}
	w.take = func(next metric) error {
		if next.isTemplate() && next.name != "" {
			return nil
		}
		object, problem := next.appendMembers(append(into.Arena.Buffer(), opening...), known)
		w.size += len(object)
		r, err := into.Arena.Build(object, &record.Record{Origin: entries.Origin, Line: entries.Line})
		if err != nil {
			return err
		}
		if problem == nil && next.isByAlias && known.isInDoubt() && d.heedsGaps {
			problem = fmt.Errorf("a birth of this node may have been missed, so the alias may no longer stand for %s; %s, or set `gaps: ignore` if its aliases never change", next.name, rebirthAdvice)
		}
		if problem != nil {
			r.Fault = record.Faultf(record.Malformed, "%v", problem)
		}
		if !entries.Add(r) {
			return errRefused
		}
		return nil
	}
	p, err := readPayload(m.Body)
	if err == nil {
		err = w.payload(p)
	}
	if fault, isFault := errors.AsType[*record.Fault](err); isFault {
		entries.Refuse(fault)
	} else if err != nil && !errors.Is(err, errRefused) {
		entries.Refuse(record.Faultf(record.Malformed, "the message is not Sparkplug B: %v", err))
	}
}

// opening returns the start of a record, with the members that the topic gives.
func (t topic) opening() []byte {
	device := record.Null()
	if t.device != "" {
		device = record.Text(t.device)
	}
	object := record.Text(t.group).AppendJSON([]byte(`{"group":`))
	object = record.Text(t.name).AppendJSON(append(object, `,"node":`...))
	return device.AppendJSON(append(object, `,"device":`...))
}

// appendMembers ends a record. With a problem, it has as much as can be told, so that the reject can be mended.
func (m *metric) appendMembers(dst []byte, known *birth) (_ []byte, problem error) {
	if m.datatype == unknownType {
		m.datatype = known.typeOf(m.name)
	}
	value, err := record.Null(), error(nil)
	if !m.isNull {
		value, err = valueOf(m.value, metricFirstValue, m.datatype)
	}
	if err != nil {
		value, problem = typed.Uint(m.value.bits), fmt.Errorf("%s: %w", m.name, err)
		if m.value.bytes != nil {
			value = typed.Bytes(m.value.bytes)
		}
	}
	switch {
	case m.name != "":
		dst = record.Text(m.name).AppendJSON(append(dst, `,"metric":`...))
	case m.hasAlias:
		dst = typed.Uint(m.alias).AppendJSON(append(dst, `,"metric":null,"alias":`...))
		problem = fmt.Errorf("no birth that Weir has seen gives the alias %d to one metric; %s", m.alias, rebirthAdvice)
	default:
		dst, problem = append(dst, `,"metric":null`...), errors.New("a metric has neither a name nor an alias")
	}
	dst = append(value.AppendJSON(append(dst, `,"value":`...)), `,"time":`...)
	if !m.hasTime {
		return append(dst, "null}"...), problem
	}
	return append(typed.Uint(m.time).AppendJSON(dst), '}'), problem
}
