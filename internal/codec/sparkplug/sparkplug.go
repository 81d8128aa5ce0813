// Package sparkplug reads Sparkplug B, in which the devices of a plant report their metrics over MQTT.
package sparkplug

import (
	"strings"

	"github.com/weir-stream/weir/internal/codec/format"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Spec declares the format.
var Spec = format.Spec{Name: "sparkplug", ReadMessages: func() format.MessageReader { return new(reader) }}

type reader struct{ gaps string }

func (r *reader) Settings() []component.Setting {
	return []component.Setting{{Name: "gaps", Into: &r.gaps, OneOf: []string{"reject", "ignore"},
		Doc: "Sparkplug: what to do with a node's aliases once a birth may have been missed. The default is to `reject` their metrics until the next birth. `ignore` is for nodes whose aliases never change."}}
}

func (*reader) Prepare(setup format.Setup) error {
	if !setup.IsMQTT {
		return setup.At.Errorf("`format: sparkplug` is for the `mqtt` input, since a message's topic says what it is and who sent it")
	}
	return nil
}

// DecodeMessage knows of no earlier birth.
func (*reader) DecodeMessage(m format.Message, into *component.Decoded) {
	decoder{}.DecodeMessage(m, into)
}

// A topic is spBv1.0/GROUP/KIND/NODE and, for a device, /DEVICE.
type topic struct {
	kind string
	sender
}

// A sender is an edge node or, if it has that name, one of its devices.
type sender struct {
	node
	device string
}

type node struct{ group, name string }

const namespace = "spBv1.0"

// kindState is that of a host's topic, spBv1.0/STATE/HOST.
const kindState = "STATE"

func topicOf(m format.Message) (t topic, ok bool) {
	// A bridge may have put levels of its own in front.
	name := "/" + record.JSON(m.Origin.Meta).Member("topic").String()
	_, rest, _ := strings.Cut(name, "/"+namespace+"/")
	levels := strings.Split(rest, "/")
	if len(levels) == 2 && levels[0] == kindState || strings.HasPrefix(name, "/"+kindState+"/") {
		return topic{kind: kindState}, true
	}
	if len(levels) < 3 {
		return t, false
	}
	t = topic{levels[1], sender{node: node{levels[0], levels[2]}}}
	switch t.kind {
	case "NBIRTH", "NDATA", "NDEATH", "NCMD":
		return t, len(levels) == 3
	case "DBIRTH", "DDATA", "DDEATH", "DCMD":
		t.device = levels[len(levels)-1]
		return t, len(levels) == 4 && t.device != ""
	}
	return t, false
}

func (t topic) isBirth() bool { return t.kind[1:] == "BIRTH" }
func (t topic) isData() bool  { return t.kind[1:] == "DATA" }

// isNumbered reports whether the message is one that its node counts in `seq`.
func (t topic) isNumbered() bool { return t.isBirth() || t.isData() || t.kind == "DDEATH" }

// figure names, for the summary, the messages that have no readings.
func (t topic) figure() string {
	switch t.kind[1:] {
	case "DEATH":
		return "deaths"
	case "CMD":
		return "commands"
	}
	return "host states"
}
