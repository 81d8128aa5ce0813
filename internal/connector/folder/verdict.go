package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filetext"
	"github.com/weir-stream/weir/internal/record"
)

// A verdict is how a file ends, and why.
type verdict struct {
	status status
	detail string
	// unread says that it may have records that have never been counted.
	unread bool
	// resent says that it has both the name and the text of an earlier file.
	resent bool
}

// judge returns the verdict on a checked file that must not be read, or else none.
func (s *source) judge(k *check, now time.Time) (verdict, error) {
	switch {
	case k.err != nil:
		return verdict{}, k.err
	case k.resume != nil && k.hash != k.resume.Hash:
		return verdict{}, errUnsettled
	case k.flaw != nil:
		flaw := k.flaw
		if pathErr, ok := errors.AsType[*fs.PathError](flaw); ok {
			flaw = pathErr.Err
		}
		return verdict{status: failed, detail: flaw.Error(), unread: true}, nil
	case k.resume != nil || k.again:
		return verdict{}, nil
	}
	for _, key := range s.memoryKeys(k) {
		earlier, err := s.notes.recall(key, now, s.config.remember)
		if err != nil {
			return verdict{}, err
		} else if earlier != nil {
			return s.judgeRepeat(k, key, earlier)
		}
	}
	return verdict{}, nil
}

// judgeRepeat is for a file that has the content, or else the name, of an earlier one.
func (s *source) judgeRepeat(k *check, key string, earlier *memory) (verdict, error) {
	kind, _, _ := strings.Cut(key, "/")
	v := verdict{status: duplicated, detail: fmt.Sprintf("it has the same %s as %s, archived at %s", kind, earlier.Name, spellTime(time.UnixMilli(earlier.At)))}
	if key != nameNote+k.name || k.hash != "" && k.hash == earlier.Hash {
		v.resent = earlier.Name == k.name
		return v, nil
	}
	if recurs, err := s.isOfNewLap(k.name); recurs || err != nil {
		return verdict{}, err
	}
	if k.hash != "" {
		v.unread = true
		v.detail += ", but other text; to have it read, put it in " + s.config.reprocess
	}
	return v, nil
}

// isOfNewLap reports whether a name is due again, because its sequence has started again.
func (s *source) isOfNewLap(name string) (bool, error) {
	numbering := s.config.sequence
	if numbering == nil || numbering.last == 0 {
		return false, nil
	}
	seriesName, number, ok := numbering.parse(name)
	var state series
	known, err := s.notes.get(seriesNote+seriesName, &state)
	return ok && (!known || numbering.isNew(&state, number)), err
}

func spellTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func (s *source) memoryKeys(k *check) (keys []string) {
	if slices.Contains(s.config.duplicates, "content") && k.hash != "" {
		keys = append(keys, contentNote+k.hash)
	}
	if slices.Contains(s.config.duplicates, "name") {
		keys = append(keys, nameNote+k.name)
	}
	return keys
}

// finish makes c the chunk whose commit settles the current file.
func (s *source) finish(c *component.Chunk, v verdict, now time.Time) error {
	k := s.current
	destination, err := s.dispose(c, k, v, now)
	if err != nil {
		return err
	}
	if v.status == archived || k.resume != nil {
		for _, key := range s.memoryKeys(k) {
			s.notes.remember(key, k.name, k.hash, now, s.config.remember)
		}
		s.notes.set(readingNote+k.key(), nil)
	}
	s.env.Count("files "+string(v.status), 1)
	switch {
	case v.status == archived:
	case s.config.leave:
		report(s.env, "%s is passed over as %s: %s", k.info.Path, v.status, v.detail)
	default:
		report(s.env, "%s goes to %s: %s", k.info.Path, s.config.ends[v.status], v.detail)
	}
	missing, err := s.followSequence(k, v)
	object := filetext.Facts(k.info.Path, string(v.status))
	for _, fact := range [][2]string{
		{"detail", v.detail}, {"moved_to", filepath.ToSlash(destination)}, {"finished", spellTime(now)}, {"hash", k.hash}, {"missing", missing},
	} {
		value := record.Null()
		if fact[1] != "" {
			value = record.Text(strings.ToValidUTF8(fact[1], "\ufffd"))
		}
		object = value.AppendJSON(record.AppendName(object, fact[0]))
	}
	object = strconv.AppendInt(record.AppendName(object, "bytes"), k.Size, 10)
	c.File = component.FilePart{Source: k.info.Path, Key: k.key(), Facts: append(object, '}'), Unread: v.unread}
	return errors.Join(err, s.leave())
}

// dispose has a chunk's commit move a file, and returns where to, or else remember that it was left.
func (s *source) dispose(c *component.Chunk, k *check, v verdict, now time.Time) (destination string, _ error) {
	if s.config.leave {
		s.watcher.keepLeft(k.drop, leftFile{stamp: k.stamp})
		s.release(k.drop)
		return "", nil
	}
	plan, err := s.mover.plan(k, v.status, now)
	if err != nil {
		return "", err
	}
	if v.status == failed && k.resume != nil {
		plan.Stamp, plan.Changed = nil, 0
	}
	s.notes.set(moveNote+k.key(), plan)
	s.unmoved++
	d := k.drop
	c.Committed = func() error { return s.mover.start(d, plan, false) }
	return s.config.target(d, plan), nil
}

// report tells of something that needs attention: at once in a run that may not end for weeks, and in the summary.
func report(env *component.Env, format string, args ...any) {
	env.Warn(format, args...)
	if !env.Once {
		env.Log.Warn(fmt.Sprintf(format, args...))
	}
}

// followSequence returns the numbers that are missing before a file. A failed file is itself missing.
func (s *source) followSequence(k *check, v verdict) (missing string, err error) {
	numbering := s.config.sequence
	// Where names recur, a file of an earlier lap that is sent again must not be taken for this lap's.
	if numbering == nil || v.status == failed || v.resent && numbering.last != 0 {
		return "", nil
	}
	name, number, ok := numbering.parse(k.name)
	if !ok {
		report(s.env, "%s has no number that `sequence` can find", k.name)
		return "", nil
	}
	state := series{Latest: number - 1}
	if _, err := s.notes.get(seriesNote+name, &state); err != nil {
		return "", err
	}
	a := numbering.arrive(&state, number, v.status == duplicated || k.again)
	s.notes.set(seriesNote+name, state)
	switch {
	case a.gap > 0:
		s.env.Count("files missing", a.gap)
		report(s.env, "a gap in the sequence: %s did not come before %s", a.missing, k.name)
	case a.late:
		s.env.Count("files that filled a gap", 1)
	case a.stray:
		report(s.env, "%s is out of sequence", k.name)
	}
	return a.missing, nil
}
