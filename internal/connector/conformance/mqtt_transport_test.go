//go:build linux

package conformance

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/servertest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// listener returns Mosquitto's settings for another port, and its address.
func listener(more string) (settings, address string) {
	address = servertest.FreeAddress()
	return "listener " + strings.TrimPrefix(address, "127.0.0.1:") + " 127.0.0.1\nallow_anonymous true\n" + more + "\n", address
}

// relay has Weir publish a record with some settings, and read it back with the same.
func relay(w *weir, settings string) {
	w.t.Helper()
	entry, state := fmt.Sprintf("{mqtt: {topic: %s, %s}}", newName(), settings), newName()
	read := func() {
		w.write("pipeline.yaml", "inputs: ["+entry+"]\noutputs: [{file: "+state+".jsonl}]")
		w.start("--once", "--state", state)
		w.end(0)
	}
	read()
	// The second takes several frames of a WebSocket.
	records := []string{`{"n":0}`, `{"n":"` + strings.Repeat("x", 20_000) + `"}`, `{"n":2}`}
	w.write("pipeline.yaml", "inputs: [{file: in.jsonl}]\noutputs: ["+entry+"]")
	w.feed(records...)
	must.Eventually(w.t, "the records are back", func() bool {
		read()
		return len(w.read(state+".jsonl")) >= len(records)
	})
	wantLines(w.t, w.read(state+".jsonl"), records...)
}

func TestMQTTOverWebSockets(t *testing.T) {
	t.Parallel()
	w := newWeir(t, "")
	writeCertificate(w)
	plain, plainAddress := listener("protocol websockets\nsocket_domain ipv4")
	secure, secureAddress := listener(fmt.Sprintf("protocol websockets\nsocket_domain ipv4\ncertfile %[1]s/cert.pem\nkeyfile %[1]s/key.pem", w.dir))
	mosquittoWith(t, plain+secure)
	relay(w, `url: "ws://`+plainAddress+`/mqtt"`)
	relay(w, oldVersion+`url: "wss://`+secureAddress+`/mqtt?key=path-secret", tls: {ca: cert.pem}`)
	w.keepsSecret("path-secret")
}

// AWS IoT takes MQTT on port 443 only from a client that asks for it by ALPN. Here a proxy does the same for Mosquitto.
func TestMQTTAsksForItsProtocolInTLS(t *testing.T) {
	t.Parallel()
	m, w := newMosquitto(t), newWeir(t, "")
	secure := writeCertificate(w)
	secure.NextProtos = []string{"x-amzn-mqtt-ca"}
	front := must.Get(tls.Listen("tcp", "127.0.0.1:0", secure))(t)
	defer front.Close()
	forward := func(client *tls.Conn) {
		defer client.Close()
		if client.Handshake() != nil || client.ConnectionState().NegotiatedProtocol == "" {
			return
		}
		if broker, err := net.Dial("tcp", m.Address); err == nil {
			go func() {
				_, _ = io.Copy(broker, client)
				_ = broker.Close()
			}()
			_, _ = io.Copy(client, broker)
		}
	}
	go func() {
		for client, err := front.Accept(); err == nil; client, err = front.Accept() {
			go forward(client.(*tls.Conn))
		}
	}()
	relay(w, fmt.Sprintf(`url: "mqtts://%s", tls: {ca: cert.pem}, alpn: x-amzn-mqtt-ca`, front.Addr()))
}

func TestMQTTPresentsARenewedCertificate(t *testing.T) {
	t.Parallel()
	w := newWeir(t, "")
	writeCertificate(w)
	writeCertificateAs(w, "client-")
	settings, address := listener(fmt.Sprintf("certfile %[1]s/cert.pem\nkeyfile %[1]s/key.pem\ncafile %[1]s/client-cert.pem\nrequire_certificate true", w.dir))
	m := mosquittoWith(t, settings)
	w.write("pipeline.yaml", `inputs: [{mqtt: {url: "mqtts://`+address+`", topic: t, tls: {ca: cert.pem, cert: client-cert.pem, key: client-key.pem}}}]`+"\noutputs: [{file: out.jsonl}]")
	m.publishOne("t", `{"n":0}`, "--retain")
	w.start()
	w.untilLines("out.jsonl", 1)

	// From now on the broker trusts only the new one.
	m.Stop()
	writeCertificateAs(w, "client-")
	must.Succeed(t, m.Start())
	m.publishOne("t", `{"n":1}`)
	w.until("it has connected again", func() bool { return slices.Contains(w.read("out.jsonl"), `{"n":1}`) })
}

func TestAnOldBrokerThatHangsUpOnALargeMessage(t *testing.T) {
	t.Parallel()
	m := mosquittoWith(t, "max_packet_size 1000")
	received, large := m.subscribe("t"), `{"n":"`+strings.Repeat("x", 2000)+`"}`
	w := newWeir(t, fileToOutput, "", m.entry("t", oldVersion))
	w.write("in.jsonl", large+"\n"+`{"n":1}`+"\n")
	w.start("--state", "state")
	w.untilSaid("set `max_size`")
	w.stop()
	w.write("pipeline.yaml", fmt.Sprintf(fileToOutput, "", m.entry("t", oldVersion+"max_size: 1000")))
	w.start("--state", "state")
	w.end(0)
	wantRejects(t, w, "too_large", large)
	wantLines(t, received(), `t  {"n":1}`)
}
