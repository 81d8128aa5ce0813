package replay_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/replay"
	"github.com/weir-stream/weir/internal/weirtest"
)

// A project reads its files whose names start with "in".
type project struct {
	*weirtest.Project
	t *testing.T
}

func newProject(t *testing.T, text string, files map[string]string) project {
	return project{weirtest.NewProject(t, weirtest.Job{Pipeline: text, Files: files}), t}
}

func (p project) state() replay.Options { return replay.Options{StateDir: p.Path("state"), Workers: 2} }

func (p project) files(names ...string) replay.Options {
	o := replay.Options{Workers: 2}
	for _, name := range names {
		o.Files = append(o.Files, p.Path(name))
	}
	return o
}

func (p project) builder(text string) replay.Builder {
	return func(options pipeline.Options) (*pipeline.Pipeline, error) {
		root, err := pipeline.ParseYAML("pipeline.yaml", []byte(text))
		if err != nil {
			return nil, err
		}
		options.Registry, options.Dir = builtin.Registry(), p.Dir
		return pipeline.Build(root, options)
	}
}

// give adds a file of input, and runs the pipeline on its state.
func (p project) give(name, text string, options engine.Options) weirtest.Result {
	p.t.Helper()
	p.Write(name, text)
	options.StateDir, options.Workers = p.Path("state"), 2
	result := p.Run(context.Background(), options)
	if result.Err != nil {
		p.t.Fatal(result.Err)
	}
	return result
}

func (p project) through(text string) engine.Options {
	at, err := record.TimeFormat{}.Parse(record.Text(text))
	must(p.t, err)
	return engine.Options{CloseThrough: &at}
}

type traced struct {
	Source, Role string
	Line         int
	Record       json.RawMessage
}

func (p project) trace(where string, o replay.Options) (records []traced, _ replay.Traced) {
	p.t.Helper()
	sum, err := replay.Trace(context.Background(), p.builder(p.Pipeline), replay.Question{Where: where}, o, func(row []byte) error {
		records = append(records, traced{})
		return json.Unmarshal(row, &records[len(records)-1])
	})
	must(p.t, err)
	return records, sum
}

// roles spells a trace as "2 counted, 3 duplicate".
func roles(records []traced) string {
	var each []string
	for _, r := range records {
		each = append(each, fmt.Sprint(r.Line, " ", r.Role))
	}
	return strings.Join(each, ", ")
}

func (p project) compare(newer string, o replay.Options) (rows string, _ replay.Compared) {
	p.t.Helper()
	sum, err := replay.Compare(context.Background(), p.builder(p.Pipeline), p.builder(newer), nil, o, func(row []byte) error {
		rows += string(row) + "\n"
		return nil
	})
	must(p.t, err)
	return rows, sum
}

func (p project) rebuild(o replay.Options) (replay.Rebuilt, error) {
	o.StateDir = p.Path("state")
	return replay.Rebuild(context.Background(), p.builder(p.Pipeline), nil, o)
}

func (p project) remove(name string) { must(p.t, os.Remove(p.Path(name))) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func expectError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("the error is %v, want one with %q", err, part)
	}
}
