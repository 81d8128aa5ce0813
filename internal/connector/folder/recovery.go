package folder

import (
	"github.com/weir-stream/weir/internal/connector/filenote"
	"github.com/weir-stream/weir/internal/connector/filetext"
	"github.com/weir-stream/weir/internal/storage"
)

// adopt decodes each note of a kind that is about one of this input's files, and calls take for it.
func adopt[T any](s *source, kind string, take func(drop, T) error) error {
	notes, err := s.notes.list(kind)
	if err != nil {
		return err
	}
	for _, note := range notes {
		d := dropOf(note.Key)
		if !s.config.takes(d.name) || !s.env.Claim(s.notes.prefix+kind+note.Key) {
			continue
		}
		var v T
		if err := filenote.Decode(note, &v); err != nil {
			return err
		}
		if err := take(d, v); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) recallLeft() error {
	return adopt(s, leftNote, func(d drop, f leftFile) error {
		s.watcher.left[d] = f
		return nil
	})
}

func (s *source) repeatMoves() error {
	return adopt(s, moveNote, func(d drop, v move) error {
		if s.config.leave {
			// The move could not be made, which is why files are now left.
			s.notes.set(moveNote+d.key(), nil)
			if v.Stamp != nil {
				s.watcher.keepLeft(d, leftFile{stamp: *v.Stamp})
			}
			return nil
		}
		s.watcher.busy[d] = true
		s.unmoved++
		return s.mover.start(d, v, true)
	})
}

func (s *source) resumeReading() error {
	return adopt(s, readingNote, func(d drop, p progress) error {
		path := s.config.pathOf(d)
		info, err := s.config.find(s.ctx, path)
		if storage.IsAbsent(err) {
			info = storage.Info{Path: path}
		} else if err != nil {
			return filetext.Describe(path, err)
		}
		s.watcher.busy[d] = true
		s.enqueue(&check{sighting: &sighting{drop: d, stamp: stampOf(info), info: info}, resume: &p})
		return nil
	})
}
