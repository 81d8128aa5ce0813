package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/cli"
	"github.com/weir-stream/weir/internal/component"
)

// A hangingUp output fails as a connection does when its server has closed it.
type hangingUp struct{}

func (hangingUp) Settings() []component.Setting { return nil }

func (hangingUp) Build(*component.Build) (component.Output, error) {
	return component.Output{Open: func(context.Context, *component.Env) (component.Sink, error) {
		return nil, fmt.Errorf("the server: %w", &net.OpError{Op: "write", Net: "tcp", Err: os.NewSyscallError("write", syscall.EPIPE)})
	}}, nil
}

func withHangingUp() {
	registry := builtin.Registry()
	registry.Outputs = append(registry.Outputs, component.Spec[component.Output]{Kind: "server", New: func() component.Builder[component.Output] { return hangingUp{} }})
	os.Exit(cli.Main(registry))
}

func TestOnlyTheMainReaderMayGoQuietly(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a closed pipe has another error there")
	}
	for _, c := range []struct {
		pipeline string
		status   int
	}{
		{"outputs: [stdout]", 0},
		{"outputs: [server]", 1},
		{"outputs: [file: out.jsonl]\nrejects: stdout", 1},
		{"outputs: [stdout]\nrejects: {file: out.jsonl}", 0},
		{"outputs: [file: /dev/fd/3]", 0},
		{"outputs: [stdout]\nrejects: {file: /dev/fd/3}", 1},
	} {
		dir := t.TempDir()
		reader, closed, err := os.Pipe()
		if err := errors.Join(err, reader.Close(), os.WriteFile(filepath.Join(dir, "p.yaml"), []byte(c.pipeline), 0o666)); err != nil {
			t.Fatal(err)
		}
		var said strings.Builder
		cmd := exec.Command("weir-hanging-up", "run", "p.yaml")
		cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, strings.NewReader("{}\nbad\n"), closed, &said
		if strings.Contains(c.pipeline, "/dev/fd/3") {
			cmd.Stdout, cmd.ExtraFiles = new(strings.Builder), []*os.File{closed}
		}
		if err := errors.Join(cmd.Run(), closed.Close()); cmd.ProcessState.ExitCode() != c.status {
			t.Errorf("%s: %v, want status %d: %s", c.pipeline, err, c.status, &said)
		}
	}
}
