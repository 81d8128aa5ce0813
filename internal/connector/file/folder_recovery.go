package file

import (
	"os"

	"github.com/weir-stream/weir/internal/component"
)

// adopt calls take for each note of a kind that is about one of this input's files.
func (s *folderSource) adopt(kind string, take func(drop, component.Note) error) error {
	notes, err := s.notes.list(kind)
	for _, note := range notes {
		if d := dropOf(note.Key); err == nil && s.config.takes(d.name) && s.env.Claim(s.notes.prefix+kind+note.Key) {
			s.watcher.busy[d], err = true, take(d, note)
		}
	}
	return err
}

func (s *folderSource) repeatMoves() error {
	return s.adopt(moveNote, func(d drop, note component.Note) error {
		var v move
		if err := decodeNote(note, &v); err != nil {
			return err
		}
		s.unmoved++
		moved, err := s.mover.make(d, v)
		if moved {
			s.env.Count("moves finished", 1)
		}
		return err
	})
}

func (s *folderSource) resumeReading() error {
	return s.adopt(readingNote, func(d drop, note component.Note) error {
		c := &check{sighting: &sighting{drop: d}, resume: new(progress)}
		if info, err := os.Stat(s.config.pathOf(d)); err == nil {
			c.stamp = stampOf(info)
		}
		s.waiting, s.total = append(s.waiting, c), s.total+c.Size
		return decodeNote(note, c.resume)
	})
}
