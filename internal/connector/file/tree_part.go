package file

import (
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/format"
)

// A part is a staged file. Only a few stay open between writes, so there can be any number.
type part struct {
	partNote
	tree   *tree
	stream *format.Stream
	buffer []byte
	// file is nil unless the part is one of those. name is for messages about it.
	file disk.File
	name string
	// dirty says that it has changed since the last checkpoint.
	dirty bool
}

type partNote struct {
	Key    string `json:"key"`
	Number int64  `json:"number"`
	Stage  string `json:"stage"`
	// Size is that of the staged file, and Text that of its records before compression.
	Size    int64    `json:"size"`
	Text    int64    `json:"text"`
	Records int      `json:"records"`
	Columns []string `json:"columns,omitempty"`
	// Opened is in Unix milliseconds.
	Opened int64 `json:"opened"`
	// Source is the input file whose end closes it.
	Source string `json:"source,omitempty"`
	// Base is the size of the file to which it is added. Replaces says that it includes that file instead.
	Base     int64 `json:"base,omitempty"`
	Replaces bool  `json:"replaces,omitempty"`
	Closed   bool  `json:"closed,omitempty"`
}

func (p *partNote) path() string { return numbered(p.Key, p.Number) }

func (p *part) due() time.Time { return time.UnixMilli(p.Opened).Add(p.tree.config.roll.every) }

func (p *part) failure(err error) error { return writeError(p.tree.final(p.path()), err) }

// Write takes the stream's bytes.
func (p *part) Write(data []byte) (int, error) {
	const bufferSize = 32 << 10
	if len(p.buffer) == 0 && len(data) >= bufferSize {
		return len(data), p.writeOut(data)
	}
	if p.buffer = append(p.buffer, data...); len(p.buffer) < bufferSize {
		return len(data), nil
	}
	return len(data), p.writeOut(p.buffer)
}

// writeOut writes the buffer, or text that would have gone through it.
func (p *part) writeOut(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	const keptOpen = 32
	t := p.tree
	if p.file == nil {
		file, err := t.env.FS.OpenReadWrite(t.staged(p.Stage), disk.Category)
		if err != nil {
			return p.failure(err)
		}
		p.file, p.name = file, t.final(p.path())
		t.handles++
	}
	h := handle{file: p.file, name: p.name, size: p.Size, every: flushPartEvery, flushed: p.Size / flushPartEvery * flushPartEvery}
	h.passing = t.config.Converts() && !t.env.Durable && !p.Closed
	_, err := h.Write(data)
	if p.Size, p.buffer = h.size, p.buffer[:0]; err != nil || t.handles > keptOpen {
		return errors.Join(err, p.closeFile())
	}
	return nil
}

func (p *part) closeFile() error {
	file := p.file
	if file == nil {
		return nil
	}
	p.file = nil
	p.tree.handles--
	return p.failure(file.Close())
}

// flush leaves nothing in memory, and the file closed.
func (p *part) flush() error {
	err := p.stream.Flush()
	err = errors.Join(err, p.writeOut(p.buffer), p.closeFile())
	p.buffer = nil
	return err
}

// follow makes the part continue a file.
func (p *part) follow(past *pathNote) error {
	path := p.tree.final(p.path())
	if past.Size == 0 {
		return component.Usagef("%s already exists and was not written with this state; move it away", path)
	}
	if signature := p.tree.config.Signature(); past.Format != signature {
		return component.Usagef("%s holds %s, and the output is now %s; move it away", path, past.Format, signature)
	}
	if err := p.stream.Continue(past.Columns); err != nil {
		return component.Usagef("%s cannot be added to: %v", path, err)
	}
	p.Base = past.Size
	return nil
}

// settle makes the staged file whole and valid. The file that it continues, if any, is at rest.
func (p *part) settle() error {
	err := p.flush()
	outgrown := p.stream.Outgrown()
	if err == nil && p.Base > 0 {
		err = p.checkBase()
	}
	if err == nil && outgrown {
		err = p.restage(p.stream.Rewrite)
	}
	p.Columns = p.stream.Columns()
	return err
}

func (p *part) checkBase() error {
	path := p.tree.final(p.path())
	switch info, err := p.tree.env.FS.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		// Its reader has taken it, so this part starts a new one.
		p.Base = 0
		return p.restage(func(old io.Reader) error {
			if err := p.stream.Restart(); err != nil {
				return err
			}
			_, err := io.Copy(p, old)
			return err
		})
	case err != nil:
		return p.failure(err)
	case info.Size() != p.Base:
		return component.Usagef("%s has changed since %d bytes were written to it; move it away, and a new one will be started", path, p.Base)
	}
	return nil
}

// convert gives a part that is complete its final format.
func (p *part) convert() error {
	t, size := p.tree, p.Size
	staged, err := t.env.FS.Open(t.staged(p.Stage))
	if err != nil {
		return p.failure(err)
	}
	defer staged.Close()
	return p.restage(func(io.Reader) error { return t.config.Convert(p, staged, size, t.env.Warn) })
}

// restage has write fill a new staged file, given all that the part's file would hold.
func (p *part) restage(write func(old io.Reader) error) error {
	t := p.tree
	var old []io.Reader
	for _, piece := range []struct {
		path string
		size int64
	}{{t.final(p.path()), p.Base}, {t.staged(p.Stage), p.Size}} {
		if piece.size == 0 {
			continue
		}
		file, err := t.env.FS.Open(piece.path)
		if err != nil {
			return p.failure(err)
		}
		defer file.Close()
		old = append(old, io.NewSectionReader(file, 0, piece.size))
	}
	t.obsolete = append(t.obsolete, p.Stage)
	p.Stage, p.Size, p.Base, p.Replaces = t.newStage(), 0, 0, p.Replaces || p.Base > 0
	return errors.Join(write(io.MultiReader(old...)), p.flush())
}
