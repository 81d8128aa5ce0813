package dialect_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/dialect"
	"github.com/weir-stream/weir/internal/dialect/draft"
	"github.com/weir-stream/weir/internal/engine"
	"github.com/weir-stream/weir/internal/pipeline"
)

// files holds text by path. What a run writes is named out*, or rejects.jsonl.
type files map[string]string

// run runs a file on the topics beside it, then runs its conversion, and returns what both wrote.
func run(t *testing.T, source string, given files) (files, error) {
	t.Helper()
	written, converted, err := runOnce(t, "source.json", source, given)
	if err != nil {
		return nil, err
	}
	again, _, err := runOnce(t, "converted.yaml", converted, given)
	// Rejects name their folder, and a missing time is filled from the clock.
	same := func(name string) bool { return name == "rejects.jsonl" || again[name] == written[name] }
	for name := range written {
		if err != nil || !same(name) && !strings.Contains(t.Name(), "NullTimestamp") {
			t.Fatalf("the conversion differs: %v\n%s\n%q\n%q", err, converted, written, again)
		}
	}
	return written, nil
}

func runOnce(t *testing.T, name, source string, given files) (written files, converted string, err error) {
	t.Helper()
	dir := t.TempDir()
	for path, text := range given {
		if err := os.WriteFile(filepath.Join(dir, path), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	translation, err := dialect.Read(name, []byte(source), dialect.Options{})
	if err != nil {
		return nil, "", err
	}
	options := pipeline.Options{Registry: builtin.Registry(), Dir: dir, Topics: dir, Rejects: filepath.Join(dir, "rejects.jsonl")}
	plan, err := pipeline.Build(translation.Pipeline, options)
	if err != nil {
		return nil, "", err
	}
	if err := engine.New(plan, engine.Options{Workers: 1, Memory: 64 << 20}).Run(t.Context()); err != nil {
		t.Fatal(err)
	}
	written = files{}
	paths, err := fs.Glob(os.DirFS(dir), "*")
	for _, path := range paths {
		if _, wasGiven := given[path]; !wasGiven {
			text, readErr := os.ReadFile(filepath.Join(dir, path))
			written[path], err = string(text), errors.Join(err, readErr)
		}
	}
	return written, draft.YAML(translation.Pipeline), err
}

// values decodes JSON values that follow one another.
func values(t *testing.T, text string) (all []any) {
	t.Helper()
	for decoder := json.NewDecoder(bytes.NewReader([]byte(text))); decoder.More(); {
		var v any
		if err := decoder.Decode(&v); err != nil {
			t.Fatalf("%v in %s", err, text)
		}
		all = append(all, v)
	}
	return all
}

// column returns one member of each object.
func column(objects []any, name string) (members []any) {
	for _, object := range objects {
		members = append(members, object.(map[string]any)[name])
	}
	return members
}

func expect(t *testing.T, got, want []any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		spelledGot, _ := json.Marshal(got)
		spelledWant, _ := json.Marshal(want)
		t.Errorf("\ngot  %s\nwant %s", spelledGot, spelledWant)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}
