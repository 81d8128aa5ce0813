// Package filesink writes files, exactly once, and standard output.
package filesink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filetext"
	"github.com/weir-stream/weir/internal/storage"
)

// Output declares the `file` output.
var Output = component.Spec[component.Output]{
	Kind:    "file",
	Summary: "Writes a file, or files named from their records.",
	Doc: "In a one-shot run the file appears, whole, when the run succeeds, and replaces any file of that name that no durable run wrote. " +
		"A durable run adds records to its file once they are committed, exactly once.\n\n" +
		"A path with placeholders stands for many files: `{group}`, `{input}` (the input file's name without its extension), " +
		"`{date}`, `{month}` and `{hour}` of the record's time, `{seq}` (000001 and up), and `{FIELD}` or `{.FIELD}` for any field. " +
		"With `{seq}` or `{input}`, a file is hidden until it is complete.\n\n" +
		"A CSV file gets a column for every field that any record has. Objects and lists are written as JSON text.",
	Example: `
outputs:
  - file: usage.csv
  - {file: large.jsonl.gz, when: bytes > 1000000}
  - file: {path: "out/{group}/{date}-{seq}.csv", roll: {count: 100000, every: 5m}}`,
	New: func() component.Builder[component.Output] { return new(config) },
}

type config struct {
	codec.Writing
	framing
	path   component.Text
	roll   rolling
	rotate component.Size
	zone   *time.Location

	// timed says that records have a time of their own, and live that some input never ends.
	timed, live bool
	// others tells the files that the rest of the pipeline uses.
	others *component.Files
}

func (c *config) Settings() []component.Setting {
	return slices.Concat([]component.Setting{
		{Name: "path", Into: &c.path, Main: true, Required: true, Doc: "The file. Its folder is made if need be."},
		{Name: "roll", Into: &c.roll, Doc: "When to end a file and start the next `{seq}`. The end of the run always does. " +
			"With a live input the default is `every: 1m`, or `every: 10m` for a path with `{input}`."},
		{Name: "rotate", Into: &c.rotate, Positive: true, Doc: "For a file that a durable run adds to: the size past which it is renamed to `FILE.1`, then `FILE.2` and so on, and a new one begun."},
		{Name: "zone", Into: &c.zone, Doc: "The time zone of `{date}`, `{month}` and `{hour}`. The default is `time.zone`."},
	}, c.Writing.Settings(), c.framingSettings())
}

// rolling says when a file is complete.
type rolling struct {
	size  component.Size
	count int
	every time.Duration
}

func (r *rolling) Settings() []component.Setting {
	return []component.Setting{
		{Name: "size", Into: &r.size, Positive: true, Doc: "End a file with the record that takes it to this size, before compression."},
		{Name: "count", Into: &r.count, Positive: true, Doc: "End a file at this many records."},
		{Name: "every", Into: &r.every, Positive: true, Doc: "End a file this long, by the wall clock, after its first record."},
	}
}

func (c *config) Build(b *component.Build) (component.Output, error) {
	path := b.Location(c.path.Value)
	b.Files.Writes(path, c.path.At)
	c.timed, c.live, c.others = b.Timing.Field != nil, b.Live, b.Files
	t, err := parseTemplate(c.path, cmp.Or(c.zone, b.Timing.Format().Zone, time.UTC), b)
	if err != nil {
		return component.Output{}, err
	}
	for _, err := range []error{c.prepareRolling(t), c.Prepare(b, c.path.Value), c.prepareFraming(b)} {
		if err != nil {
			return component.Output{}, err
		}
	}
	if err := c.checkAppending(t, c.live); err != nil {
		return component.Output{}, err
	}
	open := func(ctx context.Context, env *component.Env) (component.Sink, error) {
		if err := c.checkAppending(t, env.Durable); err != nil {
			return nil, err
		}
		if !t.isPlain() || storage.IsRemote(path) {
			return openSink(ctx, env, c, t)
		}
		switch info, err := os.Stat(path); {
		case err != nil || info.Mode().IsRegular() && !isDescriptor(path):
			return openSink(ctx, env, c, t.throughLinks())
		case info.IsDir():
			return nil, fmt.Errorf("cannot write %s: it is a folder", path)
		}
		return c.openDevice(ctx, env, path)
	}
	return component.Output{Open: open}, nil
}

func (c *config) prepareRolling(t *template) error {
	switch rolls := c.roll != (rolling{}); {
	case rolls && !t.isNumbered():
		return c.path.At.Errorf("files that roll need {seq} in their path, as in out/calls-{seq}.csv")
	case c.rotate > 0 && t.isNumbered():
		return c.path.At.Errorf("`rotate` is for a file that is added to; with {seq} or {input} in the path, use `roll`")
	case rolls || !c.live:
	case t.has(inputWord):
		c.roll.every = 10 * time.Minute
	case t.has(seqWord):
		c.roll.every = time.Minute
	}
	return nil
}

// checkAppending refuses a durable run that would have to add to a file which cannot be added to.
func (c *config) checkAppending(t *template, durable bool) error {
	var file string
	switch {
	case !durable || t.isNumbered():
		return nil
	case storage.IsRemote(t.root):
		file = "a file on a server"
	case c.Converts():
		file = "a file in this format"
	case c.isFramed():
		file = "a file with a `header` or `trailer`"
	default:
		return nil
	}
	stem := filetext.Stem(c.path.Value)
	return c.path.At.Errorf("a durable run adds to its output, and %s cannot be added to; put {seq} in the path, as in %s-{seq}%s", file, stem, c.path.Value[len(stem):])
}

// isDescriptor reports whether a path stands for a file that the shell has opened, which must not be replaced.
func isDescriptor(path string) bool {
	return strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
}

// openDevice opens a named pipe or the like.
func (c *config) openDevice(ctx context.Context, env *component.Env, path string) (component.Sink, error) {
	if c.Converts() {
		return nil, errNeedsFile
	}
	if c.isFramed() {
		return nil, c.path.At.Errorf("a `header` or `trailer` can be written only to an ordinary file")
	}
	device, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, writeError(path, err)
	}
	return &pipeSink{c.NewStream(pipeWriter{ctx, device, path, component.ErrReaderGone}, false, env.Warn), device}, nil
}

var errNeedsFile = component.Usagef("Parquet and Avro can be written only to a file; name one, as in -o out.parquet")

// writeError names the user's file, not the hidden one that was being written.
func writeError(path string, err error) error {
	_, isRefusal := errors.AsType[*component.UsageError](err)
	_, isNamed := errors.AsType[namedFailure](err)
	if err == nil || isRefusal || isNamed {
		return err
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return namedFailure{fmt.Errorf("cannot write %s: %w", path, err)}
}

// A namedFailure already says which file it is about.
type namedFailure struct{ error }

func (f namedFailure) Unwrap() error { return f.error }
