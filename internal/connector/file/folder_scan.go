package file

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"
)

// A stamp tells whether a file has changed.
type stamp struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
}

func stampOf(info fs.FileInfo) stamp { return stamp{info.Size(), info.ModTime().UnixNano()} }

// A sighting is a file as the scans have seen it.
type sighting struct {
	drop
	stamp
	// first is when it was first seen, and since when it was first seen with this stamp.
	first, since time.Time
}

func (s *sighting) isGrowing() bool { return s.since != s.first }

// A watcher finds the files that are complete.
type watcher struct {
	config *folderConfig
	// busy holds the files that have been handed out and not yet released.
	busy      map[drop]bool
	unsettled map[drop]*sighting
	// started is the time of the first scan, and due that of the next.
	started, due time.Time
}

// scan returns, in order, the complete files that are not busy.
func (w *watcher) scan(now time.Time) ([]*sighting, error) {
	if w.started.IsZero() {
		w.started = now
	}
	found, err := w.look(w.config.dir, false, now)
	again, againErr := w.look(w.config.reprocess, true, now)
	if err := errors.Join(err, againErr); err != nil {
		return nil, err
	}
	found = append(found, again...)
	slices.SortFunc(found, w.compare)

	var ready []*sighting
	// A file that is only waiting to settle keeps its place ahead of those that came no earlier.
	var blockedFrom time.Time
	w.unsettled, w.due = map[drop]*sighting{}, now.Add(w.config.poll)
	for _, s := range found {
		settles := w.settles(s)
		switch {
		case settles.After(now):
			if !s.isGrowing() && (blockedFrom.IsZero() || s.first.Before(blockedFrom)) {
				blockedFrom = s.first
			}
			if w.unsettled[s.drop] = s; settles.Before(w.due) {
				w.due = settles
			}
		case !blockedFrom.IsZero() && !s.first.Before(blockedFrom):
			w.unsettled[s.drop] = s
		default:
			ready, w.busy[s.drop] = append(ready, s), true
		}
	}
	// However short `poll` is, or files' ages, a crowded folder leaves time for reading.
	if rested := time.Now().Add(4 * time.Since(now)); w.due.Before(rested) {
		w.due = rested
	}
	if len(ready) > 0 {
		w.due = now
	}
	return ready, nil
}

// settles is when a file counts as complete. Its own time may be from a clock that is ahead.
func (w *watcher) settles(s *sighting) time.Time {
	switch modified := time.Unix(0, s.Modified); {
	case w.config.marker != "" && !s.again:
		return s.since
	case modified.Before(s.since) && !s.isGrowing():
		return modified.Add(w.config.settle)
	}
	return s.since.Add(w.config.settle)
}

func (w *watcher) look(dir string, again bool, now time.Time) (found []*sighting, _ error) {
	entries, err := os.ReadDir(dir)
	if err != nil && (!again || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)) {
		return nil, describe(dir, err)
	}
	for _, entry := range entries {
		d := drop{entry.Name(), again}
		if entry.IsDir() || w.busy[d] || !w.config.takes(d.name) || !again && slices.Contains(w.config.reserved, d.name) {
			continue
		}
		path := w.config.pathOf(d)
		if w.config.marker != "" && !again && !exists(path+w.config.marker) {
			continue
		}
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue // it has gone, or is a link to nothing or a pipe
		}
		s := w.unsettled[d]
		if s == nil {
			s = &sighting{d, stampOf(info), now, now}
		} else if s.stamp != stampOf(info) {
			s.stamp, s.since = stampOf(info), now
		}
		found = append(found, s)
	}
	return found, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (w *watcher) compare(a, b *sighting) int {
	if w.config.descending {
		a, b = b, a
	}
	order := 0
	switch w.config.order {
	case "time":
		order = cmp.Compare(a.Modified, b.Modified)
	case "size":
		order = cmp.Compare(a.Size, b.Size)
	}
	return cmp.Or(order, cmp.Compare(a.name, b.name), cmp.Compare(a.key(), b.key()))
}

// awaitsFirstFiles reports whether a file that was there at the start may still settle.
func (w *watcher) awaitsFirstFiles() bool {
	for _, s := range w.unsettled {
		if s.since.Equal(w.started) {
			return true
		}
	}
	return false
}
