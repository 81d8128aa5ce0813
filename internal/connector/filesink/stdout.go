package filesink

import (
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
)

// Stdout declares the `stdout` output.
var Stdout = component.Spec[component.Output]{
	Kind:    "stdout",
	Summary: "Writes to standard output.",
	Doc: "This is the default output. It is at-least-once: after a crash, a durable run writes again whatever it had not committed.\n\n" +
		"A CSV header cannot be taken back, so a record with a field that the first did not have is rejected unless `columns` lists it.",
	Example: `
outputs:
  - stdout: {format: csv}`,
	New: func() component.Builder[component.Output] { return new(stdoutConfig) },
}

type stdoutConfig struct{ codec.Writing }

func (c *stdoutConfig) Build(b *component.Build) (component.Output, error) {
	if err := c.Prepare(b, ""); err != nil {
		return component.Output{}, err
	}
	if c.Converts() {
		return component.Output{}, errNeedsFile
	}
	open := func(ctx context.Context, env *component.Env) (component.Sink, error) {
		return &pipeSink{Stream: c.NewStream(pipeWriter{ctx, env.Stdout, "standard output", component.ErrStdoutGone}, false, env.Warn)}, nil
	}
	return component.Output{Open: open}, nil
}

// A pipeSink writes to something that cannot be taken back.
type pipeSink struct {
	*codec.Stream
	closer io.Closer
}

func (s *pipeSink) Checkpoint(last bool) (component.Checkpoint, error) {
	if last {
		return component.Checkpoint{}, s.End()
	}
	return component.Checkpoint{}, s.Flush()
}

func (s *pipeSink) Close() error {
	if s.closer == nil {
		return nil
	}
	return s.closer.Close()
}

// A pipeWriter gives up on a reader that has stopped reading, once the run has to end.
type pipeWriter struct {
	ctx  context.Context
	to   io.Writer
	name string
	// gone is the error for a reader that has closed its end.
	gone error
}

func (w pipeWriter) Write(p []byte) (int, error) {
	done := make(chan error, 1)
	go func() {
		_, err := w.to.Write(p)
		done <- err
	}()
	select {
	case <-w.ctx.Done():
		return 0, fmt.Errorf("stopped while waiting for the reader of %s", w.name)
	case err := <-done:
		if errors.Is(err, syscall.EPIPE) {
			return 0, w.gone
		}
		return len(p), writeError(w.name, err)
	}
}
