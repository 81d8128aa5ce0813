//go:build linux

package conformance

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/servertest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// An endpoint is a topic, table or address, with the server behind it.
type endpoint struct {
	// entry is the input or output, as a pipeline has it.
	entry       string
	exactlyOnce bool
	// ordered says that records keep their order, but for repeats.
	ordered bool
	// send returns once the server has taken messages.
	send func(messages []string) error
	// received returns what an output has delivered.
	received func() []delivered
	down, up func()
}

// A delivered record has an id if its output is at least once.
type delivered struct{ id, payload string }

type connectors map[string]func(*testing.T) endpoint

var (
	inputs  = connectors{"kafka": kafkaInput, "mqtt": mqttInput, "mqtt 3.1.1": oldMQTTInput, "http": httpInput}
	outputs = connectors{"kafka": kafkaOutput, "plain kafka": plainKafkaOutput, "mqtt": mqttOutput, "http": httpOutput, "postgres": postgresOutput}
)

func (c connectors) each(t *testing.T, test func(*testing.T, endpoint)) {
	for name, open := range c {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
}

const perRound = 2000

func round(number int) []string {
	messages := make([]string, perRound)
	for i := range messages {
		messages[i] = fmt.Sprintf(`{"n":%d}`, number*perRound+i)
	}
	return messages
}

// tally counts how often each of the first total records is among payloads.
func tally(t *testing.T, payloads []string, total int) (counts []int, inOrder bool) {
	counts, next := make([]int, total), 0
	for _, payload := range payloads {
		var r struct{ N int }
		must.Succeed(t, json.Unmarshal([]byte(payload), &r))
		if r.N >= total {
			t.Fatalf("%s was never sent", payload)
		}
		counts[r.N]++
		if r.N == next {
			next++
		}
	}
	return counts, next == total
}

func hasAll(t *testing.T, payloads []string, total int) bool {
	counts, _ := tally(t, payloads, total)
	return !slices.Contains(counts, 0)
}

func (e endpoint) verify(t *testing.T, payloads []string, total int) {
	t.Helper()
	counts, inOrder := tally(t, payloads, total)
	for n, count := range counts {
		if count == 0 || count > 1 && e.exactlyOnce {
			t.Fatalf("record %d arrived %d times", n, count)
		}
	}
	if e.ordered && !inOrder {
		t.Error("the records are out of order")
	}
	t.Logf("%d records, %d repeats", total, len(payloads)-total)
}

// payloads returns what was delivered, and checks that an id always goes with the same record.
func (e endpoint) payloads(t *testing.T) (list []string) {
	ids, records := map[string]string{}, map[string]string{}
	for _, d := range e.received() {
		list = append(list, d.payload)
		if e.exactlyOnce {
			continue
		}
		if id, seen := ids[d.payload]; d.id == "" || seen && id != d.id || !seen && records[d.id] != "" {
			t.Fatalf("%s has the id %q, and had %q; that id was on %q", d.payload, d.id, id, records[d.id])
		}
		ids[d.payload], records[d.id] = d.id, d.payload
	}
	return list
}

// torment sends rounds of records while it kills Weir, at a different moment
// each time, and restarts the server. It returns how many records it sent.
func torment(t *testing.T, w *weir, from, server endpoint, progress func() int) int {
	rounds := 12
	if !realServers {
		rounds = 6
	}
	w.start()
	for number := range rounds {
		sent := make(chan error, 1)
		go func() { sent <- from.send(round(number)) }()
		if number == 2 && server.down != nil {
			// Weir must have work in hand when the server goes. An input's server first takes the round, while Weir is frozen.
			if from.entry == server.entry {
				w.freeze()
				sent <- <-sent
				w.signal(syscall.SIGCONT)
			} else {
				time.Sleep(20 * time.Millisecond)
			}
			server.down()
			server.up()
		} else if number > 0 {
			time.Sleep(time.Duration(number*number) * time.Millisecond / 2)
			w.kill()
			w.start()
		}
		must.Succeed(t, <-sent)
		// Without a wait now and then, Weir might be killed each time before it has connected.
		if number%2 == 0 || number == 1 {
			w.until("it has caught up", func() bool { return progress() >= (number+1)*perRound })
		}
	}
	return rounds * perRound
}

// finish returns the output once it has every record. A killed run may leave lines that it had not committed.
func finish(w *weir, total int) []string {
	w.kill()
	must.Eventually(w.t, "every record has arrived", func() bool {
		w.once()
		return hasAll(w.t, w.read("out.jsonl"), total)
	})
	return w.read("out.jsonl")
}

func TestInputsSurviveKills(t *testing.T) {
	t.Parallel()
	inputs.each(t, func(t *testing.T, e endpoint) {
		w := newWeir(t, "inputs: [%s]\noutputs: [{file: out.jsonl}]", e.entry)
		w.once()
		total := torment(t, w, e, e, func() int { return len(w.read("out.jsonl")) })
		e.verify(t, finish(w, total), total)
	})
}

func TestOutputsSurviveKills(t *testing.T) {
	t.Parallel()
	outputs.each(t, func(t *testing.T, e endpoint) {
		from := httpInput(t)
		w := newWeir(t, "inputs: [%s]\noutputs: [%s]", from.entry, e.entry)
		total := torment(t, w, from, e, func() int { return len(e.received()) })
		w.until("everything is delivered", func() bool { return hasAll(t, e.payloads(t), total) })
		// The last of them may be from a run that was killed, so this one may not be ready for a signal.
		w.kill()
		w.once()
		before := len(e.received())
		w.once()
		e.verify(t, e.payloads(t), total)
		if len(e.received()) != before {
			t.Error("records were sent again after a clean stop")
		}
	})
}

func TestBadMessagesDoNotBlockAGoodOne(t *testing.T) {
	t.Parallel()
	inputs.each(t, func(t *testing.T, e endpoint) {
		w := newWeir(t, "inputs: [%s]\noutputs: [{file: out.jsonl}]\nrejects: {file: rejects.jsonl}", e.entry)
		w.once()
		w.start()
		sent := make(chan error, 1)
		go func() { sent <- e.send(append(slices.Repeat([]string{"{bad"}, 2000), `{"n":0}`)) }()
		w.untilLines("rejects.jsonl", 1)
		w.kill()
		w.start()
		must.Succeed(t, <-sent)
		e.verify(t, finish(w, 1), 1)

		if n := len(w.read("rejects.jsonl")); n < 2000 || n > 2000 && e.exactlyOnce {
			t.Errorf("%d rejects, want 2000", n)
		}
	})
}

func TestAnOutputThatIsDownLosesNothing(t *testing.T) {
	t.Parallel()
	outputs.each(t, func(t *testing.T, e endpoint) {
		from := newSender(t)
		w := newWeir(t, "inputs: [%s]\noutputs: [%s]", from.entry(), e.entry)
		w.start()
		must.Succeed(t, from.send(round(0)))
		w.until("the first records are delivered", func() bool { return len(e.received()) >= perRound })

		e.down()
		sent := make(chan error, 1)
		go func() { sent <- from.send(slices.Concat(round(1), round(2))) }()
		w.until("senders are turned away", func() bool { return from.status("") == 429 })
		w.stop("could not be reached")
		// It waits for the server at start-up too, and can be stopped while it does.
		warnings := strings.Count(w.said(), "will keep trying")
		w.start()
		w.until("it reports the failure", func() bool { return strings.Count(w.said(), "will keep trying") > warnings })
		w.until("senders are told to come back", func() bool { return from.status("") == 503 })
		w.stop()

		w.start()
		e.up()
		must.Succeed(t, <-sent)
		w.until("everything is delivered", func() bool { return hasAll(t, e.payloads(t), 3*perRound) })
		w.stop()
		e.verify(t, e.payloads(t), 3*perRound)
	})
}

func TestOneShotRunsDeliver(t *testing.T) {
	t.Parallel()
	outputs.each(t, func(t *testing.T, e endpoint) {
		w := newWeir(t, "inputs: [{file: in.jsonl}]\noutputs: [%s]", e.entry)
		w.write("in.jsonl", strings.Join(round(0), "\n"))
		w.start()
		w.end(0)
		e.verify(t, e.payloads(t), perRound)
	})
}

// Protobuf leaves out zero values, so this record is a message of no bytes.
func TestAnEmptyProtobufMessageIsARecord(t *testing.T) {
	t.Parallel()
	const protobuf = "format: protobuf, schema: use.proto"
	for name, entries := range map[string]func(*testing.T) (input, output string){
		"kafka": func(t *testing.T) (string, string) {
			k := newKafka(t)
			entry := k.entry(k.topic(1), protobuf)
			return entry, entry
		},
		"mqtt": func(t *testing.T) (string, string) {
			entry := newMosquitto(t).entry(newName(), protobuf)
			return entry, entry
		},
		"http": func(*testing.T) (string, string) {
			address := servertest.FreeAddress()
			return fmt.Sprintf("{http: {listen: %q, %s}}", address, protobuf), fmt.Sprintf(`{http: {url: "http://%s", %s}}`, address, protobuf)
		},
	} {
		t.Run(name, func(t *testing.T) {
			input, output := entries(t)
			reader := newWeir(t, "inputs: [%s]\noutputs: [{file: out.jsonl}]", input)
			writer := newWeir(t, "inputs: [{file: in.jsonl}]\noutputs: [%s]", output)
			for _, w := range []*weir{reader, writer} {
				w.write("use.proto", `syntax = "proto3"; message Use { int64 n = 1; }`)
			}
			watch(reader).reaches("input", component.Connected)
			writer.feed(`{"n":0}`, `{"n":1}`)
			reader.until("the second has come", func() bool { return slices.Contains(reader.read("out.jsonl"), `{"n":1}`) })
			wantLines(t, reader.read("out.jsonl"), `{"n":0}`, `{"n":1}`)
		})
	}
}
