package follow

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
)

// A growingText is the text of a file that may still be written to. At the end
// of what there is, it returns component.ErrNotYet. Decoders do not survive an
// error, so they run in a coroutine that is paused there instead.
type growingText struct {
	file *os.File
	info fs.FileInfo
	// finished says that no more will be written.
	finished, truncated bool

	offset int64
	// tail is the last bytes read. If they have changed, the file was truncated, even if it has grown again.
	tail, probe []byte

	pull    func() ([]byte, error, bool)
	stop    func()
	decoded []byte
}

var errTruncated = errors.New("the file was truncated")

func openGrowing(path string, reading *codec.Reading) (*growingText, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("only an ordinary file can be followed")
	}
	g := new(growingText)
	if g.file, err = os.Open(path); err != nil {
		return nil, err
	}
	if g.info, err = g.file.Stat(); err != nil {
		return nil, errors.Join(err, g.file.Close())
	}
	g.pull, g.stop = iter.Pull2(func(yield func([]byte, error) bool) {
		text, err := reading.Unpack(pausingReader{g, yield})
		if err != nil {
			yield(nil, err)
			return
		}
		defer text.Close()
		for buf := make([]byte, 64<<10); err == nil; {
			var n int
			n, err = text.Read(buf)
			if n > 0 && !yield(buf[:n], nil) {
				return
			}
		}
		yield(nil, err)
	})
	return g, nil
}

type pausingReader struct {
	text  *growingText
	yield func([]byte, error) bool
}

func (r pausingReader) Read(p []byte) (int, error) {
	for {
		n, err := r.text.readRaw(p)
		if !errors.Is(err, io.EOF) || r.text.finished || !r.yield(nil, component.ErrNotYet) {
			return n, err
		}
	}
}

func (g *growingText) readRaw(p []byte) (int, error) {
	const tailSize = 1 << 10
	n, err := g.file.ReadAt(p, g.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	g.probe = append(g.probe[:0], g.tail...)
	if m, err := g.file.ReadAt(g.probe, g.offset-int64(len(g.tail))); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	} else if !bytes.Equal(g.probe[:m], g.tail) {
		g.truncated = true
		return 0, errTruncated
	}
	if n == 0 {
		return 0, err
	}
	g.offset, g.tail = g.offset+int64(n), append(g.tail, p[max(n-tailSize, 0):n]...)
	g.tail = g.tail[:copy(g.tail, g.tail[max(len(g.tail)-tailSize, 0):])]
	return n, nil
}

func (g *growingText) Read(p []byte) (int, error) {
	if len(g.decoded) == 0 {
		decoded, err, more := g.pull()
		if !more {
			return 0, io.EOF
		} else if err != nil {
			return 0, err
		}
		g.decoded = decoded
	}
	n := copy(p, g.decoded)
	g.decoded = g.decoded[n:]
	return n, nil
}

func (g *growingText) close() error {
	g.stop()
	return g.file.Close()
}
