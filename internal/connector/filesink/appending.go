package filesink

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"strconv"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/storage"
)

// continueFile makes a new part go on from a file's last record.
func (p *part) continueFile(past *pathNote) error {
	s, path := p.sink, p.sink.final(p.path())
	switch {
	case past.Size == 0:
		return nil // closing the part refuses whatever is there
	case past.Format != s.config.Signature():
		return errOtherFormat(path, past.Format, s.config.Signature())
	}
	if err := p.stream.Continue(past.Columns); err != nil {
		return component.Usagef("%s cannot be added to: %v; move it away, or name another file", path, err)
	}
	p.Continues = true
	return nil
}

// closeAddition closes the records that a part has for a file that is added to, which is at
// rest. The part then begins again with the same stream, so that workers can go on encoding for it.
func (s *sink) closeAddition(p *part) error {
	past, err := s.pathNote(p.Key)
	if err != nil {
		return err
	}
	if err := s.rotate(s.final(p.path()), past); err != nil {
		return err
	}
	file, err := examine(s.env.FS, s.final(p.path()))
	if err != nil {
		return err
	}
	defer file.close()
	base, err := s.claim(s.final(p.path()), file, past)
	if err != nil {
		return err
	}
	next := &pathNote{Number: past.Number, Format: s.config.Signature()}
	p.Base, p.BaseTail = base.Size, base.Tail
	switch {
	case base.Size > 0 && !p.Continues:
		return component.Usagef("%s was put back while a new one was being started; move it away, and run again", s.final(p.path()))
	case !file.exists():
		err = p.closeAsFile(next)
	case base.Size > 0 && p.stream.Outgrown():
		err = p.closeAsReplacement(file, next)
	default:
		err = p.closeAsAddition(file, next)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errChangedMeanwhile
	}
	if err != nil {
		return err
	}
	p.Closed, next.Columns = true, p.stream.Columns()
	s.closed, s.changed[p.Key] = append(s.closed, p.partNote), next
	p.partNote = partNote{Key: p.Key, Number: p.Number, Stage: s.staging.newName(), Opened: time.Now().UnixMilli(), Continues: true}
	p.staged, p.dirty = false, false
	return nil
}

// closeAsFile is for a file that is not there, and will appear whole.
func (p *part) closeAsFile(next *pathNote) error {
	if p.Continues {
		if err := p.rewrite(); err != nil {
			return err
		}
	}
	err := p.settle()
	next.extent = p.extent
	return err
}

// closeAsReplacement is for a CSV file that lacks some of the part's columns.
func (p *part) closeAsReplacement(file specimen, next *pathNote) error {
	s := p.sink
	info, err := file.file.Stat()
	if err != nil {
		return err
	}
	p.mode = info.Mode().Perm()
	addition, err := p.readStaged()
	if err != nil {
		return err
	}
	defer addition.close()
	if err := p.closeAsFile(next); err != nil {
		return err
	}
	p.Replaces, p.Alone, next.Anew = true, p.Stage, p.extent
	p.Stage, p.extent, p.staged = s.staging.newName(), extent{}, false
	if err := p.stream.Rewrite(readFrom(0, file.SectionReader, addition.SectionReader)); err != nil {
		return err
	}
	err = p.settle()
	next.extent = p.extent
	return err
}

// closeAsAddition is for a file that is there. A small addition travels in the commit itself, which saves two syncs.
func (p *part) closeAsAddition(file specimen, next *pathNote) error {
	if err := p.stream.Flush(); err != nil {
		return err
	}
	if p.staged || p.stream.Outgrown() {
		if err := p.settle(); err != nil {
			return err
		}
	} else {
		p.Inline, p.Size, p.buffer = p.buffer, int64(len(p.buffer)), nil
	}
	content, err := p.sink.contentOf(&p.partNote)
	if err != nil {
		return err
	}
	defer content.close()
	p.Adds = true
	if p.Header, err = p.header(); err != nil {
		return err
	}
	if next.Anew, err = extentOf(inMemory(p.Header), content.SectionReader); err != nil || file.Size() == 0 {
		next.extent = next.Anew
		return err
	}
	next.extent, err = extentOf(file.SectionReader, content.SectionReader)
	return err
}

func (s *sink) contentOf(p *partNote) (specimen, error) {
	if p.Inline != nil {
		return specimen{SectionReader: inMemory(p.Inline)}, nil
	}
	return examine(s.staging.files, s.staging.path(p.Stage))
}

// rotate takes a file that has reached its size away, as a reader might.
func (s *sink) rotate(path string, past *pathNote) error {
	if s.config.rotate == 0 || past.Size < int64(s.config.rotate) {
		return nil
	}
	if found, err := standingOf(s.env.FS, path, past.extent); found != intact || err != nil {
		return err
	}
	for {
		past.Number++
		to := path + "." + strconv.FormatInt(past.Number, 10)
		if _, err := s.store.Stat(s.ctx, to); storage.IsAbsent(err) {
			return disk.Rename(s.env.FS, path, to)
		} else if err != nil {
			return err
		}
	}
}

