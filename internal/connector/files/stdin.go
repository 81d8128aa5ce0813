package files

import (
	"context"
	"fmt"
	"io"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// Stdin declares the `stdin` input.
var Stdin = component.Spec[component.Input]{
	Kind:    "stdin",
	Summary: "Reads standard input.",
	Doc:     "This is the default input. A pipe cannot be read again, so a durable run that is stopped loses what it had read but not committed.",
	Example: `
inputs:
  - stdin: {format: csv, separator: ";"}`,
	New: func() component.Builder[component.Input] { return new(stdinConfig) },
}

type stdinConfig struct{ codec.Reading }

func (c *stdinConfig) Build(b *component.Build) (component.Input, error) {
	open := func(ctx context.Context, env *component.Env) ([]component.Source, error) {
		if !env.Claim("stdin") {
			return nil, b.At.Errorf("only one input can read standard input")
		}
		text := startPump(ctx, func() (io.ReadCloser, error) { return io.NopCloser(env.Stdin), nil }, &c.Reading, env.Wake)
		return []component.Source{stdinSource{c.NewReader(text, &record.Origin{Source: "stdin"}, env.ChunkSize)}}, nil
	}
	return component.Input{Resumes: c.Resumes(), Open: open}, c.Prepare(b)
}

type stdinSource struct{ reader *codec.Reader }

func (s stdinSource) Read(c *component.Chunk) error {
	err := s.reader.Next(c)
	c.Done = s.reader.Position().Offset
	if err != nil {
		return fmt.Errorf("cannot read standard input: %w", err)
	}
	return nil
}

func (s stdinSource) Close() error { return s.reader.Close() }
