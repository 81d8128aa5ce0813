//go:build linux

package conformance

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/servertest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

var (
	rabbitAPI string
	rabbitMQ  = share(func() (s *servertest.Server, err error) {
		s, rabbitAPI, err = servertest.StartRabbitMQ()
		return s, err
	})
	amqtt = share(servertest.StartAMQTT)
)

func otherBroker(t *testing.T, broker *sharedServer) mosquitto {
	if servertest.OtherBrokers() == "" {
		t.Skip("needs another broker; run make test-brokers")
	}
	return mosquitto{t: t, Server: broker.use(t)}
}

// A rabbit is used through Mosquitto's clients and its own management API.
type rabbit struct{ mosquitto }

func newRabbit(t *testing.T) rabbit { return rabbit{otherBroker(t, rabbitMQ)} }

func (r rabbit) call(method, path, body string) []byte {
	request := must.Get(http.NewRequest(method, rabbitAPI+path, strings.NewReader(body)))(r.t)
	response := must.Get(http.DefaultClient.Do(request))(r.t)
	defer response.Body.Close()
	answer := must.Get(io.ReadAll(response.Body))(r.t)
	if response.StatusCode >= 300 {
		r.t.Fatalf("%s %s: %s", method, path, answer)
	}
	return answer
}

// queue binds a new queue to a topic, and returns a function that takes its messages.
func (r rabbit) queue(topic, arguments string) (take func() []string) {
	name := newName()
	r.call(http.MethodPut, "/queues/%2F/"+name, `{"durable":true,"arguments":{`+arguments+`}}`)
	r.call(http.MethodPost, "/bindings/%2F/e/amq.topic/q/"+name, `{"routing_key":"`+strings.ReplaceAll(topic, "/", ".")+`"}`)
	return func() (payloads []string) {
		var messages []struct{ Payload string }
		must.Succeed(r.t, json.Unmarshal(r.call(http.MethodPost, "/queues/%2F/"+name+"/get", `{"count":1000,"ackmode":"ack_requeue_false","encoding":"auto"}`), &messages))
		for _, message := range messages {
			payloads = append(payloads, message.Payload)
		}
		return payloads
	}
}

// It answers for a classic queue, a quorum queue and no queue at different speeds.
func TestRabbitMQGetsEachMessageOnce(t *testing.T) {
	t.Parallel()
	r, topic := newRabbit(t), newName()
	classic, quorum := r.queue(topic+"/a", ""), r.queue(topic+"/b", `"x-queue-type":"quorum"`)
	var all []string
	want := map[byte][]string{}
	for n := range 300 {
		plant := "abc"[n%3]
		all = append(all, fmt.Sprintf(`{"plant":"%c","n":%d}`, plant, n))
		want[plant] = append(want[plant], all[n])
	}
	newWeir(t, fileToOutput, "", r.entry(topic+"/+plant", "")).feed(all...)
	wantLines(t, classic(), want['a']...)
	wantLines(t, quorum(), want['b']...)
}

func TestRabbitMQIsWaitedForWhileAQueueIsFull(t *testing.T) {
	t.Parallel()
	r, topic := newRabbit(t), newName()
	take := r.queue(topic, `"x-max-length":5,"x-overflow":"reject-publish"`)
	w, sent := newWeir(t, fileToOutput, "", r.entry(topic, "")), round(0)[:10]
	w.write("in.jsonl", strings.Join(sent, "\n")+"\n")
	w.start("--state", "state")
	w.untilSaid("a queue is full")
	got := take()
	w.end(0, "rejected 0")
	wantLines(t, append(got, take()...), sent...)
}

func TestRabbitMQsLimitsAreHeeded(t *testing.T) {
	t.Parallel()
	r := newRabbit(t)
	const pipeline = "inputs: [%s]\noutputs: [{file: out.jsonl}]"
	newWeir(t, pipeline, r.entry(newName(), "")).once("keeps the session for only 24h")
	w := newWeir(t, pipeline, r.entry("$share/g/z", ""))
	w.start()
	w.end(1, "has no shared subscriptions")
}

func TestRabbitMQInEachVersion(t *testing.T) {
	t.Parallel()
	r, w := newRabbit(t), newWeir(t, "")
	relay(w, `url: "mqtt://`+r.Address+`"`)
	relay(w, oldVersion+`url: "mqtt://`+r.Address+`"`)
}

func TestAMQTTIsSpokenToInItsOwnVersion(t *testing.T) {
	t.Parallel()
	m := otherBroker(t, amqtt)
	relay(newWeir(t, ""), `url: "mqtt://`+m.Address+`"`)

	// It marks what a session has missed as retained, and sends what is retained at each connection.
	m.settings = oldVersion
	m.publishOne("a", `{"n":0}`, "-V", "311", "--retain")
	w := newWeir(t, "inputs: [%s]\noutputs: [{file: out.jsonl}]", m.entry("a", ""))
	w.once()
	must.Get(servertest.Run(strings.Join(round(0)[1:200], "\n")+"\n", m.command("mosquitto_pub", "a", "-V", "311", "-l")...))(t)
	w.start()
	w.untilLines("out.jsonl", 200)
	w.stop()
	wantLines(t, slices.Sorted(slices.Values(w.read("out.jsonl"))), slices.Sorted(slices.Values(round(0)[:200]))...)

	m.settings = "version: 5"
	w = newWeir(t, "inputs: [%s]", m.entry("a", ""))
	w.start()
	w.end(1, "does not speak this version")
}
