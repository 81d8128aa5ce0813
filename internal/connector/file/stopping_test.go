package file_test

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/engine"
)

func (s site) hidden() []string {
	paths, err := filepath.Glob(s.Path("out/.*"))
	s.must(err)
	return paths
}

// renameHook runs a function before a run's first rename, when all its hidden files exist.
type renameHook struct {
	disk.FS
	before func()
}

func (h *renameHook) Rename(from, to string) error {
	if before := h.before; before != nil {
		h.before = nil
		before()
	}
	return h.FS.Rename(from, to)
}

func TestOnlyAKilledRunsHiddenFilesAreRemoved(t *testing.T) {
	s := newSite(t, "inputs: [file: in.jsonl]\noutputs: [file: out/all.jsonl, file: 'out/{k}.jsonl']", map[string]string{"in.jsonl": `{"k":1}`})
	others := []string{s.Path("out/.calls.csv.weir-1"), s.Path("out/.weir-abcdefghij")}
	leave := func(paths ...string) {
		for _, path := range paths {
			s.must(os.MkdirAll(filepath.Dir(path), 0o777))
			s.must(os.WriteFile(path, nil, 0o666))
		}
	}
	leave(others...)
	var killed []string
	files := &renameHook{disk.OS, func() {
		before := s.hidden()
		s.must(s.Run(context.Background(), engine.Options{}).Err)
		if after := s.hidden(); len(before) != 5 || !slices.Equal(before, after) {
			t.Errorf("beside a live run's %q, another left %q", before, after)
		}
		killed = slices.DeleteFunc(before, func(path string) bool { return slices.Contains(others, path) })
	}}
	s.must(s.Run(context.Background(), engine.Options{FS: files}).Err)

	leave(killed[0], killed[1], filepath.Join(killed[2], "part"), s.Path("out/.earlier.csv.weir-"+rand.Text()))
	if s.must(s.Run(context.Background(), engine.Options{}).Err); !slices.Equal(s.hidden(), others) {
		t.Errorf("the hidden files are %q, want %q", s.hidden(), others)
	}
}

// The change at the file's end is found only by a run that reads all of it again.
func TestAStopEndsTheSearchForAFilesPlace(t *testing.T) {
	for _, follow := range []string{"false", "true"} {
		t.Run("follow "+follow, func(t *testing.T) {
			text := strings.Repeat(`{"k":1}`+"\n", 30_000)
			s := newSite(t, "inputs: [file: {path: in.jsonl, follow: "+follow+"}]\noutputs: [file: out.jsonl]", map[string]string{"in.jsonl": text})
			s.once()
			s.Write("in.jsonl", text[:len(text)-3]+"2}\n")
			plan, err := s.Build()
			s.must(err)
			// Only the input is told, so the engine still asks it to read.
			stopped, stop := context.WithCancel(context.Background())
			open := plan.Inputs[0].Open
			plan.Inputs[0].Open = func(_ context.Context, env *component.Env) ([]component.Source, error) {
				if stop(); follow == "true" {
					return open(stopped, env)
				}
				sources, err := open(stopped, env)
				s.must(err)
				if err := sources[0].Read(new(component.Chunk)); !errors.Is(err, component.ErrNotYet) {
					t.Errorf("reading gave %v", err)
				}
				return nil, errors.Join(sources[0].Close(), context.Canceled)
			}
			if err := engine.New(plan, engine.Options{StateDir: s.Path("state"), Once: true}).Run(context.Background()); !errors.Is(err, context.Canceled) {
				t.Errorf("the run gave %v", err)
			}
		})
	}
}
