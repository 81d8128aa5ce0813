package server_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/server"
	"github.com/weir-stream/weir/internal/server/host"
)

func TestEveryRouteButTheProbesNeedsTheToken(t *testing.T) {
	s := newSite(t)
	s.create("x", totals)
	described := decode[struct{ Paths map[string]map[string]any }](t, s.expect(200, "GET /api/openapi.json", ""))
	if len(described.Paths) < 15 {
		t.Fatalf("OpenAPI has only %d paths", len(described.Paths))
	}
	for _, path := range []string{"/metrics", "/api/openapi.json", "/assets/../api/pipelines", "/assets/..%2Fapi%2Fpipelines"} {
		described.Paths[path] = map[string]any{"get": nil}
	}
	for path, methods := range described.Paths {
		want := http.StatusUnauthorized
		if path == "/healthz" || path == "/readyz" {
			want = http.StatusOK
		}
		for method := range methods {
			for _, given := range []string{"", "Bearer", "Bearer wrong", "Basic " + s.token, "Bearer " + s.token[1:]} {
				status, _ := s.send(strings.ToUpper(method), regexp.MustCompile(`\{.*?\}`).ReplaceAllString(path, "x"), "", "Authorization", given)
				if status != want {
					t.Errorf("%s %s with %q: status %d", method, path, given, status)
				}
			}
		}
	}
}

func TestTheTokenIsMadeOnceAndKeptPrivate(t *testing.T) {
	s := newSite(t)
	first := s.token
	info, err := os.Stat(filepath.Join(s.root, ".weir", "token"))
	s.must(err)
	s.restart()
	if s.token != first || len(first) < 26 || info.Mode().Perm() != 0o600 || first == newSite(t).token {
		t.Errorf("the token was %q, is %q, and has the mode %v", first, s.token, info.Mode())
	}

	s.must(os.Chmod(filepath.Join(s.root, ".weir", "token"), 0o644))
	if listening, err := server.Listen(s.listen); err == nil {
		listening.Close()
		t.Error("it took a token that anyone can read")
	}

	t.Setenv("WEIR_TOKEN", "the operator's")
	s.restart()
	if s.token != "" {
		t.Error("the operator's token is in the link")
	}
	s.token = first
	s.expect(401, "GET /api/pipelines", "")
	s.token = "the operator's"
	s.expect(200, "GET /api/pipelines", "")
}

func TestAnAddressWithNoHostIsOnLoopback(t *testing.T) {
	for _, address := range []string{"0", ":0"} {
		listening, err := server.Listen(server.Options{Address: address, NoAuth: true, Log: slog.New(slog.DiscardHandler)})
		if err != nil {
			t.Fatalf("%s: %v", address, err)
		}
		listening.Close()
	}
	if !netip.MustParseAddrPort(server.DefaultAddress).Addr().IsLoopback() {
		t.Errorf("the default is %s", server.DefaultAddress)
	}
}

func TestOnlyLoopbackMayGoWithoutAToken(t *testing.T) {
	s := newSite(t, func(s *site) { s.listen.NoAuth = true })
	s.expect(200, "GET /api/pipelines", "")
	if s.token != "" || !strings.HasPrefix(s.url, "http://127.0.0.1:") {
		t.Errorf("it is at %s with the token %q", s.url, s.token)
	}
	// The port is taken, so that even a failure of this test opens nothing to the network.
	port := s.url[strings.LastIndex(s.url, ":"):]
	for _, s.listen.Address = range []string{"0.0.0.0" + port, "[::]" + port} {
		listening, err := server.Listen(s.listen)
		if err == nil {
			listening.Close()
			t.Fatalf("it listened on %s", s.listen.Address)
		}
		holds(t, err.Error(), "--no-auth is only for a loopback address")
	}
}

