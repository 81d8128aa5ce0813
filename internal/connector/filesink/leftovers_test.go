package filesink_test

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weir-stream/weir/internal/connector/filetest"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/engine"
)

func hidden(s filetest.Site) []string {
	paths, err := filepath.Glob(s.Path("out/.*"))
	s.Must(err)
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
	s := filetest.NewSite(t, "inputs: [file: in.jsonl]\noutputs: [file: out/all.jsonl, file: 'out/{k}.jsonl']", map[string]string{"in.jsonl": `{"k":1}`})
	others := []string{s.Path("out/.calls.csv.weir-1"), s.Path("out/.weir-abcdefghij")}
	leave := func(paths ...string) {
		for _, path := range paths {
			s.Must(os.MkdirAll(filepath.Dir(path), 0o777))
			s.Must(os.WriteFile(path, nil, 0o666))
		}
	}
	leave(others...)
	var killed []string
	files := &renameHook{disk.OS, func() {
		before := hidden(s)
		s.Must(s.Run(context.Background(), engine.Options{}).Err)
		if after := hidden(s); len(before) != 5 || !slices.Equal(before, after) {
			t.Errorf("beside a live run's %q, another left %q", before, after)
		}
		killed = slices.DeleteFunc(before, func(path string) bool { return slices.Contains(others, path) })
	}}
	s.Must(s.Run(context.Background(), engine.Options{FS: files}).Err)

	leave(killed[0], killed[1], filepath.Join(killed[2], "part"), s.Path("out/.earlier.csv.weir-"+rand.Text()))
	s.Must(s.Run(context.Background(), engine.Options{}).Err)
	if !slices.Equal(hidden(s), others) {
		t.Errorf("the hidden files are %q, want %q", hidden(s), others)
	}
}
