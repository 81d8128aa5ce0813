//go:build linux

package compat_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/weir-stream/weir/internal/weirtest/must"
)

// request is `request METHOD URL FILE [IDEMPOTENCY-KEY]`: it sends the file once the server is ready, and prints {"status", "body"}.
func request(ts *testscript.TestScript, _ bool, args []string) {
	client := http.Client{Timeout: must.Patience}
	eventually(ts, args[1], func() bool {
		sent, err := http.NewRequest(args[0], args[1], strings.NewReader(ts.ReadFile(args[2])))
		ts.Check(err)
		if len(args) > 3 {
			sent.Header.Set("Idempotency-Key", args[3])
		}
		sent.Close = true
		answer, err := client.Do(sent)
		if err != nil {
			return false
		}
		defer answer.Body.Close()
		if answer.StatusCode == http.StatusServiceUnavailable {
			return false
		}
		body, err := io.ReadAll(answer.Body)
		ts.Check(err)
		fmt.Fprintf(ts.Stdout(), "{\"status\":%d,\"body\":%s}\n", answer.StatusCode, bytes.TrimSpace(body))
		return true
	})
}

// startReceiver starts a server at the URL $RECEIVER, which adds each request to received.jsonl.
// It refuses a body with the word "refuse", and is unavailable to others while the file down exists.
func startReceiver(ts *testscript.TestScript) (stop func()) {
	received, down := ts.MkAbs("received.jsonl"), ts.MkAbs("down")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		status := http.StatusOK
		if bytes.Contains(body, []byte("refuse")) {
			status = http.StatusUnprocessableEntity
		} else if exists(down) {
			status = http.StatusServiceUnavailable
		}
		if err := logRow(received, map[string]any{"key": r.Header.Get("Idempotency-Key"), "body": json.RawMessage(body), "status": status}); err != nil {
			status = http.StatusBadRequest
		}
		w.WriteHeader(status)
	}))
	ts.Setenv("RECEIVER", server.URL)
	return server.Close
}
