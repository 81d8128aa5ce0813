package mqtt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/remote"
)

// A publisher is a live.Destination. A stored message is its topic, a zero byte and its payload.
type publisher struct {
	config *outputConfig
	// maxPacket is the limit that the broker has announced, or 0.
	maxPacket  atomic.Uint32
	connection *connection
	stream     string
	// delivered counts the messages before the first that has no answer.
	delivered uint64
	// early has the answers to later ones: nil for a message that was taken, or else its fault.
	early map[uint64]*record.Fault
	// singlyUntil ends the messages that were in flight when the broker last hung up or declined one.
	singlyUntil uint64
}

// packetOverhead is room for a packet's header and id.
const packetOverhead = 80

func (p *publisher) Append(dst []byte, r *record.Record) ([]byte, *record.Fault) {
	message, fault := p.config.pattern.appendTopic(dst, r)
	if fault != nil {
		return nil, fault
	}
	if message, fault = p.config.AppendBody(append(message, 0), r); fault != nil {
		return nil, fault
	}
	if !p.fits(message[len(dst):]) {
		return nil, p.tooLarge(message[len(dst):])
	}
	return message, nil
}

func (p *publisher) limit() int {
	return min(cmp.Or(int(p.maxPacket.Load()), math.MaxInt), cmp.Or(int(p.config.maxSize), math.MaxInt))
}

func (p *publisher) fits(message []byte) bool { return len(message)+packetOverhead <= p.limit() }

func (p *publisher) tooLarge(message []byte) *record.Fault {
	return record.Faultf(record.TooLarge, "the message has about %d bytes and the broker takes %d", len(message)+packetOverhead, p.limit())
}

func (p *publisher) Connect(ctx context.Context, stream live.Stream) (_ uint64, err error) {
	_ = p.Close() // it cannot fail
	if p.connection, err = p.config.connect(ctx, cmp.Or(p.config.clientID, "weir"+stream.ID), true, nil); err != nil {
		return 0, err
	}
	limits := p.connection.accepted.Properties
	if isOff(limits.MaximumQOS) {
		return 0, remote.Permanentf("the broker takes only QoS 0, at which messages can be lost")
	}
	if p.config.retain && isOff(limits.RetainAvailable) {
		return 0, remote.Permanentf("the broker does not retain messages; remove `retain`")
	}
	p.stream = stream.ID
	p.maxPacket.Store(*cmp.Or(limits.MaximumPacketSize, new(uint32)))
	return max(p.delivered, stream.Settled), nil
}

// Send keeps a window of messages in flight. Brokers answer them in any order,
// and only those with no answer, or that were declined, are ever sent again.
func (p *publisher) Send(_ context.Context, first uint64, messages [][]byte, refuse func(live.Refusal)) error {
	p.delivered = first
	if p.early == nil {
		p.early = map[uint64]*record.Fault{}
	}
	next, end := first, first+uint64(len(messages))
	inFlight := map[uint16]uint64{}
	var declined error
	for {
		for fault, answered := p.early[p.delivered]; answered && p.delivered < end; fault, answered = p.early[p.delivered] {
			if fault != nil {
				_, body, _ := bytes.Cut(messages[p.delivered-first], []byte{0})
				refuse(live.RefusalOf(&p.config.MessageWriting, p.delivered, body, fault))
			}
			delete(p.early, p.delivered)
			p.delivered++
		}
		switch {
		case p.delivered == end:
			return nil
		case declined != nil && len(inFlight) == 0:
			p.singlyUntil = max(p.singlyUntil, next)
			return remote.Postponed{Err: declined, Progressed: p.delivered > first}
		// Answers that have come are read first, so that more is sent with each write.
		case declined == nil && (len(inFlight) == 0 || p.connection.reader.Buffered() == 0):
			var list []packets.Packet
			for next = max(next, p.delivered); next < min(end, p.delivered+p.window()); next++ {
				switch _, answered := p.early[next]; {
				case answered:
				case !p.fits(messages[next-first]): // the limit has been lowered since it was written
					p.early[next] = p.tooLarge(messages[next-first])
				default:
					list, inFlight[packetID(next)] = append(list, p.packet(next, messages[next-first])), next
				}
			}
			if err := p.connection.send(list...); err != nil {
				return p.hungUp(err, inFlight, next, p.delivered > first)
			}
		}
		if len(inFlight) == 0 {
			continue
		}
		reply, err := await[*packets.Puback](p.connection)
		if err != nil {
			return p.hungUp(err, inFlight, next, p.delivered > first)
		}
		number, awaited := inFlight[reply.PacketID]
		delete(inFlight, reply.PacketID)
		switch fault := p.faultOf(reply.ReasonCode); {
		case !awaited:
		case reply.ReasonCode < packets.PubackUnspecifiedError || fault != nil:
			p.early[number] = fault
		case reply.ReasonCode == packets.PubackNotAuthorized || reply.ReasonCode == packets.PubackTopicNameInvalid:
			return remote.Permanentf("cannot publish to %s: %s", p.config.topic.Value, reply.Reason())
		default:
			declined = fmt.Errorf("the broker declined a message with reason code %#x, as it does when a queue is full", reply.ReasonCode)
		}
	}
}

// hungUp returns the error for a connection that has ended. A broker does not say for which
// message it hangs up, so if it blames one, or has taken none, they are then sent one by one.
func (p *publisher) hungUp(err error, inFlight map[uint16]uint64, next uint64, progressed bool) error {
	var fault *record.Fault
	if f, ok := errors.AsType[farewell](err); ok && f.ReasonCode != packets.DisconnectNotAuthorized {
		fault = p.faultOf(f.ReasonCode)
	}
	switch {
	case fault != nil && len(inFlight) == 1:
		for _, number := range inFlight {
			p.early[number], progressed = fault, true
		}
	case fault != nil || !progressed:
		p.singlyUntil = max(p.singlyUntil, next)
	}
	if !progressed && p.connection.protocol == version3 {
		err = fmt.Errorf("%w; if this keeps happening, check the broker's access rules, or set `max_size` to its limit", err)
	}
	return remote.Postponed{Err: err, Progressed: progressed}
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

// faultOf returns nil unless a reason code blames a message. PUBACK and DISCONNECT share these codes.
func (p *publisher) faultOf(code byte) *record.Fault {
	switch code {
	case packets.DisconnectPacketTooLarge:
		return record.Faultf(record.TooLarge, "the message is over the broker's size limit")
	case packets.PubackPayloadFormatInvalid:
		return record.Faultf(record.BadValue, "the broker refused the message's payload (reason code %#x)", code)
	case packets.PubackNotAuthorized, packets.PubackTopicNameInvalid:
		// A topic that no record has a part in is the pipeline's mistake.
		if slices.ContainsFunc(p.config.pattern.levels, func(l level) bool { return l.field != nil }) {
			return record.Faultf(record.BadValue, "the broker does not let Weir publish to this record's topic (reason code %#x)", code)
		}
	}
	return nil
}

func (p *publisher) Ping(context.Context) error {
	err := p.connection.send(&packets.Pingreq{})
	if err == nil {
		_, err = await[*packets.Pingresp](p.connection)
	}
	return err
}

func (*publisher) Commit(context.Context, uint64) error { return nil }

func (p *publisher) Close() error {
	if p.connection != nil {
		p.connection.hangUp()
		p.connection = nil
	}
	return nil
}
