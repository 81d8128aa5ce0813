package filesink

import (
	"errors"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/storage"
)

// The rule of ownership, which every output, rejects and statistics file follows:
//
// Weir adds to or replaces a file only if it is exactly as Weir left it, and cuts
// only what it has staged and not committed. It knows its own bytes by their
// extent. A file that has gone, or is empty, was taken by its reader, and a new
// one is started. Anything else stops the run, with a way forward.
//
// A file cannot show that the state has gone back in time, or that a run without
// the state is about to replace it. For those, each output has a mark beside its files.

// An extent is what Weir has written to a file.
type extent struct {
	Size int64 `json:"size,omitempty"`
	// Tail is the hash of the last bytes, or 0 if that is not known.
	Tail uint64 `json:"tail,omitempty"`
}

// extentOf returns that of some pieces of text, one after another.
func extentOf(pieces ...*io.SectionReader) (e extent, _ error) {
	const tailSize = 4096
	for _, piece := range pieces {
		e.Size += piece.Size()
	}
	if e.Size == 0 {
		return e, nil
	}
	tail := make([]byte, min(e.Size, tailSize))
	if _, err := io.ReadFull(readFrom(e.Size-int64(len(tail)), pieces...), tail); err != nil {
		return e, err
	}
	e.Tail = xxh3.Hash(tail)
	return e, nil
}

// readFrom reads pieces of text, one after another, from an offset.
func readFrom(offset int64, pieces ...*io.SectionReader) io.Reader {
	var rest []io.Reader
	for _, piece := range pieces {
		if offset < piece.Size() {
			rest = append(rest, io.NewSectionReader(piece, offset, piece.Size()-offset))
		}
		offset = max(offset-piece.Size(), 0)
	}
	return io.MultiReader(rest...)
}

// A standing is how a file compares with an extent.
type standing int

const (
	// taken means that the file is absent or empty.
	taken standing = iota
	intact
	// longer means that it starts with the extent and goes on.
	longer
	altered
)

// A specimen is a file that is open to be examined. One that is absent is empty.
type specimen struct {
	*io.SectionReader
	file disk.File
}

func examine(files disk.FS, path string) (specimen, error) {
	file, err := files.Open(path)
	if storage.IsAbsent(err) {
		return specimen{SectionReader: inMemory(nil)}, nil
	} else if err != nil {
		return specimen{}, err
	}
	found, err := specimenOf(file)
	if err != nil {
		return specimen{}, errors.Join(err, file.Close())
	}
	return found, nil
}

func specimenOf(file disk.File) (specimen, error) {
	info, err := file.Stat()
	if err != nil {
		return specimen{}, err
	}
	return specimen{io.NewSectionReader(file, 0, info.Size()), file}, nil
}

func (f specimen) exists() bool { return f.file != nil }

func (f specimen) close() {
	if f.exists() {
		_ = f.file.Close() // it was only read
	}
}

// against compares the file with an extent.
func (f specimen) against(e extent) (standing, error) {
	if f.Size() == 0 {
		return taken, nil
	}
	if f.Size() < e.Size {
		return altered, nil
	}
	found, err := extentOf(io.NewSectionReader(f, 0, e.Size))
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), e.Tail != 0 && found.Tail != e.Tail:
		return altered, nil
	case f.Size() > e.Size:
		return longer, err
	}
	return intact, err
}

func standingOf(files disk.FS, path string, e extent) (standing, error) {
	file, err := examine(files, path)
	if err != nil {
		return altered, err
	}
	defer file.close()
	return file.against(e)
}

// claim returns what a file that is about to be added to holds, which is nothing if it was taken.
func (s *sink) claim(path string, file specimen, past *pathNote) (extent, error) {
	for _, e := range []extent{past.extent, past.Anew} {
		switch found, err := file.against(e); {
		case err != nil || found == taken:
			return extent{}, err
		case found == intact && past.Format != s.config.Signature():
			return e, errOtherFormat(path, past.Format, s.config.Signature())
		case found == intact:
			return e, nil
		}
	}
	return extent{}, errChanged(path, past.extent)
}

func errChanged(path string, left extent) error {
	if left.Size == 0 {
		return component.Usagef("%s already exists and was not written with this state; move it away, or name another file", path)
	}
	return component.Usagef("%s has changed since the last run or commit, which left %d bytes in it; move it away, and a new one will be started", path, left.Size)
}

func errOtherFormat(path, was, is string) error {
	return component.Usagef("%s holds %s, and the output is now %s; move it away, or name another file", path, was, is)
}

// The refusals below are for what only the user can settle. Each says what `weir state accept` would then do.

// unlessAccepted returns a refusal or, if the user has accepted the outputs as they are, warns of what follows.
func (s *sink) unlessAccepted(problem, remedy, consequence string) error {
	if s.env.Accepted {
		s.env.Warn("%s. As was accepted, %s", problem, consequence)
		return nil
	}
	return component.Usagef("%s.\n%s. Or, to go on so that %s, run this and start again:\n  %s", problem, remedy, consequence, s.env.AcceptCommand)
}

func (s *sink) lost(p *partNote) error {
	return s.unlessAccepted(
		"the committed records that were waiting for "+s.final(p.path())+" were kept in "+s.staging.path(p.Stage)+", which is gone or damaged",
		"Put that file back", "those records are given up")
}

func (s *sink) inDoubt(p *partNote) error {
	return s.unlessAccepted(
		s.final(p.path())+" was taken away just as records were being added to it, so it may have some of them",
		"Put it back, and take it after the next run", "they are all written to a new file")
}

func (s *sink) wentBack() error {
	return s.unlessAccepted(
		"the state is older than what has been written to "+s.final(s.text)+", as it is after a restore",
		"Use the later state", "any input that is read again is written again")
}

// The errors below are for a change that is seen while running. The next run finds out whether anything committed is lost.

var errChangedMeanwhile = errors.New("something else changed or removed it just as records were being added; run again to see how to go on")

// A stagedChanged is the path of a staged file that is not as it was written.
type stagedChanged string

func (path stagedChanged) Error() string {
	return "its unfinished part, " + string(path) + ", was removed or changed by something else; leave hidden files alone, and run again"
}
