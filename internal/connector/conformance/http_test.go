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
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/servertest"
)

// A sender posts to Weir as a careful client does: again and again, with one key.
type sender struct {
	t       *testing.T
	address string
	keys    atomic.Int64
}

func newSender(t *testing.T) *sender { return &sender{t: t, address: servertest.FreeAddress()} }

func (s *sender) entry() string { return fmt.Sprintf("{http: %q}", s.address) }

// status posts a body, and returns 0 if no answer comes soon.
func (s *sender) status(body string, headers ...string) int {
	request, _ := http.NewRequest(http.MethodPost, "http://"+s.address, strings.NewReader(body))
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := (&http.Client{Timeout: time.Second}).Do(request)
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
		for deadline := time.Now().Add(2 * patience); ; time.Sleep(10 * time.Millisecond) {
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
