// Package file reads and writes files and the standard streams.
package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
)

// Input declares the `file` input.
var Input = component.Spec[component.Input]{
	Kind:    "file",
	Summary: "Reads files, in name order.",
	Doc: "gzip and zstd are recognised by their content. Each record has `$meta.file` (the name) and `$meta.path`.\n\n" +
		"A durable run knows a file by its path and its content: one that it has read is skipped, and one that has grown is continued.",
	Example: `
inputs:
  - file: readings/*.jsonl.gz
  - file: {path: accounts.csv, types: {zip: text}}`,
	New: func() component.Builder[component.Input] { return new(inputConfig) },
}

type inputConfig struct {
	codec.Reading
	paths    []component.Text
	replaced string
	follow   bool
}

func (c *inputConfig) Settings() []component.Setting {
	return append([]component.Setting{
		{Name: "path", Into: &c.paths, Main: true, Required: true, Doc: "Files, or patterns with `*`, `?` and `[...]`."},
		{Name: "follow", Into: &c.follow, Doc: "Keep reading each file as it grows, through rotation and truncation. The input is then live."},
		{Name: "replaced", Into: &c.replaced, Default: "stop", OneOf: []string{"stop", "new"},
			Doc: "What a durable run does when the part of a file that it has read has changed. That may be a correction, " +
				"which would be counted twice, so it stops; `new` reads the file from its start."},
	}, c.Reading.Settings()...)
}

func (c *inputConfig) Build(b *component.Build) (component.Input, error) {
	var patterns []string
	for _, path := range c.paths {
		pattern := b.Path(path.Value)
		if _, err := os.Lstat(pattern); err != nil && isPattern(path.Value) {
			if c.follow {
				return component.Input{}, path.At.Errorf("`follow` takes files by name, since a pattern could match one again once it is rotated; " +
					"list them, or use the `folder` input for files that keep arriving")
			}
			if pattern = path.Value; !filepath.IsAbs(pattern) {
				pattern = filepath.Join(literal(b.Dir), pattern)
			}
		} else {
			pattern = literal(pattern)
		}
		if _, err := filepath.Match(pattern, ""); err != nil {
			return component.Input{}, path.At.Errorf("%s is not a valid pattern", path.Value)
		}
		patterns = append(patterns, pattern)
		b.Files.Reads(pattern, path.At)
	}
	open := func(ctx context.Context, env *component.Env) ([]component.Source, error) {
		if c.follow {
			return openFollowers(ctx, c, env, b)
		}
		s := &source{config: c, ctx: ctx, env: env}
		err := s.list(patterns)
		if err == nil && env.Durable {
			s.history, err = openHistory(env, s.paths)
		}
		return []component.Source{s}, err
	}
	return component.Input{Open: open, Live: c.follow, Resumes: c.Resumes()}, c.Prepare(b)
}

func isPattern(path string) bool { return strings.ContainsAny(path, "*?[") }

var (
	escapePattern   = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]")
	unescapePattern = strings.NewReplacer("[*]", "", "[?]", "", "[[]", "")
)

// literal returns the pattern that matches only path.
func literal(path string) string { return escapePattern.Replace(path) }

// A source reads an input's files one after another.
type source struct {
	config  *inputConfig
	ctx     context.Context
	env     *component.Env
	history *history // nil in a one-shot run

	paths       []string
	current     *openFile
	done, total int64
}

func (s *source) list(patterns []string) error {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern) // Build checked the pattern
		wild := isPattern(unescapePattern.Replace(pattern))
		switch {
		case len(matches) > 0:
		case !wild:
			_, err := os.Stat(pattern)
			return describe(pattern, err)
		case s.env.Durable && (!s.env.Finish || s.hasHistory()):
			s.env.Warn("no file matches %s", pattern)
		default:
			return fmt.Errorf("no file matches %s", pattern)
		}
		// As in a shell, * does not match hidden files, which include outputs being written.
		s.paths = append(s.paths, slices.DeleteFunc(matches, func(path string) bool {
			return wild && filepath.Base(path)[0] == '.' && filepath.Base(pattern)[0] != '.'
		})...)
	}
	slices.Sort(s.paths)
	listed := map[string]bool{}
	s.paths = slices.DeleteFunc(s.paths, func(path string) (repeated bool) {
		path = component.RealPath(path)
		repeated, listed[path] = listed[path], true
		return repeated
	})
	for _, path := range s.paths {
		info, err := os.Stat(path)
		if err != nil {
			return describe(path, err)
		}
		if info.IsDir() {
			return fmt.Errorf("%s is a folder; name the files in it, such as %s", path, filepath.Join(path, "*.csv"))
		}
		s.total += info.Size()
	}
	return nil
}

// hasHistory tells files that were read and then cleared away from a misspelt pattern.
func (s *source) hasHistory() bool {
	notes, _ := s.env.Notes.List("") // openHistory reports an error
	return len(notes) > 0
}

// describe says which file an error is about, once.
func describe(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err == nil {
		err = fs.ErrNotExist
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}

func (s *source) Read(c *component.Chunk) error {
	if s.current == nil {
		if len(s.paths) == 0 {
			return io.EOF
		}
		if err := s.open(s.paths[0]); errors.Is(err, context.Canceled) {
			return s.abandon()
		} else if err != nil {
			return describe(s.paths[0], err)
		}
		s.paths = s.paths[1:]
	}
	f := s.current
	stale := f.skipped || f.resumed
	err := f.next(c)
	if err != nil && !errors.Is(err, io.EOF) {
		if errors.Is(err, component.ErrNotYet) {
			return err
		}
		return describe(f.path, err)
	}
	if c.File.Source, c.File.Key = f.path, f.path; s.history != nil {
		c.File.Key = s.history.files[f.path].key
	}
	if err != nil {
		c.File.Facts, c.File.Skipped = append(facts(codec.FileOrigin(f.path), "read"), '}'), stale
	}
	if f.tracked {
		c.Notes = append(c.Notes, s.history.note(f, err != nil))
	}
	if c.Done, c.Total = s.done+min(f.raw.Load(), f.info.Size()), s.total; err != nil {
		s.done, s.current = s.done+f.info.Size(), nil
		return f.close()
	}
	return nil
}

// open makes path the current file, placed after whatever earlier runs consumed of it.
func (s *source) open(path string) (err error) {
	if s.current, err = openPath(s.ctx, path, s.env, &s.config.Reading, nil); err != nil || !s.current.tracked {
		return err
	}
	f := s.current
	seen, known := s.history.find(path)
	if !known {
		return nil
	}
	if seen.isSurelySame(f.info) {
		s.env.Count("files already read", 1)
		f.tracked, f.skipped = false, true
		return nil
	}
	switch err := f.reader.Resume(s.ctx, seen.Position); {
	case err == nil:
		f.resumed = true
		return nil
	case !errors.Is(err, codec.ErrChanged):
		return err
	case s.config.replaced != "new":
		return fmt.Errorf("%w, so reading it again could count records twice; restore the file, "+
			"or set `replaced: new` on the input if this is a different file", err)
	}
	s.env.Count("files replaced", 1)
	if err := f.close(); err != nil {
		return err
	}
	s.current, err = openPath(s.ctx, path, s.env, &s.config.Reading, nil)
	return err
}

// abandon lets a run that was stopped while finding its place commit what it has read.
func (s *source) abandon() error {
	err := s.Close()
	s.current = nil
	return cmp.Or(err, component.ErrNotYet)
}

func (s *source) Close() error {
	if s.current == nil {
		return nil
	}
	return s.current.close()
}
