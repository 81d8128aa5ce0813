package folder

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filetext"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/storage"
)

// A stamp tells whether a file has changed.
type stamp struct {
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	Version  string `json:"version,omitempty"`
}

func stampOf(info storage.Info) stamp {
	return stamp{info.Size, info.Modified.UnixNano(), info.Version}
}

// fits reports whether a file is the one that was stamped. A version settles that alone, since some servers list another time than they give for one file.
func (s stamp) fits(info storage.Info) bool {
	if s.Version != "" {
		return s.Version == info.Version && s.Size == info.Size
	}
	return s == stampOf(info)
}

// A sighting is a file as the scans have seen it.
type sighting struct {
	drop
	stamp
	info storage.Info
	// first is when it was first seen, and since when it was first seen with this stamp.
	first, since time.Time
	// held says that a writer had it open at the last scan.
	held bool
}

func (s *sighting) isGrowing() bool { return s.since != s.first }

// A watcher finds the files that are complete.
type watcher struct {
	config *config
	ctx    context.Context
	env    *component.Env
	notes  *notebook
	// busy holds the files that have been handed out and not yet released.
	busy      map[drop]bool
	unsettled map[drop]*sighting
	left      map[drop]leftFile
	// started is the time of the first scan, and due that of the next.
	started, due time.Time
	// listing is set while the folder is being listed, and idle if the last scan found nothing to do.
	listing *listing
	idle    bool
	// nextCensus is when a listing will next include the names that no pattern takes, and passedOver the first of those last reported.
	nextCensus time.Time
	passedOver string
}

// A listing is what the folder and its reprocess folder held.
type listing struct {
	files, again []storage.Info
	err          error
	// busy holds the files that were busy when it began, which it may show although they have gone.
	busy map[drop]bool
	done chan struct{}
}

// scan returns, in order, the complete files that are not busy. It waits for no server, and returns component.ErrNotYet if it needs one's answer.
func (w *watcher) scan(now time.Time) ([]*sighting, error) {
	if w.listing == nil && now.Before(w.due) {
		return nil, nil
	}
	if w.listing == nil {
		w.list(now)
	}
	l := w.listing
	select {
	case <-l.done:
		w.listing = nil
	default:
		if w.idle && !w.env.Once {
			return nil, nil
		}
		return nil, component.ErrNotYet
	}
	if l.err != nil {
		return nil, l.err
	}
	if w.started.IsZero() {
		w.started = now
	}
	w.pointOutOthers(l.files)
	ready := w.choose(w.sight(l, now), now)
	// However short `poll` is, or files' ages, a crowded folder leaves time for reading.
	if rested := time.Now().Add(4 * time.Since(now)); w.due.Before(rested) {
		w.due = rested
	}
	w.idle = len(ready) == 0
	if !w.idle {
		w.due = now
	}
	return ready, nil
}

func (w *watcher) list(now time.Time) {
	l := &listing{busy: maps.Clone(w.busy), done: make(chan struct{})}
	w.listing = l
	withOthers := now.After(w.nextCensus)
	if withOthers {
		w.nextCensus = now.Add(time.Minute)
	}
	list := func() {
		l.files, l.again, l.err = w.config.list(w.ctx, w.env, withOthers)
		close(l.done)
	}
	if !w.config.isRemote() {
		list()
		return
	}
	go func() {
		list()
		w.env.Wake()
	}()
}

// list lists the files that may be taken, and their markers, or else all, once any that has the name of a place has been renamed.
func (c *config) list(ctx context.Context, env *component.Env, withOthers bool) (files, again []storage.Info, err error) {
	filter := storage.Filter{Match: func(name string) bool {
		return withOthers || c.takes(strings.TrimSuffix(name, c.marker)) || slices.Contains(c.reserved, name)
	}}
	files, err = c.store.List(ctx, c.dir, filter)
	if slices.ContainsFunc(files, func(f storage.Info) bool { return f.Type.IsRegular() && slices.Contains(c.reserved, f.Name()) }) {
		if err := c.makePlaces(ctx, env); err != nil {
			return nil, nil, err
		}
		files, err = c.store.List(ctx, c.dir, filter)
	}
	if err != nil {
		return nil, nil, filetext.Describe(c.dir, err)
	}
	if again, err = c.store.List(ctx, c.reprocess, filter); err != nil && !storage.IsAbsent(err) {
		return nil, nil, filetext.Describe(c.reprocess, err)
	}
	return files, again, nil
}

