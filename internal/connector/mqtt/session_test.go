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
}

func (s scene) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func newScene(t *testing.T) scene {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s := scene{T: t, listener: listener}
	s.check(err)
	t.Cleanup(func() { _ = listener.Close() })
	config, schema := Input.New(), record.NewSchema()
	s.check(component.Decode(component.NodeOf(record.JSON([]byte(`{"topic":"t","url":"mqtt://`+listener.Addr().String()+`"}`)), component.Position{}), config, schema))
	input, err := config.Build(&component.Build{Schema: schema})
	s.check(err)
	sources, err := input.Open(context.Background(), &component.Env{
		Durable: true, Notes: noNotes{}, Log: slog.New(slog.DiscardHandler), ChunkSize: 1 << 20,
		Wake: func() {}, Claim: func(string) bool { return true }, Count: func(string, int64) {}, Warn: func(string, ...any) {},
	})
	s.check(err)
	s.source = sources[0]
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
		if s.check(err); packet.Type == kind {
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
	c, err := s.read()
	s.check(err)
	into := &component.Decoded{Arena: record.NewArena(record.NewSchema())}
	if c.Decode != nil {
		c.Decode(nil, into)
	}
	return c, len(into.Records)
}

func (s scene) resume() net.Conn {
	conn := s.accept()
	s.send(conn, &packets.Connack{SessionPresent: true})
	s.expect(conn, packets.SUBSCRIBE)
	return conn
}

func TestAMessageSentAgainBeforeItsCommitCountsOnce(t *testing.T) {
	s := newScene(t)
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
	s := newScene(t)
	conn := s.resume()
	defer conn.Close()
	s.deliver(conn, 1, false)
	s.check(s.source.Close())
	s.expect(conn, packets.DISCONNECT)
}

func TestAnOldBrokerIsExplained(t *testing.T) {
	s := newScene(t)
	conn := s.accept()
	defer conn.Close()
	_, err := conn.Write([]byte{0x20, 2, 0, 1})
	s.check(err)
	if _, err := s.read(); err == nil || !strings.Contains(err.Error(), "only MQTT 3.1.1") {
		t.Errorf("got %v", err)
	}
}
