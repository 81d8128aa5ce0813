// Package files reads files by name or pattern, and standard input.
package files

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/follow"
	"github.com/weir-stream/weir/internal/storage"
)

// Input declares the `file` input.
var Input = component.Spec[component.Input]{
	Kind:    "file",
	Summary: "Reads files, in name order.",
	Doc: "gzip and zstd are recognised by their content. Each record has `$meta.file` (the name) and `$meta.path`.\n\n" +
		"A durable run knows a file by its path and its content: one that it has read is skipped, under any name, and one that has grown is continued. " +
		"A file that a writer still has open is read to its last whole line.",
	Example: `
inputs:
  - file: readings/*.jsonl.gz
  - file: {path: accounts.csv, types: {zip: text}}`,
	New: func() component.Builder[component.Input] { return new(config) },
}

type config struct {
	codec.Reading
	paths            []component.Text
	replaced, copies string
	follow           bool
	settle           time.Duration

	name     string
	patterns []string
	files    *component.Files
}

func (c *config) Settings() []component.Setting {
	return slices.Concat([]component.Setting{
		{Name: "path", Into: &c.paths, Main: true, Required: true, Doc: "Files, or patterns with `*`, `?` and `[...]`."},
		{Name: "follow", Into: &c.follow, Doc: "Keep reading each file as it grows, through rotation. The input is then live."},
		{Name: "replaced", Into: &c.replaced, Default: "stop", OneOf: []string{"stop", "new"},
			Doc: "What a durable run does when the part of a file that it has read has changed. That may be a correction, " +
				"which would be counted twice, so it stops; `new` reads the file from its start."},
		{Name: "copies", Into: &c.copies, Default: "skip", OneOf: []string{"skip", "read"},
			Doc: "What a durable run does with text that it has already read under another name or compression."},
		{Name: "settle", Into: &c.settle, Default: "3s",
			Doc: "Where the system cannot say whether a writer has a file open, how long it must be unchanged for a last line with no end to count."},
	}, c.Reading.Settings())
}

func (c *config) Build(b *component.Build) (component.Input, error) {
	c.name, c.files = b.Name, b.Files
	var followed []string
	for _, path := range c.paths {
		resolved := b.Location(path.Value)
		pattern := patternOf(path.Value, resolved, b.Dir)
		switch _, err := filepath.Match(pattern, ""); {
		case err != nil:
			return component.Input{}, path.At.Errorf("%s is not a valid pattern", path.Value)
		case c.follow && storage.IsRemote(resolved):
			return component.Input{}, path.At.Errorf("`follow` is for files on this machine; use the `folder` input for files that keep arriving on a server")
		case c.follow && storage.IsPattern(pattern):
			return component.Input{}, path.At.Errorf("`follow` takes files by name, since a pattern could match one again once it is rotated; " +
				"list them, or use the `folder` input for files that keep arriving")
		}
		c.patterns, followed = append(c.patterns, pattern), append(followed, resolved)
		b.Files.Reads(pattern, path.At)
	}
	open := func(ctx context.Context, env *component.Env) ([]component.Source, error) {
		if c.follow {
			return follow.Open(ctx, env, followed, follow.Options{Reading: &c.Reading, ReadsReplaced: c.replaced == "new"})
		}
		source, err := openSource(ctx, c, env)
		return []component.Source{source}, err
	}
	return component.Input{Open: open, Live: c.follow, Resumes: c.Resumes()}, c.Prepare(b)
}

// patternOf returns the pattern that a path stands for. Wildcards are literal in the name of a file that exists, and in the pipeline's folder.
func patternOf(written, resolved, dir string) string {
	switch _, err := os.Lstat(resolved); {
	case err == nil || storage.Escape(written) == written:
		return storage.Escape(resolved)
	case filepath.IsAbs(written) || storage.IsRemote(written):
		return resolved
	}
	return filepath.Join(storage.Escape(dir), written)
}
