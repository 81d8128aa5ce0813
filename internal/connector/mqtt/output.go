package mqtt

import (
	"context"
	"slices"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
)

// Output declares the `mqtt` output.
var Output = component.Spec[component.Output]{
	Kind:    "mqtt",
	Summary: "Publishes to MQTT topics, at least once.",
	Doc: "Each record is one message, published at QoS 1 after it is committed. " +
		"With MQTT 5, its user property `weir-id` is the same if it has to be sent again. " +
		"A record that the broker refuses, such as one over its size limit, is rejected.",
	Example: `
outputs:
  - mqtt: {url: "mqtt://127.0.0.1:1883", topic: alarms/+plant}`,
	New: func() component.Builder[component.Output] { return new(outputConfig) },
}

type outputConfig struct {
	broker
	codec.MessageWriting
	topic   component.Text
	retain  bool
	maxSize component.Size
	pattern pattern
}

func (c *outputConfig) Settings() []component.Setting {
	return slices.Concat([]component.Setting{
		{Name: "topic", Into: &c.topic, Main: true, Required: true, Doc: "The topic. A level `+name` is filled from the field `name`."},
		{Name: "retain", Into: &c.retain, Doc: "Have the broker keep each topic's last message for new subscribers."},
		{Name: "max_size", Into: &c.maxSize, Doc: "The largest message that the broker takes, for one that does not say, as with MQTT 3.1.1. A larger record is rejected."},
	}, c.broker.Settings(), c.MessageWriting.Settings())
}

func (c *outputConfig) Build(b *component.Build) (_ component.Output, err error) {
	if c.pattern, err = parsePattern(c.topic, b.Schema); err != nil {
		return component.Output{}, err
	}
	if slices.ContainsFunc(c.pattern.levels, func(l level) bool { return l.text == "#" || l.text == "+" && l.field == nil }) {
		return component.Output{}, c.topic.At.Errorf("an output's topic cannot have wildcards; +name takes a level from a field")
	}
	if err := c.Prepare(b, codec.Channel{IsMQTT: true}); err != nil {
		return component.Output{}, err
	}
	open := func(ctx context.Context, env *component.Env) (component.Sink, error) {
		if err := c.loadTLS(b); err != nil {
			return nil, err
		}
		if err := c.OpenFormat(ctx, env); err != nil {
			return nil, err
		}
		return live.OpenOutbox(ctx, env, live.Route{Destination: &publisher{config: c}, Name: b.Name, Target: c.address + " " + c.topic.Value, Server: c.String()})
	}
	return component.Output{Open: open, Publication: &component.Publication{Topic: c.topic.Value}}, c.prepare(b)
}
