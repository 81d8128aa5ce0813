//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/weir-stream/weir/internal/servertest"
)

func readings(from, to int) (text []byte) {
	for n := from; n < to; n++ {
		text = append(appendReading(text, n, firstTimestamp+int64(n)), '\n')
	}
	return text
}

// lineCounter returns a function that says how many lines a growing file has.
func lineCounter(path string) func() int {
	var offset int64
	lines, buffer := 0, make([]byte, 1<<20)
	return func() int {
		file, err := os.Open(path)
		if err != nil {
			return 0
		}
		defer file.Close()
		for err == nil {
			var n int
			n, err = file.ReadAt(buffer, offset)
			lines, offset = lines+bytes.Count(buffer[:n], []byte{'\n'}), offset+int64(n)
		}
		return lines
	}
}

// mqtt times how fast each subscriber drains what its session has stored, at QoS 1.
func (b *bench) mqtt() error {
	server, err := servertest.StartMosquitto("")
	if err != nil {
		return err
	}
	defer server.Close()
	messages := b.records / 10
	client := func(name, topic string, args ...string) []string {
		return slices.Concat([]string{name, "-V", "5", "-h", "127.0.0.1", "-p", server.Port(), "-q", "1", "-t", topic}, args)
	}
	publish := func(topic string) error {
		const each = 50_000 // mosquitto_pub can tell only 65,535 messages apart
		for n := 0; n < messages; n += each {
			if _, err := servertest.Run(string(readings(n, min(n+each, messages))), client("mosquitto_pub", topic, "-l")...); err != nil {
				return err
			}
		}
		return nil
	}

	input := fmt.Sprintf(`{mqtt: {url: "mqtt://%s", topic: weir}}`, server.Address)
	c, err := b.startWeir("mqtt", input, diff, "{file: mqtt.jsonl}", "--once")
	if err != nil {
		return err
	}
	<-c.exited
	if err := publish("weir"); err != nil {
		return err
	}
	if c, err = b.startWeir("mqtt", input, diff, "{file: mqtt.jsonl}"); err != nil {
		return err
	}
	written := lineCounter(filepath.Join(b.dir, "mqtt.jsonl"))
	err = c.until(func() bool { return written() >= messages-counters })
	peak := c.peakMiB()
	c.stop() // which commits the last of them
	weir := perSecond(messages, c.started)
	fmt.Printf("mqtt     weir           %9.0f messages/s, %4.0f MiB\n", weir, peak)
	if err != nil || !b.peers {
		return err
	}

	// mosquitto_sub is tried with its usual window, and with Weir's.
	best := 0.0
	for _, window := range []string{"20", "30000"} {
		session := client("mosquitto_sub", window, "-i", window, "-c", "-x", "3600", "-D", "connect", "receive-maximum", window)
		if _, err := servertest.Run("", append(session, "-E")...); err != nil {
			return err
		}
		if err := publish(window); err != nil {
			return err
		}
		if c, err = start(append(session, "-C", strconv.Itoa(messages))...); err != nil {
			return err
		}
		<-c.exited
		if !c.ProcessState.Success() {
			return errors.New("mosquitto_sub failed")
		}
		rate := perSecond(messages, c.started)
		fmt.Printf("mqtt     mosquitto_sub  %9.0f messages/s with %s in flight\n", rate, window)
		best = max(best, rate)
	}
	fmt.Printf("mqtt     Weir has %.2f times the better rate\n", weir/best)
	return nil
}

func (b *bench) http() error {
	return errors.Join(b.post("store", "", 0), b.post("diff", diff, counters))
}

// post times senders of batches of 1,000, each with an Idempotency-Key. The step drops some records.
func (b *bench) post(name, step string, dropped int) error {
	const batch, senders = 1000, counters / 1000
	address := servertest.FreeAddress()
	c, err := b.startWeir(name, fmt.Sprintf("{http: %q}", address), step, "{file: "+name+".jsonl}")
	if err != nil {
		return err
	}
	defer c.stop()
	var bodies [][]byte
	for n := 0; n+batch <= b.records; n += batch {
		bodies = append(bodies, readings(n, n+batch))
	}
	if err := c.until(func() bool { conn, err := net.Dial("tcp", address); return err == nil && conn.Close() == nil }); err != nil {
		return err
	}

	// Each sender has counters of its own, which keeps their readings in order.
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: senders}}
	failures, start := make([]error, senders), time.Now()
	var group sync.WaitGroup
	for sender := range senders {
		group.Go(func() {
			for i := sender; i < len(bodies) && failures[sender] == nil; i += senders {
				failures[sender] = postBatch(client, address, strconv.Itoa(i), bodies[i])
			}
		})
	}
	group.Wait()
	rate := perSecond(len(bodies)*batch, start)
	if err := errors.Join(failures...); err != nil {
		return err
	}
	if got, want := lineCounter(filepath.Join(b.dir, name+".jsonl"))(), len(bodies)*batch-dropped; got != want {
		return fmt.Errorf("%d records came out, not %d", got, want)
	}
	fmt.Printf("http     %-14s %9.0f durable records/s from %d senders, %4.0f MiB\n", name, rate, senders, c.peakMiB())
	return nil
}

func postBatch(client *http.Client, address, key string, body []byte) error {
	request, err := http.NewRequest(http.MethodPost, "http://"+address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/x-ndjson"}, "Idempotency-Key": {key}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, answer)
	}
	return err
}
