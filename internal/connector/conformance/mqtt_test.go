//go:build linux

package conformance

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/weir-stream/weir/internal/servertest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

type mosquitto struct {
	t *testing.T
	*servertest.Server
	// settings are added to those of each entry.
	settings string
}

func newMosquitto(t *testing.T) mosquitto { return mosquittoWith(t, "") }

// mosquittoWith starts a broker for one test.
func mosquittoWith(t *testing.T, settings string) mosquitto {
	needRealServers(t)
	s := must.Get(servertest.StartMosquitto(settings))(t)
	t.Cleanup(s.Close)
	return mosquitto{t: t, Server: s}
}

func (m mosquitto) entry(topic, more string) string {
	return fmt.Sprintf(`{mqtt: {url: "mqtt://%s", topic: %q, %s%s}}`, m.Address, topic, m.settings, more)
}

func (m mosquitto) command(client, topic string, args ...string) []string {
	return slices.Concat([]string{client, "-V", "5", "-h", "127.0.0.1", "-p", m.Port(), "-q", "1", "-t", topic}, args)
}

func (m mosquitto) publish(topic string, messages ...string) error {
	_, err := servertest.Run(strings.Join(messages, "\n")+"\n", m.command("mosquitto_pub", topic, "-l")...)
	return err
}

func (m mosquitto) publishOne(topic, message string, flags ...string) {
	must.Get(servertest.Run(message, m.command("mosquitto_pub", topic, append(flags, "-s")...)...))(m.t)
}

// subscribe opens a session, and returns a function that gives all that it has had, as "TOPIC PROPERTIES PAYLOAD".
// A marker that is published behind them shows where the messages end.
func (m mosquitto) subscribe(filter string) func() []string {
	id := newName()
	session := m.command("mosquitto_sub", filter, "-t", id, "-i", id, "-c", "-x", "3600", "-D", "connect", "receive-maximum", "10000", "-F", "%t %P %p")
	must.Get(servertest.Run("", append(session, "-E")...))(m.t)
	var all []string
	return func() []string {
		marker := newName()
		m.publishOne(id, marker)
		output := new(transcript)
		client := exec.Command(session[0], session[1:]...)
		client.Stdout, client.SysProcAttr = output, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		must.Succeed(m.t, client.Start())
		must.Eventually(m.t, "the subscriber has caught up", func() bool { return strings.Contains(output.said(), id+"  "+marker+"\n") })
		must.Succeed(m.t, client.Process.Signal(syscall.SIGINT))
		_ = client.Wait()
		all = append(all, slices.DeleteFunc(lines(output.said()), func(line string) bool { return strings.HasPrefix(line, id+" ") })...)
		return all
	}
}

const oldVersion = "version: 3.1.1, "

// inEachVersion runs a test with a broker of its own, in MQTT 5 and in 3.1.1.
func inEachVersion(t *testing.T, settings string, test func(*testing.T, mosquitto)) {
	for name, version := range map[string]string{"5": "", "3.1.1": oldVersion} {
		t.Run(name, func(t *testing.T) {
			m := mosquittoWith(t, settings)
			m.settings = version
			test(t, m)
		})
	}
}

func mqttInput(t *testing.T) endpoint { return newMosquitto(t).input() }

func oldMQTTInput(t *testing.T) endpoint {
	m := mosquittoWith(t, "max_inflight_messages 1000")
	m.settings = oldVersion
	return m.input()
}

func (m mosquitto) input() endpoint {
	t, topic := m.t, newName()
	return endpoint{
		entry: m.entry(topic, ""), ordered: true, down: m.Stop, up: func() { must.Succeed(t, m.Start()) },
		send: func(messages []string) error { return m.publish(topic, messages...) },
	}
}

func mqttOutput(t *testing.T) endpoint {
	m, topic := newMosquitto(t), newName()
	messages := m.subscribe(topic)
	return endpoint{entry: m.entry(topic, ""), ordered: true, down: m.Stop, up: func() { must.Succeed(t, m.Start()) }, received: func() (list []delivered) {
		for _, message := range messages() {
			parts := strings.SplitN(message, " ", 3)
			list = append(list, delivered{parts[1], parts[2]})
		}
		return list
	}}
}

func TestMQTTChecksTheQualityOfEVB(t *testing.T) {
	t.Parallel()
	m := newMosquitto(t)
	w := newWeir(t, "%s", example(t, "mqtt-quality", "localhost:1883", m.Address))
	w.once()
	evb := func(unit, fields, values string) string {
		return fmt.Sprintf(`{"measurements":[{"name":"Oven","type":"Points","tags":{%s},"fields":[%s],"values":[%s]}]}`, unit, fields, values)
	}
	alarms := m.subscribe("alarms/#")
	must.Succeed(t, m.publish("plants/P001/evb",
		evb(`"unit_id":"012332"`, `"time","temperature"`, `[0,20],[1000,21],[2000,20]`),
		evb(`"unit_id":"012332"`, `"temperature","humidity","time"`, `[21,40,3000],[20,40,4000],[21,40,5000]`),
		evb(`"unit_id":"012385"`, `"time","temperature"`, `[6000,10],[7000,20]`),
		evb(``, `"time","temperature"`, `[8000,1]`),
		evb(`"unit_id":"012332"`, `"time","temperature"`, `[65000,20]`)))
	w.once()
	const window = `{"window_start":0,"window_end":60000,"plant":"P001",`
	wantLines(t, w.read("quality.jsonl"),
		window+`"unit_id":null,"readings":1,"mean":1,"spread":0,"enough":false,"stable":true}`,
		window+`"unit_id":"012332","readings":6,"mean":20.5,"spread":0.5,"enough":true,"stable":true}`,
		window+`"unit_id":"012385","readings":2,"mean":15,"spread":5,"enough":false,"stable":false}`)
	if got := alarms(); len(got) != 2 || !strings.HasPrefix(got[1], "alarms/P001 ") || !strings.Contains(got[1], "012385") {
		t.Errorf("the alarms are %q", got)
	}
}

