package file

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// judge returns the status of a checked file that must not be read.
func (s *folderSource) judge(k *check, now time.Time) (how status, detail string, err error) {
	switch {
	case k.err != nil:
		return "", "", k.err
	case k.resume != nil && k.hash != k.resume.Hash:
		return "", "", errUnsettled
	case k.flaw != nil:
		if pathErr, ok := errors.AsType[*fs.PathError](k.flaw); ok {
			return failed, pathErr.Err.Error(), nil
		}
		return failed, k.flaw.Error(), nil
	case k.resume != nil || k.again:
		return "", "", nil
	}
	for _, key := range s.memoryKeys(k) {
		earlier, err := s.notes.recall(key, now, s.config.remember)
		if err != nil {
			return "", "", err
		} else if earlier != nil {
			kind, _, _ := strings.Cut(key, "/")
			return duplicated, fmt.Sprintf("it has the same %s as %s, archived at %s", kind, earlier.Name, spellTime(time.UnixMilli(earlier.At))), nil
		}
	}
	return "", "", nil
}

func spellTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func (s *folderSource) memoryKeys(k *check) (keys []string) {
	if slices.Contains(s.config.duplicates, "content") && k.hash != "" {
		keys = append(keys, contentNote+k.hash)
	}
	if slices.Contains(s.config.duplicates, "name") {
		keys = append(keys, nameNote+k.name)
	}
	return keys
}

// finish makes c the chunk whose commit settles the current file.
func (s *folderSource) finish(c *component.Chunk, how status, detail string, now time.Time) error {
	k, path := s.current, s.config.pathOf(s.current.drop)
	// A namesake in the other folder may be about to go to the same place.
	contested := s.watcher.busy[drop{k.name, !k.again}]
	v, begun := s.mover.plan(k.drop, how, &k.stamp, contested, now), k.resume != nil
	if how == archived || begun {
		for _, key := range s.memoryKeys(k) {
			s.notes.remember(key, k.name, now, s.config.remember)
		}
		s.notes.set(readingNote+k.key(), nil)
	}
	if how == failed && begun {
		v.Stamp, v.Changed = nil, 0
	}
	s.notes.set(moveNote+k.key(), v)
	s.unmoved++
	c.Committed = func() error {
		_, err := s.mover.make(k.drop, v)
		return err
	}

	s.env.Count("files "+string(how), 1)
	if how != archived {
		s.report("%s goes to %s: %s", path, s.config.ends[how], detail)
	}
	missing, err := s.followSequence(k, how)
	object := facts(codec.FileOrigin(path), how)
	for _, fact := range [][2]string{
		{"detail", detail}, {"moved_to", filepath.ToSlash(s.mover.target(k.drop, v))}, {"finished", spellTime(now)}, {"hash", k.hash}, {"missing", missing},
	} {
		value := record.Null()
		if fact[1] != "" {
			value = record.Text(strings.ToValidUTF8(fact[1], "\ufffd"))
		}
		object = value.AppendJSON(record.AppendName(object, fact[0]))
	}
	object = strconv.AppendInt(record.AppendName(object, "bytes"), k.Size, 10)
	c.File = component.FilePart{Source: path, Key: k.key(), Facts: append(object, '}')}
	return errors.Join(err, s.leave())
}

// report tells of something that needs attention: at once in a run that may not end for weeks, and in the summary.
func (s *folderSource) report(format string, args ...any) {
	if s.env.Warn(format, args...); !s.env.Once {
		s.env.Log.Warn(fmt.Sprintf(format, args...))
	}
}

// followSequence returns the numbers that are missing before a file. A failed file is itself missing.
func (s *folderSource) followSequence(k *check, how status) (missing string, err error) {
	numbering := s.config.sequence
	if numbering == nil || how == failed {
		return "", nil
	}
	name, number, ok := numbering.parse(k.name)
	if !ok {
		s.report("%s has no number that `sequence` can find", k.name)
		return "", nil
	}
	state := series{Latest: number - 1}
	if _, err := s.notes.get(seriesNote+name, &state); err != nil {
		return "", err
	}
	a := numbering.arrive(&state, number, how == duplicated || k.again)
	s.notes.set(seriesNote+name, state)
	switch {
	case a.gap > 0:
		s.env.Count("files missing", a.gap)
		s.report("a gap in the sequence: %s did not come before %s", a.missing, k.name)
	case a.late:
		s.env.Count("files that filled a gap", 1)
	case a.stray:
		s.report("%s is out of sequence", k.name)
	}
	return a.missing, nil
}
