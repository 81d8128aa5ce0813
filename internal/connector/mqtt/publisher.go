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

	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/record"
)

// A publisher is a live.Destination. A stored message is its topic, a zero byte and its payload.
type publisher struct {
	config *outputConfig
	// maxPacket is the broker's limit, or 0.
	maxPacket  atomic.Uint32
	connection *connection
	stream     string
	delivered  uint64
	// singlyUntil ends the messages of which one made the broker hang up.
	singlyUntil uint64
}

// packetOverhead is room for a packet's header and id.
const packetOverhead = 80

func (p *publisher) Append(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	message, fault := p.config.pattern.appendTopic(dst, r)
	if fault != nil {
		return nil, fault
	}
	message = p.config.AppendBody(append(message, 0), r)
	if !p.fits(message[len(dst):]) {
		return nil, p.tooLarge(message[len(dst):])
	}
	return message, nil
}

func (p *publisher) fits(message []byte) bool {
	limit := int(p.maxPacket.Load())
	return limit == 0 || len(message)+packetOverhead <= limit
}

func (p *publisher) tooLarge(message []byte) *record.Fault {
	return record.Faultf(record.TooLarge, "the message has about %d bytes and the broker takes %d", len(message)+packetOverhead, p.maxPacket.Load())
}

func (p *publisher) Connect(ctx context.Context, stream live.Stream) (_ uint64, err error) {
	_ = p.Close() // it cannot fail
	if p.connection, err = p.config.connect(ctx, cmp.Or(p.config.clientID, "weir"+stream.ID), true, nil); err != nil {
		return 0, err
	}
	limits := p.connection.accepted.Properties
	if limits.MaximumQOS != nil && *limits.MaximumQOS == 0 {
		return 0, live.Permanentf("the broker takes only QoS 0, at which messages can be lost")
	}
	if p.config.retain && limits.RetainAvailable != nil && *limits.RetainAvailable == 0 {
		return 0, live.Permanentf("the broker does not retain messages; remove `retain`")
	}
	if p.stream = stream.ID; limits.MaximumPacketSize != nil {
		p.maxPacket.Store(*limits.MaximumPacketSize)
	} else {
		p.maxPacket.Store(0)
	}
	return max(p.delivered, stream.Settled), nil
}

func (p *publisher) Send(_ context.Context, first uint64, messages [][]byte, refuse func(live.Refusal)) error {
	p.delivered = first
	// settle ends the wait for the oldest message.
	settle := func(fault *record.Fault) {
		if fault != nil {
			_, body, _ := bytes.Cut(messages[p.delivered-first], []byte{0})
			refuse(p.config.Refusal(p.delivered, body, fault))
		}
		p.delivered++
	}
	for sent, end := first, first+uint64(len(messages)); p.delivered < end; {
		// Acknowledgements that have come are read first, so that more is sent with each write.
		if sent < end && (sent == p.delivered || p.connection.reader.Buffered() == 0) {
			var list []packets.Packet
			for limit := min(end, p.delivered+p.window()); sent < limit && p.fits(messages[sent-first]); sent++ {
				list = append(list, p.packet(sent, messages[sent-first]))
			}
			if sent == p.delivered { // the broker's limit has been lowered since it was written
				settle(p.tooLarge(messages[sent-first]))
				sent++
				continue
			}
			if err := p.connection.send(list...); err != nil {
				return err
			}
		}
		fault, err := p.awaitAcknowledgement()
		if err == nil {
			settle(fault)
			continue
		}
		// A broker that hangs up does not say for which message, so those in flight are then sent one by one.
		if fault != nil && sent == p.delivered+1 {
			settle(fault)
		} else if fault != nil {
			p.singlyUntil = sent
		}
		return live.Postponed{Err: err, Progressed: p.delivered > first}
	}
	return nil
}

// window is how many messages may be unacknowledged.
func (p *publisher) window() uint64 {
	const most = 1000
	if p.delivered < p.singlyUntil {
		return 1
	}
	if limit := p.connection.accepted.Properties.ReceiveMaximum; limit != nil {
		return min(most, max(uint64(*limit), 1))
	}
	return most
}

func packetID(number uint64) uint16 { return uint16(number%math.MaxUint16 + 1) }

func (p *publisher) packet(number uint64, message []byte) *packets.Publish {
	topic, payload, _ := bytes.Cut(message, []byte{0})
	id := packets.User{Key: "weir-id", Value: p.stream + "-" + strconv.FormatUint(number, 10)}
	return &packets.Publish{
		Topic: string(topic), Payload: payload, QoS: 1, PacketID: packetID(number), Retain: p.config.retain,
		Properties: &packets.Properties{User: []packets.User{id}},
	}
}

// awaitAcknowledgement waits for that of the oldest message, which MQTT says comes first. A fault
// is that message's, or, if the broker has hung up, that of any which are unacknowledged.
func (p *publisher) awaitAcknowledgement() (*record.Fault, error) {
	for {
		packet, err := p.connection.receive()
		if f, ok := errors.AsType[farewell](err); ok && f.ReasonCode != packets.DisconnectImplementationSpecificError && f.ReasonCode != packets.DisconnectNotAuthorized {
			return p.faultOf(f.ReasonCode), err
		} else if err != nil {
			return nil, err
		}
		reply, ok := packet.(*packets.Puback)
		if !ok {
			continue
		}
		switch fault := p.faultOf(reply.ReasonCode); {
		case reply.PacketID != packetID(p.delivered):
			return nil, errors.New("the broker acknowledged messages out of order")
		case reply.ReasonCode < packets.PubackUnspecifiedError || fault != nil:
			return fault, nil
		case reply.ReasonCode == packets.PubackNotAuthorized || reply.ReasonCode == packets.PubackTopicNameInvalid:
			return nil, live.Permanentf("cannot publish to %s: %s", p.config.topic.Value, reply.Reason())
		default:
			return nil, errors.New(reply.Reason())
		}
	}
}

// faultOf returns nil unless a reason code blames a message. PUBACK and DISCONNECT share these codes.
func (p *publisher) faultOf(code byte) *record.Fault {
	switch code {
	case packets.DisconnectPacketTooLarge:
		return record.Faultf(record.TooLarge, "the message is over the broker's size limit")
	case packets.PubackImplementationSpecificError, packets.PubackPayloadFormatInvalid:
		return record.Faultf(record.BadValue, "the broker refused the message with reason code %#x; it may be over a size limit", code)
	case packets.PubackNotAuthorized, packets.PubackTopicNameInvalid:
		// A topic that no record has a part in is the pipeline's mistake.
		if slices.ContainsFunc(p.config.pattern.levels, func(l level) bool { return l.field != nil }) {
			return record.Faultf(record.BadValue, "the broker does not let Weir publish to this record's topic (reason code %#x)", code)
		}
	}
	return nil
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
