package folder

import (
	"slices"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filetext"
	"github.com/weir-stream/weir/internal/storage"
)

// checkRestored refuses to go on from a backup while the archive has files that were read after it was made.
// They are not put back unasked, since a copy of the archive can make older files look the same.
func (s *source) checkRestored(now time.Time) error {
	var checked string
	var moved int64
	_, err := s.notes.get(restoredNote, &checked)
	if err != nil {
		return err
	}
	hasMoved, err := s.notes.get(movedNote, &moved)
	if err != nil {
		return err
	}
	if !hasMoved {
		s.notes.set(movedNote, now.UnixNano())
	}
	if s.env.Restored == checked || s.config.leave {
		return nil
	}
	if !hasMoved {
		var hour int64
		if _, err := s.notes.get(sweptNote, &hour); err != nil {
			return err
		}
		moved = hour * int64(time.Hour)
	}
	uncounted, err := s.archivedSince(s.config.ends[archived], time.Unix(0, moved))
	if err != nil {
		return err
	}
	if len(uncounted) == 0 {
		s.notes.set(restoredNote, s.env.Restored)
		return nil
	}
	remedy := "Move them back into " + s.config.dir
	if s.config.marker != "" {
		remedy += ", each with its " + s.config.marker + " file,"
	}
	return component.Usagef("the state was restored from a backup, and these files were archived after that was made, so it lacks their records:\n  %s\n"+
		"%s and run again. If one was read before the backup, move it out of the archive instead.", strings.Join(uncounted, "\n  "), remedy)
}

// archivedSince lists this input's files, in a folder and those inside it, that came there after the state's last move.
func (s *source) archivedSince(dir string, moved time.Time) (paths []string, _ error) {
	c := s.config
	found, err := c.store.List(s.ctx, dir, storage.Filter{})
	if storage.IsAbsent(err) {
		return nil, nil
	} else if err != nil {
		return nil, filetext.Describe(dir, err)
	}
	for _, info := range found {
		var more []string
		switch {
		case info.Type.IsDir() && !slices.Contains([]string{c.ends[duplicated], c.ends[failed], c.reprocess, c.dir}, info.Path):
			more, err = s.archivedSince(info.Path, moved)
		case info.Type.IsRegular() && c.takes(info.Name()):
			var isCounted bool
			if isCounted, err = s.hasCounted(info, moved); !isCounted {
				more = []string{info.Path}
			}
		}
		if err != nil {
			return nil, err
		}
		paths = append(paths, more...)
	}
	return paths, nil
}

func (s *source) hasCounted(file storage.Info, moved time.Time) (bool, error) {
	for _, d := range []drop{{name: file.Name()}, {name: file.Name(), again: true}} {
		var pending move
		isPending, err := s.notes.get(moveNote+d.key(), &pending)
		if err != nil || isPending && s.config.target(d, pending) == file.Path {
			return true, err
		}
	}
	var named memory
	isRemembered, err := s.notes.get(nameNote+file.Name(), &named)
	switch {
	case err != nil:
		return false, err
	case isRemembered && !file.Modified.After(moved):
		return true, nil
	// A server has a clock of its own, and may not note when a file was moved.
	case s.config.isRemote() && slices.Contains(s.config.duplicates, "name") && !isRemembered:
		return file.Changed.Before(moved.Add(-s.config.remember)), nil
	}
	return !file.Changed.After(moved), nil
}
