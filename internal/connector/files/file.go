package files

import (
	"errors"
	"io"
	"os"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filetext"
	"github.com/weir-stream/weir/internal/storage"
)

// A file is one of a source's, from when it is listed until it has been read.
type file struct {
	source *source
	info   storage.Info
	// past is its note, in a durable run.
	past *consumed

	// opening is closed once a file that is opened ahead is open, or has failed.
	opening chan struct{}
	warmed  bool
	failure error
	opened  time.Time
	raw     storage.File
	lease   *codec.Lease // which closes raw
	text    *filetext.Text
	ahead   *readAhead
	reader  *codec.Reader
	// head identifies the start of its text, in a durable run.
	head head
	// unfinished is set while a writer may still be adding to it.
	unfinished *unfinishedText

	// position is after the last chunk that was passed on.
	position codec.Position
	// skipped says that there is no more to read, and untouched that its note need not change.
	skipped, untouched bool
	// resumed says that its text was begun before, and hadRecords that any were read then.
	resumed, hadRecords bool
	// hasNew says that this run has found records in it, and partial that its end was left.
	hasNew, partial bool
}

func (f *file) isPipe() bool { return !f.info.Type.IsRegular() }

// begin makes the file ready to be read, after whatever earlier runs consumed of it.
func (f *file) begin() error {
	s := f.source
	switch {
	case f.opening != nil:
		<-f.opening
	case f.isPipe():
		if err := s.env.Jail.Check(f.info.Path); err != nil {
			return err
		}
		// Even opening a named pipe waits for its writer.
		text := startPump(s.ctx, func() (io.ReadCloser, error) { return os.Open(f.info.Path) }, &s.config.Reading, s.env.Wake)
		f.reader, f.untouched = s.config.NewReader(text, codec.FileOrigin(f.info.Path), s.env.ChunkSize), true
		return nil
	case f.past.isSurelySame(f.info):
		f.skipped, f.untouched, f.resumed = true, true, true
		s.env.Count("files already read", 1)
		return nil
	default:
		f.failure = f.open()
	}
	err := f.failure
	if err == nil {
		f.startReader()
		if f.past != nil {
			err = s.history.findPlace(f)
		}
	}
	if err == nil || !f.mayBeUnfinished(err) {
		return err
	}
	return f.beginUnfinished(err)
}

// open goes as far as the file's text. It may run ahead of the file's turn.
func (f *file) open() (err error) {
	s := f.source
	f.opened = time.Now()
	if err := f.lookForWriter(); err != nil {
		return filetext.OfStorage(err)
	}
	raw, err := filetext.Open(s.ctx, s.store(f.info.Path), f.info)
	if err != nil {
		return filetext.OfStorage(err)
	}
	f.raw, f.lease = raw, codec.NewLease(func() { closeRead(raw) })
	return f.unpack()
}

func (f *file) unpack() (err error) {
	if f.text, err = filetext.Unpack(f.raw, f.info, &f.source.config.Reading); err == nil && f.past != nil {
		f.head = headOf(f.text.Peek(headSize))
	}
	return err
}

func (f *file) startReader() {
	s, text := f.source, f.text.Reader
	if f.unfinished != nil && !f.text.IsSeekable() {
		f.unfinished = &unfinishedText{Reader: text, settles: f.unfinished.settles}
		text = f.unfinished
	}
	f.reader = s.config.NewReader(text, codec.FileOrigin(f.info.Path), s.env.ChunkSize)
	f.reader.Lend(f.lease)
	if f.past != nil {
		f.reader.Track()
	}
}

// rewind starts on the file's text again.
func (f *file) rewind() error {
	if err := errors.Join(f.closeText(), f.unpack()); err != nil {
		return err
	}
	f.startReader()
	return nil
}

// next fills in a chunk, or returns io.EOF.
func (f *file) next(c *component.Chunk) error {
	if f.skipped {
		return io.EOF
	}
	err := f.explain(f.reader.Next(c))
	if f.mayBeUnfinished(err) {
		err = f.endUnfinished(c, err)
	}
	ended := errors.Is(err, io.EOF)
	if !f.partial && (err == nil || ended) {
		f.position = f.reader.Position()
	}
	switch {
	case !f.resumed || f.hasNew:
	case err == nil:
		f.source.env.Count("files continued", 1)
	case ended:
		f.source.env.Count("files already read", 1)
	}
	f.hasNew = f.hasNew || err == nil
	return err
}

func (f *file) explain(err error) error {
	if f.text == nil {
		return err
	}
	return f.text.Explain(err)
}

func (f *file) bytesRead() int64 {
	if f.text == nil {
		return 0
	}
	return f.text.BytesRead()
}

func (f *file) closeText() (err error) {
	if f.reader != nil {
		err = f.reader.Close()
	}
	if f.ahead != nil {
		f.ahead.close()
	}
	if f.text != nil {
		f.text.Close()
	}
	f.reader, f.ahead, f.text = nil, nil, nil
	return err
}

func (f *file) close() error {
	if f.opening != nil {
		<-f.opening
	}
	err := f.closeText()
	f.lease.Release()
	f.raw, f.lease = nil, nil
	return err
}

// closeRead closes a file that was only read, and so has nothing to lose.
func closeRead(raw storage.File) {
	if _, isRemote := raw.(*storage.Download); isRemote {
		go raw.Close() // nothing waits for a server to hear that a file has been read
		return
	}
	_ = raw.Close()
}
