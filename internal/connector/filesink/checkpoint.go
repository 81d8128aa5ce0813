package filesink

import (
	"errors"
	"slices"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filenote"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/storage"
)

func (s *sink) Checkpoint(last bool) (component.Checkpoint, error) {
	first := !s.started && s.env.Durable
	s.started = true
	if first {
		if err := errors.Join(refuseOrphans(s.env), warnOfAbandoned(s.env)); err != nil {
			return component.Checkpoint{}, err
		}
	}
	if last && s.isPlain() && !s.wrote {
		if err := s.beginEmptyFile(); err != nil {
			return component.Checkpoint{}, err
		}
	}
	unfinished, err := s.settleParts(last)
	if err != nil {
		return component.Checkpoint{}, err
	}
	closed, obsolete := s.closed, s.obsolete
	written := slices.Concat(unfinished, closed)
	advances := len(closed) > 0 || len(unfinished) > 0 && !storage.IsRemote(s.root)
	if advances {
		s.head.Serial++
	}
	checkpoint := component.Checkpoint{Sync: func() error { return s.sync(written) }}
	if s.env.Durable {
		checkpoint.Notes = s.notesOf(written, first || advances)
	}
	s.closed, s.obsolete, s.unsent = nil, nil, nil
	s.committing, s.changed = s.changed, map[string]*pathNote{}
	s.setAlarm()
	if s.env.Durable {
		checkpoint.Spent = s.spend(closed, last)
	}
	job := publication{sink: s, parts: closed, serial: s.head.Serial}
	checkpoint.Publish = func() error {
		if first || advances || !s.env.Durable {
			if err := job.run(); err != nil {
				return err
			}
		}
		s.ended = last
		return writeError(s.root, s.staging.remove(obsolete))
	}
	return checkpoint, nil
}

// beginEmptyFile gives a plain output that has had no records a valid file, unless a durable run has one already.
func (s *sink) beginEmptyFile() error {
	p, err := s.begin(s.text, nil)
	if err != nil || p.Continues {
		return err
	}
	if err := p.stream.End(); err != nil {
		return p.failure(err)
	}
	_, err = s.store.Stat(s.ctx, s.final(s.text))
	p.dirty = len(p.buffer) > 0 || err != nil
	return nil
}

// settleParts closes the parts that are due, and returns the others that have changed.
func (s *sink) settleParts(last bool) (unfinished []partNote, _ error) {
	now := time.Now()
	for _, p := range s.open {
		isDue := last || s.lifetime() > 0 && !now.Before(p.due())
		var err error
		switch {
		case s.appends && !p.dirty && !p.staged:
			s.forget(p)
		case s.appends && (isDue || s.config.live || p.stream.Outgrown()):
			err = p.failure(s.closeAddition(p))
		case isDue:
			err = s.end(p)
		case p.dirty:
			err = p.failure(p.settle())
			unfinished = append(unfinished, p.partNote)
		}
		if err != nil {
			return nil, err
		}
	}
	return unfinished, s.convertParts()
}

func (s *sink) notesOf(written []partNote, withHead bool) []component.Note {
	notes := s.unsent
	if withHead {
		notes = append(notes, filenote.Encode(s.headKey, s.head))
	}
	for _, p := range written {
		notes = append(notes, filenote.Encode(s.partKey(p.Stage), p))
	}
	if s.appends || s.has(seqWord) {
		for key, past := range s.changed {
			notes = append(notes, filenote.Encode(s.head.prefix()+pathNotes+key, past))
		}
	}
	return notes
}

// spend arranges for the notes of closed parts to be deleted once they are published, and only then what is
// left of their staged files. A live run's additions wait for the next commit, which saves each commit a sync.
func (s *sink) spend(closed []partNote, last bool) (spent func() []string) {
	var keys []string
	for _, p := range closed {
		keys = append(keys, s.partKey(p.Stage))
		switch {
		case p.Replaces:
			s.obsolete = append(s.obsolete, p.Stage, p.Alone)
		case storage.IsRemote(s.root):
			s.obsolete = append(s.obsolete, p.Stage, ticketName(p.Stage))
		case p.Adds && p.Inline == nil:
			s.obsolete = append(s.obsolete, p.Stage)
		}
	}
	if len(closed) == 0 {
		return nil
	}
	// With nothing open there may be no other cause for that commit.
	if len(s.open) == 0 || s.lifetime() == 0 {
		s.commitIn(time.Second)
	}
	if last || !s.appends || !s.config.live || s.isDueToRotate(closed) {
		return func() []string { return keys }
	}
	for _, key := range keys {
		s.unsent = append(s.unsent, component.Note{Key: key})
	}
	return nil
}

// isDueToRotate reports whether the next checkpoint may take one of the parts' files away, by when no doubt must be left.
func (s *sink) isDueToRotate(closed []partNote) bool {
	return s.config.rotate > 0 && slices.ContainsFunc(closed, func(p partNote) bool { return s.committing[p.Key].Size >= int64(s.config.rotate) })
}

// sync makes staged files survive a power cut.
func (s *sink) sync(parts []partNote) error {
	parts = slices.DeleteFunc(parts, func(p partNote) bool { return p.Inline != nil })
	if len(parts) == 0 || !s.env.Durable && storage.IsRemote(s.root) {
		return nil
	}
	files := s.staging.files
	err := storage.EachAtOnce(parts, func(p partNote) error {
		err := syncFile(files, s.staging.path(p.Stage))
		if err == nil && p.Alone != "" {
			err = syncFile(files, s.staging.path(p.Alone))
		}
		if storage.IsAbsent(err) {
			err = stagedChanged(s.staging.path(p.Stage))
		}
		return writeError(s.final(p.path()), err)
	})
	if err != nil || !s.env.Durable {
		return err
	}
	return writeError(s.root, disk.SyncDir(files, s.staging.dir))
}
