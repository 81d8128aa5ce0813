//go:build linux

package conformance

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/servertest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// A sender posts to Weir as a careful client does: again and again, with one key.
type sender struct {
	t       *testing.T
	address string
	timeout time.Duration
	keys    atomic.Int64
}

func newSender(t *testing.T) *sender {
	return &sender{t: t, address: servertest.FreeAddress(), timeout: time.Second}
}

func (s *sender) entry() string { return fmt.Sprintf("{http: %q}", s.address) }

// status posts a body, and returns 0 if no answer comes soon.
func (s *sender) status(body string, headers ...string) int {
	request, _ := http.NewRequest(http.MethodPost, "http://"+s.address, strings.NewReader(body))
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := (&http.Client{Timeout: s.timeout}).Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

func (s *sender) send(messages []string) error {
	for batch := range slices.Chunk(messages, 100) {
		key := fmt.Sprint(s.keys.Add(1))
		for deadline := time.Now().Add(2 * must.Patience); ; time.Sleep(10 * time.Millisecond) {
			status := s.status(strings.Join(batch, "\n"), "Idempotency-Key", key, "Content-Type", "application/x-ndjson")
			if status == http.StatusOK || status == http.StatusBadRequest {
				break
			}
			if time.Now().After(deadline) || s.t.Context().Err() != nil {
				return fmt.Errorf("the last answer was %d", status)
			}
		}
	}
	return nil
}

func httpInput(t *testing.T) endpoint {
	s := newSender(t)
	return endpoint{entry: s.entry(), exactlyOnce: true, ordered: true, send: s.send}
}

func httpOutput(t *testing.T) endpoint {
	var mu sync.Mutex
	var received []delivered
	var down atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		var events []struct {
			ID, Source string
			Data       json.RawMessage
		}
		if down.Load() || json.NewDecoder(request.Body).Decode(&events) != nil {
			panic(http.ErrAbortHandler)
		}
		mu.Lock()
		defer mu.Unlock()
		for _, e := range events {
			received = append(received, delivered{e.Source + "/" + e.ID, string(e.Data)})
		}
	}))
	t.Cleanup(server.Close)
	return endpoint{
		entry: fmt.Sprintf("{http: {url: %q, format: cloudevents, batch: 30}}", server.URL), ordered: true,
		down: func() { down.Store(true) }, up: func() { down.Store(false) },
		received: func() []delivered {
			mu.Lock()
			defer mu.Unlock()
			return slices.Clone(received)
		},
	}
}

// busyReceiver returns an output whose server always asks for a pause.
func busyReceiver(t *testing.T, seconds string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", seconds)
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	t.Cleanup(server.Close)
	return fmt.Sprintf("{http: %q}", server.URL)
}

func TestHTTPOneShotRunsDoNotSleepThroughRetryAfter(t *testing.T) {
	t.Parallel()
	const pipeline = "inputs: [{file: in.jsonl}]\noutputs: [%s]"
	w := newWeir(t, pipeline, busyReceiver(t, "3000"))
	w.write("in.jsonl", `{"n":0}`)
	w.start()
	w.end(1, "asks for a pause of 50m0s")

	w.write("pipeline.yaml", fmt.Sprintf(pipeline, busyReceiver(t, "60")))
	w.start()
	w.until("it waits", func() bool { return strings.Contains(w.said(), "will keep trying") })
	w.signal(syscall.SIGINT)
	w.end(1, "interrupted")
}

func TestHTTPAnswersAKeyedRequestWhoseCommitIsHeldUp(t *testing.T) {
	t.Parallel()
	from := newSender(t)
	w := newWeir(t, "inputs: [%s]\noutputs: [%s]", from.entry(), busyReceiver(t, "3000"))
	w.start()
	must.Succeed(t, from.send([]string{`{"n":0}`}))
	w.until("the output is held up", func() bool { return strings.Contains(w.said(), "will keep trying") })
	from.timeout = must.Patience
	// A busy machine may turn it away first, which stores nothing.
	w.until("its sender is told to send it again", func() bool {
		return from.status(`{"n":1}`, "Idempotency-Key", "held up") == http.StatusServiceUnavailable
	})
	if next := from.status(`{"n":2}`); next != http.StatusTooManyRequests {
		t.Errorf("the next request got %d", next)
	}
	w.stop("wrote 0", "2 undelivered")
}

func TestHTTPRejectsBeforeAKillStillGiveStatus3(t *testing.T) {
	t.Parallel()
	from := newSender(t)
	w := newWeir(t, "inputs: [%s]\noutputs: [{file: out.jsonl}]", from.entry())
	for range 2 {
		w.start()
		must.Succeed(t, from.send([]string{"{bad"}))
		w.kill()
	}
	w.start("--once")
	w.end(3, "an earlier run, which crashed or failed, rejected 2")
	w.once()
}
