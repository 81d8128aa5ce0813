package mqtt

import (
	"bytes"
	"context"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/record"
)

// Input declares the `mqtt` input.
var Input = component.Spec[component.Input]{
	Kind:    "mqtt",
	Summary: "Subscribes to MQTT topics, at least once.",
	Doc: "Messages are taken at QoS 1 in a persistent session, and acknowledged once they are committed. " +
		"Retained messages are read only when a state folder first subscribes.\n\n" +
		"A record has `$meta.topic`, and any user properties in `$meta.headers`. An empty message is counted and skipped, unless it is a Protobuf record.",
	Example: `
inputs:
  - mqtt: {url: "mqtt://127.0.0.1:1883", topic: plants/+plant/evb, format: evb}`,
	New: func() component.Builder[component.Input] { return new(inputConfig) },
}

type inputConfig struct {
	broker
	codec.MessageReading
	topics   []component.Text
	retained string
	expiry   time.Duration
	inFlight int

	patterns patterns
	labels   bool
}

func (c *inputConfig) Settings() []component.Setting {
	return slices.Concat([]component.Setting{
		{Name: "topic", Into: &c.topics, Main: true, Required: true,
			Doc: "One topic filter, or several, with `+` and `#`. `+name` also puts that level in the field `name`."},
		{Name: "retained", Into: &c.retained, Default: "once", OneOf: []string{"once", "never"}, Doc: "Whether to read the messages that the broker has retained."},
		{Name: "session_expiry", Into: &c.expiry, Default: "30d", Positive: true, Doc: "How long the broker should keep messages while Weir is away. With MQTT 3.1.1 the broker decides."},
		{Name: "in_flight", Into: &c.inFlight, Default: "30000", Positive: true, Doc: "How many messages the broker may send before any is acknowledged. With MQTT 3.1.1 the broker decides."},
	}, c.broker.Settings(), c.MessageReading.Settings())
}

func (c *inputConfig) Build(b *component.Build) (component.Input, error) {
	if c.inFlight > math.MaxUint16 {
		return component.Input{}, b.At.Errorf("`in_flight` can be at most %d", math.MaxUint16)
	}
	for _, topic := range c.topics {
		p, err := parsePattern(topic, b.Schema)
		if err != nil {
			return component.Input{}, err
		}
		if i := slices.IndexFunc(c.patterns, func(other pattern) bool { return p.overlaps(&other) }); i >= 0 {
			return component.Input{}, topic.At.Errorf("%s and %s match some of the same topics, whose messages could arrive twice; keep them apart", c.topics[i].Value, topic.Value)
		}
		c.patterns = append(c.patterns, p)
		c.labels = c.labels || slices.ContainsFunc(p.levels, func(l level) bool { return l.field != nil })
	}
	if err := c.Prepare(b, codec.Channel{IsMQTT: true}); err != nil {
		return component.Input{}, err
	}
	open := func(ctx context.Context, env *component.Env) ([]component.Source, error) {
		if err := c.loadTLS(b); err != nil {
			return nil, err
		}
		identity := live.ClaimIdentity(env, b.Name, c.address+" "+strings.Join(c.filters(), " "))
		return []component.Source{newSubscriber(ctx, c, env, identity)}, nil
	}
	subscription := &component.Subscription{Includes: func(topic string) bool { return c.patterns.of(topic) != nil }, Unpack: c.unpack}
	return component.Input{Open: open, Live: true, Broker: true, Subscription: subscription}, c.prepare(b)
}

func (c *inputConfig) filters() (list []string) {
	for _, p := range c.patterns {
		list = append(list, p.filter)
	}
	return list
}

// admit yields each message, with the fault that keeps it from being decoded, if any.
func (c *inputConfig) admit(published []arrival) iter.Seq2[codec.Message, *record.Fault] {
	return func(yield func(codec.Message, *record.Fault) bool) {
		var origin *record.Origin
		var asked bool
		for _, message := range published {
			if origin == nil || origin.Source != message.Topic {
				origin, asked = live.TopicOrigin(message.Topic, message.Topic, ""), c.patterns.of(message.Topic) != nil
			}
			var fault *record.Fault
			switch {
			case len(message.piece.Body) > record.MaxSize:
				fault = record.Oversized()
			case !asked:
				fault = record.Faultf(record.BadValue, "the broker sent this message, whose topic fits none of the input's; if it renames topics, subscribe to the names that it gives")
			}
			message.piece.Origin, message.piece.Extra = origin, headersOf(message.Publish)
			if !yield(message.piece, fault) {
				return
			}
		}
	}
}

// fill has a chunk decode some messages.
func (c *inputConfig) fill(chunk *component.Chunk, session codec.Session, published []arrival) error {
	decoder, err := session.Follow(chunk, func(yield func(codec.Message) bool) {
		for message, fault := range c.admit(published) {
			if fault == nil && !yield(message) {
				return
			}
		}
	})
	chunk.Decode = func(_ []byte, into *component.Decoded) {
		for message, fault := range c.admit(published) {
			if fault == nil {
				decoder.DecodeMessage(message, into)
			} else {
				into.Add(into.Arena.Unparsed(message.Body, fault, message.Origin, 0))
			}
		}
		c.unpack(into)
	}
	return err
}

func headersOf(message *packets.Publish) *record.Extra {
	if message.Properties == nil || len(message.Properties.User) == 0 {
		return nil
	}
	meta := []byte(`{"headers":{`)
	for _, property := range message.Properties.User {
		meta = record.Text(property.Value).AppendJSON(record.AppendName(meta, property.Key))
	}
	return &record.Extra{Meta: bytes.ToValidUTF8(append(meta, "}}"...), []byte("\ufffd"))}
}

// unpack applies the format, then the fields that come from the topic.
func (c *inputConfig) unpack(into *component.Decoded) {
	c.Unpack(into)
	if !c.labels {
		return
	}
	var editor record.Editor
	for i, r := range into.Records {
		topic := r.Meta("topic")
		p := c.patterns.of(topic.String())
		if r.Fault != nil || !topic.Exists() || p == nil {
			continue
		}
		editor.Start(r)
		p.label(&editor, topic.String())
		if labelled, err := editor.Build(into.Arena); err == nil {
			into.Records[i] = labelled
		} else {
			r.Fault = record.Faultf(record.BadValue, "cannot add the topic's fields: %v", err)
		}
	}
}