// add publishes a part at the end of its file. After a crash, the file may have any of it already.
func (s *sink) add(p *partNote, afterCrash bool) error {
	path := s.final(p.path())
	content, err := s.contentOf(p)
	if err != nil {
		return err
	}
	defer content.close()
	if found, err := content.against(p.extent); err != nil {
		return err
	} else if found != intact {
		return s.missing(p, afterCrash)
	}
	if afterCrash {
		if err := s.checkNotTaken(p); err != nil {
			return err
		}
	}
	file, err := s.store.(storage.Appender).Append(path)
	if err != nil {
		return err
	}
	defer file.Close()
	there, err := specimenOf(file)
	if err != nil {
		return err
	}
	start, text, err := p.place(there, content.SectionReader)
	if err != nil {
		return err
	}
	if there.Size() == start {
		return extend(file, start, readFrom(0, text...))
	}
	if !afterCrash {
		return errChanged(path, p.base())
	}
	return s.finishAdding(p, there, start, text)
}

// checkNotTaken refuses to add a part again when the file that may have it has gone.
func (s *sink) checkNotTaken(p *partNote) error {
	file, err := examine(s.env.FS, s.final(p.path()))
	if err != nil {
		return err
	}
	defer file.close()
	if !file.exists() || file.Size() == 0 && p.Base > 0 {
		return s.inDoubt(p)
	}
	return nil
}

// place returns where a part goes in a file and what goes there: after its base or, failing that, at the start of a new file.
func (p *partNote) place(file specimen, content *io.SectionReader) (start int64, text []*io.SectionReader, _ error) {
	found, err := file.against(p.base())
	if p.Base > 0 && (found == intact || found == longer) {
		return p.Base, []*io.SectionReader{content}, err
	}
	return 0, []*io.SectionReader{inMemory(p.Header), content}, err
}

// extend adds text to a file of a known size, and checks that nobody else acted on the file meanwhile.
func extend(file disk.File, size int64, text io.Reader) error {
	// A small addition is one write, so that a reader never sees part of a record.
	buffered := bufio.NewWriterSize(struct{ io.Writer }{file}, 2*bufferSize)
	added, err := buffered.ReadFrom(text)
	if err := cmp.Or(err, buffered.Flush()); err != nil {
		return err
	}
	if info, err := file.Stat(); err != nil {
		return err
	} else if info.Size() != size+added || disk.IsUnlinked(info) {
		return errChangedMeanwhile
	}
	return file.SyncData()
}

// finishAdding adds what a crash left out.
func (s *sink) finishAdding(p *partNote, file specimen, start int64, text []*io.SectionReader) error {
	path := s.final(p.path())
	sound, isOwn, err := compareWritten(readFrom(start, file.SectionReader), readFrom(0, text...))
	if err != nil {
		return err
	}
	if !isOwn {
		return errChanged(path, p.base())
	}
	whole, err := extentOf(text...)
	if err != nil {
		return err
	}
	if sound == whole.Size {
		return file.file.SyncData()
	}
	if file.Size() > start+whole.Size {
		return errChanged(path, p.base())
	}
	if file.Size() > start+sound {
		if err := cut(s.env.FS, path, start+sound); err != nil {
			return err
		}
	}
	rest, err := s.store.(storage.Appender).Append(path)
	if err != nil {
		return err
	}
	return errors.Join(extend(rest, start+sound, readFrom(sound, text...)), rest.Close())
}

// compareWritten reports how much of the wanted text was written soundly, and whether what follows, up to the
// wanted text's end, is Weir's own too: that text with the holes that a power cut leaves.
func compareWritten(written, wanted io.Reader) (sound int64, isOwn bool, _ error) {
	got, want, hasHole := make([]byte, bufferSize), make([]byte, bufferSize), false
	for {
		n, err := readSome(written, got)
		if err != nil {
			return 0, false, err
		}
		if n, err = readSome(wanted, want[:n]); n == 0 || err != nil {
			return sound, true, err
		}
		if !hasHole && bytes.Equal(got[:n], want[:n]) {
			sound += int64(n)
			continue
		}
		for i, c := range got[:n] {
			switch {
			case c != want[i] && c != 0:
				return sound, false, nil
			case c != want[i]:
				hasHole = true
			case !hasHole:
				sound++
			}
		}
	}
}

// readSome fills buffer unless the text ends first.
func readSome(text io.Reader, buffer []byte) (int, error) {
	n, err := io.ReadFull(text, buffer)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return n, nil
	}
	return n, err
}

// createEmpty makes a live run's file before its first record, so that a reader can wait on it.
func (s *sink) createEmpty(path string) error {
	if err := disk.MakeDir(s.env.FS, filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := s.store.(storage.Appender).Append(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), disk.SyncDir(s.env.FS, filepath.Dir(path)))
}
