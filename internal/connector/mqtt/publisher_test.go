package mqtt

import (
	"bytes"
	"net"
	"slices"
	"sync"
	"testing"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
)

// publishAll sends messages, as the outbox would, to a broker that answers each group that it gets. At a nil packet it hangs up.
func publishAll(t *testing.T, payloads []string, answer func(group []*packets.Publish) []packets.Packet) (refused []uint64) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	defer listener.Close()
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serve(conn, answer)
		}
	})
	p := &publisher{config: &outputConfig{broker: broker{address: listener.Addr().String()}}}
	defer p.Close()
	if err := p.config.Prepare(new(component.Build), codec.Channel{}); err != nil {
		t.Fatal(err)
	}
	var messages [][]byte
	for _, payload := range payloads {
		messages = append(messages, []byte("t\x00"+payload))
	}
	for range 10 {
		first, err := p.Connect(t.Context(), live.Stream{ID: "s"})
		if err == nil && p.Send(t.Context(), first, messages[first:], func(r live.Refusal) { refused = append(refused, r.Number) }) == nil {
			return refused
		}
	}
	t.Fatal("the messages were never all delivered")
	return nil
}

func serve(conn net.Conn, answer func([]*packets.Publish) []packets.Packet) {
	defer conn.Close()
	for buffer := make([]byte, 1<<10); ; {
		n, err := conn.Read(buffer) // what is sent together is small enough to arrive together
		if err != nil {
			return
		}
		var group []*packets.Publish
		for received := bytes.NewReader(buffer[:n]); received.Len() > 0; {
			switch packet, _ := packets.ReadPacket(received); p := packet.Content.(type) {
			case *packets.Connect:
				_, _ = (&packets.Connack{Properties: new(packets.Properties)}).WriteTo(conn)
			case *packets.Publish:
				group = append(group, p)
			}
		}
		for _, reply := range answer(group) {
			if reply == nil {
				return
			}
			_, _ = reply.WriteTo(conn)
		}
	}
}

func TestTheMessageThatMakesABrokerHangUpIsFound(t *testing.T) {
	taken := map[string]bool{}
	refused := publishAll(t, []string{"a", "bad", "b", "bad", "c"}, func(group []*packets.Publish) (replies []packets.Packet) {
		for _, p := range group {
			if string(p.Payload) == "bad" {
				return []packets.Packet{&packets.Disconnect{ReasonCode: packets.DisconnectPacketTooLarge, Properties: new(packets.Properties)}, nil}
			}
			taken[string(p.Payload)] = true
			replies = append(replies, &packets.Puback{PacketID: p.PacketID})
		}
		return replies
	})
	if len(taken) != 3 || !slices.Equal(refused, []uint64{1, 3}) {
		t.Errorf("the broker took %v, and %v were refused", taken, refused)
	}
}

func TestOnlyWhatWasDeclinedIsSentAgain(t *testing.T) {
	var taken []string
	declines := 3
	refused := publishAll(t, []string{"a", "full", "bad", "b", "full", "c"}, func(group []*packets.Publish) (replies []packets.Packet) {
		for _, p := range group {
			reply := &packets.Puback{PacketID: p.PacketID}
			switch payload := string(p.Payload); {
			case payload == "bad":
				reply.ReasonCode = packets.PubackPayloadFormatInvalid
			case payload == "full" && declines > 0:
				reply.ReasonCode, declines = packets.PubackImplementationSpecificError, declines-1
			default:
				taken = append(taken, payload)
			}
			replies = append(replies, reply)
		}
		slices.Reverse(replies)
		return replies
	})
	if !slices.Equal(taken, []string{"a", "b", "c", "full", "full"}) || !slices.Equal(refused, []uint64{2}) {
		t.Errorf("the broker took %v, and %v were refused", taken, refused)
	}
}
