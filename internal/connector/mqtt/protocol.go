package mqtt

import (
	"fmt"
	"io"

	"github.com/eclipse/paho.golang/packets"
	old "github.com/eclipse/paho.mqtt.golang/packets"
)

// A protocol is how packets are spelled.
type protocol struct {
	write func(io.Writer, packets.Packet) error
	read  func(io.Reader) (packets.Packet, error)
}

var (
	version5 = &protocol{writeVersion5, readVersion5}
	// version3 is MQTT 3.1.1, which leaves out properties, options and reason codes.
	version3 = &protocol{writeVersion3, readVersion3}
)

func writeVersion5(w io.Writer, packet packets.Packet) error {
	_, err := packet.WriteTo(w)
	return err
}

func readVersion5(r io.Reader) (packets.Packet, error) {
	packet, err := packets.ReadPacket(r)
	if err != nil {
		return nil, err
	}
	return packet.Content, nil
}

func writeVersion3(w io.Writer, packet packets.Packet) error {
	switch p := packet.(type) {
	case *packets.Connect:
		return (&old.ConnectPacket{
			FixedHeader: old.FixedHeader{MessageType: old.Connect}, ProtocolName: "MQTT", ProtocolVersion: 4,
			ClientIdentifier: p.ClientID, CleanSession: p.CleanStart, Keepalive: p.KeepAlive,
			// A password cannot come without a name, even an empty one.
			Username: p.Username, UsernameFlag: p.UsernameFlag || p.PasswordFlag, Password: p.Password, PasswordFlag: p.PasswordFlag,
		}).Write(w)
	case *packets.Publish:
		header := old.FixedHeader{MessageType: old.Publish, Qos: p.QoS, Retain: p.Retain}
		return (&old.PublishPacket{FixedHeader: header, TopicName: p.Topic, MessageID: p.PacketID, Payload: p.Payload}).Write(w)
	case *packets.Puback:
		return (&old.PubackPacket{FixedHeader: old.FixedHeader{MessageType: old.Puback}, MessageID: p.PacketID}).Write(w)
	case *packets.Subscribe:
		subscribe := old.SubscribePacket{FixedHeader: old.FixedHeader{MessageType: old.Subscribe, Qos: 1}, MessageID: p.PacketID}
		for _, options := range p.Subscriptions {
			subscribe.Topics, subscribe.Qoss = append(subscribe.Topics, options.Topic), append(subscribe.Qoss, options.QoS)
		}
		return subscribe.Write(w)
	case *packets.Unsubscribe:
		return (&old.UnsubscribePacket{FixedHeader: old.FixedHeader{MessageType: old.Unsubscribe, Qos: 1}, MessageID: p.PacketID, Topics: p.Topics}).Write(w)
	case *packets.Pingreq:
		return old.NewControlPacket(old.Pingreq).Write(w)
	case *packets.Disconnect:
		return old.NewControlPacket(old.Disconnect).Write(w)
	}
	return fmt.Errorf("MQTT 3.1.1 has no %T", packet)
}

// connackReasons gives MQTT 5's code for each of 3.1.1's.
var connackReasons = map[byte]byte{
	old.Accepted:                        packets.ConnackSuccess,
	old.ErrRefusedIDRejected:            packets.ConnackInvalidClientID,
	old.ErrRefusedServerUnavailable:     packets.ConnackServerUnavailable,
	old.ErrRefusedBadUsernameOrPassword: packets.ConnackBadUsernameOrPassword,
	old.ErrRefusedNotAuthorised:         packets.ConnackNotAuthorized,
}

func readVersion3(r io.Reader) (packets.Packet, error) {
	packet, err := old.ReadPacket(r)
	if err != nil {
		return nil, err
	}
	switch p := packet.(type) {
	case *old.ConnackPacket:
		reason, known := connackReasons[p.ReturnCode]
		if !known {
			reason = packets.ConnackUnspecifiedError
		}
		return &packets.Connack{SessionPresent: p.SessionPresent, ReasonCode: reason, Properties: new(packets.Properties)}, nil
	case *old.PublishPacket:
		return &packets.Publish{Topic: p.TopicName, Payload: p.Payload, PacketID: p.MessageID, QoS: p.Qos, Duplicate: p.Dup, Retain: p.Retain}, nil
	case *old.PubackPacket:
		return &packets.Puback{PacketID: p.MessageID}, nil
	case *old.SubackPacket:
		return &packets.Suback{PacketID: p.MessageID, Reasons: p.ReturnCodes}, nil
	case *old.UnsubackPacket:
		return &packets.Unsuback{PacketID: p.MessageID}, nil
	case *old.PingrespPacket:
		return &packets.Pingresp{}, nil
	}
	return nil, fmt.Errorf("the broker sent an unexpected %T", packet)
}