// sight returns, in order, the files of a listing that are this input's to take.
func (w *watcher) sight(l *listing, now time.Time) (found []*sighting) {
	c, listed := w.config, map[drop]bool{}
	for i, info := range slices.Concat(l.files, l.again) {
		listed[drop{info.Name(), i >= len(l.files)}] = true
	}
	w.forgetLeft(listed, now)
	for i, info := range slices.Concat(l.files, l.again) {
		d := drop{info.Name(), i >= len(l.files)}
		switch left, isLeft := w.left[d]; {
		case l.busy[d] || !c.takes(d.name) || !d.again && slices.Contains(c.reserved, d.name) || !w.isFile(info):
		case c.marker != "" && !d.again && !listed[drop{name: d.name + c.marker}]:
		case isLeft && left.stamp == stampOf(info):
		default:
			s := w.unsettled[d]
			if s == nil {
				s = &sighting{drop: d, stamp: stampOf(info), first: now, since: now}
			} else if s.stamp != stampOf(info) {
				s.stamp, s.since = stampOf(info), now
			}
			s.info, found = info, append(found, s)
		}
	}
	slices.SortFunc(found, w.compare)
	return found
}

// pointOutOthers names the files that none of the pipeline's inputs will take, since a wrong pattern looks like a quiet sender.
func (w *watcher) pointOutOthers(files []storage.Info) {
	c := w.config
	var others []string
	for _, info := range files {
		name := strings.TrimSuffix(info.Name(), c.marker)
		if info.Type.IsRegular() && !c.takes(name) && !c.isTemporary(name) && !c.files.Uses(storage.Join(c.dir, name)) {
			others = append(others, info.Name())
		}
	}
	if len(others) == 0 || others[0] == w.passedOver {
		return
	}
	w.passedOver = others[0]
	report(w.env, "%s has files whose names do not match, which are passed over: %d, such as %s", c.dir, len(others), others[0])
}

// isFile is true of a link too, which is then set aside, unless it is to a folder.
func (w *watcher) isFile(info storage.Info) bool {
	if info.Type == fs.ModeSymlink && !w.config.isRemote() {
		target, err := w.config.store.Stat(w.ctx, info.Path)
		return err != nil || !target.Type.IsDir()
	}
	return info.Type.IsRegular() || info.Type == fs.ModeSymlink
}

// choose hands out the files that are complete, and sets the time of the next scan.
func (w *watcher) choose(found []*sighting, now time.Time) (ready []*sighting) {
	// A file that is only waiting to settle keeps its place ahead of those that came no earlier.
	var blockedFrom time.Time
	w.unsettled, w.due = map[drop]*sighting{}, now.Add(w.config.poll)
	for _, s := range found {
		settles := w.settles(s)
		s.held = !settles.After(now) && w.hasWriter(s)
		switch {
		case settles.After(now):
			if !s.isGrowing() && (blockedFrom.IsZero() || s.first.Before(blockedFrom)) {
				blockedFrom = s.first
			}
			w.unsettled[s.drop] = s
			if settles.Before(w.due) {
				w.due = settles
			}
		case s.held, !blockedFrom.IsZero() && !s.first.Before(blockedFrom):
			w.unsettled[s.drop] = s
		default:
			ready, w.busy[s.drop] = append(ready, s), true
		}
	}
	return ready
}

func (w *watcher) hasWriter(s *sighting) bool {
	if w.config.isRemote() || !s.info.Type.IsRegular() {
		return false
	}
	has, _ := disk.HasWriter(s.info.Path) // where that is not known, `settle` alone decides
	return has
}

// settles is when a file counts as complete. Its own time may be from a clock that is ahead and, on a server, from one that is behind.
func (w *watcher) settles(s *sighting) time.Time {
	switch modified := time.Unix(0, s.Modified); {
	case w.config.marker != "" && !s.again, s.Version != "":
		return s.since
	case modified.Before(s.since) && !s.isGrowing() && !w.config.isRemote():
		return modified.Add(w.config.settle)
	}
	return s.since.Add(w.config.settle)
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
		if s.since.Equal(w.started) && !s.held {
			return true
		}
	}
	return false
}

// A leftFile is one that has been dealt with and left in its place.
type leftFile struct {
	stamp
	// Gone is when it was first missed, in Unix milliseconds. It may come back, as when a share is mounted again.
	Gone int64 `json:"gone,omitempty"`
}

func (w *watcher) keepLeft(d drop, f leftFile) {
	w.left[d] = f
	w.notes.set(leftNote+d.key(), f)
}

func (w *watcher) forgetLeft(listed map[drop]bool, now time.Time) {
	for d, f := range w.left {
		switch {
		case listed[d] && f.Gone != 0:
			w.keepLeft(d, leftFile{stamp: f.stamp})
		case listed[d]:
		case f.Gone == 0:
			w.keepLeft(d, leftFile{f.stamp, now.UnixMilli()})
		case now.Sub(time.UnixMilli(f.Gone)) > w.config.remember:
			delete(w.left, d)
			w.notes.set(leftNote+d.key(), nil)
		}
	}
}
