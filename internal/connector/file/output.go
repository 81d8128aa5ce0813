package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/format"
)

// Output declares the `file` output.
var Output = component.Spec[component.Output]{
	Kind:    "file",
	Summary: "Writes a file.",
	Doc: "In a one-shot run the file appears, whole, when the run succeeds, and replaces any file of that name. " +
		"A durable run adds to its file, exactly once; after a crash the next run first removes whatever was not committed.\n\n" +
		"A CSV file gets a column for every field that any record has. Objects and lists are written as JSON text.",
	Example: `
outputs:
  - file: usage.csv
  - {file: large.jsonl.gz, when: bytes > 1000000}`,
	New: func() component.Builder[component.Output] { return new(outputConfig) },
}

type outputConfig struct {
	format.Writing
	path component.Text
}

func (c *outputConfig) Settings() []component.Setting {
	return append([]component.Setting{
		{Name: "path", Into: &c.path, Main: true, Required: true, Doc: "The file. Its folder is made if need be."},
	}, c.Writing.Settings()...)
}

func (c *outputConfig) Build(b *component.Build) (component.Output, error) {
	path := b.Path(c.path.Value)
	b.Files.Writes(path, c.path.At)
	open := func(_ context.Context, env *component.Env) (component.Sink, error) {
		switch info, err := os.Stat(path); {
		case err != nil || info.Mode().IsRegular():
			return openSink(env, &c.Writing, b.Home, path)
		case info.IsDir():
			return nil, fmt.Errorf("cannot write %s: it is a folder", path)
		}
		device, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return nil, writeError(path, err)
		}
		return &pipeSink{c.NewStream(pipeWriter{device, path}, false, env.Warn), device}, nil
	}
	return component.Output{Open: open}, c.Prepare(path)
}

// writeError names the user's file, not the hidden one that was being written.
func writeError(path string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
