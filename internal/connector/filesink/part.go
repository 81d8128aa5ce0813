package filesink

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/record"
	"github.com/weir-stream/weir/internal/storage"
)

// A part is records on their way to one file. Only a few keep their staged files
// open between writes, so there can be any number.
type part struct {
	partNote
	sink   *sink
	stream *codec.Stream
	buffer []byte
	// file is nil unless the part is one of those, and staged says that there is a file.
	file   disk.File
	staged bool
	// mode is that of the file that it will replace, or 0.
	mode fs.FileMode
	// dirty says that it has changed since the last checkpoint.
	dirty bool
	// passing says that the staged file will be written again, and never synced.
	passing bool
	totals  []record.Sum
}

func (p *part) due() time.Time { return time.UnixMilli(p.Opened).Add(p.sink.lifetime()) }

func (p *part) failure(err error) error { return writeError(p.sink.final(p.path()), err) }

func (p *part) stagedPath() string { return p.sink.staging.path(p.Stage) }

const bufferSize = 64 << 10

// Write takes the stream's bytes.
func (p *part) Write(data []byte) (int, error) {
	if len(p.buffer)+len(data) < bufferSize {
		p.buffer = append(p.buffer, data...)
		return len(data), nil
	}
	if err := p.writeOut(p.buffer); err != nil {
		return 0, err
	}
	p.buffer = p.buffer[:0]
	return len(data), p.writeOut(data)
}

// writeOut adds to the staged file, which it makes if there is none.
func (p *part) writeOut(data []byte) error {
	if len(data) == 0 && p.staged {
		return nil
	}
	if err := p.openFile(); err != nil {
		return err
	}
	// Starting to write pages out early leaves little for the next sync to wait for.
	// Where parts are written several at a time, each is allowed less.
	flushEvery := int64(2 << 20)
	if p.sink.isPlain() {
		flushEvery = 8 << 20
	}
	n, err := p.file.Write(data)
	before := p.Size
	p.Size += int64(n)
	if !p.passing && p.Size/flushEvery > before/flushEvery {
		disk.StartFlush(p.file, p.Size)
	}
	const keptOpen = 32
	if err != nil || p.sink.staging.handles > keptOpen {
		return errors.Join(err, p.closeFile())
	}
	return nil
}

func (p *part) openFile() (err error) {
	g := &p.sink.staging
	switch {
	case p.file != nil:
		return nil
	case p.staged:
		p.file, err = g.files.OpenAppend(p.stagedPath(), false)
	default:
		p.file, err = g.create(p.Stage, p.mode)
	}
	if p.staged && storage.IsAbsent(err) {
		return stagedChanged(p.stagedPath())
	}
	if err == nil {
		p.staged = true
		g.handles++
	}
	return err
}

func (p *part) closeFile() error {
	file := p.file
	if file == nil {
		return nil
	}
	p.file = nil
	p.sink.staging.handles--
	return file.Close()
}

// flush leaves nothing in memory, and the staged file closed.
func (p *part) flush() error {
	if err := p.stream.Flush(); err != nil {
		return err
	}
	err := p.writeOut(p.buffer)
	p.buffer = nil
	return errors.Join(err, p.closeFile())
}

// readStaged opens the staged file, and checks that nothing else has cut it or added to it.
func (p *part) readStaged() (specimen, error) {
	if err := p.flush(); err != nil {
		return specimen{}, err
	}
	staged, err := examine(p.sink.staging.files, p.stagedPath())
	if err == nil && (!staged.exists() || staged.Size() != p.Size) {
		staged.close()
		return specimen{}, stagedChanged(p.stagedPath())
	}
	return staged, err
}

// settle makes the staged file whole and valid, and the note true of it.
func (p *part) settle() error {
	if p.stream.Outgrown() {
		if err := p.rewrite(); err != nil {
			return err
		}
	}
	staged, err := p.readStaged()
	if err != nil {
		return err
	}
	defer staged.close()
	p.Columns, p.dirty = p.stream.Columns(), false
	p.Frame.setTotals(&p.sink.config.framing, p.totals)
	p.extent, err = extentOf(staged.SectionReader)
	return err
}

// complete gives a part that has all its records its final form, unless it must be converted.
func (p *part) complete() error {
	if err := p.stream.End(); err != nil {
		return err
	}
	if err := p.settle(); err != nil || !p.sink.config.isFramed() {
		return err
	}
	return p.finish(p.writeFramed)
}

// finish writes the staged file again, for the last time.
func (p *part) finish(write func(old *io.SectionReader) error) error {
	p.passing = false
	if err := p.restage(write); err != nil {
		return err
	}
	return p.settle()
}

// restage has write fill a new staged file, given the old one.
func (p *part) restage(write func(old *io.SectionReader) error) error {
	s := p.sink
	old, err := p.readStaged()
	if err != nil {
		return err
	}
	defer old.close()
	s.retire(p.Stage)
	p.Stage, p.extent, p.staged = s.staging.newName(), extent{}, false
	return errors.Join(write(old.SectionReader), p.flush())
}

// retire has the next commit forget a staged file, which is then removed.
func (s *sink) retire(stage string) {
	s.unsent, s.obsolete = append(s.unsent, component.Note{Key: s.partKey(stage)}), append(s.obsolete, stage)
}

// rewrite makes the part a file of its own, with a header that has all its columns.
func (p *part) rewrite() error {
	header, err := p.header()
	if err != nil {
		return err
	}
	p.Continues = false
	return p.restage(func(old *io.SectionReader) error {
		whole := readFrom(0, inMemory(header), old)
		if p.stream.Outgrown() {
			return p.stream.Rewrite(whole)
		}
		_, err := io.Copy(p, whole)
		return err
	})
}

// header returns what a part that continues a file lacks to begin one.
func (p *part) header() ([]byte, error) {
	if !p.Continues {
		return nil, nil
	}
	var header bytes.Buffer
	stream := p.sink.config.NewStream(&header, true, p.sink.env.Warn)
	err := errors.Join(stream.Continue(p.stream.Columns()), stream.Restart())
	return header.Bytes(), err
}

func inMemory(text []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(text), 0, int64(len(text)))
}
