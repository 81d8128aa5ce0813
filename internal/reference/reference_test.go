package reference_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/weir-stream/weir/internal/builtin"
	"github.com/weir-stream/weir/internal/reference"
)

func TestPagesAreCurrent(t *testing.T) {
	dir, pages := filepath.Join("..", "..", "docs", "reference"), reference.Pages(builtin.Registry())
	if os.Getenv("UPDATE") != "" {
		err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o777))
		for name, text := range pages {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range pages {
		if got, _ := os.ReadFile(filepath.Join(dir, name)); string(got) != want {
			t.Errorf("docs/reference/%s is stale; run make docs", name)
		}
	}
	if files, _ := os.ReadDir(dir); len(files) != len(pages) {
		t.Errorf("docs/reference has %d pages, want %d; run make docs", len(files), len(pages))
	}
}
