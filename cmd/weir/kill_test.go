package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const billingPipeline = `
time: {field: t, unit: s, lateness: 5s}
inputs: [file: in.jsonl]
steps:
  - dedup: {key: id, keep: 1h}
  - diff: {key: meter, counters: n}
  - window: {key: site, tumbling: 1m, measures: {used: {sum: n}}}
outputs:
  - file: usage.csv
  - {from: diff, file: differences.jsonl}
rejects: {file: rejects.jsonl}
`

func billingFolder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "p.yaml"), []byte(billingPipeline), 0o666); err != nil {
		t.Fatal(err)
	}
	return dir
}

func addReadings(t *testing.T, dir string, from, to int) {
	t.Helper()
	var text []byte
	for i := from; i < to; i++ {
		text = fmt.Appendf(text, `{"t":%d,"id":%d,"meter":%d,"site":%d,"n":%d}`, i/50, i-i%40/39, i%997, i%11, i%60_000)
		if i%1000 == 0 {
			text = append(text, "torn"...)
		}
		text = append(text, '\n')
	}
	file, err := os.OpenFile(filepath.Join(dir, "in.jsonl"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err == nil {
		_, err = file.Write(text)
	}
	if err := errors.Join(err, file.Close()); err != nil {
		t.Fatal(err)
	}
}

func weirIn(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("weir", args...)
	cmd.Dir = dir
	return cmd
}

func mustRun(t *testing.T, dir string, args ...string) string {
	t.Helper()
	output, err := weirIn(dir, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("weir %v: %v\n%s", args, err, output)
	}
	return string(output)
}

// The input grows before each start, so there is always work to interrupt, and
// kills are spread over the length of a run, so some land inside its commits.
func TestKilledFiftyTimes(t *testing.T) {
	kills, perRun := 50, 4000
	if testing.Short() {
		kills = 8
	}
	killed, undisturbed := billingFolder(t), billingFolder(t)
	random, records, length := rand.New(rand.NewPCG(1, 1)), 0, 50*time.Millisecond
	for kills > 0 {
		addReadings(t, killed, records, records+perRun)
		records += perRun
		cmd := weirIn(killed, "run", "p.yaml", "--state", "state", "--workers", fmt.Sprint(1+random.IntN(3)))
		var stderr bytes.Buffer
		cmd.Stderr = &stderr
		start := time.Now()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		timer := time.AfterFunc(length/3+time.Duration(random.Int64N(int64(length))), func() { _ = cmd.Process.Kill() })
		err := cmd.Wait()
		switch timer.Stop(); {
		case err == nil:
			length = time.Since(start)
		case cmd.ProcessState.Exited():
			t.Fatalf("%v\n%s", err, stderr.Bytes())
		default:
			kills, length = kills-1, length+length/10
		}
	}
	mustRun(t, killed, "run", "p.yaml", "--state", "state", "--finish")
	addReadings(t, undisturbed, 0, records)
	mustRun(t, undisturbed, "run", "p.yaml")
	for _, name := range []string{"usage.csv", "differences.jsonl", "rejects.jsonl"} {
		got, _ := os.ReadFile(filepath.Join(killed, name))
		if want, _ := os.ReadFile(filepath.Join(undisturbed, name)); len(want) == 0 || !bytes.Equal(got, want) {
			t.Errorf("%s has %d bytes, which differ from the undisturbed run's %d", name, len(got), len(want))
		}
	}
}

// startWaiting starts a run on standard input, and returns once it has processed a record.
func startWaiting(t *testing.T, dir string, args ...string) (*exec.Cmd, *bytes.Buffer) {
	t.Helper()
	const pipeline = "steps: [dedup: id]\noutputs: [stdout, file: out.jsonl]"
	cmd, stderr := weirIn(dir, append([]string{"run", "p.yaml"}, args...)...), new(bytes.Buffer)
	cmd.Stderr = stderr
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	err := errors.Join(os.WriteFile(filepath.Join(dir, "p.yaml"), []byte(pipeline), 0o666), cmd.Start())
	if err == nil {
		_, err = io.WriteString(stdin, `{"id":1}`+"\n")
	}
	if err == nil {
		_, err = stdout.Read(make([]byte, 100))
	}
	if err != nil {
		t.Fatal(err)
	}
	return cmd, stderr
}

func TestSignalCommitsADurableRun(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		dir := t.TempDir()
		cmd, stderr := startWaiting(t, dir, "--state", "state")
		if output, err := weirIn(dir, "state", "list", "--state", "state").CombinedOutput(); err == nil || !strings.Contains(string(output), "in use by another process") {
			t.Errorf("a second process got %v: %s", err, output)
		}
		if err := errors.Join(cmd.Process.Signal(signal), cmd.Wait()); err != nil || !strings.Contains(stderr.String(), "suspended") {
			t.Fatalf("%v: %v\n%s", signal, err, stderr)
		}
		if got := mustRun(t, dir, "state", "get", "dedup", "1", "--state", "state"); !strings.Contains(got, `"seen"`) {
			t.Errorf("the state holds %s", got)
		}
		if info, err := os.Stat(filepath.Join(dir, "state")); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("the state folder is not private: %v, %v", info, err)
		}
	}
}

func TestSignalLeavesNothingOfAOneShotRun(t *testing.T) {
	dir := t.TempDir()
	cmd, stderr := startWaiting(t, dir)
	_ = errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait())
	if left, _ := os.ReadDir(dir); cmd.ProcessState.ExitCode() != 1 || len(left) != 1 {
		t.Errorf("exit status %d, leaving %v\n%s", cmd.ProcessState.ExitCode(), left, stderr)
	}
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	dir := billingFolder(t)
	addReadings(t, dir, 0, 20_000)
	cmd, stderr := weirIn(dir, "run", "p.yaml", "-o", "-"), new(bytes.Buffer)
	reader, writer, _ := os.Pipe()
	cmd.Stdout, cmd.Stderr = writer, stderr
	if err := errors.Join(reader.Close(), cmd.Run(), writer.Close()); err != nil || stderr.Len() > 0 {
		t.Errorf("%v\n%s", err, stderr)
	}
}
