package mqtt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/record"
)

// Output declares the `mqtt` output.
var Output = component.Spec[component.Output]{
	Kind:    "mqtt",
	Summary: "Publishes to MQTT topics, at least once.",
	Doc: "It needs an MQTT 5 broker. Each record is one message, published at QoS 1 after it is committed. " +
		"Its user property `weir-id` is the same if it has to be sent again.",
	Example: `
outputs:
  - mqtt: {url: "mqtt://127.0.0.1:1883", topic: alarms/+plant}`,
	New: func() component.Builder[component.Output] { return new(outputConfig) },
}

type outputConfig struct {
	broker
	live.Writing
	topic   component.Text
	retain  bool
	pattern pattern
}

func (c *outputConfig) Settings() []component.Setting {
	return slices.Concat([]component.Setting{
		{Name: "topic", Into: &c.topic, Main: true, Required: true, Doc: "The topic. A level `+name` is filled from the field `name`."},
		{Name: "retain", Into: &c.retain, Doc: "Have the broker keep each topic's last message for new subscribers."},
	}, c.broker.Settings(), c.Writing.Settings())
}

func (c *outputConfig) Build(b *component.Build) (_ component.Output, err error) {
	if c.pattern, err = parsePattern(c.topic, b.Schema); err != nil {
		return component.Output{}, err
	}
	if slices.ContainsFunc(c.pattern.levels, func(l level) bool { return l.text == "#" || l.text == "+" && l.field == nil }) {
		return component.Output{}, c.topic.At.Errorf("an output's topic cannot have wildcards; +name takes a level from a field")
	}
	open := func(ctx context.Context, env *component.Env) (_ component.Sink, err error) {
		if c.tlsConfig, err = c.tls.Load(b); err != nil {
			return nil, err
		}
		return live.OpenOutbox(ctx, env, live.Route{Destination: &publisher{config: c}, Name: b.Name, Target: c.address + " " + c.topic.Value, Server: c.String()})
	}
	return component.Output{Open: open, Publication: &component.Publication{Topic: c.topic.Value}}, c.prepare(b)
}

// A publisher is a live.Destination. A stored message is its topic, a zero byte and its payload.
type publisher struct {
	config *outputConfig
	// maxPacket is the broker's limit, or 0.
	maxPacket  atomic.Uint32
	connection *connection
	stream     string
	delivered  uint64
}

// packetOverhead is room for a packet's header and id.
const packetOverhead = 80

func (p *publisher) Append(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	message, fault := p.config.pattern.appendTopic(dst, r)
	if fault != nil {
		return nil, fault
	}
	message = p.config.AppendBody(append(message, 0), r)
	if size, limit := len(message)-len(dst)+packetOverhead, int(p.maxPacket.Load()); limit > 0 && size > limit {
		return nil, record.Faultf(record.TooLarge, "the message has about %d bytes and the broker takes %d", size, limit)
	}
	return message, nil
}

func (p *publisher) Connect(ctx context.Context, stream string, settled uint64) (_ uint64, err error) {
	_ = p.Close() // it cannot fail
	if p.connection, err = p.config.connect(ctx, cmp.Or(p.config.clientID, "weir"+stream), true, nil); err != nil {
		return 0, err
	}
	limits := p.connection.accepted.Properties
	if limits.MaximumQOS != nil && *limits.MaximumQOS == 0 {
		return 0, live.Permanentf("the broker takes only QoS 0, at which messages can be lost")
	}
	if p.config.retain && limits.RetainAvailable != nil && *limits.RetainAvailable == 0 {
		return 0, live.Permanentf("the broker does not retain messages; remove `retain`")
	}
	if p.stream = stream; limits.MaximumPacketSize != nil {
		p.maxPacket.Store(*limits.MaximumPacketSize)
	}
	return max(p.delivered, settled), nil
}

// Send keeps as many messages unacknowledged as the broker allows.
func (p *publisher) Send(_ context.Context, first uint64, messages [][]byte, _ func(live.Refusal)) error {
	window := mostInFlight
	if limit := p.connection.accepted.Properties.ReceiveMaximum; limit != nil {
		window = min(window, max(int(*limit), 1))
	}
	p.delivered = first
	for sent, acknowledged := 0, 0; acknowledged < len(messages); acknowledged++ {
		// Acknowledgements that have come are read first, so that more is sent with each write.
		if sent < len(messages) && (sent == acknowledged || p.connection.reader.Buffered() == 0) {
			var list []packets.Packet
			for ; sent < min(len(messages), acknowledged+window); sent++ {
				list = append(list, p.packet(first+uint64(sent), messages[sent]))
			}
			if err := p.connection.send(list...); err != nil {
				return err
			}
		}
		if err := p.awaitAcknowledgement(); err != nil {
			return err
		}
		p.delivered++
	}
	return nil
}

const mostInFlight = 1000

func packetID(number uint64) uint16 { return uint16(number%math.MaxUint16 + 1) }

func (p *publisher) packet(number uint64, message []byte) *packets.Publish {
	topic, payload, _ := bytes.Cut(message, []byte{0})
	id := packets.User{Key: "weir-id", Value: p.stream + "-" + strconv.FormatUint(number, 10)}
	return &packets.Publish{
		Topic: string(topic), Payload: payload, QoS: 1, PacketID: packetID(number), Retain: p.config.retain,
		Properties: &packets.Properties{User: []packets.User{id}},
	}
}

// awaitAcknowledgement waits for that of the oldest message, which MQTT says comes first.
func (p *publisher) awaitAcknowledgement() error {
	for {
		packet, err := p.connection.receive()
		if err != nil {
			return err
		}
		switch reply, ok := packet.(*packets.Puback); {
		case !ok:
		case reply.ReasonCode == packets.PubackNotAuthorized || reply.ReasonCode == packets.PubackTopicNameInvalid:
			return live.Permanentf("cannot publish to %s: %s", p.config.topic.Value, reply.Reason())
		case reply.ReasonCode >= packets.PubackUnspecifiedError:
			return errors.New(reply.Reason())
		case reply.PacketID != packetID(p.delivered):
			return errors.New("the broker acknowledged messages out of order")
		default:
			return nil
		}
	}
}

func (*publisher) Commit(context.Context, uint64) error { return nil }

func (p *publisher) Close() error {
	if p.connection != nil {
		_ = p.connection.send(&packets.Disconnect{}) // a courtesy
		p.connection.close()
		p.connection = nil
	}
	return nil
}
