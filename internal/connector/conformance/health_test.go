//go:build linux

package conformance

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/servertest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// A watched run is one that listens.
type watched struct {
	*weir
	address string
}

func watch(w *weir, flags ...string) watched {
	address := servertest.FreeAddress()
	w.start(append(flags, "--listen", address, "--no-auth")...)
	return watched{w, address}
}

func (w watched) get(path string) string {
	response, err := http.Get("http://" + w.address + path)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	return string(must.Get(io.ReadAll(response.Body))(w.t))
}

func (w watched) status(arguments ...string) string {
	command := exec.Command(must.Get(os.Executable())(w.t), append([]string{"status", "--server", w.address}, arguments...)...)
	command.Env = append(os.Environ(), "BE_WEIR=1", "GORACE=atexit_sleep_ms=0")
	return string(must.Get(command.Output())(w.t))
}

// reaches waits until a connection with a role is in a state, and /metrics agrees.
func (w watched) reaches(role string, state component.LinkState) (found engine.Connection) {
	w.t.Helper()
	up := 1
	if state == component.Retrying {
		up = 0
	}
	w.until(fmt.Sprintf("its %s is %s", role, state), func() bool {
		var pipeline struct{ Connections []engine.Connection }
		_ = json.Unmarshal([]byte(w.get("/api/pipelines/pipeline")), &pipeline) // there is none until the run listens
		for _, found = range pipeline.Connections {
			if found.Role == role && found.State == state {
				return strings.Contains(w.get("/metrics"), fmt.Sprintf(`weir_connection_up{node=%q,pipeline="pipeline",role=%q} %d`, found.Name, role, up))
			}
		}
		return false
	})
	return found
}

// survives takes a server away and back, while its input or output must say so.
func (w watched) survives(role string, e endpoint, meanwhile func()) {
	w.t.Helper()
	e.down()
	meanwhile()
	first := w.reaches(role, component.Retrying)
	if said := w.status(); !strings.Contains(said, "running, retrying") || !strings.Contains(said, role+" "+first.Name+" has been retrying for") {
		w.t.Errorf("weir status said:\n%s", said)
	}
	if again := w.reaches(role, component.Retrying); !again.Since.Equal(first.Since) || !strings.Contains(again.Error, "127.0.0.1") {
		w.t.Errorf("it was %+v, and then %+v", first, again)
	}
	e.up()
	if back := w.reaches(role, component.Connected); back.Error != "" || !back.Since.After(first.Since) {
		w.t.Errorf("it was %+v, and then %+v", first, back)
	}
}

func TestInputsTellTheirHealth(t *testing.T) {
	t.Parallel()
	connectors{"kafka": kafkaInput, "mqtt": mqttInput}.each(t, func(t *testing.T, e endpoint) {
		w := watch(newWeir(t, "inputs: [%s]\noutputs: [{file: out.jsonl}]", e.entry))
		w.reaches("input", component.Connected)
		w.survives("input", e, func() {})
	})
}

func TestOutputsTellTheirHealth(t *testing.T) {
	t.Parallel()
	outputs.each(t, func(t *testing.T, e endpoint) {
		from, records := newSender(t), round(0)[:10]
		w := watch(newWeir(t, "inputs: [%s]\noutputs: [%s]", from.entry(), e.entry))
		// Only an HTTP output needs a record to find out.
		early, first := 0, component.Connected
		if strings.HasPrefix(e.entry, "{http") {
			early, first = 1, component.Idle
		}
		w.reaches("output", first)
		w.survives("output", e, func() { must.Succeed(t, from.send(records[:early])) })
		must.Succeed(t, from.send(records[early:]))
		w.until("everything is delivered", func() bool { return hasAll(t, e.payloads(t), len(records)) })
		w.stop()
		e.verify(t, e.payloads(t), len(records))
		w.keepsSecret(servertest.PostgresPassword)
	})
}

func TestARunThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	address := servertest.FreeAddress()
	w := watch(newWeir(t, "inputs: [{kafka: {brokers: %q, topic: t}}]\noutputs: [{file: out.jsonl}]", address))
	w.reaches("input", component.Retrying)
	if said := w.status("pipeline"); !strings.Contains(said, "starting, retrying") || !strings.Contains(said, "Kafka at "+address) {
		t.Errorf("weir status said:\n%s", said)
	}
}

func TestKafkaTellsItsLag(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	topic := k.topic(1)
	w := watch(newWeir(t, "inputs: [%s]\noutputs: [%s]", k.entry(topic, ""), busyReceiver(t, "3000")), "--workers", "1")
	lag := func() (offsets float64) {
		_, sample, _ := strings.Cut(w.get("/metrics"), `weir_input_lag_offsets{node="kafka",pipeline="pipeline",role="input"} `)
		if _, err := fmt.Sscan(sample, &offsets); err != nil {
			return -1
		}
		return offsets
	}
	w.until("it has no lag", func() bool { return lag() == 0 })
	// The output takes nothing, so the input stops once the outbox is full, at some message among the large ones.
	const large, small = 50, 1000
	must.Succeed(t, k.produce(topic, 0, slices.Repeat([]string{`{"n":"` + strings.Repeat("x", 600_000) + `"}`}, large)...))
	must.Succeed(t, k.produce(topic, 0, slices.Repeat([]string{`{"n":0}`}, small)...))
	w.until("its lag is the small messages and some of the large", func() bool {
		offsets := lag()
		return small < offsets && offsets < small+large
	})
}