func TestOtherSitesAreKeptOutEvenWithNoToken(t *testing.T) {
	s := newSite(t, func(s *site) { s.listen.NoAuth, s.listen.Hosts = true, []string{"weir.example"} })
	for _, c := range []struct {
		header, value string
		want          int
	}{
		{"Host", "rebound.example", 403}, {"Host", "localhost.rebound.example:80", 403}, {"Host", "localhost:1", 200}, {"Host", "WEIR.example", 200},
		{"Origin", "http://other.example", 403}, {"Origin", "null", 403}, {"Origin", "http://127.0.0.1:1", 403}, {"Origin", s.url, 200},
	} {
		if status, _ := s.send(http.MethodGet, "/api/pipelines", "", c.header, c.value); status != c.want {
			t.Errorf("%s: %s: status %d", c.header, c.value, status)
		}
	}
	page := s.open(http.MethodGet, "/", "")
	s.must(page.Body.Close())
	holds(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'", "require-trusted-types-for")
}

func TestTLS(t *testing.T) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	s := newSite(t, func(s *site) {
		key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
		s.must(err)
		s.write("../cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})))
		s.write("../key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
		s.listen.TLSCert, s.listen.TLSKey = filepath.Join(s.dir, "cert.pem"), filepath.Join(s.dir, "key.pem")
		trusted := x509.NewCertPool()
		trusted.AddCert(donor.Certificate())
		s.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}
	})
	holds(t, s.url, "https://")
	s.expect(200, "GET /api/pipelines", "")
}

func TestRequestsAreLimited(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.expect(413, "PUT /api/pipelines/a", totals+strings.Repeat(" ", 4<<20))
	s.expect(422, "PUT /api/pipelines/a", totals+strings.Repeat(" ", 256<<10), "up to 256 KiB")
	s.expect(422, "PUT /api/pipelines/a", strings.Repeat("[", 2000), "nested over")
	s.expect(422, "PUT /api/pipelines/a", "\xff\xfe[\x00]\x00", "UTF-8")
	for _, deep := range []string{strings.Repeat("- ", 2000), strings.Repeat(`["]",`, 2000), strings.Repeat("k", 2000) + ":\n- 1", "{" + strings.Repeat("k", 2000) + ": [1]}"} {
		s.expect(422, "PUT /api/pipelines/a", deep, "nested too deep")
	}
	s.create("wide", "inputs: [{folder: wide}]\nsteps:\n"+strings.Repeat("- set: {a: 1, b: 2}\n", 300))
	if status, _ := s.send(http.MethodGet, "/healthz", "", "Padding", strings.Repeat("x", 80<<10)); status != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("large headers: status %d", status)
	}
	s.expect(422, "POST /api/playground", `{"pipeline": "steps: []", "records": "`+strings.Repeat("x", 1<<20+1)+`"}`, "expected length")
	s.create("a", totals)
	for i := range 65 {
		response := s.open(http.MethodGet, "/api/pipelines/a/tail/window", "")
		defer response.Body.Close()
		if (response.StatusCode == http.StatusTooManyRequests) != (i == 64) {
			t.Fatalf("tail %d: %s", i+1, response.Status)
		}
	}
}

func TestRequestsRunOutOfTime(t *testing.T) {
	t.Parallel()
	const timeout = 900 * time.Millisecond
	s := newSite(t)
	s.create("a", watching)
	s.listen.RequestTimeout, s.retryUntil = timeout, time.Now().Add(patience)
	s.restart()
	tail := s.open(http.MethodGet, "/api/pipelines/a/tail/folder", "")
	defer tail.Body.Close()

	put := "PUT /api/pipelines/b HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + s.token + "\r\nContent-Length: 9\r\n\r\nsteps"
	for _, unfinished := range []string{"GET /healthz HTTP/1.1\r\n", put} {
		slow, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		s.must(err)
		defer slow.Close()
		_, err = io.WriteString(slow, unfinished)
		s.must(errors.Join(err, slow.SetDeadline(time.Now().Add(patience))))
		if _, err := io.ReadAll(slow); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%q is never cut off", unfinished)
		}
	}

	endless := `{"records": "{}", "pipeline": "steps: [{script: {on_transform: 'for (;;) {}; push(payload)', time_limit: 30s}}]"}`
	s.expect(200, "POST /api/playground", endless, "it took over 300ms")

	s.write("in/1.jsonl", `{"still":"open"}`)
	line, _ := bufio.NewReader(tail.Body).ReadString('\n')
	holds(t, line, `"still":"open"`)
}

