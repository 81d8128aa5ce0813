package mqtt

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/remote"
)

const (
	keepAlive = 30 * time.Second
	// patience is how long a broker may take to connect, or to take a write.
	patience = 15 * time.Second
	// moment is how long it may take to answer before it is tried in another version.
	moment = 3 * time.Second
)

// A connection is read by one goroutine, and written by any. Its packets are MQTT 5's, whichever protocol it speaks.
type connection struct {
	net.Conn
	protocol *protocol
	accepted *packets.Connack
	reader   *bufio.Reader
	interval time.Duration
	close    context.CancelFunc

	mu     sync.Mutex
	writer *bufio.Writer
}

// open returns a connection that lasts until it is closed or ctx ends.
func open(ctx context.Context, socket net.Conn, protocol *protocol, patience time.Duration, hello *packets.Connect) (*connection, error) {
	c := &connection{Conn: socket, protocol: protocol, interval: patience, writer: bufio.NewWriterSize(socket, 64<<10)}
	c.reader = bufio.NewReaderSize(c, 64<<10)
	ctx, c.close = context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	if err := c.greet(hello); err != nil {
		c.close()
		return nil, err
	}
	go func() {
		for component.Sleep(ctx, c.interval/2) {
			_ = c.send(&packets.Pingreq{}) // a failure ends ctx
		}
	}()
	return c, nil
}

// Read fails once the broker has left a ping unanswered.
func (c *connection) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.interval)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

var (
	errUnanswered   = errors.New("no answer to the greeting; check the port and TLS")
	errOtherVersion = errors.New("the broker does not speak this version of MQTT")
)

func (c *connection) greet(hello *packets.Connect) error {
	if err := c.send(hello); err != nil {
		return err
	}
	head, err := c.reader.Peek(4)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnanswered, err)
	}
	const refusalByOldBroker = "\x20\x02\x00\x01"
	if string(head) == refusalByOldBroker || head[0]>>4 == packets.CONNACK && head[3] == packets.ConnackUnsupportedProtocolVersion {
		return errOtherVersion
	}
	if head[0]>>4 != packets.CONNACK {
		return remote.Permanentf("the server's answer is not MQTT; check the port and TLS")
	}
	reply, err := c.receive()
	if err != nil {
		return err
	}
	switch c.accepted = reply.(*packets.Connack); c.accepted.ReasonCode {
	case packets.ConnackSuccess:
		c.interval = keepAlive
		if seconds := c.accepted.Properties.ServerKeepAlive; seconds != nil && *seconds > 0 {
			c.interval = time.Duration(*seconds) * time.Second
		}
		return nil
	case packets.ConnackBadUsernameOrPassword, packets.ConnackNotAuthorized, packets.ConnackBanned, packets.ConnackInvalidClientID:
		return remote.Permanentf("the broker refused the connection; check `user`, `password` and `client_id`: %s", c.accepted.Reason())
	}
	return errors.New(c.accepted.Reason())
}

// send writes packets together. After a failure the connection is closed.
func (c *connection) send(list ...packets.Packet) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.SetWriteDeadline(time.Now().Add(patience))
	for i := 0; i < len(list) && err == nil; i++ {
		err = c.protocol.write(c.writer, list[i])
	}
	if err = cmp.Or(err, c.writer.Flush()); err != nil {
		c.close()
	}
	return err
}

func (c *connection) hangUp() {
	_ = c.send(&packets.Disconnect{}) // a courtesy
	c.close()
}

// maxPacket has room for a topic and properties beside the largest record.
const maxPacket = record.MaxSize + 256<<10

// receive returns the next packet. An oversized one is cut to maxPacket, which
// leaves a payload that is still too large. Telling the broker the limit would
// make it discard such messages without trace.
func (c *connection) receive() (packets.Packet, error) {
	kind, err := c.reader.ReadByte()
	if err != nil {
		return nil, err
	}
	length, err := binary.ReadUvarint(c.reader)
	if err != nil {
		return nil, err
	}
	kept := min(length, maxPacket)
	packet, err := c.protocol.read(&rejoined{binary.AppendUvarint(append(make([]byte, 0, 5), kind), kept), c.reader})
	if err == nil && length > kept {
		_, err = io.CopyN(io.Discard, c.reader, int64(length-kept))
	}
	if err != nil {
		return nil, err
	}
	if disconnect, ok := packet.(*packets.Disconnect); ok {
		return nil, farewell{disconnect}
	}
	return packet, nil
}

// await returns the next packet of one kind.
func await[P packets.Packet](c *connection) (P, error) {
	for {
		packet, err := c.receive()
		if found, ok := packet.(P); ok || err != nil {
			return found, err
		}
	}
}

// A farewell is the error of a connection that the broker has ended.
type farewell struct{ *packets.Disconnect }

func (f farewell) Error() string { return "the broker ended the connection: " + f.Reason() }

// rejoined puts a packet's header back before the rest of it.
type rejoined struct {
	header []byte
	rest   io.Reader
}

func (r *rejoined) Read(p []byte) (int, error) {
	if len(r.header) == 0 {
		return r.rest.Read(p)
	}
	n := copy(p, r.header)
	r.header = r.header[n:]
	return n, nil
}

// isOff reports whether a broker has said that it lacks a feature.
func isOff(property *byte) bool { return property != nil && *property == 0 }
