//go:build linux

// Package conformance holds every connector to its guarantee, by running Weir
// as a process and killing it and its server. With only Go, kfake stands for
// Kafka and the tests of MQTT and PostgreSQL are left out; `make test-servers`
// runs them all against real servers, and reads results with their own clients.
package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/cli"
	"github.com/weir-stream/weir/internal/servertest"
	"github.com/weir-stream/weir/internal/weirtest/must"
)

var realServers = servertest.KafkaJars() != ""

func TestMain(m *testing.M) {
	if os.Getenv("BE_WEIR") != "" {
		os.Exit(cli.Main(builtin.Registry()))
	}
	status := m.Run()
	for _, s := range shared {
		s.close()
	}
	os.Exit(status)
}

// A sharedServer is a real one, which is started when a test first needs it.
type sharedServer struct {
	start func() (*servertest.Server, error)
	close func()
	// turn is held by the test that has the server to itself.
	turn sync.Mutex
}

var shared []*sharedServer

func share(start func() (*servertest.Server, error)) *sharedServer {
	s := &sharedServer{close: func() {}}
	s.start = sync.OnceValues(func() (*servertest.Server, error) {
		server, err := start()
		if err == nil {
			s.close = server.Close
		}
		return server, err
	})
	shared = append(shared, s)
	return s
}

func needRealServers(t *testing.T) {
	t.Helper()
	if !realServers {
		t.Skip("needs a real server; run make test-servers")
	}
}

// use returns the server to a test that leaves it running.
func (s *sharedServer) use(t *testing.T) *servertest.Server {
	t.Helper()
	needRealServers(t)
	return must.Get(s.start())(t)
}

// take waits until a test can have the server to itself, and so may stop it.
func (s *sharedServer) take(t *testing.T) *servertest.Server {
	t.Helper()
	server := s.use(t)
	s.turn.Lock()
	t.Cleanup(s.turn.Unlock)
	must.Succeed(t, server.Start()) // a test that failed may have left it stopped
	return server
}

var names atomic.Int32

// newName returns a name for a topic or table that no other test has.
func newName() string { return fmt.Sprintf("t%d", names.Add(1)) }

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// A weir is a pipeline in a folder, and the process that is running it.
type weir struct {
	t       *testing.T
	dir     string
	process *exec.Cmd
	exited  chan struct{}
	stdin   io.Reader
	// environment adds to the test's own.
	environment []string
	transcript
}

// A transcript is what a process has printed so far.
type transcript struct {
	mu  sync.Mutex
	log bytes.Buffer
}

func newWeir(t *testing.T, pipeline string, args ...any) *weir {
	w := &weir{t: t, dir: t.TempDir()}
	w.write("pipeline.yaml", fmt.Sprintf(pipeline, args...))
	t.Cleanup(func() {
		w.kill()
		if t.Failed() {
			t.Logf("Weir said:\n%s", w.said())
		}
	})
	return w
}

func (w *weir) setenv(name, value string) { w.environment = append(w.environment, name+"="+value) }

func (w *weir) write(name, text string) {
	must.Succeed(w.t, os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o666))
}

// read returns a file's whole lines.
func (w *weir) read(name string) []string {
	text, _ := os.ReadFile(filepath.Join(w.dir, name))
	return lines(string(text[:bytes.LastIndexByte(text, '\n')+1]))
}

func (w *transcript) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(p)
}

func (w *transcript) said() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.String()
}

func (w *weir) start(flags ...string) {
	w.launch(append([]string{"run", "pipeline.yaml"}, flags...)...)
}

func (w *weir) launch(arguments ...string) {
	process, exited := exec.Command(must.Get(os.Executable())(w.t), arguments...), make(chan struct{})
	process.Dir, process.Stdin, process.Stderr = w.dir, w.stdin, &w.transcript
	process.Env = append(append(os.Environ(), "BE_WEIR=1", "GORACE=atexit_sleep_ms=0 halt_on_error=1"), w.environment...)
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must.Succeed(w.t, process.Start())
	w.process, w.exited = process, exited
	go func() {
		_ = process.Wait() // the status is in ProcessState
		close(exited)
	}()
}

func (w *weir) kill() {
	if w.process != nil {
		_ = w.process.Process.Kill() // it may have ended
		<-w.exited
		w.process = nil
	}
}

func (w *weir) signal(s syscall.Signal) { must.Succeed(w.t, w.process.Process.Signal(s)) }

// freeze returns once the process has stopped, which on a busy machine is well after the signal.
func (w *weir) freeze() {
	w.t.Helper()
	w.signal(syscall.SIGSTOP)
	w.until("it is frozen", func() bool {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.process.Process.Pid))
		return bytes.Contains(status, []byte("(stopped)"))
	})
}

// end waits for the process to exit with a status, having said some things.
func (w *weir) end(status int, phrases ...string) {
	w.t.Helper()
	select {
	case <-w.exited:
	case <-time.After(must.Patience):
		w.t.Fatal("Weir did not end")
	}
	if got := w.process.ProcessState.ExitCode(); got != status {
		w.t.Fatalf("exit status %d, want %d", got, status)
	}
	w.process = nil
	for _, phrase := range phrases {
		if !strings.Contains(w.said(), phrase) {
			w.t.Fatalf("Weir did not say %q", phrase)
		}
	}
}

func (w *weir) stop(phrases ...string) {
	w.t.Helper()
	w.signal(syscall.SIGTERM)
	w.end(0, phrases...)
}

// once runs until the inputs are caught up.
func (w *weir) once(phrases ...string) {
	w.t.Helper()
	w.start("--once")
	w.end(0, phrases...)
}

// until waits for a condition while Weir runs.
func (w *weir) until(what string, holds func() bool) {
	w.t.Helper()
	must.Eventually(w.t, what, func() bool {
		select {
		case <-w.exited:
			if !holds() {
				w.t.Fatalf("Weir ended before %s", what)
			}
			return true
		default:
			return holds()
		}
	})
}

// untilSaid waits for Weir to say something.
func (w *weir) untilSaid(phrase string) {
	w.t.Helper()
	w.until("it says "+phrase, func() bool { return strings.Contains(w.said(), phrase) })
}

// feed runs a pipeline to its end, with status 0, on some lines as in.jsonl.
func (w *weir) feed(lines ...string) {
	w.t.Helper()
	w.write("in.jsonl", strings.Join(lines, "\n")+"\n")
	w.start()
	w.end(0)
}

func (w *weir) untilLines(name string, n int) {
	w.t.Helper()
	w.until(fmt.Sprintf("%s has %d lines", name, n), func() bool { return len(w.read(name)) >= n })
}

func (w *weir) keepsSecret(secret string) {
	w.t.Helper()
	if strings.Contains(w.said(), secret) {
		w.t.Error("Weir showed a secret")
	}
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if g, w := strings.Join(got, "\n"), strings.Join(want, "\n"); g != w {
		t.Fatalf("got:\n%s\nwant:\n%s", g, w)
	}
}

// wantRejects checks that rejects.jsonl has just these records, all for one reason.
func wantRejects(t *testing.T, w *weir, reason string, want ...string) {
	t.Helper()
	var got []string
	for _, line := range w.read("rejects.jsonl") {
		var row struct {
			Reason string
			Record json.RawMessage
		}
		must.Succeed(t, json.Unmarshal([]byte(line), &row))
		if row.Reason != reason {
			t.Fatalf("want a reject for %s, got %s", reason, line)
		}
		got = append(got, string(row.Record))
	}
	wantLines(t, got, want...)
}
