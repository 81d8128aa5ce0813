package filesink

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filenote"
	"github.com/weir-stream/weir/internal/disk"
)

// A format1File is the note of a plain file in state format 1, which added to
// the file in place, ahead of the commit, and cut it back after a crash.
type format1File struct {
	filenote.Location
	Format string `json:"format"`
	extent
	Columns []string `json:"columns"`
	// Copies counts its rewrites. The last may still have to be renamed.
	Copies int `json:"copies"`
	// Open says that the run had not ended, so the file may go on past its extent.
	Open bool `json:"open"`

	key string
}

// findFormat1File returns a plain output's old note, if it has one, and then gives the output
// a tag that a second upgrade, as of a backup, would give it too.
func (s *sink) findFormat1File(here filenote.Location) (*format1File, error) {
	if !s.isPlain() {
		return nil, nil
	}
	index, err := filenote.Load(format1Notes{s.env.Notes}, "")
	old := new(format1File)
	key, known := index.Find(here, old)
	old.key = key
	if err != nil || !known {
		return nil, err
	}
	s.env.Claim(old.key)
	s.head.Tag = fmt.Sprintf("%010x", xxh3.HashString(old.key)>>24)
	return old, nil
}

// format1Notes lists only the notes of plain files.
type format1Notes struct{ component.Notes }

func (n format1Notes) List(string) (plain []component.Note, _ error) {
	// Their keys are absolute paths, which may be quoted or start with a drive's letter.
	for _, start := range strings.Split(`/"ABCDEFGHIJKLMNOPQRSTUVWXYZ`, "") {
		notes, err := n.Notes.List(start)
		if err != nil {
			return nil, err
		}
		plain = append(plain, notes...)
	}
	return plain, nil
}

// adopt brings a file to its last commit, and replaces its note.
func (s *sink) adopt(old *format1File) error {
	files, path := s.env.FS, s.final(s.text)
	copyPath := func(n int) string { return filepath.Join(s.root, "."+s.text+".weir-"+strconv.Itoa(n)) }
	if err := unlessAbsent(files.Remove(copyPath(old.Copies + 1))); err != nil {
		return err
	}
	if err := unlessAbsent(disk.Rename(files, copyPath(old.Copies), path)); err != nil {
		return err
	}
	s.changed[s.text] = &pathNote{extent: old.extent, Columns: old.Columns, Format: old.Format}
	s.unsent = append(s.unsent, component.Note{Key: old.key})

	found, err := standingOf(files, path, old.extent)
	switch {
	case err != nil || !old.Open:
		return err
	case found == taken && old.Size > 0:
		s.env.Warn("%s was removed after a crash; it may have ended with uncommitted records, which have been written again", path)
	case found == longer:
		// Nothing shows that the rest is the crashed run's own, so it is kept.
		aside, err := copyAside(files, path, old.Size, s.root)
		if err != nil {
			return err
		}
		s.env.Warn("%s ended with records that a crashed run had not committed; they are being written again, and the old ones are in %s", path, aside)
		return cut(files, path, old.Size)
	}
	return nil
}

// upgradePart completes a closed part's note, and reports whether it may be unpublished.
// Format 1 had no serial, and removed an addition's staged file once it was added.
func (s *sink) upgradePart(p *partNote) bool {
	if s.head.Serial > 0 || p.Base == 0 {
		return true
	}
	p.Adds = true
	_, err := s.staging.files.Stat(s.staging.path(p.Stage))
	return err == nil
}

// isFormat1Replacement reports whether a part replaces a file whose extent was not noted.
func isFormat1Replacement(p *partNote) bool { return p.Replaces && p.Alone == "" }

// warnOfAbandoned names plain files that a crashed run of format 1 was writing and that
// no output of this run has claimed. They are not cut back: they may have a new owner.
func warnOfAbandoned(env *component.Env) error {
	if !env.Claim("abandoned files") {
		return nil
	}
	notes, err := format1Notes{env.Notes}.List("")
	for _, note := range notes {
		var other format1File
		if filenote.Decode(note, &other) != nil || !other.Open || !env.Claim(note.Key) {
			continue
		}
		if info, err := env.FS.Stat(filepath.FromSlash(other.Absolute)); err == nil && info.Size() > other.Size {
			env.Warn("a crashed run committed only the first %d bytes of %s; what it wrote after them is being written again", other.Size, other.Absolute)
		}
	}
	return err
}
