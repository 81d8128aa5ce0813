// Package mqtt subscribes and publishes over MQTT 5.
//
// It uses paho's packets without paho's client, which writes each
// acknowledgement separately and searches a list for it: too slow for the
// thousands of messages that wait for one commit.
package mqtt

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/live"
	"github.com/weir-stream/weir/internal/record"
)

// A broker is how to reach one.
type broker struct {
	url                      component.Text
	user, password, clientID string
	tls                      *live.TLS

	address   string
	secure    bool
	tlsConfig *tls.Config
}

func (b *broker) Settings() []component.Setting {
	return []component.Setting{
		{Name: "url", Into: &b.url, Default: "mqtt://localhost:1883", Doc: "The broker: `mqtt://host:port`, or `mqtts://` for TLS."},
		{Name: "user", Into: &b.user, Doc: "The user's name."},
		{Name: "password", Into: &b.password, Doc: "Write it as `${env:NAME}`."},
		{Name: "client_id", Into: &b.clientID, Doc: "No other client may have it. The default is made up once and kept in the state folder."},
		{Name: "tls", Into: &b.tls, Doc: "The files to use for TLS."},
	}
}

func (b *broker) prepare(build *component.Build) error {
	if b.clientID != "" && !build.Claim("mqtt "+b.url.Value+" "+b.clientID) {
		return build.At.Errorf("the `client_id` %s is used twice, and each would end the other's session; give each its own", b.clientID)
	}
	u, err := url.Parse(b.url.Value)
	if err == nil {
		b.secure = u.Scheme == "mqtts" || u.Scheme == "ssl"
	}
	if err != nil || u.Hostname() == "" || !b.secure && u.Scheme != "mqtt" && u.Scheme != "tcp" {
		return b.url.At.Errorf("`url` takes mqtt://HOST:PORT or mqtts://HOST:PORT")
	}
	port := "1883"
	if b.secure = b.secure || b.tls.Enabled(); b.secure {
		port = "8883"
	}
	password, _ := u.User.Password()
	b.address = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	b.user, b.password = cmp.Or(b.user, u.User.Username()), cmp.Or(b.password, password)
	return nil
}

func (b *broker) String() string { return "MQTT at " + b.address }

const (
	keepAlive = 30 * time.Second
	// patience is how long a broker may take to connect, or to take a write.
	patience = 15 * time.Second
)

// A connection is read by one goroutine, and written by any.
type connection struct {
	net.Conn
	accepted *packets.Connack
	reader   *bufio.Reader
	interval time.Duration
	close    context.CancelFunc

	mu     sync.Mutex
	writer *bufio.Writer
}

// connect returns a connection that lasts until it is closed or ctx ends.
func (b *broker) connect(ctx context.Context, id string, clean bool, properties *packets.Properties) (*connection, error) {
	dialer := &net.Dialer{Timeout: patience}
	dial := dialer.DialContext
	if b.secure {
		dial = (&tls.Dialer{NetDialer: dialer, Config: b.tlsConfig}).DialContext
	}
	socket, err := dial(ctx, "tcp", b.address)
	if err != nil {
		return nil, err
	}
	c := &connection{Conn: socket, interval: keepAlive, writer: bufio.NewWriterSize(socket, 64<<10)}
	c.reader = bufio.NewReaderSize(c, 64<<10)
	ctx, c.close = context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	err = c.greet(&packets.Connect{
		ProtocolName: "MQTT", ProtocolVersion: 5, ClientID: id, CleanStart: clean, KeepAlive: uint16(keepAlive.Seconds()), Properties: properties,
		Username: b.user, UsernameFlag: b.user != "", Password: []byte(b.password), PasswordFlag: b.password != "",
	})
	if err != nil {
		c.close()
		return nil, err
	}
	go func() {
		for live.Sleep(ctx, c.interval/2) {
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

func (c *connection) greet(hello *packets.Connect) error {
	if err := c.send(hello); err != nil {
		return err
	}
	head, err := c.reader.Peek(4)
	if err != nil {
		return fmt.Errorf("no answer to an MQTT 5 greeting; check the port, TLS and the broker's version: %w", err)
	}
	const refusalByOldBroker = "\x20\x02\x00\x01"
	if string(head) == refusalByOldBroker || head[0]>>4 == packets.CONNACK && head[3] == packets.ConnackUnsupportedProtocolVersion {
		return live.Permanentf("this broker speaks only MQTT 3.1.1, and Weir needs MQTT 5; upgrade it, or bridge its topics to one that does")
	}
	if head[0]>>4 != packets.CONNACK {
		return live.Permanentf("the server's answer is not MQTT; check the port and TLS")
	}
	reply, err := c.receive()
	if err != nil {
		return err
	}
	switch c.accepted = reply.(*packets.Connack); c.accepted.ReasonCode {
	case packets.ConnackSuccess:
		if seconds := c.accepted.Properties.ServerKeepAlive; seconds != nil && *seconds > 0 {
			c.interval = time.Duration(*seconds) * time.Second
		}
		return nil
	case packets.ConnackBadUsernameOrPassword, packets.ConnackNotAuthorized, packets.ConnackBanned, packets.ConnackInvalidClientID:
		return live.Permanentf("the broker refused the connection; check `user`, `password` and `client_id`: %s", c.accepted.Reason())
	}
	return errors.New(c.accepted.Reason())
}

// send writes packets together. After a failure the connection is closed.
func (c *connection) send(list ...packets.Packet) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.SetWriteDeadline(time.Now().Add(patience))
	for i := 0; i < len(list) && err == nil; i++ {
		_, err = list[i].WriteTo(c.writer)
	}
	if err = cmp.Or(err, c.writer.Flush()); err != nil {
		c.close()
	}
	return err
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
	packet, err := packets.ReadPacket(&rejoined{binary.AppendUvarint(append(make([]byte, 0, 5), kind), kept), c.reader})
	if err == nil && length > kept {
		_, err = io.CopyN(io.Discard, c.reader, int64(length-kept))
	}
	if err != nil {
		return nil, err
	}
	if disconnect, ok := packet.Content.(*packets.Disconnect); ok {
		return nil, farewell{disconnect}
	}
	return packet.Content, nil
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
