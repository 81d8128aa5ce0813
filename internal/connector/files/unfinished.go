package files

import (
	"errors"
	"io"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filetext"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/storage"
)

// An unfinishedText is that of a file which may still be written to. In place of its end it
// gives component.ErrNotYet, once, so that its reader holds back a last line that has no end.
type unfinishedText struct {
	io.Reader
	// settles is when the file counts as complete if it has not changed. It is zero if a writer is known to have it open.
	settles time.Time
	// end is how the text ended, and released says that this may be passed on.
	end      error
	released bool
}

func (t *unfinishedText) Read(p []byte) (n int, _ error) {
	if t.end == nil {
		n, t.end = t.Reader.Read(p)
	}
	switch {
	case t.end == nil || n > 0:
		return n, nil
	case t.released:
		return 0, t.end
	}
	return 0, component.ErrNotYet
}

// lookForWriter takes the file's size again, since that is as far as it will be read, and finds out if more may come.
func (f *file) lookForWriter() (err error) {
	s := f.source
	if storage.IsRemote(f.info.Path) {
		// A server's clock may be hours out.
		if f.info.Version == "" && time.Since(f.info.Modified) < 24*time.Hour+s.config.settle {
			f.unfinished = &unfinishedText{settles: s.listed.Add(s.config.settle)}
		}
		return nil
	}
	before := f.info
	hasWriter, known := disk.HasWriter(f.info.Path)
	if f.info, err = s.store(before.Path).Stat(s.ctx, before.Path); err != nil {
		f.info = before
		return err
	}
	age := max(time.Since(f.info.Modified), 0)
	switch {
	case hasWriter || known && !isUnchanged(before, f.info):
		f.unfinished = new(unfinishedText)
	case !known && age < s.config.settle:
		f.unfinished = &unfinishedText{settles: time.Now().Add(s.config.settle - age)}
	}
	return nil
}

func isUnchanged(a, b storage.Info) bool { return a.Size == b.Size && a.Modified.Equal(b.Modified) }

// mayBeUnfinished reports whether an error may mean only that the rest of the file has not been written.
func (f *file) mayBeUnfinished(err error) bool {
	return f.unfinished != nil && err != nil && !errors.Is(err, io.EOF) && !filetext.IsOfStorage(err) &&
		!errors.Is(err, errReplaced) && f.source.ctx.Err() == nil
}

// beginUnfinished is for a file that could not even be begun.
func (f *file) beginUnfinished(cause error) error {
	switch complete, err := f.isComplete(); {
	case err != nil:
		return err
	case !complete:
		f.skipped, f.untouched = true, true
		return f.leaveRest()
	case f.text == nil:
		return cause
	}
	f.unfinished = nil
	if err := f.rewind(); err != nil || f.past == nil {
		return err
	}
	return f.source.history.findPlace(f)
}

// endUnfinished is called at the end of what there is. It passes on what was held back only if the file proves complete.
func (f *file) endUnfinished(c *component.Chunk, cause error) error {
	f.unfinished.released = true
	whole := f.reader.Position()
	if errors.Is(cause, component.ErrNotYet) {
		cause = f.explain(f.reader.Next(c))
	}
	if errors.Is(cause, io.EOF) && f.reader.Position() == whole || filetext.IsOfStorage(cause) {
		return cause
	}
	complete, err := f.isComplete()
	f.unfinished = nil
	if err != nil {
		return err
	} else if complete {
		return cause
	}
	*c = component.Chunk{Data: c.Data[:0]}
	if err := f.leaveRest(); err != nil {
		return err
	}
	return io.EOF
}

// isComplete waits, if that will tell, to see whether the file has stayed as it was and has no writer.
func (f *file) isComplete() (bool, error) {
	s := f.source
	select {
	case <-time.After(time.Until(f.unfinished.settles)):
	case <-s.ctx.Done():
		return false, s.ctx.Err()
	}
	if f.unfinished.settles.IsZero() {
		if hasWriter, _ := disk.HasWriter(f.info.Path); hasWriter {
			return false, nil
		}
	}
	now, err := s.store(f.info.Path).Stat(s.ctx, f.info.Path)
	return err == nil && isUnchanged(f.info, now), err
}

// leaveRest leaves the end of a file that is still being written.
func (f *file) leaveRest() error {
	env := f.source.env
	f.partial = true
	switch {
	case env.Finish:
		return errors.New("it is still being written, so --finish would leave out its end; run again once its writer has closed it")
	case env.Durable:
		env.Warn("%s is still being written, so what follows line %d is left for the next run", f.info.Path, f.position.Lines)
	default:
		env.Warn("%s is still being written, so what follows line %d was not read; run again once its writer has closed it", f.info.Path, f.position.Lines)
	}
	return nil
}
