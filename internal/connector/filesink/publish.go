package filesink

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-stream/weir/internal/connector/filetext"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/storage"
)

// A publication puts one commit's closed parts in their places.
type publication struct {
	*sink
	parts  []partNote
	serial int64
	// afterCrash says that an earlier run may have done any of it. If its mark shows that it had not begun, unbegun is set.
	afterCrash, unbegun bool
}

func (j *publication) run() error {
	if storage.IsRemote(j.root) {
		return j.upload()
	}
	return j.between(j.moveAndAdd)
}

// between does the work that readers can see between two changes to the output's mark.
func (j *publication) between(work func() error) error {
	if !j.env.Durable {
		if err := work(); err != nil {
			return err
		}
		return j.marks.noteGuests()
	}
	if len(j.parts) > 0 {
		if err := j.writeMark(j.serial, j.serial-1); err != nil {
			return err
		}
		err := work()
		if _, isLost := errors.AsType[stagedChanged](err); isLost {
			// The next run would take a staged file that is gone for one that had been published.
			return errors.Join(err, j.writeMark(j.serial-1, j.serial-1))
		}
		if err != nil {
			return err
		}
	}
	return j.writeMark(j.serial, j.serial)
}

func (j *publication) moveAndAdd() error {
	folders, folded := map[string]bool{}, map[string]bool{}
	var additions []*partNote
	for i := range j.parts {
		p := &j.parts[i]
		path := j.final(p.path())
		if p.Adds {
			additions = append(additions, p)
		} else {
			// Nothing is overwritten by accident, as where names that differ in case are one file.
			replace := !j.env.Durable && !folded[strings.ToLower(path)]
			folded[strings.ToLower(path)] = true
			if err := j.move(p, replace); err != nil {
				return writeError(path, err)
			}
			folders[filepath.Dir(path)] = true
		}
	}
	if err := j.addAll(additions); err != nil || len(folders) == 0 {
		return err
	}
	if err := j.syncFolders(slices.Collect(maps.Keys(folders))); err != nil || !j.env.Durable {
		return err
	}
	// Only now, so that a file never has neither name.
	return j.syncFolders([]string{j.staging.dir})
}

func (j *publication) addAll(parts []*partNote) error {
	add := func(p *partNote) error { return writeError(j.final(p.path()), j.add(p, j.afterCrash)) }
	if !j.afterCrash {
		return storage.EachAtOnce(parts, add)
	}
	for _, p := range parts {
		if err := add(p); err != nil {
			return err
		}
	}
	return nil
}

func (j *publication) syncFolders(dirs []string) error {
	return storage.EachAtOnce(dirs, func(dir string) error { return writeError(dir, unlessAbsent(disk.SyncDir(j.env.FS, dir))) })
}

// move publishes a part that is a whole file.
func (j *publication) move(p *partNote, replace bool) error {
	path, stage := j.final(p.path()), p.Stage
	if waits, err := j.isWaiting(p); !waits || err != nil {
		return err
	}
	if j.appends {
		switch found, err := standingOf(j.env.FS, path, p.base()); {
		case err != nil:
			return err
		case found == taken && p.Alone != "":
			stage = p.Alone
		case found != taken && found != intact && !isFormat1Replacement(p):
			return errChanged(path, p.base())
		}
	}
	err := j.store.Publish(j.ctx, path, j.staging.path(stage), replace || j.appends)
	if errors.Is(err, fs.ErrExist) {
		return j.store.Publish(j.ctx, j.otherName(p), j.staging.path(stage), false)
	}
	if storage.IsAbsent(err) {
		return stagedChanged(j.staging.path(stage))
	}
	return err
}

// otherName is for a part whose name was taken after it was chosen.
func (j *publication) otherName(p *partNote) string {
	stem := filetext.Stem(p.path())
	other := j.final(stem + "-" + p.Stage + p.path()[len(stem):])
	j.env.Warn("%s was taken by another file, so its records are in %s", j.final(p.path()), other)
	return other
}

// isWaiting reports whether a part's staged file is sound and has yet to be moved.
func (j *publication) isWaiting(p *partNote) (bool, error) {
	staged, err := examine(j.env.FS, j.staging.path(p.Stage))
	if err != nil {
		return false, err
	}
	defer staged.close()
	if j.afterCrash {
		if moved, err := j.wasMoved(p, staged); moved || err != nil {
			return false, err
		}
	}
	found, err := staged.against(p.extent)
	if err != nil || found == intact || staged.exists() && p.Size == 0 && found == taken {
		return true, err
	}
	return false, j.missing(p, j.afterCrash)
}

// wasMoved reports whether a run that crashed had published a part. If its file is neither staged nor in its
// place, a reader has it, unless publishing had not begun or the whole hidden folder has been cleared away.
func (j *publication) wasMoved(p *partNote, staged specimen) (bool, error) {
	if found, err := standingOf(j.env.FS, j.final(p.path()), p.extent); err != nil || found == intact && (p.Tail != 0 || !staged.exists()) {
		return true, err
	}
	gone := !staged.exists()
	if p.Alone != "" && !gone {
		_, err := j.env.FS.Stat(j.staging.path(p.Alone))
		gone = storage.IsAbsent(err)
	}
	_, err := j.env.FS.Stat(j.staging.dir)
	return gone && (p.Size == 0 || !j.unbegun && err == nil), unlessAbsent(err)
}

// missing deals with a closed part whose staged file is gone or damaged.
func (s *sink) missing(p *partNote, afterCrash bool) error {
	if !afterCrash {
		return stagedChanged(s.staging.path(p.Stage))
	}
	if err := s.lost(p); err != nil || !s.appends {
		return err
	}
	// Its file stays as it was, or it may have been published after all.
	past, err := s.pathNote(p.Key)
	if err == nil && p.Adds {
		past.Anew = p.base()
		s.changed[p.Key] = past
	}
	return err
}
