//go:build unix

package state

import (
	"errors"
	"os"
	"testing"

	"github.com/weir-stream/weir/internal/disk"
)

func TestOnlyAKilledRunsSpillIsRemoved(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	options := Options{FS: disk.OS}
	live, killed := Temporary(options), Temporary(options)
	if err := errors.Join(live.ensureDatabase(), killed.ensureDatabase(), killed.db.Close(), killed.lock.Close(), Temporary(options).Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(killed.dir); err == nil {
		t.Error("the killed run's folder is still there")
	}
	if _, err := os.Stat(live.dir); err != nil {
		t.Errorf("the live run's folder: %v", err)
	}
	if err := live.Close(); err != nil {
		t.Error(err)
	}
}
