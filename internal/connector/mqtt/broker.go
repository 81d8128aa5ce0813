// Package mqtt subscribes and publishes over MQTT 5 or 3.1.1.
//
// It uses paho's packets without paho's client, which writes each
// acknowledgement separately and searches a list for it: too slow for the
// thousands of messages that wait for one commit.
package mqtt

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/eclipse/paho.golang/packets"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/remote"
)

// A broker is how to reach one.
type broker struct {
	url                      component.Text
	user, password, clientID string
	version                  string
	tls                      *remote.TLS
	alpn                     []string

	address string
	// webSocket is the URL to dial, or "" for a plain socket.
	webSocket string
	secure    bool
	tlsConfig *tls.Config
	// spoken is nil until the broker's protocol is known.
	spoken *protocol
}

func (b *broker) Settings() []component.Setting {
	return []component.Setting{
		{Name: "url", Into: &b.url, Default: "mqtt://localhost:1883", Doc: "The broker: `mqtt://host:port`, or `ws://host:port/path` for a WebSocket; `mqtts://` and `wss://` use TLS."},
		{Name: "version", Into: &b.version, Default: "auto", OneOf: []string{"auto", "5", "3.1.1"}, Doc: "The version of MQTT. `auto` speaks 5 unless the broker has only 3.1.1."},
		{Name: "user", Into: &b.user, Doc: "The user's name."},
		{Name: "password", Into: &b.password, Doc: "Write it as `${env:NAME}`."},
		{Name: "client_id", Into: &b.clientID, Doc: "No other client may have it. The default is made up once and kept in the state folder."},
		{Name: "tls", Into: &b.tls, Doc: "The files to use for TLS."},
		{Name: "alpn", Into: &b.alpn, Doc: "The protocols to ask for in TLS, such as `x-amzn-mqtt-ca` for AWS IoT on port 443."},
	}
}

// A scheme is how a URL says to connect.
type scheme struct {
	secure, webSocket bool
}

var (
	schemes = map[string]scheme{"mqtt": {}, "tcp": {}, "mqtts": {secure: true}, "ssl": {secure: true}, "ws": {webSocket: true}, "wss": {true, true}}
	ports   = map[scheme]string{{}: "1883", {secure: true}: "8883", {webSocket: true}: "80", {true, true}: "443"}
)

func (b *broker) prepare(build *component.Build) error {
	if b.clientID != "" && !build.Claim("mqtt "+b.url.Value+" "+b.clientID) {
		return build.At.Errorf("the `client_id` %s is used twice, and each would end the other's session; give each its own", b.clientID)
	}
	u, err := url.Parse(b.url.Value)
	if err != nil {
		u = new(url.URL)
	}
	scheme, known := schemes[u.Scheme]
	if !known || u.Hostname() == "" {
		return b.url.At.Errorf("`url` takes mqtt://HOST:PORT, mqtts://HOST:PORT, ws://HOST:PORT/PATH or wss://HOST:PORT/PATH")
	}
	scheme.secure = scheme.secure || b.tls.Enabled()
	if len(b.alpn) > 0 && !scheme.secure {
		return b.url.At.Errorf("`alpn` is part of TLS, so `url` must start with mqtts:// or wss://")
	}
	password, _ := u.User.Password()
	b.address, b.secure = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), ports[scheme])), scheme.secure
	b.user, b.password = cmp.Or(b.user, u.User.Username()), cmp.Or(b.password, password)
	if scheme.webSocket {
		u.Scheme, u.User = "ws", nil
		if scheme.secure {
			u.Scheme = "wss"
		}
		b.webSocket = u.String()
	}
	if b.version == "3.1.1" {
		b.spoken = version3
	}
	return nil
}

func (b *broker) String() string { return "MQTT at " + b.address }

func (b *broker) loadTLS(build *component.Build) (err error) {
	if b.tlsConfig, err = b.tls.Load(build); err != nil || len(b.alpn) == 0 {
		return err
	}
	b.tlsConfig = cmp.Or(b.tlsConfig, new(tls.Config))
	b.tlsConfig.NextProtos = b.alpn
	return nil
}

func (b *broker) dial(ctx context.Context) (net.Conn, error) {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	switch {
	case b.webSocket != "":
		return b.dialWebSocket(ctx, limited)
	case b.secure:
		return (&tls.Dialer{Config: b.tlsConfig}).DialContext(limited, "tcp", b.address)
	}
	return new(net.Dialer).DialContext(limited, "tcp", b.address)
}

func (b *broker) dialWebSocket(lasting, limited context.Context) (net.Conn, error) {
	client := remote.NewHTTPClient(b.tlsConfig, 0)
	defer client.CloseIdleConnections()
	socket, response, err := websocket.Dial(limited, b.webSocket, &websocket.DialOptions{HTTPClient: client, Subprotocols: []string{"mqtt"}})
	switch {
	case err == nil:
		return abruptConn{websocket.NetConn(lasting, socket, websocket.MessageBinary), socket}, nil
	case response == nil:
		return nil, remote.WithoutURL(err)
	case remote.IsPassing(response.StatusCode):
		return nil, fmt.Errorf("the answer was %s", response.Status)
	}
	return nil, remote.Permanentf("the answer was %s, and not a WebSocket; check the port and the path of `url`, which is often /mqtt", response.Status)
}

// An abruptConn closes without waiting seconds for a broker that may be gone.
type abruptConn struct {
	net.Conn
	socket *websocket.Conn
}

func (c abruptConn) Close() error { return c.socket.CloseNow() }

// connect speaks the protocol that the broker has spoken before, or else the newest that it and the user allow.
func (b *broker) connect(ctx context.Context, id string, clean bool, properties *packets.Properties) (*connection, error) {
	try := func(protocol *protocol, id string, clean bool, patience time.Duration) (*connection, error) {
		socket, err := b.dial(ctx)
		if err != nil {
			return nil, err
		}
		return open(ctx, socket, protocol, patience, &packets.Connect{
			ProtocolName: "MQTT", ProtocolVersion: 5, ClientID: id, CleanStart: clean, KeepAlive: uint16(keepAlive.Seconds()), Properties: properties,
			Username: b.user, UsernameFlag: b.user != "", Password: []byte(b.password), PasswordFlag: b.password != "",
		})
	}
	protocol, wait := version5, moment
	if b.spoken != nil {
		protocol, wait = b.spoken, patience
	}
	c, err := try(protocol, id, clean, wait)
	// Some old brokers hang up on MQTT 5 or say nothing, as any may while it
	// restarts. One is old if it answers 3.1.1, and then still does not answer 5.
	if b.spoken == nil && errors.Is(err, errUnanswered) {
		began := time.Now()
		probe, failure := try(version3, "weir"+strings.ToLower(rand.Text()[:18]), true, patience)
		if failure == nil {
			probe.hangUp()
		} else if _, refused := errors.AsType[remote.Permanent](failure); !refused {
			return nil, err
		}
		if c, err = try(version5, id, clean, moment+4*time.Since(began)); errors.Is(err, errUnanswered) {
			err = errOtherVersion
		}
	}
	if b.spoken == nil && b.version == "auto" && errors.Is(err, errOtherVersion) {
		c, err = try(version3, id, clean, patience)
	}
	if errors.Is(err, errOtherVersion) {
		return nil, remote.Permanentf("%w; Weir speaks MQTT 5 and 3.1.1, and finds out which at start-up if `version` is left out", err)
	} else if err == nil {
		b.spoken = c.protocol
	}
	return c, err
}
