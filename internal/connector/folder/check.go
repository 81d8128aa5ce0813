package folder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/connector/filetext"
	"github.com/weir-stream/weir/internal/disk"
	"github.com/weir-stream/weir/internal/storage"
)

// A check is the first pass over a file, made before any of its records counts.
type check struct {
	*sighting
	// resume is set for a file that an earlier run had begun.
	resume *progress
	// contested says that a file of the same name is being dealt with too.
	contested bool
	done      chan struct{}
	// file is open during a pass. A remote one stays open between the two, as a copy on this machine.
	file storage.File

	// hash is of the decompressed text. It is empty for a file with nothing but a header.
	hash string
	// flaw is what is wrong with the file itself, and err what kept it from being checked.
	flaw, err error
	// vacant is a path in the archive that was found to be free, which spares asking a server in the file's turn.
	vacant string
}

// A progress is the note of a file that is partly read.
type progress struct {
	Hash     string         `json:"hash"`
	Position codec.Position `json:"position"`
}

// errUnsettled means that a file changed, or went, after it had seemed complete.
var errUnsettled = errors.New("the file is not complete")

var errLink = errors.New("it is a link, which could lead anywhere, so it is not followed; put the file itself in the folder")

func isUnsettled(err error) bool {
	return errors.Is(err, errUnsettled) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, storage.ErrChanged)
}

// A checker runs checks in the background, up to `chains` at once.
type checker struct {
	config  *config
	env     *component.Env
	queue   chan *check
	stop    context.CancelFunc
	running sync.WaitGroup
}

func startChecker(ctx context.Context, config *config, env *component.Env) *checker {
	queuedForEach := 16
	if config.isRemote() {
		queuedForEach = 2
	}
	k := &checker{config: config, env: env, queue: make(chan *check, queuedForEach*config.chains)}
	ctx, k.stop = context.WithCancel(ctx)
	for range config.chains {
		k.running.Go(func() {
			for c := range k.queue {
				k.run(ctx, c)
				if ctx.Err() == nil {
					close(c.done)
					env.Wake()
				}
			}
		})
	}
	return k
}

func (k *checker) close() {
	k.stop()
	close(k.queue)
	k.running.Wait()
}

func (k *checker) run(ctx context.Context, c *check) {
	err := k.read(ctx, c)
	switch {
	case isUnsettled(err):
		c.err = errUnsettled
	case filetext.IsOfStorage(err) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, component.ErrOutsideJail):
		c.err = err
	default:
		c.flaw = err
	}
	if !k.config.isRemote() {
		_ = c.closeFile() // it was only read
	} else if !k.config.leave {
		target := k.config.target(c.drop, k.config.usualMove(archived, time.Now()))
		if _, err := k.config.store.Stat(ctx, target); storage.IsAbsent(err) {
			c.vacant = target
		}
	}
}

var spareBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (k *checker) read(ctx context.Context, c *check) error {
	if c.info.Type == fs.ModeSymlink {
		return errLink
	}
	p, err := k.config.beginPass(ctx, c, k.env)
	if err != nil {
		return err
	}
	defer p.close()
	buffer := spareBuffers.Get().(*[]byte)
	defer spareBuffers.Put(buffer)
	totals, hasRecords := k.config.trailer.newTotals(), false
	for {
		chunk := component.Chunk{Data: (*buffer)[:0]}
		if err := p.reader.Next(&chunk); errors.Is(err, io.EOF) {
			break
		} else if err != nil || ctx.Err() != nil {
			return errors.Join(p.text.Explain(err), ctx.Err())
		}
		*buffer, hasRecords = chunk.Data, true
		if totals != nil {
			totals.add(&chunk)
		}
	}
	if sum := p.reader.Position().Hash; hasRecords {
		if p.last != nil {
			sum[1] ^= xxh3.Hash(p.last.line())
		}
		c.hash = fmt.Sprintf("%016x%016x", sum[0], sum[1])
	}
	if totals == nil {
		return nil
	}
	return totals.compare(p.last.line())
}

// A pass is one reading of a file. With a trailer, last keeps that from the reader.
type pass struct {
	text   *filetext.Text
	last   *lastLine
	reader *codec.Reader
}

func (c *config) beginPass(ctx context.Context, k *check, env *component.Env) (*pass, error) {
	if k.file == nil {
		if err := k.openFile(ctx, c.store); err != nil {
			return nil, filetext.OfStorage(err)
		}
	}
	if k.hasChanged() {
		return nil, errUnsettled
	}
	text, err := filetext.Unpack(k.file, k.info, &c.Reading)
	if err != nil {
		return nil, err
	}
	p := &pass{text: text}
	if c.trailer != nil {
		p.last = new(lastLine)
		text.Reader = p.last.from(text.Reader)
	}
	p.reader = c.NewReader(text.Reader, codec.FileOrigin(k.info.Path), env.ChunkSize)
	p.reader.Track()
	return p, nil
}

func (p *pass) close() error {
	defer p.text.Close()
	return p.reader.Close()
}

func (c *check) openFile(ctx context.Context, store storage.Store) error {
	if !storage.IsRemote(c.info.Path) {
		file, err := store.Open(ctx, c.info)
		if err == nil {
			c.file = file
		}
		return err
	}
	file, err := storage.OpenDownload(ctx, store, c.info)
	if err != nil {
		return err
	}
	copied, err := filetext.Copy(file, c.info.Size)
	go file.Close() // nothing waits for a server to hear that a file has been read
	if err != nil {
		return err
	}
	c.file = copied
	if c.Version != "" {
		return nil // the store has given that version, or failed
	}
	now, err := store.Stat(ctx, c.info.Path)
	if err == nil && stampOf(now) != c.stamp {
		return errUnsettled
	}
	return err
}

// hasChanged reports whether a local file that is open is not as it was seen. A link put in its place is not.
func (c *check) hasChanged() bool {
	file, isLocal := c.file.(disk.File)
	if !isLocal {
		return false
	}
	info, err := file.Stat()
	return err == nil && stampOf(storage.Info{Size: info.Size(), Modified: info.ModTime()}) != c.stamp
}

func (c *check) closeFile() error {
	file := c.file
	if file == nil {
		return nil
	}
	c.file = nil
	return file.Close()
}
