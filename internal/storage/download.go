package storage

import (
	"context"
	"errors"
	"io"
	"sync"
)

// A Download is a remote file that is fetched in blocks, several at once. It fetches
// further ahead the longer a run of blocks is read in order, so it suits both a
// file that is read from start to end and one whose columns are read side by side.
type Download struct {
	file File
	size int64
	stop context.CancelFunc

	mu       sync.Mutex
	blocks   map[int64]*block
	clock    int64
	fetching sync.WaitGroup
}

const (
	// BlockSize is how much one request asks for.
	BlockSize = 1 << 20
	mostAhead = 24
	mostHeld  = 2 * mostAhead
)

type block struct {
	data  []byte
	err   error
	ready chan struct{}
	// run counts the blocks just before it that were read, and used is when it last was, or was asked for.
	run, used int64
	readers   int
}

var spareBlocks = sync.Pool{New: func() any { return new([BlockSize]byte) }}

// OpenDownload opens a file. Nothing is fetched until it is read.
func OpenDownload(ctx context.Context, store Store, info Info) (*Download, error) {
	ctx, stop := context.WithCancel(ctx)
	file, err := store.Open(ctx, info)
	if err != nil {
		stop()
		return nil, err
	}
	return &Download{file: file, size: info.Size, stop: stop, blocks: map[int64]*block{}}, nil
}

// Warm starts fetching the first few blocks.
func (d *Download) Warm() {
	const few = 6
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.blocks[0] != nil {
		d.fetchAfter(0, few)
	}
}

// ReadAt implements io.ReaderAt.
func (d *Download) ReadAt(p []byte, offset int64) (n int, _ error) {
	for n < len(p) {
		if offset >= d.size {
			return n, io.EOF
		}
		index := offset / BlockSize
		b := d.acquire(index)
		<-b.ready
		if b.err != nil {
			return n, b.err
		}
		copied := copy(p[n:], b.data[offset%BlockSize:])
		n, offset = n+copied, offset+int64(copied)
		d.release(index, b, offset%BlockSize == 0 && offset < d.size)
	}
	return n, nil
}

func (d *Download) acquire(index int64) *block {
	d.mu.Lock()
	defer d.mu.Unlock()
	b := d.fetch(index)
	b.readers++
	d.fetchAfter(index, min(4*b.run, mostAhead))
	return b
}

// release forgets a block that has been read to its end, and takes that for the sign of a run.
func (d *Download) release(index int64, b *block, isFinished bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	b.readers--
	if !isFinished || d.blocks[index] != b {
		return
	}
	delete(d.blocks, index)
	d.fetch(index + 1).run = b.run + 1
	if b.readers == 0 {
		spareBlocks.Put((*[BlockSize]byte)(b.data))
	}
}

// fetchAfter fetches only as many blocks as there is room for.
func (d *Download) fetchAfter(index, count int64) {
	for next := index + 1; next <= index+count && next*BlockSize < d.size && len(d.blocks) < mostHeld; next++ {
		if d.blocks[next] == nil {
			d.fetch(next)
		}
	}
}

func (d *Download) fetch(index int64) *block {
	d.clock++
	if b := d.blocks[index]; b != nil {
		b.used = d.clock
		return b
	}
	if len(d.blocks) >= mostHeld {
		d.evict()
	}
	b := &block{ready: make(chan struct{}), used: d.clock}
	if size := d.size - index*BlockSize; size < BlockSize {
		b.data = make([]byte, size)
	} else {
		b.data = spareBlocks.Get().(*[BlockSize]byte)[:]
	}
	d.blocks[index] = b
	d.fetching.Go(func() {
		defer close(b.ready)
		switch n, err := d.file.ReadAt(b.data, index*BlockSize); {
		case n == len(b.data):
		case errors.Is(err, io.EOF):
			b.err = ErrChanged
		default:
			b.err = err
		}
	})
	return b
}

func (d *Download) evict() {
	oldest := int64(-1)
	for index, b := range d.blocks {
		if oldest < 0 || b.used < d.blocks[oldest].used {
			oldest = index
		}
	}
	delete(d.blocks, oldest)
}

// Close gives up what is being fetched.
func (d *Download) Close() error {
	d.stop()
	d.fetching.Wait()
	return d.file.Close()
}