func TestOnlyAllowedVariablesCanBeRead(t *testing.T) {
	for _, name := range []string{"PRIVATE", "SHARED_A", "WEIR_OTHER"} {
		t.Setenv(name, "value-of-"+name)
	}
	t.Setenv("WEIR_TOKEN", "the-token")
	s := newSite(t, func(s *site) { s.options.AllowEnv = []string{"SHARED_*", "WEIR_*"} })
	s.token = "the-token"
	reading := func(name string) string { return watching + `steps: [{set: {v: '"${env:` + name + `}"'}}]` }
	for _, name := range []string{"PRIVATE", "WEIR_TOKEN"} {
		s.expect(422, "PUT /api/pipelines/a", reading(name), "--allow-env")
		if s.try(host.Trial{Pipeline: reading(name), Records: "{}"}).Problem == nil {
			t.Errorf("the playground read %s", name)
		}
	}
	s.create("a", reading("SHARED_A"))

	for _, step := range []string{"jq: '{e: env}'", "jq: '{e: $ENV}'", "script: 'push({e: process.env})'", `set: {e: '$env["PRIVATE"]'}`} {
		body := s.expect(200, "POST /api/playground", `{"records": "{}", "pipeline": "steps: [{`+strings.ReplaceAll(step, `"`, `\"`)+`}]"}`)
		if strings.Contains(body, "value-of-") {
			t.Errorf("%s gave %s", step, body)
		}
	}
}

func TestSecretsAreHidden(t *testing.T) {
	t.Setenv("SHARED", "s3cret-shared")
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer hook.Close()
	s := newSite(t, func(s *site) { s.options.AllowEnv = []string{"SHARED"} })
	s.create("a", `
time: {field: t, unit: s, lateness: 0s}
`+watching+`
steps:
  - set: {token: 'len("${env:SHARED}") / v'}
  - script: 'if (payload.v > 1) throw new Error("${env:SHARED}"); push(payload)'
  - window: {tumbling: 1s, measures: {f: {first: v}}, checks: {odd: 'f != "${env:SHARED}"'}}
outputs:
  - http:
      url: `+strings.Replace(hook.URL, "//", "//user:s3cret-user@", 1)+`/s3cret-path
      token: "s3cret\x2dtoken"
      headers: {X-Key: s3cret-header, X-Shared: "${env:SHARED}"}`)
	tail := s.open(http.MethodGet, "/api/pipelines/a/tail/$rejects", "")
	defer tail.Body.Close()
	s.write("in/1.jsonl", `{"t":1,"v":1}`+"\n"+`{"t":1,"v":0}`+"\n"+`{"t":1,"v":2}`)
	lines := bufio.NewScanner(tail.Body)
	tailed := await(t, "script_error", func() string {
		lines.Scan()
		return lines.Text()
	})
	holds(t, tailed, "[hidden]")
	source := decode[server.Source](t, s.expect(200, "GET /api/pipelines/a/source", "", "[hidden]", "${env:SHARED}", "/ v")).Source
	shown := []string{
		source, tailed,
		s.expect(200, "GET /api/pipelines/a", "", `"rule":"f != \"[hidden]\""`),
		s.expect(200, "GET /api/pipelines/a/state", "", `"kind":"window"`),
		s.expect(200, "GET /api/pipelines/a/rejects", "", "bad_value", "script_error"),
		s.expect(200, "GET /metrics", ""),
		s.expect(422, "PUT /api/pipelines/a", source, "stands for a secret"),
		s.expect(422, "PUT /api/pipelines/b", `steps: [{dedup: {key: id, keep: "${env:SHARED}"}}]`, "[hidden]"),
		s.expect(422, "PUT /api/pipelines/b", `inputs: [{file: "${env:SHARED}"}]`, "[hidden]"),
		s.try(host.Trial{Pipeline: `steps: [{dedup: {key: id, keep: "${env:SHARED}"}}]`}).Problem.Message,
		s.expect(422, "PUT /api/pipelines/b", `{outputs: [{http: {url: "http://127.0.0.1:0", token: s3cret-written}}], steps: [s3cret-written]}`, "[hidden]"),
		s.try(host.Trial{Pipeline: `steps: [{script: 'log.info("${env:SHARED}"); push(payload)'}]`, Records: "{}"}).Log,
		host.Definition{Source: `{"outputs": [{"postgres": {"url": "host=db password='s3cret a'"}}, {"kafka": {"sasl": {"password": 5}}}]}`}.Shown(),
	}
	for _, text := range shown {
		if text == "" || strings.Contains(text, "s3cret") {
			t.Errorf("shown: %s", text)
		}
	}
}
