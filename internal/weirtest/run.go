// Package weirtest runs whole pipelines in tests, and holds them to the promise
// that workers, chunks, spills, stops and crashes never change the bytes.
package weirtest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
)

// T is what testing.T and rapid.T share.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// A Job is a pipeline and its files. If the pipeline has no inputs it reads the
// files whose names start with "in"; with no outputs it writes out/main.jsonl.
// Other outputs must be under out/ too.
type Job struct {
	Pipeline string
	Files    map[string]string
	// Registry defaults to the built-in components.
	Registry *component.Registry
}

// A Result is what a run left behind.
type Result struct {
	// Files holds what is under out/, decompressed, by name.
	Files   map[string]string
	Summary engine.Summary
	Err     error
}

// Main returns out/main.jsonl.
func (r Result) Main() string { return r.Files["main.jsonl"] }

// Rejects returns the rejects.
func (r Result) Rejects() string { return r.Files["rejects.jsonl"] }

// A Project is a job laid out in a folder, to be run any number of times.
type Project struct {
	Job
	Dir string
	t   T
}

// NewProject writes a job's files to a folder that lasts as long as the test.
func NewProject(t T, job Job) *Project {
	t.Helper()
	dir, err := os.MkdirTemp("", "weirtest")
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	p := &Project{Job: job, Dir: component.RealPath(dir), t: t}
	for name, text := range job.Files {
		p.Write(name, text)
	}
	return p
}

// Path returns the path of a file in the project.
func (p *Project) Path(name string) string { return filepath.Join(p.Dir, name) }

// Write adds or replaces a file.
func (p *Project) Write(name, text string) {
	p.t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(p.Path(name)), 0o777), os.WriteFile(p.Path(name), []byte(text), 0o666)); err != nil {
		p.t.Fatalf("%v", err)
	}
}

// Build builds the pipeline.
func (p *Project) Build() (*pipeline.Pipeline, error) {
	root, err := pipeline.ParseYAML("pipeline.yaml", []byte(p.Pipeline))
	if err != nil {
		return nil, err
	}
	options := pipeline.Options{Registry: p.Registry, Dir: p.Dir, Rejects: p.Path("out/rejects.jsonl")}
	if options.Registry == nil {
		options.Registry = builtin.Registry()
	}
	if root.Get("inputs") == nil {
		options.Files = []string{p.Path("in*")}
	}
	if root.Get("outputs") == nil {
		options.Output = p.Path("out/main.jsonl")
	}
	return pipeline.Build(root, options)
}

// Run runs the pipeline until it or ctx ends.
func (p *Project) Run(ctx context.Context, options engine.Options) Result {
	p.t.Helper()
	plan, err := p.Build()
	if err != nil {
		return Result{Err: err}
	}
	if options.FS == nil {
		options.FS = disk.OS
	}
	run := engine.New(plan, options)
	result := Result{Files: map[string]string{}, Err: run.Run(ctx)}
	result.Summary = run.Summary()
	if err := p.collect(options.FS, "", result.Files); err != nil && !errors.Is(err, fs.ErrNotExist) && result.Err == nil {
		p.t.Fatalf("reading the outputs: %v", err)
	}
	return result
}

// marksFolder is what only a durable run leaves beside its outputs.
const marksFolder = ".weir-outputs"

func (p *Project) collect(files disk.FS, name string, into map[string]string) error {
	path := p.Path(filepath.Join("out", name))
	info, err := files.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		children, err := files.List(path)
		for _, child := range children {
			if child != marksFolder {
				err = errors.Join(err, p.collect(files, filepath.Join(name, child), into))
			}
		}
		return err
	}
	file, err := files.Open(path)
	if err != nil {
		return err
	}
	raw, err := io.ReadAll(file)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	content, err := codec.Text(bytes.NewReader(raw))
	into[filepath.ToSlash(name)] = strings.ReplaceAll(string(content), p.Dir+string(filepath.Separator), "")
	return err
}

// Run runs a job once on one worker, and fails the test if it fails.
func Run(t T, job Job) Result {
	t.Helper()
	result := NewProject(t, job).Run(context.Background(), engine.Options{Workers: 1})
	if result.Err != nil {
		t.Fatalf("the run failed: %v", result.Err)
	}
	return result
}
