package mqtt

import (
	"bytes"
	"net"
	"slices"
	"testing"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weir-stream/weir/internal/connector/live"
)

// hangUpOnBad plays a broker that ends the connection at each message "bad", without acknowledging those before it.
func hangUpOnBad(conn net.Conn, taken map[string]bool) {
	defer conn.Close()
	for buffer := make([]byte, 1<<10); ; {
		n, err := conn.Read(buffer) // what is sent together is small enough to arrive together
		if err != nil {
			return
		}
		var replies bytes.Buffer
		for received := bytes.NewReader(buffer[:n]); received.Len() > 0; {
			packet, _ := packets.ReadPacket(received)
			switch p := packet.Content.(type) {
			case *packets.Connect:
				_, _ = (&packets.Connack{Properties: new(packets.Properties)}).WriteTo(&replies)
			case *packets.Publish:
				if string(p.Payload) == "bad" {
					_, _ = (&packets.Disconnect{ReasonCode: packets.DisconnectPacketTooLarge, Properties: new(packets.Properties)}).WriteTo(conn)
					return
				}
				taken[string(p.Payload)] = true
				_, _ = (&packets.Puback{PacketID: p.PacketID, Properties: new(packets.Properties)}).WriteTo(&replies)
			}
		}
		_, _ = replies.WriteTo(conn)
	}
}

func TestTheMessageThatMakesABrokerHangUpIsFound(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	taken, served := map[string]bool{}, make(chan struct{})
	go func() {
		defer close(served)
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			hangUpOnBad(conn, taken)
		}
	}()
	p := &publisher{config: &outputConfig{broker: broker{address: listener.Addr().String()}}}
	messages := [][]byte{[]byte("t\x00a"), []byte("t\x00bad"), []byte("t\x00b"), []byte("t\x00bad"), []byte("t\x00c")}
	var refused []uint64
	for range 4 {
		first, err := p.Connect(t.Context(), live.Stream{ID: "s"})
		if err == nil && p.Send(t.Context(), first, messages[first:], func(r live.Refusal) { refused = append(refused, r.Number) }) == nil {
			break
		}
	}
	_, _ = p.Close(), listener.Close()
	if <-served; len(taken) != 3 || !slices.Equal(refused, []uint64{1, 3}) {
		t.Errorf("the broker took %v, and %v were refused", taken, refused)
	}
}
