package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/format"
)

// Output declares the `file` output.
var Output = component.Spec[component.Output]{
	Kind:    "file",
	Summary: "Writes a file, or files named from their records.",
	Doc: "In a one-shot run the file appears, whole, when the run succeeds, and replaces any file of that name. " +
		"A durable run adds to its file, exactly once; after a crash the next run first removes whatever was not committed.\n\n" +
		"A path with placeholders stands for many files: `{group}`, `{input}` (the input file's name without its extension), " +
		"`{date}`, `{month}` and `{hour}` of the record's time, `{seq}` (000001 and up), and `{FIELD}` or `{.FIELD}` for any field. " +
		"With `{seq}` or `{input}`, a file is hidden until it is complete.\n\n" +
		"A CSV file gets a column for every field that any record has. Objects and lists are written as JSON text.",
	Example: `
outputs:
  - file: usage.csv
  - {file: large.jsonl.gz, when: bytes > 1000000}
  - file: {path: "out/{group}/{date}-{seq}.csv", roll: {count: 100000, every: 5m}}`,
	New: func() component.Builder[component.Output] { return new(outputConfig) },
}

type outputConfig struct {
	format.Writing
	path component.Text
	roll rolling
	zone *time.Location
	// timed says that records have a time of their own.
	timed bool
}

func (c *outputConfig) Settings() []component.Setting {
	return append([]component.Setting{
		{Name: "path", Into: &c.path, Main: true, Required: true, Doc: "The file. Its folder is made if need be."},
		{Name: "roll", Into: &c.roll, Doc: "When to end a file and start the next `{seq}`. The end of the run always does. " +
			"With a live input the default is `every: 1m`, or `every: 10m` for a path with `{input}`."},
		{Name: "zone", Into: &c.zone, Default: "UTC", Doc: "The time zone of `{date}`, `{month}` and `{hour}`."},
	}, c.Writing.Settings()...)
}

func (c *outputConfig) Build(b *component.Build) (component.Output, error) {
	path := b.Path(c.path.Value)
	b.Files.Writes(path, c.path.At)
	if c.roll != (rolling{}) && !strings.Contains(c.path.Value, "{seq}") && !strings.Contains(c.path.Value, "{input}") {
		return component.Output{}, c.path.At.Errorf("files that roll need {seq} in their path, as in out/calls-{seq}.csv")
	}
	if isTemplate(c.path.Value) {
		return c.buildTree(b)
	}
	open := func(ctx context.Context, env *component.Env) (component.Sink, error) {
		switch info, err := os.Stat(path); {
		case c.Converts() && env.Durable:
			return nil, c.cannotAdd()
		case err != nil || info.Mode().IsRegular() && !isDescriptor(path):
			return openSink(env, &c.Writing, path)
		case info.IsDir():
			return nil, fmt.Errorf("cannot write %s: it is a folder", path)
		case c.Converts():
			return nil, errNeedsFile
		}
		device, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return nil, writeError(path, err)
		}
		return &pipeSink{c.NewStream(pipeWriter{ctx, device, path, component.ErrReaderGone}, false, env.Warn), device}, nil
	}
	return component.Output{Open: open}, c.Prepare(path)
}

// isDescriptor reports whether a path stands for a file that the shell has opened, which must not be replaced.
func isDescriptor(path string) bool {
	return strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
}

func (c *outputConfig) buildTree(b *component.Build) (component.Output, error) {
	template, err := parseTemplate(c.path, c.zone, b)
	if err != nil {
		return component.Output{}, err
	}
	switch c.timed = b.Timing.Field != nil; {
	case !b.Live || c.roll != rolling{}:
	case template.has(inputWord):
		c.roll.every = 10 * time.Minute
	case template.has(seqWord):
		c.roll.every = time.Minute
	}
	open := func(_ context.Context, env *component.Env) (component.Sink, error) {
		if c.Converts() && env.Durable && !template.has(seqWord) && !template.has(inputWord) {
			return nil, c.cannotAdd()
		}
		return openTree(env, c, template, b)
	}
	return component.Output{Open: open}, c.Prepare(c.path.Value)
}

var errNeedsFile = component.Usagef("Parquet can be written only to a file; name one, as in -o out.parquet")

func (c *outputConfig) cannotAdd() error {
	return c.path.At.Errorf("a durable run adds to its output, and a Parquet file cannot be added to; put {seq} in the path, as in out/calls-{seq}.parquet")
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
