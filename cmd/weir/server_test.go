package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A daemon is a weir that serves, in a folder of its own.
type daemon struct {
	t         *testing.T
	dir, link string
	cmd       *exec.Cmd
}

func newDaemon(t *testing.T) *daemon {
	t.Setenv("WEIR_TOKEN", "")
	return &daemon{t: t, dir: t.TempDir()}
}

func (d *daemon) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *daemon) start(args ...string) {
	d.t.Helper()
	reader, writer, err := os.Pipe()
	d.must(err)
	cmd := exec.Command("weir", append(args, "--listen", "0")...)
	d.cmd, cmd.Dir, cmd.Stdout, cmd.Stderr = cmd, d.dir, writer, writer
	d.must(cmd.Start())
	d.must(writer.Close())
	d.t.Cleanup(func() { _, _, _ = cmd.Process.Kill(), cmd.Wait(), reader.Close() })
	var said string
	for lines := bufio.NewScanner(reader); lines.Scan(); said += lines.Text() {
		if link, ok := strings.CutPrefix(lines.Text(), "console: "); ok {
			d.link = link
			go func() { _, _ = io.Copy(io.Discard, reader) }()
			return
		}
	}
	d.t.Fatalf("it printed no link: %s", said)
}

func (d *daemon) write(name, text string) {
	d.t.Helper()
	path := filepath.Join(d.dir, name)
	d.must(os.MkdirAll(filepath.Dir(path), 0o777))
	d.must(os.WriteFile(path+".tmp", []byte(text), 0o666))
	d.must(os.Rename(path+".tmp", path))
}

func (d *daemon) send(want int, method, path, body string) {
	d.t.Helper()
	url, token, _ := strings.Cut(d.link, "/#token=")
	request, err := http.NewRequest(method, url+path, strings.NewReader(body))
	d.must(err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	d.must(err)
	defer response.Body.Close()
	if text, _ := io.ReadAll(response.Body); response.StatusCode != want {
		d.t.Fatalf("%s %s: %s: %s", method, path, response.Status, text)
	}
}

// await runs a command until its output, followed by its error, holds some text.
func (d *daemon) await(want string, args ...string) {
	d.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		cmd := exec.Command("weir", args...)
		cmd.Dir = d.dir
		output, err := cmd.CombinedOutput()
		if got := fmt.Sprint(string(output), err); strings.Contains(got, want) {
			return
		} else if time.Now().After(deadline) {
			d.t.Fatalf("weir %s never gave %q:\n%s", args, want, got)
		}
	}
}

const runningTotal = `
inputs: [{folder: {path: in, settle: 0s, poll: 10ms}}]
time: {field: t, unit: s, lateness: 0s}
steps: [{window: {key: k, tumbling: 60s, measures: {total: {sum: v}}}}]`

func TestServeGoesOnAfterBeingKilled(t *testing.T) {
	d := newDaemon(t)
	d.start("serve", "--root", "r")
	d.await("has no pipelines\n<nil>", "status", "--root", "r")
	d.send(http.StatusCreated, http.MethodPut, "/api/pipelines/usage", runningTotal)
	d.write("r/in/1.jsonl", `{"t":1,"k":"x","v":1}`)
	d.await(`"total":1}`, "state", "get", "window", "x", "--root", "r")
	d.must(d.cmd.Process.Kill())
	_ = d.cmd.Wait()

	d.start("serve", "--root", "r")
	d.write("r/in/2.jsonl", `{"t":2,"k":"x","v":2}`)
	d.await(`"total":3}`, "state", "export", "--server", d.link, "--pipeline", "usage")
	d.await(`"windows":1`, "state", "list", "--root", "r")
	d.await("usage     running  2", "status", "--root", "r")
	d.await("pause the pipeline", "state", "delete", "window", "x", "--root", "r")
	d.await("needs its token", "status", "--server", strings.Split(d.link, "#")[0])

	d.send(http.StatusCreated, http.MethodPut, "/api/pipelines/stuck", "{inputs: [{folder: {path: stuck, settle: 0s, poll: 10ms}}], steps: [{script: {on_transform: 'for (;;) {}', key: k, time_limit: 200ms}}]}")
	d.write("r/stuck/1.jsonl", `{"k":1}`) // only now, so that it cannot fail before it has started
	d.await("stuck failed: ", "status", "--root", "r")
	d.await("exit status 1", "status", "--root", "r", "--json")
	d.await("choose one with --pipeline", "state", "list", "--root", "r")
	d.must(d.cmd.Process.Signal(os.Interrupt))
	d.must(d.cmd.Wait())
	d.await("no server is running in r", "status", "--root", "r")
}

func TestARunThatListensCanOnlyBeRead(t *testing.T) {
	d := newDaemon(t)
	d.write("usage.yaml", runningTotal)
	d.write("in/1.jsonl", `{"t":1,"k":"x","v":1}`)
	d.start("run", "usage.yaml")
	d.await(`"total":1}`, "state", "get", "window", "x", "--server", d.link)
	d.await("is read-only", "state", "delete", "window", "x", "--root", ".")
	d.send(http.StatusOK, http.MethodGet, "/metrics", "")
	d.send(http.StatusMethodNotAllowed, http.MethodDelete, "/api/pipelines/usage", "")
	d.send(http.StatusMethodNotAllowed, http.MethodPut, "/api/pipelines/other", runningTotal)
	d.send(http.StatusNotFound, http.MethodPost, "/api/playground", "{}")
	d.link += "wrong"
	d.send(http.StatusUnauthorized, http.MethodGet, "/api/pipelines", "")
	d.must(d.cmd.Process.Signal(os.Interrupt))
	d.must(d.cmd.Wait())
}

func TestRejectsAreWorkedThroughFromTheCommandLine(t *testing.T) {
	d := newDaemon(t)
	d.start("serve", "--root", "r")
	d.send(http.StatusCreated, http.MethodPut, "/api/pipelines/usage", runningTotal)
	d.write("r/in/1.jsonl", `{"t":1,"k":"x","v":1}`+"\n"+`{"t":"soon","k":"x","v":20}`+"\n{oops\n")
	d.await(`{"reason":"bad_time","open":1,`, "rejects", "count", "--root", "r")
	d.await("usage: open rejects: 2;", "status", "--root", "r")
	d.await("pick the rejects in one way", "rejects", "dismiss", "--root", "r")
	d.await(`"rejected_again":2,"dismissed":0,"not_open":0,"incomplete":0}`+"\nexit status 3", "rejects", "resubmit", "--all", "--root", "r")

	rows, err := exec.Command("weir", "rejects", "list", "--reason", "bad_time", "--server", d.link).Output()
	d.must(err)
	d.write("bad.jsonl", "\ufeff"+strings.Replace(string(rows), `"t":"soon"`, "\r\n  \"t\": 2", 1))
	d.write("worse.jsonl", string(rows)+`{"t":2}`)
	d.await("row 2 of worse.jsonl lacks", "rejects", "resubmit", "--file", "worse.jsonl", "--root", "r")
	d.await(`{"resubmitted":1,"rejected_again":0,`, "rejects", "resubmit", "--file", "bad.jsonl", "--root", "r")
	d.await(`"not_open":1,"incomplete":0}`+"\n<nil>", "rejects", "resubmit", "--file", "bad.jsonl", "--root", "r")
	d.await(`"total":21}`, "state", "get", "window", "x", "--root", "r")
	d.await(`"dismissed":1`, "rejects", "dismiss", "--reason", "malformed", "--root", "r")
}
