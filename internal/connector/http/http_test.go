package http_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/weirtest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

// serve runs a pipeline until the test ends, and returns the URL at which it listens.
func serve(t *testing.T, settings string) (*weirtest.Project, string) {
	p := weirtest.NewProject(t, weirtest.Job{Pipeline: `inputs: [{http: {listen: "127.0.0.1:0", ` + settings + `}}]`})
	address, done := make(chan string, 1), make(chan error, 1)
	log := slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == "address" {
			address <- a.Value.String()
		}
		return a
	}}))
	go func() { done <- p.Run(t.Context(), engine.Options{StateDir: p.Path("state"), Log: log}).Err }()
	select {
	case err := <-done:
		t.Fatal(err)
	case listening := <-address:
		t.Cleanup(func() {
			if err := <-done; err != nil {
				t.Error(err)
			}
		})
		return p, "http://" + listening
	}
	return nil, ""
}

// post sends again when it is asked to, as it is on a busy machine.
func post(t *testing.T, url, body string, headers ...string) (int, string) {
	request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	if response.Header.Get("Retry-After") != "" {
		time.Sleep(10 * time.Millisecond)
		return post(t, url, body, headers...)
	}
	return response.StatusCode, string(answer)
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func TestRequests(t *testing.T) {
	p, url := serve(t, "max_size: 10kB")
	var want string
	for _, c := range []struct {
		body           string
		headers        []string
		status         int
		answer, stored string
	}{
		{`{"a":1}`, nil, 200, `{"accepted":1}`, "{\"a\":1}\n"},
		{"", nil, 200, `{"accepted":0}`, ""},
		{`[{"a":2},{"a":3}]`, []string{"Content-Type", "application/cloudevents-batch+json"}, 200, `"accepted":2`, "{\"a\":2}\n{\"a\":3}\n"},
		{gzipped("{\"a\":4}\noops\n"), []string{"Content-Encoding", "gzip", "Content-Type", "application/x-ndjson"}, 200, `"accepted":1,"malformed":1`, "{\"a\":4}\n"},
		{`oops`, nil, 400, `"malformed":1`, ""},
		{`{"n":5}`, []string{"Ce-Specversion", "1.0", "Ce-Id", "%C3%A9%22", "Content-Type", "application/json"}, 200, `"accepted":1`,
			`{"id":"é\"","specversion":"1.0","datacontenttype":"application/json","data":{"n":5}}` + "\n"},
		{`{}`, []string{"Ce-Specversion", "1.0", "Ce-Id", `"a \"b%21"`}, 200, `"accepted":1`, `{"id":"a \"b!","specversion":"1.0","data":{}}` + "\n"},
		{`1,"id":"forged"`, []string{"Ce-Specversion", "1.0", "Content-Type", "application/json"}, 400, "not the JSON", ""},
		{`{"a":6}`, []string{"Idempotency-Key", "k"}, 200, `"accepted":1`, "{\"a\":6}\n"},
		{gzipped(`{"a":6}`), []string{"Idempotency-Key", "k", "Content-Encoding", "gzip"}, 200, `{"accepted":1,"duplicate":true}`, ""},
		{`oops`, []string{"Idempotency-Key", "bad"}, 400, `"malformed":1`, ""},
		{`oops`, []string{"Idempotency-Key", "bad"}, 400, `"malformed":1,"duplicate":true`, ""},
		{`{"a":7}`, []string{"Idempotency-Key", "k"}, 422, "another body", ""},
		{strings.Repeat(" ", 10_001), nil, 413, "is over", ""},
		{gzipped(strings.Repeat(" ", 1<<20)), []string{"Content-Encoding", "gzip"}, 413, "is over", ""},
		{gzipped(`{"a":8}`)[:28], []string{"Content-Encoding", "gzip"}, 400, "cannot read", ""},
		{`{"a":9}`, []string{"Content-Encoding", "br"}, 415, "gzip", ""},
		{`{"a":10}`, []string{"Origin", "https://page.example"}, 403, "web pages", ""},
	} {
		status, answer := post(t, url, c.body, c.headers...)
		if status != c.status || !strings.Contains(answer, c.answer) {
			t.Fatalf("%.40q: got %d %s", c.body, status, answer)
		}
		// The answer follows the commit, and the file is written after that.
		want += c.stored
		must.Eventually(t, "the output is\n"+want, func() bool {
			stored, _ := os.ReadFile(p.Path("out/main.jsonl"))
			return string(stored) == want
		})
	}
}

func TestTokenAndPath(t *testing.T) {
	_, url := serve(t, "token: sesame, path: /usage")
	for _, c := range []struct {
		path, authorization string
		status              int
	}{{"/usage", "", 401}, {"/usage", "Bearer sesam", 401}, {"/other", "Bearer sesame", 404}, {"/usage", "bearer sesame", 200}} {
		if status, answer := post(t, url+c.path, "{}", "Authorization", c.authorization); status != c.status {
			t.Errorf("%+v: got %d %s", c, status, answer)
		}
	}
}