func TestMQTTCountsRetainedMessagesOnce(t *testing.T) {
	t.Parallel()
	inEachVersion(t, "persistence false", countsRetainedMessagesOnce)
}

func countsRetainedMessagesOnce(t *testing.T, m mosquitto) {
	m.publishOne("meter", `{"n":5}`, "--retain")
	w := newWeir(t, "inputs: [%s]\noutputs: [{file: out.jsonl}]", m.entry("meter", ""))
	w.once()
	m.publishOne("meter", `{"n":7}`)
	w.once()
	wantLines(t, w.read("out.jsonl"), `{"n":5}`, `{"n":7}`)

	// The broker forgets the session, and is given the retained message again.
	m.Stop()
	must.Succeed(t, m.Start())
	m.publishOne("meter", `{"n":5}`, "--retain")
	w.once("had forgotten the session")
	wantLines(t, w.read("out.jsonl"), `{"n":5}`, `{"n":7}`)
}

func TestMQTTKeepsItsSessionThroughEdits(t *testing.T) {
	t.Parallel()
	m, topic := newMosquitto(t), newName()
	const pipeline = "inputs: [%s]\noutputs: [{file: out.jsonl, envelope: true}]\nrejects: {file: rejects.jsonl}"
	w := newWeir(t, pipeline, m.entry(topic+"/#", ""))
	w.once()
	m.publishOne(topic+"/a/dropped", `{"n":0}`)
	m.publishOne(topic+"/a/kept", `{"big":"`+strings.Repeat("x", 17<<20)+`"}`)
	m.publishOne(topic+"/a/kept", `{"n":1}`, "-D", "publish", "user-property", "k", "v")
	w.write("pipeline.yaml", fmt.Sprintf(pipeline, m.entry(topic+"/+site/kept", "")))
	w.start()
	w.untilLines("out.jsonl", 1)
	w.stop("too_large")
	wantLines(t, w.read("out.jsonl"), `{"key":null,"meta":{"topic":"`+topic+`/a/kept","headers":{"k":"v"}},"payload":{"n":1,"site":"a"}}`)
}

func TestMQTTOverTLSWithAPassword(t *testing.T) {
	t.Parallel()
	needRealServers(t)
	w, address := newWeir(t, ""), servertest.FreeAddress()
	writeCertificate(w)
	must.Get(servertest.Run("", "mosquitto_passwd", "-b", "-c", w.dir+"/passwords", "weir", "right-secret"))(t)
	m := mosquittoWith(t, fmt.Sprintf("listener %s 127.0.0.1\ncertfile %[2]s/cert.pem\nkeyfile %[2]s/key.pem\npassword_file %[2]s/passwords", address[len("127.0.0.1:"):], w.dir))
	m.publishOne("secure", `{"n":0}`, "--retain")
	signIn(w, `{mqtt: {url: "mqtts://weir:PASSWORD@`+address+`", topic: secure, TLS}}`, "refused the connection")
}

func TestMQTTRejectsWhatTheBrokerRefuses(t *testing.T) {
	t.Parallel()
	access := filepath.Join(t.TempDir(), "access")
	must.Succeed(t, os.WriteFile(access, []byte("topic deny out/closed\ntopic readwrite #\n"), 0o644))
	large := `{"site":"open","n":"` + strings.Repeat("x", 2000) + `"}`
	for setting, c := range map[string]struct{ refused, reason string }{
		"message_size_limit 1000": {large, "too_large"},
		"max_packet_size 1000":    {large, "too_large"},
		"acl_file " + access:      {`{"site":"closed"}`, "bad_value"},
	} {
		m := mosquittoWith(t, setting)
		for _, flags := range [][]string{nil, {"--state", "state"}} {
			received := m.subscribe("out/#")
			w := newWeir(t, "inputs: [{file: in.jsonl}]\noutputs: [%s]\nrejects: {file: rejects.jsonl}", m.entry("out/+site", ""))
			w.write("in.jsonl", `{"site":"open","n":0}`+"\n"+c.refused+"\n"+`{"site":"open","n":1}`+"\n")
			w.start(flags...)
			w.end(0, "read 3, wrote 2, rejected 1")
			wantRejects(t, w, c.reason, c.refused)
			if got := received(); len(got) != 2 || !strings.HasSuffix(got[1], `"n":1}`) {
				t.Errorf("%s: the subscriber got %q", setting, got)
			}
		}
	}
}
