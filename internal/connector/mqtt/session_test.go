package mqtt

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// These tests play the broker, to reach moments that a real one passes too quickly.

type noNotes struct{}

func (noNotes) Get(string) ([]byte, error)            { return nil, nil }
func (noNotes) List(string) ([]component.Note, error) { return nil, nil }

type scene struct {
	*testing.T
	listener net.Listener
	source   component.Source
	schema   *record.Schema
}

func (s scene) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// newScene takes further members of the input's settings.
func newScene(t *testing.T, more string) scene {
	if !strings.Contains(more, `"topic"`) {
		more += `,"topic":"t"`
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s := scene{T: t, listener: listener}
	s.check(err)
	t.Cleanup(func() { _ = listener.Close() })
	config, schema := Input.New(), record.NewSchema()
	s.check(component.Decode(component.NodeOf(record.JSON([]byte(`{"url":"mqtt://`+listener.Addr().String()+`"`+more+`}`)), component.Position{}), config, schema))
	input, err := config.Build(&component.Build{Schema: schema})
	s.check(err)
	sources, err := input.Open(context.Background(), &component.Env{
		Durable: true, Notes: noNotes{}, Log: slog.New(slog.DiscardHandler), ChunkSize: 1 << 20,
		Wake: func() {}, Claim: func(string) bool { return true }, Count: func(string, int64) {}, Warn: func(string, ...any) {},
	})
	s.check(err)
	s.source, s.schema = sources[0], schema
	t.Cleanup(func() { _ = s.source.Close() })
	first, err := s.read()
	s.check(errors.Join(err, first.Committed()))
	return s
}

func (s scene) read() (*component.Chunk, error) {
	for c, deadline := new(component.Chunk), time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		if err := s.source.Read(c); !errors.Is(err, component.ErrNotYet) && !errors.Is(err, component.ErrCaughtUp) || time.Now().After(deadline) {
			return c, err
		}
	}
}

func (s scene) accept() net.Conn {
	conn, err := s.listener.Accept()
	s.check(err)
	s.check(conn.SetDeadline(time.Now().Add(time.Minute)))
	s.expect(conn, packets.CONNECT)
	return conn
}

func (s scene) expect(conn net.Conn, kind byte) *packets.ControlPacket {
	s.Helper()
	for {
		packet, err := packets.ReadPacket(conn)
		s.check(err)
		if packet.Type == kind {
			return packet
		} else if packet.Type != packets.PINGREQ {
			s.Fatalf("got an unexpected %s", packet.PacketType())
		}
	}
}

func (s scene) send(conn net.Conn, packet packets.Packet) {
	_, err := packet.WriteTo(conn)
	s.check(err)
}

// deliver publishes a message, and returns its chunk and how many records are in it.
func (s scene) deliver(conn net.Conn, id uint16, again bool) (*component.Chunk, int) {
	s.send(conn, &packets.Publish{Topic: "t", Payload: []byte(`{"pulse":1}`), QoS: 1, PacketID: id, Duplicate: again})
	c, records := s.records()
	return c, len(records)
}

func (s scene) records() (*component.Chunk, []*record.Record) {
	c, err := s.read()
	s.check(err)
	into := &component.Decoded{Arena: record.NewArena(s.schema)}
	if c.Decode != nil {
		c.Decode(nil, into)
	}
	return c, into.Records
}

func (s scene) resume() net.Conn {
	conn := s.accept()
	s.send(conn, &packets.Connack{SessionPresent: true})
	s.expect(conn, packets.SUBSCRIBE)
	return conn
}

