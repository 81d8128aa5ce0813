package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/weir-stream/weir/internal/codec"
	"github.com/weir-stream/weir/internal/component"
	"github.com/weir-stream/weir/internal/record"
)

// A check is the first pass over a file, made before any of its records counts.
type check struct {
	*sighting
	// resume is set for a file that an earlier run had begun.
	resume *progress
	done   chan struct{}

	// hash is of the decompressed text. It is empty for a file with nothing but a header.
	hash string
	// flaw is what is wrong with the file itself, and err what kept it from being checked.
	flaw, err error
}

// errUnsettled means that a file changed, or went, after it had seemed complete.
var errUnsettled = errors.New("the file is not complete")

// A checker runs checks in the background, up to `chains` at once.
type checker struct {
	config  *folderConfig
	env     *component.Env
	queue   chan *check
	stop    context.CancelFunc
	running sync.WaitGroup
}

// checksAhead is how many files are queued for each chain.
const checksAhead = 16

func startChecker(ctx context.Context, config *folderConfig, env *component.Env) *checker {
	k := &checker{config: config, env: env, queue: make(chan *check, checksAhead*config.chains)}
	ctx, k.stop = context.WithCancel(ctx)
	for range config.chains {
		k.running.Go(func() {
			var buffer []byte
			for c := range k.queue {
				if k.run(ctx, c, &buffer); ctx.Err() == nil {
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

func (k *checker) run(ctx context.Context, c *check, buffer *[]byte) {
	err := k.read(ctx, c, buffer)
	_, ofSystem := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, errUnsettled):
		c.err = errUnsettled
	case ofSystem && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, component.ErrFenced):
		c.err = err
	default:
		c.flaw = err
	}
}

func (k *checker) read(ctx context.Context, c *check, buffer *[]byte) error {
	f, last, err := k.config.open(ctx, c.drop, k.env)
	if err != nil {
		return err
	}
	defer f.close()
	if stampOf(f.info) != c.stamp {
		return errUnsettled
	}
	f.reader.Track()
	totals, hasRecords := k.config.trailer.newTotals(), false
	for {
		chunk := component.Chunk{Data: (*buffer)[:0]}
		if err := f.reader.Next(&chunk); errors.Is(err, io.EOF) {
			break
		} else if err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		if *buffer, hasRecords = chunk.Data, true; totals != nil {
			totals.add(&chunk)
		}
	}
	if sum := f.reader.Position().Hash; hasRecords {
		if last != nil {
			sum[1] ^= xxh3.Hash(last.line())
		}
		c.hash = fmt.Sprintf("%016x%016x", sum[0], sum[1])
	}
	if totals == nil {
		return nil
	}
	return totals.compare(last.line())
}

// open opens a file for either pass. With a trailer, last keeps it from the reader.
func (c *folderConfig) open(ctx context.Context, d drop, env *component.Env) (f *openFile, last *lastLine, err error) {
	if c.trailer == nil {
		f, err = openPath(ctx, c.pathOf(d), env, &c.Reading, nil)
		return f, nil, err
	}
	last = new(lastLine)
	f, err = openPath(ctx, c.pathOf(d), env, &c.Reading, last.from)
	return f, last, err
}

// A progress is the note of a file that is partly read.
type progress struct {
	Hash     string         `json:"hash"`
	Position codec.Position `json:"position"`
}

// facts begins the statistics of a file.
func facts(origin *record.Origin, how status) []byte {
	object := record.JSON(origin.Meta).Member("file").AppendJSON([]byte(`{"file":`))
	object = record.JSON(origin.Meta).Member("path").AppendJSON(record.AppendName(object, "path"))
	return record.AppendQuoted(record.AppendName(object, "status"), []byte(how))
}
