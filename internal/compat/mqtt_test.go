//go:build linux

package compat_test

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"

	"github.com/eclipse/paho.golang/packets"
	"github.com/rogpeppe/go-internal/testscript"
)

// startMQTT starts a mock broker at the URL $MQTT, whose files are in the folder mqtt.
//
//	retained.json      is sent to each subscription that does not decline retained messages
//	queued.json        is sent to the next subscription, and removed
//	subscribed.jsonl   gets each subscription's client
//	published.jsonl    gets each message from a client, which is acknowledged unless the file down exists
func startMQTT(ts *testscript.TestScript) (stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Setenv("MQTT", "mqtt://"+listener.Addr().String())
	dir := ts.MkAbs("mqtt")
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go (&mqttSession{conn: conn, dir: dir}).serve()
		}
	}()
	return func() { _ = listener.Close() }
}

type mqttSession struct {
	conn  net.Conn
	dir   string
	hello *packets.Connect
}

func (s *mqttSession) path(name string) string { return filepath.Join(s.dir, name) }

func (s *mqttSession) serve() {
	defer s.conn.Close()
	for {
		packet, err := packets.ReadPacket(s.conn)
		if err != nil || packet.Type == packets.DISCONNECT || s.answer(packet.Content) != nil {
			return
		}
	}
}

func (s *mqttSession) answer(packet packets.Packet) error {
	switch packet := packet.(type) {
	case *packets.Connect:
		s.hello = packet
		return s.send(&packets.Connack{SessionPresent: !packet.CleanStart, Properties: new(packets.Properties)})
	case *packets.Pingreq:
		return s.send(new(packets.Pingresp))
	case *packets.Subscribe:
		return s.subscribe(packet)
	case *packets.Publish:
		return s.take(packet)
	}
	return nil
}

func (s *mqttSession) send(packet packets.Packet) error {
	_, err := packet.WriteTo(s.conn)
	return err
}

func (s *mqttSession) subscribe(request *packets.Subscribe) error {
	const declinesRetained = 2
	filter := request.Subscriptions[0]
	err := logRow(s.path("subscribed.jsonl"), map[string]any{"client": s.hello.ClientID, "clean": s.hello.CleanStart})
	if filter.RetainHandling != declinesRetained {
		err = errors.Join(err, s.deliver("retained.json", filter.Topic, 1))
	}
	// A client takes the confirmation, and then silence, to mean that it has caught up.
	return errors.Join(err, s.deliver("queued.json", filter.Topic, 2), os.RemoveAll(s.path("queued.json")),
		s.send(&packets.Suback{PacketID: request.PacketID, Reasons: []byte{packets.SubackGrantedQoS1}, Properties: new(packets.Properties)}))
}

func (s *mqttSession) deliver(name, topic string, id uint16) error {
	if !exists(s.path(name)) {
		return nil
	}
	payload, err := os.ReadFile(s.path(name))
	return errors.Join(err, s.send(&packets.Publish{Topic: topic, Payload: payload, QoS: 1, PacketID: id}))
}

func (s *mqttSession) take(message *packets.Publish) error {
	acknowledged := !exists(s.path("down"))
	row := map[string]any{"topic": message.Topic, "payload": json.RawMessage(message.Payload), "acknowledged": acknowledged}
	for _, property := range message.Properties.User {
		row[property.Key] = property.Value
	}
	if err := logRow(s.path("published.jsonl"), row); err != nil || !acknowledged {
		return err
	}
	return s.send(&packets.Puback{PacketID: message.PacketID, Properties: new(packets.Properties)})
}