func TestAMessageSentAgainBeforeItsCommitCountsOnce(t *testing.T) {
	s := newScene(t, "")
	conn := s.resume()
	first, n := s.deliver(conn, 1, false)
	s.check(conn.Close())

	conn = s.resume()
	defer conn.Close()
	repeat, repeated := s.deliver(conn, 1, true)
	other, others := s.deliver(conn, 2, true)
	if n != 1 || repeated != 0 || others != 1 {
		t.Fatalf("the message gave %d records, its repeat %d, and one like it %d", n, repeated, others)
	}
	s.check(errors.Join(first.Committed(), repeat.Committed(), other.Committed()))
	for _, want := range []uint16{1, 2} {
		if got := s.expect(conn, packets.PUBACK).PacketID(); got != want {
			t.Fatalf("acknowledged %d, want %d", got, want)
		}
	}
	if _, n := s.deliver(conn, 1, true); n != 1 {
		t.Error("a new message was dropped for reusing an acknowledged id")
	}
}

func TestNothingIsAcknowledgedBeforeItsCommit(t *testing.T) {
	s := newScene(t, "")
	conn := s.resume()
	defer conn.Close()
	s.deliver(conn, 1, false)
	s.check(s.source.Close())
	s.expect(conn, packets.DISCONNECT)
}

// refuseVersion5 plays a broker that has only MQTT 3.1.1.
func (s scene) refuseVersion5() {
	conn := s.accept()
	defer conn.Close()
	_, err := conn.Write([]byte{0x20, 2, 0, 1})
	s.check(err)
}

// greetedIn accepts a connection, and checks the version of its greeting.
func (s scene) greetedIn(version byte) net.Conn {
	s.Helper()
	conn, err := s.listener.Accept()
	s.check(err)
	s.Cleanup(func() { _ = conn.Close() })
	hello := make([]byte, 200)
	_, err = conn.Read(hello)
	s.check(err)
	if got := hello[len("\x10_\x00\x04MQTT")]; got != version {
		s.Fatalf("greeted in version %d, want %d", got, version)
	}
	return conn
}

func TestAnOldBrokerIsSpokenToInItsOwnVersion(t *testing.T) {
	s := newScene(t, "")
	s.refuseVersion5()
	s.greetedIn(4)

	s = newScene(t, `,"version":"5"`)
	s.refuseVersion5()
	if _, err := s.read(); err == nil || !strings.Contains(err.Error(), "if `version` is left out") {
		t.Errorf("got %v", err)
	}
}

func TestABrokerThatHangsUpOnceIsNotTakenForOld(t *testing.T) {
	s := newScene(t, "")
	s.check(s.greetedIn(5).Close())
	_, err := s.greetedIn(4).Write([]byte{0x20, 2, 0, 0})
	s.check(err)
	s.check(s.resume().Close())
	for range 3 {
		s.check(s.greetedIn(5).Close())
	}
}

// EMQX documents that it delivers $queue/a/b as a/b.
func TestAMessageWhoseTopicWasRenamedIsNotDropped(t *testing.T) {
	s := newScene(t, `,"topic":"$queue/+site/b"`)
	conn := s.resume()
	defer conn.Close()
	for topic, want := range map[string]string{"a/b": `{"site":"a"}`, "$queue/a/b": `{"site":"a"}`, "other": "bad_value"} {
		s.send(conn, &packets.Publish{Topic: topic, Payload: []byte(`{}`)})
		_, records := s.records()
		if len(records) != 1 {
			t.Fatalf("%s gave %d records", topic, len(records))
		}
		got := string(records[0].AppendPayload(nil))
		if records[0].Fault != nil {
			got = string(records[0].Fault.Reason)
		}
		if got != want {
			t.Errorf("%s gave %s, want %s", topic, got, want)
		}
	}
}

func TestASubscriptionThatWouldGetNothingIsRefused(t *testing.T) {
	for topic, limits := range map[string]*packets.Properties{"$share/g/t": {SharedSubAvailable: new(byte)}, "t/#": {WildcardSubAvailable: new(byte)}} {
		s := newScene(t, `,"topic":"`+topic+`"`)
		conn := s.accept()
		s.send(conn, &packets.Connack{Properties: limits})
		if _, err := s.read(); err == nil || !strings.Contains(err.Error(), topic+" would get nothing") {
			t.Errorf("got %v", err)
		}
		s.check(conn.Close())
	}
}
