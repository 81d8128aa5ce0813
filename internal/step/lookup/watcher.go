package lookup

import (
	"cmp"
	"context"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A watcher keeps a table that is a file on this machine up to date. The workers themselves look
// for a new one, so that it needs no goroutine, and no record after a change gets the old table.
type watcher struct {
	holder
	*config
	log  *slog.Logger
	live bool
	jail *component.Jail
	// tried is the file as it was last read, with or without success.
	tried fs.FileInfo
}

const (
	lookEvery = 250 * time.Millisecond
	// A file that was written to within this time may be unfinished.
	settleTime = 750 * time.Millisecond
)

func (w *watcher) start(schema *record.Schema) error {
	file, err := os.Open(w.file)
	if err != nil {
		return err
	}
	defer file.Close()
	if w.tried, err = file.Stat(); err != nil {
		return err
	}
	if err := w.defaultFields(file, schema); err != nil {
		return err
	}
	t, err := w.load(file)
	w.refresh = w.look
	w.table.Store(t)
	w.stale.Store(w.live)
	if w.live {
		w.lookNow = w.lookOnceSettled
	}
	return err
}

func (w *watcher) look(count func(figure string)) {
	w.reload(count)
	w.stale.Store(false)
	time.AfterFunc(lookEvery, func() { w.stale.Store(true) })
}

func (w *watcher) lookOnceSettled(ctx context.Context) {
	for {
		info, err := os.Stat(w.file)
		if err != nil || isSettled(info) || !component.Sleep(ctx, settleTime/10) {
			break
		}
	}
	// A look that is under way would clear the mark.
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stale.Store(true)
}

func isSettled(info fs.FileInfo) bool { return time.Since(info.ModTime()).Abs() >= settleTime }

func (w *watcher) loadFile() (*table, error) {
	file, err := os.Open(w.file)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return w.load(file)
}

func (w *watcher) reload(count func(figure string)) {
	info, err := os.Stat(w.file)
	if isSame(info, w.tried) || err == nil && !isSettled(info) {
		return
	}
	var t *table
	if err = cmp.Or(w.jail.Check(w.file), err); err == nil {
		t, err = w.loadFile()
	}
	if after, _ := os.Stat(w.file); !isSame(info, after) {
		return
	}
	w.tried = info
	if err != nil {
		count("failed reloads")
		w.log.Warn("the lookup table has changed but cannot be used, so the last good one stays", "table", w.file, "error", err)
		return
	}
	count("reloads")
	w.table.Store(t)
}

// isSame takes nil for a file that is not there.
func isSame(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
