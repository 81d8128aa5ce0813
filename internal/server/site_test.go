package server_test

import (
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/server"
	"github.com/weir-stream/weir/internal/server/fleet"
	"github.com/weir-stream/weir/internal/server/host"
)

// TestMain lets this program be its own servers' child.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != host.Command {
		os.Exit(m.Run())
	}
	registry := builtin.Registry()
	registry.Steps = append(registry.Steps, component.Spec[component.Step]{Kind: "crash", New: func() component.Builder[component.Step] { return crashing{} }})
	if host.Main(registry) != nil {
		os.Exit(1)
	}
}

// A site is a running server on loopback, whose root is the folder root inside dir.
type site struct {
	t          *testing.T
	dir, root  string
	url, token string
	listen     server.Options
	options    fleet.Options
	fleet      *fleet.Fleet
	client     *http.Client
	stop       func()
	// Until retryUntil, a request is sent again if the server hangs up, as one with a short timeout may on a busy machine.
	retryUntil time.Time
}

func newSite(t *testing.T, configure ...func(*site)) *site {
	t.Helper()
	log, dir := slog.New(slog.DiscardHandler), component.RealPath(t.TempDir())
	s := &site{t: t, dir: dir, root: filepath.Join(dir, "root"), client: &http.Client{Transport: new(http.Transport)}}
	s.listen = server.Options{Address: "0", Home: s.root, Version: "test", Log: log}
	s.options = fleet.Options{Config: host.Config{Root: s.root, Workers: 2, Memory: 1 << 30, Patience: patience}, Log: log}
	for _, change := range configure {
		change(s)
	}
	s.start()
	t.Cleanup(func() { s.stop() })
	return s
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) start() {
	s.t.Helper()
	listening, err := server.Listen(s.listen)
	s.must(err)
	pipelines, err := fleet.Open(s.options)
	s.must(err)
	served := make(chan error, 1)
	go func() { served <- listening.Serve(pipelines) }()
	s.url, s.fleet = listening.URL(), pipelines
	_, s.token, _ = strings.Cut(listening.Link(), "#token=")
	s.stop = func() {
		s.client.CloseIdleConnections()
		listening.Close()
		s.must(errors.Join(<-served, pipelines.Close()))
		s.stop = func() {}
	}
}

func (s *site) restart() {
	s.t.Helper()
	s.stop()
	s.start()
}

// write makes a file appear whole, at a path from the root.
func (s *site) write(name, text string) {
	s.t.Helper()
	path, draft := filepath.Join(s.root, name), filepath.Join(s.dir, "draft")
	s.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(draft, []byte(text), 0o666), os.Rename(draft, path)))
}

func (s *site) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(s.root, name))
	return string(text)
}

func (s *site) link(name, target string) {
	s.t.Helper()
	path := filepath.Join(s.root, name)
	s.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.Symlink(target, path)))
}

// open sends a request with the token, and then any headers as names and values.
func (s *site) open(method, path, body string, headers ...string) *http.Response {
	s.t.Helper()
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	s.must(err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := s.client.Do(request)
	if err != nil && time.Now().Before(s.retryUntil) {
		return s.open(method, path, body, headers...)
	}
	s.must(err)
	return response
}

func (s *site) send(method, path, body string, headers ...string) (int, string) {
	s.t.Helper()
	response := s.open(method, path, body, headers...)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.must(err)
	return response.StatusCode, string(text)
}

// expect sends "METHOD PATH", and wants a status and a body that holds some pieces of text.
func (s *site) expect(status int, request, body string, pieces ...string) string {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	got, text := s.send(method, path, body)
	if got != status {
		s.t.Fatalf("%s: status %d, want %d: %s", request, got, status, text)
	}
	holds(s.t, text, pieces...)
	return text
}

func holds(t *testing.T, text string, pieces ...string) {
	t.Helper()
	for _, piece := range pieces {
		if !strings.Contains(text, piece) {
			t.Fatalf("%q is not in:\n%s", piece, text)
		}
	}
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func (s *site) create(name, source string) {
	s.t.Helper()
	s.expect(http.StatusCreated, "PUT /api/pipelines/"+name, source)
}

const patience = 60 * time.Second

// await waits until what look gives holds a piece of text.
func await(t *testing.T, piece string, look func() string) string {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		if text := look(); strings.Contains(text, piece) {
			return text
		} else if time.Now().After(deadline) {
			t.Fatalf("%q never came in:\n%s", piece, text)
		}
	}
}

func (s *site) await(path, piece string) string {
	s.t.Helper()
	return await(s.t, piece, func() string {
		_, text := s.send(http.MethodGet, path, "")
		return text
	})
}

func (s *site) awaitStatus(name string, status fleet.Status) string {
	s.t.Helper()
	return s.await("/api/pipelines/"+name, `"status":"`+string(status)+`"`)
}

func (s *site) try(trial host.Trial) host.Result {
	s.t.Helper()
	body, _ := json.Marshal(trial)
	return decode[host.Result](s.t, s.expect(http.StatusOK, "POST /api/playground", string(body)))
}

// watching is a live input: the folder in.
const watching = "inputs: [{folder: {path: in, settle: 0s, poll: 10ms}}]\n"
